"""Remembers what a block's expressions read, so that its value can serve wherever they read the same.

Environments share modules, and most of a module's blocks see the same values in all of them.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from trueup.base.diagnostics import TrueupError
from trueup.editing.sharing.symbolic import Namespace
from trueup.editing.sharing.terms import Term
from trueup.functions.table import needs_context
from trueup.hcl.evaluation.scope import Function
from trueup.hcl.syntax import tree


class Reading:
    """A module instance's names, which notes all that is asked of them."""

    def __init__(self, module: Namespace) -> None:
        self.terms = module.terms
        self.data_files = module.data_files
        self._noted = _NotedFunctions(module.functions)
        self.functions: Mapping[str, Function] = self._noted
        self._module = module
        self._found: dict[tree.Reference, tuple[Term, int]] = {}
        self._has_failed = False

    def lookup(self, reference: tree.Reference) -> tuple[Term, int]:
        try:
            self._found[reference] = found = self._module.lookup(reference)
        except TrueupError:
            self._has_failed = True  # `try` may go on from here, and elsewhere the name may have a value.
            raise
        return found

    def holds_in(self, module: Namespace) -> bool:
        """Whether the same expressions are certain to give the same terms in another instance."""
        if self._has_failed or any(map(needs_context, self._noted.names)):
            return False
        try:
            # In the order of the first reading, so nothing is worked out that evaluation would pass over.
            return all(module.lookup(reference) == found for reference, found in self._found.items())
        except TrueupError:
            return False


class _NotedFunctions(Mapping[str, Function]):
    def __init__(self, functions: Mapping[str, Function]) -> None:
        self._functions = functions
        self.names: set[str] = set()

    def __getitem__(self, name: str) -> Function:
        self.names.add(name)
        return self._functions[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._functions)

    def __len__(self) -> int:
        return len(self._functions)
