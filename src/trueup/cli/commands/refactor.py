"""`trueup refactor`."""

from trueup.cli.approval import may_proceed
from trueup.cli.command import Command
from trueup.cli.flags import Arguments
from trueup.cli.options import (
    ALLOW_SHARED,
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
from trueup.refactor.renames import find_renames
from trueup.refactor.report import ambiguity_error, renames_json, renames_text
from trueup.run.session import open_session


async def _refactor(terminal: Terminal, args: Arguments) -> int:
    with open_root(terminal, args) as root:
        with terminal.waiting():
            _ = root.variables  # Nobody should hold the lock while they type.
        async with open_session(root, "refactor", terminal.stop) as session:
            found = await find_renames(session, args["refresh"], args["allow-shared"])
    if not args["json"]:
        terminal.say(renames_text(found))
    written = []
    if found.moves and await may_proceed(terminal, args, "Do you want to write these blocks?"):
        written = found.rewrite.write()
    if args["json"]:
        terminal.say_json(renames_json(found, written))
        return int(bool(found.ambiguous))
    if written:
        terminal.say(f'\nWrote {", ".join(written)}. The next "trueup apply" records the moves in the state.')
    if found.ambiguous:
        raise ambiguity_error(found.ambiguous)
    return 0


REFACTOR = Command(
    _refactor,
    about="""Change the code first. This then pairs each object that a plan would delete with the address that
    would create it again, proves the pairs with a plan, and adds the fewest moved blocks to moved.tf.
    A rename within a local module goes in that module's own moved.tf.

    It changes no state. Objects that can't be told apart are listed and left alone, and it then exits 1.""",
    example="trueup refactor\ntrueup refactor -dry-run -json",
    flags=[
        AUTO_APPROVE,
        DRY_RUN,
        ALLOW_SHARED,
        REFRESH_FIRST,
        INPUT,
        PARALLELISM,
        JSON,
        *STATE,
        *LOCKING,
    ],
    narrates=True,
)
