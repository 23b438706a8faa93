"""The commands that bring a state back: `state rollback` and `state recover`."""

from __future__ import annotations

from trueup.base.addresses import Target
from trueup.base.diagnostics import error
from trueup.cli.approval import may_proceed
from trueup.cli.command import Command
from trueup.cli.flags import Arguments, state_version, switch
from trueup.cli.options import AUTO_APPROVE, INPUT, JSON, LOCKING, STATE, open_root
from trueup.cli.terminal import Terminal
from trueup.render.recovery import recovery_json, recovery_text, rollback_text
from trueup.run.root import Root
from trueup.state.recovery import discard_unsettled, forgotten_by, recovering, roll_back

_FLAGS = [AUTO_APPROVE, INPUT, JSON, *STATE, *LOCKING]


def _tell(terminal: Terminal, args: Arguments, text: str) -> None:
    if not args["json"]:
        terminal.say(text)


async def _rollback(terminal: Terminal, args: Arguments) -> None:
    wanted, number = state_version(args.operands[0])
    # A state that has vanished is no reason to stop: this puts one back.
    with (
        open_root(terminal, args).with_request(fresh_state=True) as root,
        root.locked("state rollback") as session,
    ):
        earlier, current = root.store.version(wanted, number), session.state
        forgotten = forgotten_by(earlier, current)
        _tell(terminal, args, rollback_text(earlier, current, forgotten))
        await may_proceed(terminal, args, "Do you want to roll the state back?")
        saved = roll_back(session, earlier)
    if args["json"]:
        document = {"from": wanted, "serial": saved.serial, "forgotten": list(map(str, forgotten))}
        terminal.say_json({"format_version": "1.0", **document})
    elif (saved.lineage, saved.serial) == (current.lineage, current.serial):
        terminal.say(f"The state was already the same as serial {wanted}.")
    else:
        terminal.say(
            f'Stored as serial {saved.serial}. Run "trueup plan" to compare it with the real objects.'
        )


async def _recover(terminal: Terminal, args: Arguments) -> None:
    if args.operands and not args["discard"]:
        raise error("Unexpected address", "A recovery covers the whole state. Only -discard takes addresses.")
    with open_root(terminal, args) as root:
        if args["discard"]:
            await _discard(terminal, args, root)
            return
        with recovering(root.store, root.warn, root.locking) as recovery:
            _tell(terminal, args, recovery_text(root.store.location, recovery))
            state = recovery.state
            if recovery.has_work:
                await may_proceed(terminal, args, "Do you want to store this state?")
                state = recovery.carry_out()
    if args["json"]:
        terminal.say_json(recovery_json(recovery, state.serial))
    elif recovery.has_work:
        terminal.say(
            f'Stored as serial {state.serial}. Run "trueup plan" to compare it with the real objects.'
        )


async def _discard(terminal: Terminal, args: Arguments, root: Root) -> None:
    targets = [Target.parse(text) for text in args.operands]
    scope = f" at {', '.join(map(str, targets))}" if targets else ", and any journal that it can't use"
    _tell(terminal, args, f"trueup will forget the objects that it warns of{scope}.")
    await may_proceed(terminal, args, "Do you want to discard them?")
    discard_unsettled(root.store, root.warn, root.locking, targets)
    if args["json"]:
        terminal.say_json({"format_version": "1.0", "discarded": True})
    else:
        terminal.say("Discarded.")


ROLLBACK = Command(
    _rollback,
    about="The version is stored again under a new serial, so a rollback can itself be rolled back.",
    example="trueup state rollback 41",
    flags=_FLAGS,
    operands="SERIAL",
    narrates=True,
)
RECOVER = Command(
    _recover,
    about="""It rebuilds a missing, empty or damaged state from the newest good version and the journal. It
    also merges in the objects of a killed run that trueup was not sure enough of to merge unasked.""",
    example="trueup state recover",
    flags=[switch("discard", "Stop warning of objects that the state lacks: all, or those named."), *_FLAGS],
    operands="[ADDRESS...]",
    narrates=True,
)
