"""Which parts of a value in a Terragrunt file are secret, as far as that can be told without the value."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from trueup.secrets.appearance import strings_in

Template: TypeAlias = "tuple[str | Secrecy, ...]"
"""A string as its file writes it: the fixed texts, and the gaps that Terragrunt fills."""


@dataclass(frozen=True)
class Secrecy:
    """Where there is doubt, a part counts as secret."""

    is_secret: bool = False
    """For a collection, it speaks of the elements that are not in `parts`."""
    parts: Mapping[str, Secrecy] = field(default_factory=dict)
    """By key, or by position as text."""
    certain_keys: frozenset[str] = frozenset()
    """The keys that it is sure to have, and so to win in a merge."""
    literals: frozenset[str] = frozenset()
    """Values that the file spells out here. One that equals them is public, whatever else might have won."""
    templates: tuple[Template, ...] = ()
    """For a secret string, each way in which it may have been put together. Empty if that isn't known."""

    @property
    def has_secret(self) -> bool:
        return self.is_secret or any(part.has_secret for part in self.parts.values())

    def part(self, key: str) -> Secrecy:
        return self.parts.get(key, SECRET if self.is_secret else PUBLIC)

    def any_part(self) -> Secrecy:
        """That of an element whose key is not known."""
        return either([SECRET if self.is_secret else PUBLIC, *self.parts.values()])

    def secrets_in(self, data: Any) -> Iterator[str]:
        """The secret texts of the real value, which is plain data."""
        if isinstance(data, dict | list):
            for key, item in data.items() if isinstance(data, dict) else enumerate(data):
                yield from self.part(str(key)).secrets_in(item)
        elif self.has_secret:
            for text in set(strings_in(data)) - self.literals:
                yield from dict.fromkeys([text, *(text[span] for span in self.secret_spans(text))])

    def secret_spans(self, text: str) -> Iterator[slice]:
        """Where the secrets are in the real string. There are none if it fits none of the templates."""
        if self.has_secret and not self.templates:
            yield slice(0, len(text))
        for template in self.templates:
            for gap, span in _fillings(template, text):
                inner = [*gap.secret_spans(text[span])] if gap.templates else []
                yield from (slice(span.start + part.start, span.start + part.stop) for part in inner)
                if gap.has_secret and not inner:
                    yield span


def _fillings(template: Template, text: str) -> Iterator[tuple[Secrecy, slice]]:
    """Each gap of a template that fits the text, with all that may have filled it.

    White space doesn't count, since Terragrunt formats the files that it generates.
    """
    positions = [index for index, char in enumerate(text) if not char.isspace()]
    squeezed = "".join(text[index] for index in positions)
    gaps, fixed = list[Secrecy](), [""]
    for part in template:
        if isinstance(part, str):
            fixed[-1] += "".join(part.split())
        else:
            gaps.append(part)
            fixed.append("")
    starts = _earliest_gaps(fixed, squeezed)
    from_the_end = _earliest_gaps([part[::-1] for part in reversed(fixed)], squeezed[::-1])
    for gap, start, distance in zip(gaps, starts, reversed(from_the_end), strict=False):
        if filled := positions[start : len(squeezed) - distance]:
            yield gap, slice(filled[0], filled[-1] + 1)


def _earliest_gaps(fixed: list[str], text: str) -> list[int]:
    """The first place where each gap between the fixed texts can start. Empty if they don't fit."""
    first, *inner, last = fixed
    starts = [len(first)]
    for part in inner:
        if (position := text.find(part, starts[-1])) < 0:
            return []
        starts.append(position + len(part))
    return starts if text.startswith(first) and text.endswith(last, starts[-1]) else []


PUBLIC = Secrecy()
SECRET = Secrecy(is_secret=True)


def with_parts(parts: Mapping[str, Secrecy]) -> Secrecy:
    """That of a collection with just these elements."""
    return Secrecy(parts=parts, certain_keys=frozenset(parts))


def computed_from(operands: Iterable[Secrecy]) -> Secrecy:
    """That of a result in which the operands' parts may be anywhere."""
    return SECRET if any(operand.has_secret for operand in operands) else PUBLIC


def filled_in(template: Template) -> Secrecy:
    """That of a string made from a template."""
    is_secret = any(not isinstance(part, str) and part.has_secret for part in template)
    return Secrecy(is_secret=True, templates=(template,)) if is_secret else PUBLIC


def either(choices: Iterable[Secrecy]) -> Secrecy:
    """That of a value which may be any of these."""
    options = list(choices)
    if len(options) < 2:
        return options[0] if options else PUBLIC
    keys = {key for option in options for key in option.parts}
    secret = [option for option in options if option.is_secret]
    # By identity, so that a chain of conditions on one local doesn't double them at each step.
    templates = {id(template): template for option in secret for template in option.templates}
    return Secrecy(
        bool(secret),
        {key: either(option.part(key) for option in options) for key in keys},
        frozenset.intersection(*(option.certain_keys for option in options)),
        frozenset(text for option in options for text in option.literals),
        tuple(templates.values()) if all(option.templates for option in secret) else (),
    )


def merged(weaker: Secrecy, stronger: Secrecy) -> Secrecy:
    """That of `merge(weaker, stronger)`."""
    both = either([weaker, stronger])
    winners = {key: stronger.part(key) for key in stronger.certain_keys}
    return Secrecy(both.is_secret, {**both.parts, **winners}, weaker.certain_keys | stronger.certain_keys)


def deeply_merged(weaker: Secrecy, stronger: Secrecy) -> Secrecy:
    """That of Terragrunt's deep merge. It joins lists, so that no position in them holds."""
    both = either([weaker, stronger])
    if "0" in both.parts:
        return computed_from([both])
    shared = weaker.parts.keys() & stronger.parts.keys()
    parts = {key: deeply_merged(weaker.parts[key], stronger.parts[key]) for key in shared}
    certain_keys = weaker.certain_keys | stronger.certain_keys
    return Secrecy(both.is_secret, {**both.parts, **parts}, certain_keys, both.literals)
