"""`trueup drift revert`."""

from trueup.base.diagnostics import TrueupError
from trueup.cli.approval import approved
from trueup.cli.command import Command
from trueup.cli.commands.drift_view import ANSWERING, answering, say_nothing_to, say_refusals, survey_options
from trueup.cli.flags import Arguments, UsageError
from trueup.cli.options import ALLOW_DESTROY, JSON
from trueup.cli.terminal import Terminal
from trueup.drift.answer_json import revert_json
from trueup.drift.detect.detect import detect
from trueup.drift.revert.revert import apply_revert, plan_revert
from trueup.drift.selectors import Selector, select
from trueup.render.style import one_line
from trueup.run.root import Root

_QUESTION = "Do you want to revert this drift?", "trueup will make the changes shown above."


async def revert_drift(terminal: Terminal, args: Arguments, reviewed: Root | None = None) -> int:
    selectors, options = list(map(Selector.parse, args.operands)), survey_options(terminal, args)
    if options.unmanaged and not selectors:
        raise UsageError("Reverting an unmanaged object deletes it, so name each one that is to go.")
    async with answering(terminal, args, "revert", reviewed) as (session, view):
        survey = await detect(session, options)
        selected = select(survey.findings, selectors)
        if not selected:
            say_nothing_to(terminal, args, "revert")
            return 0
        revert = await plan_revert(session, survey, selected, named=bool(selectors))
        if revert.findings and not args["json"]:
            view.planned(revert.plan)
            for note in revert.notes:
                terminal.say(f"\n{terminal.style.wrap(one_line(note))}")
        terminal.report()
        if not args["json"]:
            say_refusals(terminal, revert.refusals)
        if revert.findings and not args["dry-run"]:
            await session.check(revert.plan)
            terminal.report()
            if not args["auto-approve"] and not await approved(terminal, session, *_QUESTION):
                terminal.say("Revert cancelled.")
                return 1
            view.applying()
            foreseen = len(revert.refusals)
            try:
                await apply_revert(session, revert)
            except TrueupError:
                if args["json"]:
                    terminal.say_json(revert_json(revert, done=True))
                raise
            if not args["json"]:
                view.applied(destroy=False)
                say_refusals(terminal, revert.refusals[foreseen:])
    if args["json"]:
        terminal.say_json(revert_json(revert, done=not args["dry-run"]))
    return 1 if revert.refusals else 0


REVERT = Command(
    revert_drift,
    about="""It makes the objects match the code again, where the selected drift is and nowhere else: other
    drift, and code that is not yet applied, stay as they are. A SELECTOR is an address with an optional
    attribute. With none, all drift is meant. It exits 1 if anything was refused.""",
    example="trueup drift revert\ntrueup drift revert 'aws_s3_bucket.logs.tags[\"Owner\"]'",
    flags=[*ANSWERING, JSON, ALLOW_DESTROY],
    operands="[SELECTOR...]",
    narrates=True,
)
