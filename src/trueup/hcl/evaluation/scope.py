"""The names and functions that an expression can see."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from trueup.base.diagnostics import error, suggestion
from trueup.hcl.syntax.tree import Call, Expr, Reference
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
    is_pure: bool = False


Function: TypeAlias = Callable[[Sequence[Value]], Value] | LazyFunction
"""It checks and converts its own arguments, their number included.

If its `is_pure` is true, its result depends on its arguments alone, and a call may be left out.
"""

Results: TypeAlias = dict[Expr, tuple[list[Value], Value | None]]
"""For each expression, the values of its references when last seen, and its result if that may be reused."""

NO_FUNCTIONS: Mapping[str, Function] = {}
"""Marks a place where calls are not allowed at all."""


class Scope:
    """Some names of its own, and whatever its parent offers. Subclasses look further afield."""

    __slots__ = ("functions", "names", "parent", "results")

    def __init__(
        self,
        names: Mapping[str, Value],
        functions: Mapping[str, Function],
        parent: Scope | None = None,
    ) -> None:
        self.names = names
        self.functions = functions
        self.parent = parent
        self.results: Results | None = {} if parent is None and type(self) is Scope else None
        """Shared with its children, for `invariants.py`. A subclass may have them only if its `resolve` is
        quick and has no effects, since it is then also asked for names that evaluation would not reach."""

    def child(self, names: Mapping[str, Value]) -> Scope:
        inner = Scope(names, self.functions, self)
        inner.results = self.results
        return inner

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
