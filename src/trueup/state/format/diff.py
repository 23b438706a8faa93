"""What differs between two versions of a state, with every secret masked."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from trueup.base.addresses import ObjectAddress
from trueup.secrets.appearance import suspects
from trueup.secrets.known import Secrets, current
from trueup.secrets.learning import learn_texts
from trueup.state.format.file import same_object
from trueup.state.format.model import State, StoredObject
from trueup.state.format.secrets import (
    SchemaPaths,
    attributes_of,
    bare,
    learn_state,
    no_schemas,
    sensitive_steps,
    split,
    steps_text,
    strings_in,
)
from trueup.values.json import to_plain
from trueup.values.paths import Keys, within


class AttributeDifference(NamedTuple):
    path: str
    before: Any
    after: Any
    """Plain data. Both sides are None if it is sensitive."""
    sensitive: bool = False


class Difference(NamedTuple):
    address: str
    action: Literal["added", "changed", "removed"]
    attributes: tuple[AttributeDifference, ...] = ()
    """Only of what changed. What the state keeps about an object has its path in parentheses."""


def differences(before: State, after: State, schema_paths: SchemaPaths = no_schemas) -> list[Difference]:
    secrets = current()
    for state in before, after:
        learn_state(secrets, state, schema_paths)
    found = []
    for address in sorted(before.objects.keys() | after.objects.keys(), key=ObjectAddress.sort_key):
        old, new = before.objects.get(address), after.objects.get(address)
        if old is None or new is None:
            found.append(Difference(str(address), "removed" if old else "added"))
        elif not same_object(old, new):
            marked = sensitive_steps(address, old, schema_paths) | sensitive_steps(address, new, schema_paths)
            if address.instance.resource.type == "terraform_data":
                marked |= {("output", *steps[1:]) for steps in marked if steps[:1] == ("input",)}
            sides = attributes_of(old), attributes_of(new)
            learn_texts(secrets, suspects([*sides]))
            changed = _compare(*sides, marked, secrets)
            found.append(Difference(str(address), "changed", (*changed, *_bookkeeping(old, new))))
    for name in sorted(before.outputs.keys() | after.outputs.keys()):
        was, now = before.outputs.get(name), after.outputs.get(name)
        if was is None or now is None:
            found.append(Difference(f"output.{name}", "added" if was is None else "removed"))
        elif was != now:
            whole: set[Keys] = {("value",)} if was.deep_marks or now.deep_marks else set()
            changed = _compare(to_plain(was), to_plain(now), whole, secrets, ("value",))
            found.append(Difference(f"output.{name}", "changed", tuple(changed)))
    return found


def _compare(
    old: Any, new: Any, marked: set[Keys], secrets: Secrets, steps: Keys = ()
) -> Iterator[AttributeDifference]:
    if old == new:
        return
    old_parts, new_parts = split(old, steps, marked), split(new, steps, marked)
    if old_parts is not None and new_parts is not None:
        for key in {**old_parts, **new_parts}:
            yield from _compare(old_parts.get(key), new_parts.get(key), marked, secrets, (*steps, key))
    elif any(within(path, steps) for path in marked) or any(map(secrets.holds, strings_in([old, new]))):
        yield AttributeDifference(steps_text(steps), None, None, sensitive=True)
    else:
        yield AttributeDifference(steps_text(steps), bare(old), bare(new))


def _bookkeeping(old: StoredObject, new: StoredObject) -> Iterator[AttributeDifference]:
    for name in (
        "tainted",
        "provider",
        "schema_version",
        "dependencies",
        "create_before_destroy",
        "skip_destroy",
    ):
        was, now = (
            str(stored.provider) if name == "provider" else getattr(stored, name) for stored in (old, new)
        )
        if was != now:
            yield AttributeDifference(f"({name})", was, now)
