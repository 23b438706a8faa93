"""Asking for approval, in the same words in every command."""

from __future__ import annotations

from typing import TYPE_CHECKING

from trueup.base.diagnostics import error
from trueup.cli.flags import Arguments, UsageError
from trueup.cli.terminal import Terminal

if TYPE_CHECKING:
    from trueup.run.session import Session


def refuse_unapprovable(args: Arguments, alternative: str) -> None:
    if args["json"] and not args["auto-approve"]:
        raise UsageError(
            f"With -json nobody can be asked for approval, so give -auto-approve or {alternative}."
        )


async def said_yes(terminal: Terminal, question: str, *effects: str) -> bool:
    return await terminal.confirm(question, "\n".join([*effects, _only("yes")]))


async def may_proceed(terminal: Terminal, args: Arguments, question: str) -> bool:
    """False for a dry run. It raises if the user says no."""
    if args.get("dry-run") or args["auto-approve"]:
        return not args.get("dry-run")
    terminal.report()
    if not await said_yes(terminal, f"\n{question}"):
        raise error("Cancelled", "Nothing has been changed.")
    return True


async def approved(terminal: Terminal, session: Session, question: str, effect: str) -> bool:
    """It says where the change would land. In a protected workspace that no flag has named, the answer is
    its name."""
    root = session.root
    answer = root.workspace if root.needs_naming else "yes"
    lines = [
        effect,
        _only(answer),
        "",
        f"Workspace: {root.workspace}{' (protected)' if root.workspace in root.guards.workspaces else ''}",
        f"Backend:   {root.backend.type}, at {root.store.location}",
    ]
    terminal.say()
    if not await terminal.confirm(question, "\n".join(lines), answer):
        return False
    if root.needs_naming:
        root.confirm_workspace()
    return True


def _only(answer: str) -> str:
    return f"Only '{answer}' will be accepted to approve."
