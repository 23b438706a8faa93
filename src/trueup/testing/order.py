"""Which earlier runs each run of a file has to wait for."""

from collections.abc import Iterable, Iterator

from trueup.config.tests.mocks import Canned
from trueup.config.tests.runs import RunBlock, RunFile
from trueup.hcl.syntax.references import expressions_in, references
from trueup.hcl.syntax.tree import Expr
from trueup.values.paths import step_key


def awaited_runs(file: RunFile) -> dict[RunBlock, list[RunBlock]]:
    """Two runs overlap only if both are parallel, and they share no state and no outputs."""
    shared = _named_runs(_shared_expressions(file))
    awaited: dict[RunBlock, list[RunBlock]] = {}
    # The latest run that isn't parallel has itself waited for all before it.
    since_barrier: list[RunBlock] = []
    for run in file.runs:
        named = shared | _named_runs(_own_expressions(run))
        awaited[run] = [
            earlier
            for earlier in since_barrier
            if not (run.parallel and earlier.parallel)
            or earlier.state_key == run.state_key
            or earlier.name in named
        ]
        since_barrier = [*since_barrier, run] if run.parallel else [run]
    return awaited


def _named_runs(exprs: Iterable[Expr]) -> set[str]:
    runs = (reference for reference in references(*exprs) if reference.root == "run" and reference.steps)
    return {str(step_key(run.steps[0].key)) for run in runs}


def _own_expressions(run: RunBlock) -> Iterator[Expr]:
    yield from (attribute.expr for attribute in run.variables.values())
    yield from _canned(run.overrides.values())
    for assertion in run.assertions:
        yield from (assertion.condition, assertion.message)


def _shared_expressions(file: RunFile) -> Iterator[Expr]:
    yield from (attribute.expr for attribute in file.variables.values())
    yield from _canned(file.overrides.values())
    for supplied in file.providers.values():
        yield from expressions_in(supplied.block.block.body)


def _canned(values: Iterable[Canned]) -> Iterator[Expr]:
    return (each.values for each in values if each.values)
