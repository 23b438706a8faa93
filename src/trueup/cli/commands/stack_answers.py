"""`trueup stack drift adopt`, `ignore` and `revert`, and `trueup stack refactor`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from trueup.base.diagnostics import error
from trueup.cli.approval import refuse_unapprovable, said_yes
from trueup.cli.command import Command
from trueup.cli.commands.stack import CHANGED, LOCAL, UNMANAGED, exit_code
from trueup.cli.commands.stack_view import StackView, open_stack, stack_request
from trueup.cli.flags import Arguments
from trueup.cli.options import (
    ALLOW_DESTROY,
    ALLOW_SHARED,
    AUTO_APPROVE,
    DRY_RUN,
    INPUT,
    JSON,
    LOCKING,
    PARALLELISM,
    REFRESH_FIRST,
)
from trueup.cli.terminal import Terminal
from trueup.drift.adopt.text import answered_text, diff_text
from trueup.drift.selectors import Selector
from trueup.render.style import Ink, Style, counted, harmless, one_line
from trueup.run.edit_record import write_changes
from trueup.stacks import report
from trueup.stacks.answers.amending import Amending, Verb
from trueup.stacks.answers.renaming import propose_moves
from trueup.stacks.answers.reverting import apply_reverts, has_work, plan_reverts
from trueup.stacks.draft import Draft
from trueup.stacks.jobs import Outcome, Request
from trueup.stacks.stack import Results, Stack

_DONE = {"adopt": "adopted", "ignore": "ignored", "revert": "reverted"}


async def _amend(verb: Verb, terminal: Terminal, args: Arguments) -> int:
    view, selectors = StackView(terminal, not args["json"]), list(map(Selector.parse, args.operands))
    async with open_stack(terminal, args, _request(terminal, args), view) as stack:
        amending = Amending(stack, verb, args["allow-shared"])
        await amending.propose(selectors)
        _show(view, amending.results, partial(_answer_text, verb, terminal.style))
        draft, question = amending.draft, f"Do you want to {verb} this drift?"
        done = await _may_write(terminal, args, draft, question)
        # No lock is held while a person decides.
        if done := done and (args["auto-approve"] or await amending.recheck()):
            _write(terminal, draft)
            await amending.settle()
    view.summarize(amending.results, partial(_answer_summary, verb, done))
    if args["json"]:
        terminal.say_json(_document(stack, amending.results, verb, done, draft))
    return _exit_code(amending.results, "refusals")


async def _revert(terminal: Terminal, args: Arguments) -> int:
    view, selectors = StackView(terminal, not args["json"]), list(map(Selector.parse, args.operands))
    async with open_stack(terminal, args, _request(terminal, args), view) as stack:
        results = plans = await plan_reverts(stack, selectors)
        _refuse_interrupted(terminal)
        _show(view, plans, partial(_answer_text, "revert", terminal.style))
        busy = sum(map(has_work, plans.values()))
        if done := bool(busy) and not args["dry-run"]:
            question = f"\nDo you want to revert this drift in {counted(busy, 'root')}?"
            effect = "Each is read again at its turn, and stops if it would do more than is shown above."
            await _ask(terminal, args, question, effect)
            results = await apply_reverts(stack, plans)
            for name, result in results.items():
                foreseen = len(_part(plans[name].outcome, "refusals"))
                late = _refusals_text(_part(result.outcome, "refusals")[foreseen:], terminal.style)
                view.finished(name, Outcome(text=late))
    view.summarize(results, partial(_answer_summary, "revert", done))
    if args["json"]:
        terminal.say_json(_document(stack, results, "revert", done, Draft()))
    return _exit_code(results, "refusals")


async def _refactor(terminal: Terminal, args: Arguments) -> int:
    view, draft = StackView(terminal, not args["json"]), Draft()
    async with open_stack(terminal, args, _request(terminal, args), view) as stack:
        results = await propose_moves(stack, draft, args["allow-shared"])
    _show(view, results, lambda outcome: harmless(outcome.text))
    if done := await _may_write(terminal, args, draft, "Do you want to write these blocks?"):
        _write(terminal, draft)
        terminal.notice('The next "trueup stack apply" records the moves in the states.')
    view.summarize(results, partial(_renames_summary, bool(draft.changes)))
    if args["json"]:
        terminal.say_json(_document(stack, results, "refactor", done, draft))
    return _exit_code(results, "ambiguous")


def _request(terminal: Terminal, args: Arguments) -> Request:
    if not args["dry-run"]:
        refuse_unapprovable(args, "-dry-run")
    return replace(stack_request(terminal, args), will_apply=not args["dry-run"])


async def _may_write(terminal: Terminal, args: Arguments, draft: Draft, question: str) -> bool:
    """Show the draft. It raises if the user says no."""
    _refuse_interrupted(terminal)
    if draft.changes and not args["json"]:
        terminal.write(f"\n{diff_text(draft.diff(), terminal.style)}\n")
    if not draft.changes or args["dry-run"]:
        return False
    await _ask(terminal, args, question, "trueup will edit the files as shown above.")
    return True


async def _ask(terminal: Terminal, args: Arguments, question: str, effect: str) -> None:
    terminal.report()
    if not args["auto-approve"] and not await said_yes(terminal, question, effect):
        raise error("Cancelled", "Nothing has been changed.")


def _refuse_interrupted(terminal: Terminal) -> None:
    if terminal.stop.is_set():
        raise error("Interrupted", "Nothing has been changed.")


def _write(terminal: Terminal, draft: Draft) -> None:
    write_changes(terminal.workdir.root, draft.changes)
    names = ", ".join(change.name for change in draft.changes)
    terminal.notice(terminal.paint(one_line(f"Wrote {names}."), "green"))


def _show(view: StackView, results: Results, text: Callable[[Outcome], str]) -> None:
    for name, result in results.items():
        view.finished(name, replace(result.outcome, text=text(result.outcome)))


def _answer_text(verb: str, style: Style, outcome: Outcome) -> str:
    findings = _part(outcome, "findings")
    sections = [
        answered_text(verb, findings, style) if findings else "",
        outcome.text,
        "".join(f"{one_line(note)}\n" for note in dict.fromkeys(_part(outcome, "notes"))),
        _refusals_text(_part(outcome, "refusals"), style),
    ]
    return "\n".join(filter(None, sections)).rstrip("\n")


def _refusals_text(refusals: list[Mapping[str, Any]], style: Style) -> str:
    refused = style.paint("Refused", Ink.RED)
    return "\n".join(
        f"{refused} {one_line(one['finding']['key'])}: {harmless(one['reason'])}" for one in refusals
    )


def _answer_summary(verb: str, done: bool, outcome: Outcome) -> str:
    answered, refused = len(_part(outcome, "findings")), len(_part(outcome, "refusals"))
    counts = [f"{answered} {_DONE[verb] if done else f'to {verb}'}"] if answered else []
    counts += [f"{refused} refused"] if refused else []
    return f"{', '.join(counts)}." if counts else f"No drift to {verb}."


def _renames_summary(has_diff: bool, outcome: Outcome) -> str:
    """A root is planned with the blocks of the roots before it, which may be all that it needs."""
    blocks, destroyed = len(_part(outcome, "blocks")), len(_part(outcome, "destroyed"))
    kept = f"{counted(blocks, 'moved block')} for {counted(len(_part(outcome, 'objects')), 'object')}"
    rest = f" A plan still destroys {counted(destroyed, 'object')}." if destroyed else ""
    none = "Needs no blocks beyond those above" if has_diff else "No block to add"
    return f"{kept if blocks else none}.{rest}"


def _document(stack: Stack, results: Results, answer: str, done: bool, draft: Draft) -> dict[str, Any]:
    files = [change.name for change in draft.changes]
    roots = report.stack_json(stack, results, lambda result: {"report": result.outcome.report})
    return roots | {"answer": answer, "done": done, "files": files, "diff": draft.diff()}


def _part(outcome: Outcome, name: str) -> list[Any]:
    return list(outcome.report[name]) if outcome.report else []


def _exit_code(results: Results, shortfall: str) -> int:
    return exit_code(results) or int(any(_part(result.outcome, shortfall) for result in results.values()))


_ASKING = (AUTO_APPROVE, DRY_RUN, CHANGED, *LOCAL, JSON, INPUT, PARALLELISM)
_SELECTORS = """A SELECTOR counts in every root. With none, all drift is meant. It exits 1 if anything was
refused or any root failed, and still does the rest."""

ADOPT = Command(
    partial(_amend, "adopt"),
    about=f"""Each root's edits are proved against the code with the edits of the roots before it. It shows
    one diff, and writes every file or none. The same change in every root that shares a line becomes one edit
    to that line. {_SELECTORS}""",
    example="trueup stack drift adopt -dry-run",
    flags=[*_ASKING, ALLOW_SHARED, *UNMANAGED, *LOCKING],
    operands="[SELECTOR...]",
)
IGNORE = Command(
    partial(_amend, "ignore"),
    about=f"""It adds to ignore_changes, or writes a drift rule, as drift ignore does. It shows one diff for
    all roots, and writes every file or none. {_SELECTORS}""",
    example="trueup stack drift ignore module.app.aws_autoscaling_group.web.desired_capacity",
    flags=[*_ASKING, ALLOW_SHARED, *UNMANAGED, *LOCKING],
    operands="[SELECTOR...]",
)
REVERT = Command(
    _revert,
    about=f"""It plans the revert of every root and asks once. Each root is then locked and read again, and
    stops if it would do more than was approved. An unmanaged object is deleted only if it is named.
    {_SELECTORS}""",
    example="trueup stack drift revert",
    flags=[*_ASKING, ALLOW_DESTROY, *UNMANAGED, *LOCKING],
    operands="[SELECTOR...]",
)
REFACTOR = Command(
    _refactor,
    about="""Change the code first. It finds each root's renamed objects, shows one diff of moved blocks, and
    writes every file or none. A shared module gets its blocks once. It exits 1 if some objects can't be told
    apart or any root failed, and still does the rest.""",
    example="trueup stack refactor -dry-run",
    flags=[*_ASKING, ALLOW_SHARED, REFRESH_FIRST],
)
