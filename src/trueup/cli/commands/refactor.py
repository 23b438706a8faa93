"""`trueup refactor`."""

from collections.abc import Sequence
from typing import Any

from trueup.addresses import Instance
from trueup.cli.approval import may_proceed
from trueup.cli.command import Command
from trueup.cli.flags import Arguments
from trueup.cli.options import (
    AUTO_APPROVE,
    DRY_RUN,
    INPUT,
    JSON,
    LOCKING,
    PARALLELISM,
    REFRESH_FIRST,
    STATE,
    open_root,
)
from trueup.cli.terminal import Terminal
from trueup.diagnostics import TrueupError, error
from trueup.engine.changes import Action
from trueup.project.session import open_session
from trueup.refactor.pairing import Ambiguity
from trueup.refactor.renames import Renames, find_renames
from trueup.render.style import abridged, counted, one_line

_MOST_LISTED = 20


async def _refactor(terminal: Terminal, args: Arguments) -> int:
    with open_root(terminal, args) as root:
        with terminal.waiting():
            _ = root.variables  # Nobody should hold the lock while they type.
        async with open_session(root, "refactor", terminal.stop) as session:
            found = await find_renames(session, args["refresh"])
    if not args["json"]:
        terminal.say(_text(found))
    written = []
    if found.moves and await may_proceed(terminal, args, "Do you want to write these blocks?"):
        written = found.rewrite.write()
    if args["json"]:
        terminal.say_json(_document(found, written))
        return int(bool(found.ambiguous))
    if written:
        terminal.say(f'\nWrote {", ".join(written)}. The next "trueup apply" records the moves in the state.')
    if found.ambiguous:
        raise _ambiguous(found.ambiguous)
    return 0


def _text(found: Renames) -> str:
    if not found.moves:
        return "No rename can be proved." if found.ambiguous else "Nothing looks renamed."
    actions = [change.action for change in found.plan.changes]
    return (
        f"{found.rewrite.diff()}\n{counted(len(found.moves), 'moved block')} will keep "
        f"{counted(len(found.pairs), 'object')}. With that, a plan has "
        f"{sum(each.creates for each in actions)} "
        f"to add, {actions.count(Action.UPDATE)} to change, "
        f"{sum(each.deletes for each in actions)} to destroy."
    )


def _document(found: Renames, written: list[str]) -> dict[str, Any]:
    return {
        "format_version": "1.0",
        "blocks": [{"from": str(old), "to": str(new), "file": file} for old, new, file in found.moves],
        "objects": [{"from": str(old), "to": str(new)} for old, new in found.pairs.items()],
        "ambiguous": [{"from": [*map(str, old)], "to": [*map(str, new)]} for old, new in found.ambiguous],
        "destroyed": [str(change.object) for change in found.plan.changes if change.action.deletes],
        "written": written,
    }


def _ambiguous(groups: Sequence[Ambiguity]) -> TrueupError:
    listed = "".join(f"\n\n  from: {_listed(old)}\n  to:   {_listed(new)}" for old, new in groups)
    return error(
        "Some objects can't be told apart",
        f"Each of these could have become any of the addresses beside it, so none was moved:{listed}\n\n"
        "A plan would destroy them. Write a moved block for each one to keep, and run this again.",
    )


def _listed(addresses: Sequence[Instance]) -> str:
    names = [one_line(str(each)) for each in addresses]
    return "\n        ".join(abridged(names, _MOST_LISTED, " (see -json)"))


REFACTOR = Command(
    _refactor,
    about="""Change the code first. This then pairs each object that a plan would delete with the address that
    would create it again, proves the pairs with a plan, and adds the fewest moved blocks to moved.tf.

    It changes no state. Objects that can't be told apart are listed and left alone, and it then exits 1.""",
    example="trueup refactor\ntrueup refactor -dry-run -json",
    flags=[
        AUTO_APPROVE,
        DRY_RUN,
        REFRESH_FIRST,
        INPUT,
        PARALLELISM,
        JSON,
        *STATE,
        *LOCKING,
    ],
    narrates=True,
)
