"""Version numbers, and the constraints that providers, modules and `required_version` put on them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import total_ordering
from typing import NamedTuple

from trueup.base.diagnostics import error

_LABEL = r"[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*"
_VERSION = re.compile(rf"v?([0-9]{{1,19}}(?:\.[0-9]{{1,19}}){{0,2}})(?:-({_LABEL}))?(?:\+({_LABEL}))?")
_TERM = re.compile(r"\s*(>=|<=|!=|~>|>|<|=|)\s*(\S+)\s*")
# The order in which a lock file lists the terms that name one version.
_OPERATORS = (">", ">=", "=", "~>", "<=", "<", "!=")


@total_ordering
@dataclass(frozen=True)
class Version:
    """A semantic version. Its build label takes no part in comparisons."""

    major: int
    minor: int = 0
    patch: int = 0
    prerelease: str = ""
    build: str = field(default="", compare=False)

    @classmethod
    def parse(cls, text: str) -> Version:
        version = cls.read(text)
        if version is None:
            raise error("Invalid version", f'"{text}" is not a version number. Write it like "1.2.3".')
        return version

    @classmethod
    def read(cls, text: str) -> Version | None:
        """Like `parse`, for text such as a folder's name, which may well be something else."""
        match = _VERSION.fullmatch(text)
        if not match:
            return None
        major, minor, patch, *_ = *map(int, match[1].split(".")), 0, 0
        return cls(major, minor, patch, match[2] or "", match[3] or "")

    @property
    def release(self) -> tuple[int, int, int]:
        return self.major, self.minor, self.patch

    def sort_key(self) -> tuple[object, ...]:
        # Numeric parts sort first. Comparing their length, then their text, orders them at any size.
        parts = [
            (0, len(part), part) if part.isdigit() else (1, 0, part) for part in self.prerelease.split(".")
        ]
        return self.release, not self.prerelease, parts

    def __lt__(self, other: Version) -> bool:
        return self.sort_key() < other.sort_key()

    def __str__(self) -> str:
        prerelease = f"-{self.prerelease}" if self.prerelease else ""
        return f"{self.major}.{self.minor}.{self.patch}{prerelease}{f'+{self.build}' if self.build else ''}"


class Term(NamedTuple):
    """One comparison, such as `>= 1.2`."""

    operator: str
    version: Version
    fixed: int = 0
    """For `~>`, how many leading numbers may not change."""

    def holds(self, version: Version) -> bool:
        bound = self.version
        match self.operator:
            case "=":
                return version == bound
            case "!=":
                return version != bound
            case ">":
                return version > bound
            case "<":
                return version < bound
            case "<=":
                return version <= bound
        return version >= bound and version.release[: self.fixed] == bound.release[: self.fixed]

    def __str__(self) -> str:
        if self.operator == "~>" and self.fixed < 2:
            return f"~> {self.version.major}.{self.version.minor}"
        return str(self.version) if self.operator == "=" else f"{self.operator} {self.version}"


@dataclass(frozen=True)
class Constraints:
    """Terms that must all hold. It is false when it has none, and `a & b` has the terms of both."""

    terms: frozenset[Term] = frozenset()

    @classmethod
    def parse(cls, text: str, *, for_provider: bool = True) -> Constraints:
        """Read terms between commas. Empty text constrains nothing.

        The peers read `~> 1` as `~> 1.0` for a provider, and as `>= 1` for a module or for themselves.
        """
        if not text.strip():
            return cls()
        return cls(frozenset(_term(part, text, for_provider) for part in text.split(",")))

    def allows(self, version: Version) -> bool:
        """Whether the version may be chosen. A prerelease may only where a term names it exactly."""
        if version.prerelease and Term("=", version) not in self.terms:
            return False
        return all(term.holds(version) for term in self.terms)

    def allows_a_release(self, oldest: Version, newest: Version) -> bool:
        """Whether it allows any patch release of these two series, or of one between them."""
        patches = {0, *(term.version.patch + later for term in self.terms for later in (0, 1))}
        minors = range(oldest.minor, newest.minor + 1)
        return any(self.allows(Version(newest.major, minor, patch)) for minor in minors for patch in patches)

    def newest(self, versions: Iterable[Version]) -> Version | None:
        return max(filter(self.allows, versions), default=None)

    def __and__(self, other: Constraints) -> Constraints:
        return Constraints(self.terms | other.terms)

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __str__(self) -> str:
        ordered = sorted(self.terms, key=lambda t: (t.version, _OPERATORS.index(t.operator), -t.fixed))
        return ", ".join(map(str, ordered))


def _term(part: str, whole: str, for_provider: bool) -> Term:
    match = _TERM.fullmatch(part)
    written = match and _VERSION.fullmatch(match[2])
    if not match or not written:
        raise error(
            "Invalid version constraint",
            f'"{whole}" is not a version constraint. Write comparisons with commas between them, '
            'like ">= 1.2, < 2.0" or "~> 1.2".',
        )
    operator = match[1] or "="
    fixed = max(written[1].count("."), int(for_provider)) if operator == "~>" else 0
    return Term(operator, Version.parse(match[2]), fixed)
