"""`trueup stack drift watch`."""

from trueup.cli.command import Command
from trueup.cli.commands.drift_watch import WATCHING, keep_checking, publish, watch_options
from trueup.cli.commands.stack import LOCAL, UNMANAGED
from trueup.cli.commands.stack_view import StackView, open_stack, stack_request
from trueup.cli.flags import Arguments
from trueup.cli.options import LOCKING, PARALLELISM
from trueup.cli.terminal import Terminal
from trueup.drift.survey import SurveyOptions
from trueup.drift.watch.text import check_text
from trueup.run.failures import explain
from trueup.stacks.jobs import Outcome
from trueup.stacks.watching import StackWatcher, failed_check
from trueup.state.backend import DEFAULT_WORKSPACE


async def _watch(terminal: Terminal, args: Arguments) -> int:
    request = stack_request(terminal, args)
    watcher = StackWatcher(watch_options(terminal, args, SurveyOptions(), ""))

    async def check() -> int:
        view = StackView(terminal, True)
        try:
            async with open_stack(terminal, args, request, view) as stack:
                checks = await watcher.check(stack)
        except Exception as problem:
            if terminal.stop.is_set():
                return 1
            # The page and the metrics of an earlier round must not be left to say that all is well.
            terminal.report(problems := explain(problem, terminal.env))
            return publish(terminal, args, {"": failed_check("", DEFAULT_WORKSPACE, problems)})
        for name, checked in checks.items():
            terminal.write(check_text(checked, name))
            view.finished(name, Outcome(checked.problems))
        return publish(terminal, args, checks)

    return await keep_checking(terminal, args, check)


WATCH = Command(
    _watch,
    about="""It does what drift watch does in every root, and finds the roots anew for each check. Each has
    its own record, alerts and branch. The page and the metrics cover them all.

    With -every it outlives any failure, and exits 0 when interrupted. With -once it exits 0 if no drift is
    left, 2 if some is, and 1 if anything failed.""",
    example="trueup stack drift watch -every=1h -html=drift.html -metrics=drift.prom",
    flags=[*WATCHING, *UNMANAGED, *LOCAL, PARALLELISM, *LOCKING],
)
