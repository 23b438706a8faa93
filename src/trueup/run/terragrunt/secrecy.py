"""Which parts of a value in a Terragrunt file are secret, as far as that can be told without the value."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from trueup.secrets.appearance import strings_in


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
            yield from (text for text in strings_in(data) if text not in self.literals)


PUBLIC = Secrecy()
SECRET = Secrecy(is_secret=True)


def with_parts(parts: Mapping[str, Secrecy]) -> Secrecy:
    """That of a collection with just these elements."""
    return Secrecy(parts=parts, certain_keys=frozenset(parts))


def computed_from(operands: Iterable[Secrecy]) -> Secrecy:
    """That of a result in which the operands' parts may be anywhere."""
    return SECRET if any(operand.has_secret for operand in operands) else PUBLIC


def either(choices: Iterable[Secrecy]) -> Secrecy:
    """That of a value which may be any of these."""
    options = list(choices)
    if len(options) < 2:
        return options[0] if options else PUBLIC
    keys = {key for option in options for key in option.parts}
    return Secrecy(
        any(option.is_secret for option in options),
        {key: either(option.part(key) for option in options) for key in keys},
        frozenset.intersection(*(option.certain_keys for option in options)),
        frozenset(text for option in options for text in option.literals),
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
