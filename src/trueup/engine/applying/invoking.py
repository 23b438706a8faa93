"""Invoking the actions that a plan holds, and dealing with one that fails."""

from collections.abc import Awaitable, Callable
from functools import partial

from trueup.base.addresses import Instance, ObjectAddress
from trueup.base.diagnostics import TrueupError, error
from trueup.engine.applying.steps import Steps
from trueup.engine.calls.gate import Connection
from trueup.engine.changes import Invocation, Plan
from trueup.engine.evaluation.conditions import as_warnings
from trueup.engine.evaluation.frame import Frame
from trueup.engine.evaluation.subject import Subject, placed
from trueup.engine.evaluation.walk import Walk
from trueup.engine.events import ActionFinished, ActionProgress, ActionStarted
from trueup.secrets.known import current
from trueup.secrets.reach import Reach
from trueup.state.format.model import State
from trueup.values.value import ANYTHING, Value

# After the other events there is no object to taint, or it is about to go anyway.
_TAINTING = ("after_create", "before_update", "after_update")


class Invoker:
    def __init__(self, walk: Walk, plan: Plan, steps: Steps, state: State) -> None:
        """`state` is the one that the apply keeps up to date."""
        self._walk, self._steps, self._state = walk, steps, state
        self._due: dict[tuple[Instance, str], list[Invocation]] = {}
        for each in plan.invocations:
            event = each.event or "invoke"
            moment = event if event.endswith("_destroy") else event.partition("_")[0]
            self._due.setdefault((each.trigger or each.address, moment), []).append(each)

    def has(self, address: Instance, moment: str) -> bool:
        return (address, moment) in self._due

    async def run(self, frame: Frame, address: Instance, moment: str, caller: Value = ANYTHING) -> None:
        """Those that go `before` or `after` an instance's create or update, or that `-invoke` asks for."""
        for each in self._due.get((address, moment), ()):
            node = frame.module.resources[each.address.resource]
            subject = self._walk.subject(frame, node, each.address.key, caller)
            await self._attempt(each, partial(self._evaluate_and_call, each, subject))

    async def run_planned(self, address: Instance, event: str) -> None:
        """Those of `before_destroy` or `after_destroy`, with the arguments that the plan holds."""
        for each in self._due.get((address, event), ()):
            await self._attempt(each, partial(self._call_as_planned, each))

    async def _attempt(self, invocation: Invocation, work: Callable[[], Awaitable[None]]) -> None:
        try:
            await work()
        except TrueupError as problem:
            self._walk.run.emit(ActionFinished(invocation, failed=True))
            if not await self._excuses(invocation):
                raise
            self._walk.report(as_warnings(problem.diagnostics))
        else:
            self._walk.run.emit(ActionFinished(invocation))

    async def _excuses(self, invocation: Invocation) -> bool:
        """Do what its trigger's `on_failure` says. Gives whether the apply goes on."""
        if invocation.trigger is None or invocation.event is None:
            return False
        block = self._walk.graph.resources[invocation.trigger.block].block
        on_failure = block.action_triggers[invocation.trigger_index].on_failure
        address = ObjectAddress(invocation.trigger)
        if on_failure == "taint" and invocation.event in _TAINTING:
            await self._steps.commit({address: self._state.objects[address]._replace(tainted=True)})
        return on_failure == "continue"

    async def _evaluate_and_call(self, invocation: Invocation, subject: Subject) -> None:
        try:
            if not subject.configure().is_wholly_known:
                detail = "The action needs values that aren't known yet. Apply first."
                raise error("Partially applied configuration", detail)
            await self._call(invocation, await self._walk.providers.for_subject(subject), subject.config)
        except TrueupError as problem:
            raise TrueupError(subject.place(problem.diagnostics)) from None

    async def _call_as_planned(self, invocation: Invocation) -> None:
        connection = await self._walk.providers.get(invocation.provider, ObjectAddress(invocation.address))
        await self._call(invocation, connection, invocation.config)

    async def _call(self, invocation: Invocation, connection: Connection, config: Value) -> None:
        walk, address = self._walk, invocation.address
        decoder = walk.graph.resources[address.block].decoder

        def progress(message: str) -> None:
            hidden = "(output hidden: the action has sensitive values)"
            shown = hidden if config.deep_marks else current().hide(message, Reach.WORDS)
            walk.run.emit(ActionProgress(invocation, shown))

        try:
            async with walk.turn(connection, address, "invoke") as turn:
                walk.run.emit(ActionStarted(invocation))
                warnings = await turn.invoke_action(config.deeply_unmarked(), progress)
        except TrueupError as problem:
            raise TrueupError(
                placed(problem.diagnostics, decoder, str(address), invocation.config, config)
            ) from None
        walk.report(placed(warnings, decoder, str(address), invocation.config, config))
