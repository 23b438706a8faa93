"""Evaluates once what is the same for every instance of a block, or every element of a loop.

In `element(disk[*].id, count.index)` the splat would otherwise be built for each instance. Values are
immutable, so a part whose references give the very same values as last time, and which calls only pure
functions, has the same result. Only results are kept: a failure is met afresh, and so tells of its own
instance.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import is_
from typing import Any

from trueup.base.diagnostics import TrueupError
from trueup.hcl.evaluation.failure import Compile, Run
from trueup.hcl.evaluation.scope import Scope
from trueup.hcl.syntax.references import references, subexpressions
from trueup.hcl.syntax.tree import Call, Expr, Reference, Splat, SplatItem
from trueup.values.value import Value

_PATIENCE = 16
"""After this many changes in a row, a part is taken to vary, and is looked at only twice in as many times."""


def reusing(compiler: Callable[[Any, Compile], Run]) -> Callable[[Any, Compile], Run]:
    """Wrap the compiler of a kind of expression that can take as long as its inputs are large."""
    return lambda node, compile: _reusing(node, compiler(node, compile))


def _reusing(node: Expr, compute: Run) -> Run:
    changes = -2  # Most parts are evaluated once or twice, and are not worth an analysis.
    inputs: Sequence[Reference] | None = None

    def run(scope: Scope) -> Value:
        nonlocal changes, inputs
        results = scope.results
        changes += 1
        if results is None or changes <= 0 or (changes > _PATIENCE and changes % _PATIENCE > 1):
            return compute(scope)
        if inputs is None:
            inputs = references(node)
        try:
            values = [scope.resolve(reference)[0] for reference in inputs]
        except TrueupError:  # The part may never reach that name, as in the later arguments of `try`.
            return compute(scope)
        last = results.get(node)
        if last is None:
            may_reuse = _rests_on_references(node, scope)
        else:
            earlier, result = last
            may_reuse = result is not None
            if result is not None and all(map(is_, values, earlier)):
                changes = 0
                return result
        result = compute(scope)
        results[node] = values, result if may_reuse else None
        return result

    return run


def _rests_on_references(node: Expr, scope: Scope) -> bool:
    """Whether nothing else has a say: no clock, file or provider, and no element of a splat around it."""
    own_items = set()
    for part in subexpressions(node):
        if isinstance(part, Splat):
            own_items.add(part.item)
        elif isinstance(part, SplatItem) and part not in own_items:
            return False
        if isinstance(part, Call) and not getattr(scope.functions.get(part.name), "is_pure", False):
            return False
    return True
