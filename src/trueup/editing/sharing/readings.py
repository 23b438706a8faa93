"""Remembers what a block's expressions read, so that its value can serve wherever they read the same.

Environments share modules, and most of a module's blocks see the same values in all of them.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence

from trueup.base.diagnostics import TrueupError
from trueup.editing.sharing.symbolic import Namespace
from trueup.editing.sharing.terms import Term
from trueup.functions.table import needs_context
from trueup.hcl.evaluation.scope import Function, FunctionError, LazyFunction
from trueup.hcl.syntax import tree
from trueup.values.value import Value


class Reading:
    """A module instance's names, which notes all that is asked of them."""

    def __init__(self, module: Namespace) -> None:
        self.terms = module.terms
        self._noted = _NotedFunctions(module.functions)
        self.functions: Mapping[str, Function] = self._noted
        self._module = module
        self._found: dict[tree.Reference, tuple[Term, int]] = {}
        self._has_failed = False
        self._has_asked_for_files = False

    @property
    def data_files(self) -> Hashable:
        self._has_asked_for_files = True
        return self._module.data_files

    def lookup(self, reference: tree.Reference) -> tuple[Term, int]:
        try:
            self._found[reference] = found = self._module.lookup(reference)
        except TrueupError:
            self._has_failed = True  # `try` may go on from here, and elsewhere the name may have a value.
            raise
        return found

    def holds_in(self, module: Namespace) -> bool:
        """Whether the same expressions are certain to give the same terms in another instance."""
        if self._has_failed or not self._noted.is_complete:
            return False
        if self._has_asked_for_files and module.data_files != self._module.data_files:
            return False
        try:
            # In the order of the first reading, so nothing is worked out that evaluation would pass over.
            if not all(module.lookup(reference) == found for reference, found in self._found.items()):
                return False
            calls = self._noted.calls.items()
            return all(_call(module.functions[name], given) == result for (name, given), result in calls)
        except (TrueupError, FunctionError):
            return False


def _call(function: Function, arguments: Sequence[Value]) -> Value:
    assert not isinstance(function, LazyFunction)
    return function(list(arguments))


class _NotedFunctions(Mapping[str, Function]):
    """Notes each call whose result rests on more than its arguments, as that of `file` does."""

    def __init__(self, functions: Mapping[str, Function]) -> None:
        self._functions = functions
        self.calls: dict[tuple[str, tuple[Value, ...]], Value] = {}
        self.is_complete = True
        """False once such a call has failed, or could not be noted."""

    def __getitem__(self, name: str) -> Function:
        function = self._functions[name]
        if not needs_context(name):
            return function
        if isinstance(function, LazyFunction):
            self.is_complete = False
            return function

        def noted(arguments: Sequence[Value]) -> Value:
            was_complete, self.is_complete = self.is_complete, False
            result = self.calls[name, tuple(arguments)] = _call(function, arguments)
            self.is_complete = was_complete
            return result

        return noted

    def __iter__(self) -> Iterator[str]:
        return iter(self._functions)

    def __len__(self) -> int:
        return len(self._functions)
