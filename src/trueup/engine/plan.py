"""Working out what an apply would do."""

from collections.abc import Awaitable, Mapping

from trueup.base.addresses import Mode
from trueup.base.diagnostics import Diagnostic, TrueupError, error, warning
from trueup.config.loading.inputs import Input
from trueup.engine.changes import Plan, PlanMode, PlanOptions
from trueup.engine.evaluation.run import Run
from trueup.engine.events import Warned
from trueup.engine.graph.loading import load_graph
from trueup.engine.planning.destroying import Destroyer
from trueup.engine.planning.draft import Draft
from trueup.engine.planning.hooks import Hooks
from trueup.engine.planning.leftovers import settle_leftovers
from trueup.engine.planning.planner import Planner
from trueup.engine.validate import validate
from trueup.state.format.model import State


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
    hooks: Hooks | None = None,
) -> Plan:
    """`state` is left as it is. A plan to destroy takes no `hooks`."""
    _check_options(run, options)
    graph = await load_graph(run, state)
    await validate(run, graph)
    if options.mode is PlanMode.DESTROY:
        destroyer = Destroyer(run, graph, variables, state, options)
        return await _finish(destroyer.draft, destroyer.plan_all())
    return await plan_with(Planner(run, graph, variables, state, options, hooks))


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
        if not await planner.everywhere(planner.graph.modules[()].variables.values()):
            return
        planner.refresher.start(address for stored in planner.stored.values() for address in stored)
        if await planner.everywhere(planner.selection.roots(planner.all_nodes())):
            await settle_leftovers(planner)
        await planner.hooks.finish()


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
    if options.minimal_refresh and not options.refresh:
        raise error("Incompatible refresh options", "Give -minimal-refresh or -refresh=false, not both.")
    if options.minimal_refresh and (options.mode is PlanMode.REFRESH_ONLY or options.invoke):
        raise error(
            "Incompatible plan mode options",
            "-minimal-refresh reads only what would change, and with -refresh-only or -invoke nothing would.",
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
