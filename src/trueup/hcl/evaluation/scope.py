"""The names and functions that an expression can see."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from trueup.base.diagnostics import error, suggestion
from trueup.hcl.syntax.tree import Call, Reference
from trueup.values.value import Value


class FunctionError(Exception):
    """A function refuses its arguments. The evaluator adds the function's name and the place."""

    def __init__(
        self, message: str, argument: int | None = None, parameter: str | None = None, *, summary: str = ""
    ) -> None:
        super().__init__(message)
        self.message = message
        self.argument = argument
        """The position of the argument at fault, if one is."""
        self.parameter = parameter
        self.summary = summary
        """In place of the usual one."""


@dataclass(frozen=True)
class LazyFunction:
    """A function that takes its arguments unevaluated, as `try` does."""

    call: Callable[[Call, Scope], Value]


Function: TypeAlias = Callable[[Sequence[Value]], Value] | LazyFunction
"""It checks and converts its own arguments, their number included."""

NO_FUNCTIONS: Mapping[str, Function] = {}
"""Marks a place where calls are not allowed at all."""


class Scope:
    """Some names of its own, and whatever its parent offers. Subclasses look further afield."""

    __slots__ = ("functions", "names", "parent")

    def __init__(
        self,
        names: Mapping[str, Value],
        functions: Mapping[str, Function],
        parent: Scope | None = None,
    ) -> None:
        self.names = names
        self.functions = functions
        self.parent = parent

    def child(self, names: Mapping[str, Value]) -> Scope:
        return Scope(names, self.functions, self)

    def resolve(self, reference: Reference) -> tuple[Value, int]:
        """The value that a reference starts with, and how many of its steps that used up."""
        value = self.names.get(reference.root)
        if value is not None:
            return value, 0
        if self.parent is not None:
            return self.parent.resolve(reference)
        hint = suggestion(reference.root, self.names)
        raise error(
            "Unknown variable", f'There is no variable named "{reference.root}".{hint}', reference.span
        )
