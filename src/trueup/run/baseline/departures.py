"""A departure: the value that one part of an object had before it was changed by hand."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum
from hashlib import sha256
from typing import TypeAlias

import msgspec

from trueup.engine.compare import known_differences
from trueup.engine.objects import without_unknown_attributes
from trueup.engine.shapes import mark_sensitive
from trueup.knowledge.model import Knowledge
from trueup.schema import Block
from trueup.secrets.texts import marked_texts, plain_text
from trueup.values import json
from trueup.values.likeness import alike
from trueup.values.paths import Path, find, mark_paths, marked_paths, put_or_drop, walk
from trueup.values.types import DYNAMIC, Kind, Type
from trueup.values.value import NULL, Value, integer, string

_Steps: TypeAlias = list[str | int | list[str]]
"""A path as it is stored: an attribute's name, a list's index, or a map's key in a list of its own."""


class Holds(StrEnum):
    """When a departure counts, which depends on how much its writer knew of the code."""

    FIRMLY = "firmly"
    """Nothing has answered it. It ends if the code and the state have both moved on to something else."""
    UNDER_OLD_CODE = "under-old-code"
    """An edit answered it, and may never be merged. It counts while the code agrees with the old value."""
    IF_UNSET = "if-unset"
    """An apply left it. It counts if that was because the code has no say in it."""


class Departure(msgspec.Struct, frozen=True, omit_defaults=True):
    steps: _Steps
    """Empty for an object that is gone."""
    holds: Holds
    old: str | None
    """As JSON text, without its secrets. None if there was no such part."""
    seen: str
    """The digest of what took its place."""
    secrets: list[tuple[_Steps, str]] = []
    """The place of each within the old value, and its digest."""

    @classmethod
    def between(cls, shape: Block, old: Value, new: Value, path: Path, holds: Holds) -> Departure:
        """From two whole objects, at one path."""
        part, secrets = find(old, path), []
        if part is not None:
            for place in _secret_places(part, old):
                secrets.append((_steps(place), digest(find(part, place))))
                part = put_or_drop(part, place, None)
        text = None if part is None else json.encode(part, _type_at(shape.type, path)).decode()
        return cls(_steps(path), holds, text, digest(find(new, path)), secrets)

    @property
    def path(self) -> Path:
        return _path(self.steps)

    @property
    def secret_paths(self) -> list[Path]:
        return [_path([*self.steps, *steps]) for steps, _ in self.secrets]

    @property
    def is_deletion(self) -> bool:
        return not self.steps

    def holding(self, holds: Holds) -> Departure:
        return msgspec.structs.replace(self, holds=holds)

    def is_current(self, value: Value) -> bool:
        """Whether an object still has what took the old value's place."""
        return digest(find(value, self.path)) == self.seen

    def had_secret(self, path: Path, value: Value) -> bool:
        """Whether this was the old value's secret at a path."""
        return (path, digest(value)) in zip(self.secret_paths, (own for _, own in self.secrets), strict=True)

    def undone(self, shape: Block, value: Value, sources: Sequence[Value] = ()) -> Value:
        """An object with the old value put back. It is `value` itself if that changes nothing.

        A secret is taken from the first object that has it, of `value` and `sources`. Failing that it is
        null, except that a deleted object takes the first that there is, since it could not be made without.
        """
        path, type = self.path, _type_at(shape.type, self.path)
        try:
            old = (
                None
                if self.old is None
                else json.decode(without_unknown_attributes(self.old.encode(), type), type)
            )
        except ValueError:
            return value  # The provider has since given this attribute another type.
        restored = put_or_drop(value, path, old)
        places = self.secret_paths
        for place, (_, wanted) in zip(places, self.secrets, strict=True):
            offered = [
                part for source in (value, *sources) if (part := find(source, place)) and part.is_wholly_known
            ]
            matching = [part for part in offered if digest(part) == wanted]
            if usable := matching or (offered if self.is_deletion else []):
                restored = put_or_drop(restored, place, usable[0])
        restored = mark_sensitive(shape, mark_paths(restored, [*places, *marked_paths(value)]))
        return value if is_alike_at(restored, value, path) else restored


def hand_changes(shape: Block, knowledge: Knowledge, type: str, old: Value, live: Value) -> list[Path]:
    """Where an object has changed since it was stored, other than through its provider's settings."""
    echoes = knowledge.echoes_in(type)
    paths = known_differences(shape, knowledge, type, old, live, echoes)
    return [path for path in paths if not is_reshuffled(knowledge, type, old, live, path)]


def is_reshuffled(knowledge: Knowledge, type: str, old: Value, live: Value, path: Path) -> bool:
    """Whether a key came or went in a map such as `tags`, while `tags_all` shows that the object kept it.

    A provider reads `tags` as all the tags less its default ones, so an edit to those moves keys in and out.
    """
    for echo, source in knowledge.echoes_in(type).items():
        if len(path) > 1 and path[-2] == source and not isinstance(path[-1], str):
            before, after = (find(side, (*path[:-2], echo, path[-1])) for side in (old, live))
            came_or_went = (find(old, path) is None) != (find(live, path) is None)
            if came_or_went and before is not None and after is not None and alike(before, after):
                return True
    return False


def is_alike_at(first: Value, second: Value, path: Path) -> bool:
    """A map's key is there or not, even if its value is empty."""
    one, other = find(first, path), find(second, path)
    if path and not isinstance(path[-1], str) and (one is None) != (other is None):
        return False
    return alike(one or NULL, other or NULL)


def digest(part: Value | None) -> str:
    """Sixteen bits: enough to tell a value from the one before it, and too few to single out a password."""
    return sha256(json.dumps(json.to_plain((part or NULL).deeply_unmarked()))).hexdigest()[:4]


def _secret_places(part: Value, whole: Value) -> list[Path]:
    """Those that are marked, and those that repeat a secret of the object without its mark."""
    if texts := set(marked_texts(whole)):
        part = mark_paths(
            part, [path for path, item in walk(part, lambda _: True) if plain_text(item) in texts]
        )
    places: list[Path] = []
    for place in marked_paths(part):
        is_inner = any(place[: len(outer)] == outer for outer in places)
        if not is_inner and not (find(part, place) or NULL).is_null:
            places.append(place)
    return places


def _type_at(type: Type, path: Path) -> Type:
    for step in path:
        if type.kind is Kind.OBJECT and isinstance(step, str):
            type = type.attributes.get(step, DYNAMIC)
        else:
            type = type.element if type.is_collection else DYNAMIC
    return type


def _steps(path: Path) -> _Steps:
    return [
        step if isinstance(step, str) else [step.data] if isinstance(step.data, str) else int(step.data)
        for step in path
    ]


def _path(steps: _Steps) -> Path:
    return tuple(
        step if isinstance(step, str) else integer(step) if isinstance(step, int) else string("".join(step))
        for step in steps
    )
