"""How every kind of plan begins and ends: moves made, a selection taken, and the results put in order."""

from __future__ import annotations

from trueup.base.addresses import Instance, Target
from trueup.base.diagnostics import error, warning
from trueup.engine.changes import Action, Plan, PlanMode, PlanOptions
from trueup.engine.evaluation.conditions import Checks
from trueup.engine.evaluation.walk import Walk
from trueup.engine.planning.moves import move_statements, resolve_moves
from trueup.engine.planning.refresh import Refresher
from trueup.engine.planning.relevance import relevant_attributes
from trueup.engine.planning.removals import Removals
from trueup.engine.planning.targeting import Selection
from trueup.functions.table import FunctionContext
from trueup.state.format.model import State
from trueup.values.value import EPHEMERAL, NULL, SENSITIVE


class Draft:
    def __init__(self, walk: Walk, state: State, options: PlanOptions, context: FunctionContext) -> None:
        assert context.plan_time is not None
        config = walk.run.config
        self._walk = walk
        self.statements = move_statements(config)
        self.removals = Removals(config)
        moves, blocked = resolve_moves(
            config, self.statements, {address.instance: None for address in state.objects}
        )
        self._check_moves(options, moves, blocked)

        def reads(instance: Instance) -> bool:
            if options.mode is not PlanMode.REFRESH_ONLY and self.removals.forgets(instance):
                return False
            # The dependents that a targeted destroy takes in are deleted as they are stored.
            is_left_out = options.mode is PlanMode.DESTROY and not self.selection.includes(instance)
            return options.refresh and not is_left_out

        self.refresher = Refresher(walk, state, moves, reads, options.minimal_refresh)
        self.selection = Selection(walk.graph, options, self.refresher.previous.objects)
        walk.graph.spread_create_before_destroy(self.selection.sets_order)
        variables = {
            name: (walk.variables[name].value if name in walk.variables else variable.default or NULL).marked(
                SENSITIVE * variable.sensitive | EPHEMERAL * variable.ephemeral
            )
            for name, variable in config.module.variables.items()
        }
        self.plan = Plan(
            options,
            context.plan_time,
            variables,
            self.refresher.previous,
            self.refresher.prior,
            walk.graph.schemas,
            file_hashes=context.file_hashes,
            config=config,
        )

    def finish(self) -> Plan:
        plan = self.plan
        plan.changes.sort(key=lambda change: change.object.sort_key())
        plan.outputs = dict(sorted(plan.outputs.items()))
        keeps_moves = plan.options.mode is PlanMode.REFRESH_ONLY
        plan.drift = [
            each for each in self.refresher.drift() if keeps_moves or each.action is not Action.NOOP
        ]
        unread = (address.instance for address in self.refresher.unread if address.deposed is None)
        plan.unread = sorted(unread, key=Instance.sort_key)
        destroys = plan.options.mode is PlanMode.DESTROY
        plan.checks = (Checks(self._walk.graph.nodes) if destroys else self._walk.checks).results()
        plan.relevant = relevant_attributes(self._walk.graph, plan)
        if forgotten := [change for change in plan.changes if change.action.forgets]:
            lines = "".join(f"\n  - {change.object}" for change in forgotten)
            detail = (
                f"These will be dropped from state, and left as they are:{lines}\n\nTo "
                "manage one again, import it."
            )
            self._walk.report([warning("Some objects will no longer be managed", detail)])
        return plan

    def _check_moves(
        self, options: PlanOptions, moves: dict[Instance, Instance], blocked: list[tuple[Target, Target]]
    ) -> None:
        if blocked:
            lines = "".join(
                f"\n  - {source} could not move to {destination}" for source, destination in blocked
            )
            detail = (
                f"State already has objects where these were to go:{lines}\n\nThe ones left "
                "behind are planned to be "
                'destroyed. If that is wrong, cancel, and settle it with "trueup state '
                'mv" or "trueup state rm".'
            )
            self._walk.report([warning("Unresolved resource instance address changes", detail)])
        named = options.targets or options.excludes
        left_out = {
            end.owner
            for ends in (moves.items() if named else ())
            for end in ends
            if any(target.contains(end) for target in named) == bool(options.excludes)
        }
        if left_out:
            flag, advice = ("-exclude", "remove") if options.excludes else ("-target", "add")
            lines = "".join(sorted(f'\n  {flag}="{each}"' for each in left_out))
            detail = (
                "A plan has to cover both ends of every pending move. Plan without "
                f"{flag}, or {advice}:{lines}"
            )
            raise error("Moved resource instances excluded by targeting", detail)
