"""How a plan or an apply is shown: as text for people, or with `-json` as a stream of messages."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING

from trueup.base.diagnostics import TrueupError
from trueup.cli.flags import Arguments
from trueup.cli.terminal import Terminal
from trueup.engine.calls.timings import Timings
from trueup.engine.changes import Plan, PlanMode, PlanOptions
from trueup.engine.events import Activity, Event, Finished, Started, Warned
from trueup.render.progress import Progress
from trueup.run.root import Root
from trueup.run.session import Session, open_session
from trueup.values.value import Value

if TYPE_CHECKING:
    from trueup.render.stream import JsonStream


class View:
    """A listener, and the parts of the output that are not events."""

    def __init__(self, terminal: Terminal, args: Arguments, streams: bool = True) -> None:
        """Unless it `streams`, `-json` is the command's own business."""
        self._terminal = terminal
        self._timed = args.get("timings", False)
        self._concise = args.get("concise", False)
        self._stream = (
            terminal.start_stream() if streams and (args.get("json") or terminal.json_file) else None
        )
        self._prints = not (streams and args.get("json"))
        live = sys.stdout.isatty() and terminal.color and not terminal.in_automation
        self._progress = Progress(lambda text: terminal.write(text, sys.stdout), terminal.style, live)
        self._followers: list[JsonStream | Progress] = [self._stream] if self._stream else []
        if self._prints:
            self._followers.append(self._progress)

    def __call__(self, event: Event) -> None:
        if isinstance(event, Warned):
            self._terminal.warn(event.diagnostic)
        elif not (
            self._concise and isinstance(event, Started | Finished) and event.activity is Activity.REFRESH
        ):
            for follower in self._followers:
                follower(event)

    @asynccontextmanager
    async def session(self, root: Root, command: str, read_only: bool = False) -> AsyncIterator[Session]:
        """Open a session, and keep the progress display going while it lasts."""
        async with AsyncExitStack() as stack:
            stack.enter_context(root)
            timings = Timings(asyncio.get_running_loop().time) if self._timed else None
            with self._terminal.waiting():
                if root.code.ask:
                    _ = root.variables  # Nobody should hold the lock while they type.
                opening = open_session(root, command, self._terminal.stop, read_only=read_only)
                session = await stack.enter_async_context(opening)
            stack.callback(asyncio.create_task(self._tick()).cancel)
            if timings:
                session.pacing.timings = timings
                stack.callback(self._say_timings, timings, session)
            yield session

    def _say_timings(self, timings: Timings, session: Session) -> None:
        from trueup.render.timings import timings_text

        self._terminal.write(timings_text(timings, session.pacing.paces), sys.stderr)

    async def _tick(self) -> None:
        while True:
            await asyncio.sleep(1)
            for follower in self._followers:
                follower.tick()

    async def plan(self, session: Session, options: PlanOptions) -> tuple[Plan, TrueupError | None]:
        """Plan, and show the result. If that fails part way, give the part that was done and the error."""
        from trueup.engine.plan import PlanFailed

        try:
            plan, failure = await session.plan(options), None
        except PlanFailed as problem:
            plan, failure = problem.plan, problem
        self.planned(plan)
        if plan.unread:
            from trueup.drift.watch.unread import unread_drift

            for drift in unread_drift(session.root, plan):
                self._terminal.warn(drift)
        if options.mode is PlanMode.NORMAL and any(change.action.deletes for change in plan.changes):
            await self._explain(session, plan)
        return plan, failure

    def planned(self, plan: Plan) -> None:
        if self._stream:
            self._stream.planned(plan)
        if self._prints:
            from trueup.render.plan import plan_text

            self._terminal.write(plan_text(plan, self._terminal.style))

    async def _explain(self, session: Session, plan: Plan) -> None:
        """Say why a plan destroys what it does."""
        from trueup.refactor.shifts import shift_warnings
        from trueup.refactor.summary import summary_text

        for shift in shift_warnings(plan, session.root.config):
            self._terminal.warn(shift)
        if self._prints:
            self._terminal.write(await summary_text(session, plan, self._terminal.style))

    def applying(self, saved: Plan | None = None) -> None:
        self._progress.applying = True
        if self._stream and saved:
            self._stream.planned_changes(saved)

    def applied(self, destroy: bool) -> None:
        if self._stream:
            self._stream.summary(destroy)
        if self._prints:
            self._terminal.write(self._progress.summary(destroy))

    def outputs(self, outputs: Mapping[str, Value]) -> None:
        if self._stream:
            self._stream.outputs(outputs)
        if self._prints and outputs:
            from trueup.render.values import outputs_text

            shown = {name: self._terminal.style.shown(value) for name, value in outputs.items()}
            self._terminal.write(f"\n{self._terminal.paint('Outputs:', 'green')}\n\n{outputs_text(shown)}")

    def advise(self, text: str) -> None:
        """Suggest a next step, unless a program is reading or driving."""
        if self._prints and not self._terminal.in_automation:
            self._terminal.say(f"{self._terminal.style.rule()}\n{self._terminal.style.wrap(text)}")
