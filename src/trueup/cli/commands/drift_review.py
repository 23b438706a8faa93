"""`trueup drift review`."""

import sys
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from trueup.base.diagnostics import TrueupError, error
from trueup.cli.command import Command
from trueup.cli.commands.drift_adopt import ADOPT, IGNORE, edit_for_drift
from trueup.cli.commands.drift_revert import REVERT, revert_drift
from trueup.cli.commands.drift_view import SURVEYING, WHO, drift_session, survey_options, who_notes
from trueup.cli.flags import Arguments
from trueup.cli.options import ALLOW_DESTROY, LOCKING
from trueup.cli.terminal import Terminal
from trueup.drift.advising import check_drift
from trueup.drift.findings import Advice, Finding, Kind
from trueup.drift.reports.commands import answers, own_selector
from trueup.drift.reports.listing import Notes, finding_json, rerun_json
from trueup.drift.reports.text import finding_text
from trueup.drift.selectors import Selector, select
from trueup.run.root import Root

_COMMANDS = {Advice.REVERT: REVERT, Advice.ADOPT: ADOPT, Advice.IGNORE: IGNORE}
_Chosen = dict[Finding, str]


async def _review(terminal: Terminal, args: Arguments) -> int:
    if not (sys.stdin.isatty() and terminal.may_ask):
        raise error(
            "No terminal to ask in",
            'A review asks about each finding. In a script, use "trueup drift revert", "adopt" or "ignore".',
        )
    selectors, options = list(map(Selector.parse, args.operands)), survey_options(terminal, args)
    # Nobody should hold the lock while they think, so each answer reads the objects again under it.
    async with drift_session(terminal, args, "drift review", read_only=True) as (session, _):
        survey = await check_drift(session, options)
        findings = select(survey.findings, selectors)
        notes = await who_notes(args, session, survey, findings)
    terminal.report()
    if not findings:
        terminal.say("No drift to review.")
        return 0
    chosen = await _choose(terminal, findings, rerun_json(session.root), notes)
    if chosen is None:
        terminal.say("Review cancelled. Nothing was changed.")
        return 1
    code = 0
    for answer in _COMMANDS:
        if (alike := [each for each in chosen if chosen[each] == answer]) and not terminal.stop.is_set():
            code = max(code, await _carry_out(terminal, args, session.root, answer, alike))
    if terminal.stop.is_set():
        return 1
    if skipped := sum(chosen.get(each) not in _COMMANDS for each in findings):
        terminal.say(f"\n{skipped} of {len(findings)} left as they are.")
    return code or (2 if skipped else 0)


async def _choose(
    terminal: Terminal, findings: Sequence[Finding], rerun: Mapping[str, Any], notes: Notes
) -> _Chosen | None:
    """None if the person quits."""
    chosen: _Chosen = {}
    while len(chosen) < len(findings):
        finding = findings[len(chosen)]
        terminal.say(f"{terminal.style.rule()}\n{len(chosen) + 1} of {len(findings)}")
        terminal.say(finding_text(finding, terminal.style, rerun, notes))
        words = [*answers(finding_json(finding)), "skip", *(["back"] if chosen else []), "done", "quit"]
        match await _ask(terminal, words):
            case "quit":
                return None
            case "done":
                break
            case "back":
                chosen.popitem()
            case word:
                chosen[finding] = word
    return chosen


async def _ask(terminal: Terminal, words: Sequence[str]) -> str:
    question = ", ".join(f"[{word[0]}]{word[1:]}" for word in words) + "?"
    detail = "Enter skips. Nothing is changed until you have seen the plan or the diff."
    while (typed := await terminal.unless_stopped(partial(terminal.prompt, question, detail))) is not None:
        if matching := [word for word in words if word.startswith(typed.strip().lower() or "skip")]:
            return matching[0]
        detail = "That is none of the choices."
    return "quit"


async def _carry_out(
    terminal: Terminal, args: Arguments, reviewed: Root, answer: Advice, findings: Sequence[Finding]
) -> int:
    """Run the answer's own command, with its guards and its question, on the code that was reviewed."""
    own = Arguments(_COMMANDS[answer].flags, ["--", *(own_selector(finding_json(each)) for each in findings)])
    own.given = [(name, value) for name, value in args.given if name in own.flags]
    own.given.append(("unmanaged", any(each.kind is Kind.UNMANAGED for each in findings)))
    terminal.say(terminal.style.rule())
    try:
        if answer is Advice.REVERT:
            return await revert_drift(terminal, own, reviewed)
        return await edit_for_drift(answer.value, terminal, own, reviewed)
    except TrueupError as problem:
        terminal.report(problem.diagnostics)
        return 1


REVIEW = Command(
    _review,
    about="""It shows each finding, riskiest first, and asks whether to revert, adopt, ignore or skip it.
    "done" skips the rest, and "quit" drops every choice. It then shows the plan or the diff for each kind of
    answer, and asks for approval. It exits 0 if all was settled, 2 if some was skipped, and 1 if anything
    was refused or cancelled.""",
    example="trueup drift review\ntrueup drift review -unmanaged module.app",
    flags=[WHO, *SURVEYING, *LOCKING, ALLOW_DESTROY],
    operands="[SELECTOR...]",
    narrates=True,
)
