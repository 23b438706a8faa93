"""`trueup drift adopt` and `trueup drift ignore`."""

from functools import partial

from trueup.cli.approval import approved, said_yes
from trueup.cli.command import Command
from trueup.cli.commands.drift_view import ANSWERING, answering, say_nothing_to, say_refusals, survey_options
from trueup.cli.flags import Arguments
from trueup.cli.options import ALLOW_SHARED, JSON
from trueup.cli.terminal import Terminal
from trueup.drift.adopt.answers import Amendment, apply_amendment, plan_adopt, plan_ignore
from trueup.drift.adopt.sparing import SharingTerms
from trueup.drift.adopt.text import amendment_text, answered_text
from trueup.drift.answer_json import amendment_json
from trueup.drift.detect.detect import detect
from trueup.drift.reports.listing import finding_json
from trueup.drift.selectors import Selector, select
from trueup.render.style import counted, one_line
from trueup.run.root import Root
from trueup.run.session import Session

_ANSWERS = {"adopt": (plan_adopt, "Adopted"), "ignore": (plan_ignore, "Ignored")}


async def edit_for_drift(verb: str, terminal: Terminal, args: Arguments, reviewed: Root | None = None) -> int:
    """Adopt or ignore. A root that was `reviewed` takes the edits into its code, for the next answer."""
    selectors, options = list(map(Selector.parse, args.operands)), survey_options(terminal, args)
    plan, done = _ANSWERS[verb]
    async with answering(terminal, args, verb, reviewed) as (session, _):
        survey = await detect(session, options)
        selected = select(survey.findings, selectors)
        if not selected:
            say_nothing_to(terminal, args, verb)
            return 0
        amendment = await plan(session, survey, selected, SharingTerms(bool(args.get("allow-shared"))))
        terminal.report()
        if not args["json"]:
            _show(terminal, verb, amendment)
        if amendment.findings and not args["dry-run"]:
            if not args["auto-approve"] and not await _approved(terminal, session, verb):
                terminal.say("Cancelled. No file was changed.")
                return 1
            files = apply_amendment(session, survey, amendment)
            if reviewed:
                reviewed.code = reviewed.code.edited(amendment.rewrite.overlay())
            summary = f"{done} {counted(len(amendment.findings), 'change')}, in {', '.join(files)}."
            terminal.notice(terminal.paint(one_line(summary), "green"))
    if args["json"]:
        terminal.say_json(amendment_json(verb, amendment, done=not args["dry-run"]))
    return 1 if amendment.refusals else 0


def _show(terminal: Terminal, verb: str, amendment: Amendment) -> None:
    if amendment.findings:
        terminal.write(f"{answered_text(verb, map(finding_json, amendment.findings), terminal.style)}\n")
        terminal.write(amendment_text(amendment, terminal.style))
        if amendment.spared:
            terminal.say(one_line(f"Nothing changes in {', '.join(amendment.spared)}.") + "\n")
    say_refusals(terminal, amendment.refusals)


async def _approved(terminal: Terminal, session: Session, verb: str) -> bool:
    asking = f"Do you want to {verb} this drift?", "trueup will edit the files as shown above."
    return await (
        approved(terminal, session, *asking) if session.root.needs_naming else said_yes(terminal, *asking)
    )


_SELECTORS = """A SELECTOR is an address with an optional attribute. With none, all drift is meant. It exits
1 if anything was refused, and still does the rest."""

ADOPT = Command(
    partial(edit_for_drift, "adopt"),
    about=f"""It edits each value where it comes from, takes a deleted object out of the code, and writes an
    import block and a resource block for an unmanaged one. An edit is written only if a plan then shows
    that the drift is gone and nothing else has changed, here or in any other environment. {_SELECTORS}""",
    example="trueup drift adopt -dry-run\ntrueup drift adopt module.app.aws_instance.web.instance_type",
    flags=[*ANSWERING, ALLOW_SHARED, JSON],
    operands="[SELECTOR...]",
    narrates=True,
)
IGNORE = Command(
    partial(edit_for_drift, "ignore"),
    about=f"""It adds the narrowest path to the block's ignore_changes, which covers every instance of that
    block. {_SELECTORS}""",
    example="trueup drift ignore aws_autoscaling_group.web.desired_capacity",
    flags=[*ANSWERING, ALLOW_SHARED, JSON],
    operands="[SELECTOR...]",
    narrates=True,
)
