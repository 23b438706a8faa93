"""Working out what an apply would do."""

from collections.abc import Awaitable, Callable, Mapping
from datetime import UTC, datetime
from functools import partial

from trueup.addresses import Mode, ObjectAddress
from trueup.config.inputs import Input
from trueup.diagnostics import Diagnostic, TrueupError, error, warning
from trueup.engine.changes import Action, Change, Plan, PlanMode, PlanOptions
from trueup.engine.evaluation.stored import StoredWalk
from trueup.engine.evaluation.tasks import each
from trueup.engine.events import Warned
from trueup.engine.graph import Graph, load_graph
from trueup.engine.planning.deleting import plan_delete
from trueup.engine.planning.draft import Draft
from trueup.engine.planning.leftovers import settle_leftovers
from trueup.engine.planning.outputs import output_change
from trueup.engine.planning.planner import Planner
from trueup.engine.run import Run
from trueup.engine.static.nodes import ValidationNode, VariableNode
from trueup.engine.validate import validate
from trueup.functions.table import FunctionContext
from trueup.state.model import State
from trueup.values.value import NULL

MakePlanner = Callable[[Run, Graph, Mapping[str, Input], State, PlanOptions], Planner]


class PlanFailed(TrueupError):
    def __init__(self, diagnostics: tuple[Diagnostic, ...], plan: Plan) -> None:
        super().__init__(diagnostics)
        self.plan = plan
        """As far as it got. It can be shown, but never applied."""


async def plan(
    run: Run,
    state: State,
    variables: Mapping[str, Input],
    options: PlanOptions,
    make_planner: MakePlanner | None = None,
) -> Plan:
    """`state` is left as it is."""
    _check_options(run, options)
    graph = await load_graph(run, state)
    await validate(run, graph)
    if options.mode is PlanMode.DESTROY:
        context = FunctionContext(run.workdir, plan_time=datetime.now(UTC).replace(microsecond=0))
        walk = StoredWalk(run, graph, variables, context, state, live=options.refresh)
        draft = Draft(walk, state, options, context)
        return await _finish(draft, _plan_destroy(walk, draft))
    return await plan_with((make_planner or Planner)(run, graph, variables, state, options))


async def plan_with(planner: Planner) -> Plan:
    """Without validating first."""
    return await _finish(planner.draft, _plan_changes(planner))


async def _finish(draft: Draft, work: Awaitable[None]) -> Plan:
    try:
        await work
    except TrueupError as problem:
        draft.plan.errored = True
        raise PlanFailed(problem.diagnostics, draft.finish()) from None
    return draft.finish()


async def _plan_changes(planner: Planner) -> None:
    async with planner.running():
        if not await planner.everywhere(_root_variables(planner.graph)):
            return
        planner.refresher.start(address for stored in planner.stored.values() for address in stored)
        if await planner.everywhere(planner.selection.roots(planner.all_nodes())):
            await settle_leftovers(planner)


async def _plan_destroy(walk: StoredWalk, draft: Draft) -> None:
    """Only what the providers' own configurations need is evaluated, so broken code can still be
    destroyed."""
    found, refresher = draft.plan, draft.refresher
    walk.state = found.prior_state
    doomed = draft.selection.to_destroy(found.previous_state.objects)

    async def one(address: ObjectAddress) -> None:
        if address.instance.resource.mode is Mode.DATA:
            found.changes.append(
                Change(address.instance, refresher.provider_of(address), Action.DELETE, NULL, NULL)
            )
        elif change := await plan_delete(walk, refresher, draft.removals, address):
            found.changes.append(change)

    async with walk.running():
        if await walk.everywhere(
            [*_root_variables(walk.graph), *filter(_validates, walk.graph.modules[()].nodes)]
        ):
            await each(
                doomed, lambda a: walk.attempt(one(a), partial(refresher.place, a)), walk.run.parallelism
            )
    if draft.selection.nodes is None:
        found.outputs = {
            name: output_change(name, value, None) for name, value in found.prior_state.outputs.items()
        }


def _root_variables(graph: Graph) -> list[VariableNode]:
    return list(graph.modules[()].variables.values())


def _validates(node: object) -> bool:
    return isinstance(node, ValidationNode)


def _check_options(run: Run, options: PlanOptions) -> None:
    if options.targets and options.excludes:
        raise error("Invalid combination of arguments", "Give -target or -exclude, not both.")
    if options.replace and options.mode is not PlanMode.NORMAL:
        raise error("Unsupported plan mode", f"-replace can't be used in a {options.mode} plan.")
    if options.mode is PlanMode.REFRESH_ONLY and not options.refresh:
        raise error(
            "Incompatible refresh options",
            "With -refresh=false, a refresh-only plan would have nothing to do.",
        )
    for target in options.invoke:
        config = run.config.descendant(tuple(name for name, _ in target.module))
        if (
            not config
            or not target.resource
            or target.resource.mode is not Mode.ACTION
            or target.resource not in config.module.resources
        ):
            raise error("Action not found", f"The configuration has no action {target}.")
    if options.is_partial and not options.own_targets:
        detail = (
            "This plan covers only a part of the configuration. Run a whole plan afterwards to see the rest."
        )
        run.emit(Warned(warning("Resource targeting is in effect", detail)))
