"""The commands about the state's lock: `lock status` and `force-unlock`."""

from trueup.cli.command import Command
from trueup.cli.flags import Arguments, switch
from trueup.cli.options import INPUT, JSON, JSON_LOG, STATE, open_root
from trueup.cli.terminal import Terminal
from trueup.state.backend import Locking
from trueup.state.locks.lease import lock_text
from trueup.state.locks.liveness import Liveness

_VERDICTS = {
    Liveness.ALIVE: "Its holder is alive.",
    Liveness.DEAD: "Its holder has died. The next run takes the lock over.",
    Liveness.UNSURE: "Its holder may have died. The next run watches its heartbeat, and takes over if so.",
    Liveness.NO_HEARTBEAT: "Its holder has no heartbeat, so only force-unlock frees it if that has died.",
}


def _status(terminal: Terminal, args: Arguments) -> int:
    with open_root(terminal, args) as root:
        state_file, status = root.store.state_file, root.store.lock_status()
    lockable = state_file.locking is not Locking.NONE
    if args["json"]:
        holder = None
        if status:
            info, liveness = status
            holder = info._asdict() | {"id": info.handle or info.id, "liveness": liveness.value}
            del holder["handle"]
        document = {
            "location": state_file.location,
            "lockable": lockable,
            "locked": bool(status),
            "holder": holder,
        }
        terminal.say_json({"format_version": "1.0", **document})
    elif status:
        terminal.say(f"{state_file.location} is locked.\n\n{lock_text(status[0])}\n\n{_VERDICTS[status[1]]}")
    else:
        terminal.say(
            f"{state_file.location} is not locked{'' if lockable else ', and its backend has no lock'}."
        )
    return 2 if status else 0


def _force_unlock(terminal: Terminal, args: Arguments) -> int:
    with open_root(terminal, args) as root:
        store = root.store
        detail = (
            "If the run that holds the lock is still going, two runs may then change the same objects.\n"
            "Only 'yes' will be accepted to confirm."
        )
        if not args["force"] and terminal.ask("Do you really want to force-unlock?", detail).strip() != "yes":
            terminal.say("force-unlock cancelled.")
            return 1
        store.force_unlock(args.operands[0])
    terminal.say(terminal.paint("The state has been successfully unlocked!", "green"))
    return 0


STATUS = Command(
    _status,
    about="It says who holds the lock, since when, for what, and whether they are alive. The exit code is 0 "
    "if the lock is free, and 2 if it is held.",
    example="trueup lock status",
    flags=[JSON, *STATE],
)
FORCE_UNLOCK = Command(
    _force_unlock,
    about="""It is needed for a lock that Terraform or OpenTofu left behind: trueup takes over its own.
    "trueup lock status" shows the LOCK_ID.""",
    example="trueup force-unlock 0c1f6d5e-8a34-4b7e-9d21-5f3a7c9e1b42",
    flags=[*JSON_LOG, switch("force", "Don't ask for confirmation."), INPUT, *STATE],
    operands="LOCK_ID",
    narrates=True,
)
