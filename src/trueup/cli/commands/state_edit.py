"""The commands that edit the state: `state mv`, `rm`, `push`, `replace-provider`, and tainting."""

import os
import sys
from contextlib import ExitStack
from functools import partial

from trueup.base.addresses import Instance, ObjectAddress, ProviderSource, Target
from trueup.base.atomic import is_stream
from trueup.base.diagnostics import warning
from trueup.cli.command import Command
from trueup.cli.flags import Arguments, option, switch
from trueup.cli.options import AUTO_APPROVE, DRY_RUN, INPUT, JSON_LOG, LOCKING, STATE, STATE_WRITES, open_root
from trueup.cli.terminal import Terminal
from trueup.run import state_edits as edits
from trueup.run.root import Root
from trueup.state.backend import DEFAULT_WORKSPACE
from trueup.state.backends.choice import BackendChoice
from trueup.state.backends.local import LocalPaths
from trueup.values.quoting import quoted

_IN_PLACE = [flag for flag in STATE_WRITES if flag.name != "state-out"]
_ALLOW_MISSING = switch("allow-missing", "Succeed even if there is no such instance.")


def _move(terminal: Terminal, args: Arguments) -> None:
    source, destination = map(Target.parse, args.operands)
    root, dry_run = _root_or_file(terminal, args, args["state"], args["backup"]), args["dry-run"]
    with ExitStack() as stack:
        state = into = edits.existing(
            stack.enter_context(stack.enter_context(root).editing("state mv", dry_run))
        )
        if args["state-out"]:
            other = _root_or_file(terminal, args, args["state-out"], args["backup-out"])
            if is_stream(terminal.workdir.root / args["state-out"]):  # It has no state to add to.
                other = other.with_request(local_paths=LocalPaths(os.devnull, args["state-out"]))
            stack.enter_context(other)
            # Entered last, it is saved first: a failure leaves an object in both states, never in neither.
            if other.store.location != root.store.location:
                into = stack.enter_context(other.editing("state mv", dry_run))
        moves = edits.move(state, source, destination, into)
    for old, new in moves:
        terminal.say(f"{'Would move' if dry_run else 'Move'} {quoted(str(old))} to {quoted(str(new))}")
    if not dry_run:
        terminal.say(f"Successfully moved {len(moves)} object(s).")


def _root_or_file(terminal: Terminal, args: Arguments, file: str | None, backup: str | None) -> Root:
    """As with the peers, a file that these commands are given is used whatever the backend."""
    root = open_root(terminal, args).with_request(local_paths=LocalPaths(file, backup=backup))
    if not file:
        return root
    return root.with_request(chosen_backend=BackendChoice(), chosen_workspace=DEFAULT_WORKSPACE)


def _remove(terminal: Terminal, args: Arguments) -> None:
    targets, dry_run = [Target.parse(text) for text in args.operands], args["dry-run"]
    root = _root_or_file(terminal, args, args["state"], args["backup"])
    with root, root.editing("state rm", dry_run) as state:
        forgotten = edits.forget(edits.existing(state), targets)
    terminal.write(
        "".join(f"{'Would remove' if dry_run else 'Removed'} {instance}\n" for instance in forgotten)
    )
    if not dry_run:
        terminal.say(f"Successfully removed {len(forgotten)} resource instance(s).")


def _push(terminal: Terminal, args: Arguments) -> None:
    (name,) = args.operands
    with open_root(terminal, args).with_request(fresh_state=True) as root:
        data = sys.stdin.buffer.read() if name == "-" else root.read_file(name)
        state = root.decode_state(data, "standard input" if name == "-" else name)
        with root.locked("state push") as session:
            session.push(state, args["force"])


def _replace_provider(terminal: Terminal, args: Arguments) -> None:
    old, new = map(ProviderSource.parse, args.operands)
    root = _root_or_file(terminal, args, args["state"], args["backup"])
    with root, root.locked("state replace-provider") as session:
        state = edits.existing(session.state).copy()
        resources = edits.replace_provider(state, old, new)
        if not resources:
            terminal.say("No matching resources found.")
            return
        terminal.say(
            f"trueup will perform the following actions:\n\n  ~ Updating provider:\n    - {old}\n    + {new}"
        )
        terminal.say(
            f"\nChanging {len(resources)} resources:\n\n"
            + "".join(f"  {name}\n" for name in resources)
            + "\n"
        )
        question = "Do you want to make these changes?", "Only 'yes' will be accepted to continue."
        if not args["auto-approve"] and terminal.ask(*question).strip() != "yes":
            terminal.say("Cancelled replacing providers.")
            return
        session.save(state)
    terminal.say(f"Successfully replaced provider for {len(resources)} resources.")


def _mark(tainted: bool, terminal: Terminal, args: Arguments) -> None:
    instance = Instance.parse(args.operands[0])
    with open_root(terminal, args) as root, root.editing("taint" if tainted else "untaint") as state:
        if args["allow-missing"] and ObjectAddress(instance) not in state.objects:
            terminal.warn(
                warning("No such resource instance", f"The state has no {instance}, so nothing changed.")
            )
            return
        edits.set_tainted(state, instance, tainted)
    done = "marked as tainted" if tainted else "successfully untainted"
    terminal.say(f"Resource instance {instance} has been {done}.")


MOVE = Command(
    _move,
    about="""No object changes. A moved block does the same as part of a plan, where it can be reviewed, so
    prefer that within one state.""",
    example="trueup state mv aws_instance.web module.app.aws_instance.web",
    flags=[
        *JSON_LOG,
        DRY_RUN,
        *_IN_PLACE,
        option("state-out", "FILE", "Move it into this other state file."),
        option("backup-out", "FILE", "Keep that file's old content here."),
    ],
    operands="SOURCE DESTINATION",
    narrates=True,
)
REMOVE = Command(
    _remove,
    about="The objects go on existing. If their blocks stay, the next plan creates them again.",
    example="trueup state rm 'aws_instance.web[2]' module.legacy",
    flags=[*JSON_LOG, DRY_RUN, *_IN_PLACE],
    operands="ADDRESS...",
    narrates=True,
)
PUSH = Command(
    _push,
    about="FILE must have the state's lineage and a later serial. The FILE - is standard input.",
    example="trueup state push errored.tfstate",
    flags=[*JSON_LOG, switch("force", "Push it whatever its lineage and serial."), *STATE, *LOCKING],
    operands="FILE",
    narrates=True,
)
REPLACE_PROVIDER = Command(
    _replace_provider,
    about="OLD and NEW are provider sources, as required_providers writes them.",
    example="trueup state replace-provider hashicorp/aws example.com/acme/aws",
    flags=[*JSON_LOG, AUTO_APPROVE, INPUT, *_IN_PLACE],
    operands="OLD NEW",
    narrates=True,
)
TAINT = Command(
    partial(_mark, True),
    about="The next plan replaces it, whoever runs that. apply -replace=ADDRESS does the same in one step.",
    example="trueup taint 'aws_instance.web[0]'",
    flags=[*JSON_LOG, _ALLOW_MISSING, *STATE_WRITES],
    operands="ADDRESS",
    narrates=True,
)
UNTAINT = Command(
    partial(_mark, False),
    about="Use it when an object whose creation failed part way is sound after all.",
    example="trueup untaint 'aws_instance.web[0]'",
    flags=[*JSON_LOG, _ALLOW_MISSING, *STATE_WRITES],
    operands="ADDRESS",
    narrates=True,
)
