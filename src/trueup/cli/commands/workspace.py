"""`trueup workspace list`, `show`, `new`, `select` and `delete`."""

from trueup.cli.command import Command
from trueup.cli.flags import Arguments, option, switch
from trueup.cli.options import FRESH_STATE, LOCKING, VARIABLES, open_root
from trueup.cli.terminal import Terminal
from trueup.run import workspaces


def _list(terminal: Terminal, args: Arguments) -> None:
    with open_root(terminal, args) as root:
        names = root.storage.workspaces()
    terminal.write("".join(f"{'*' if name == root.workspace else ' '} {name}\n" for name in names) + "\n")


def _show(terminal: Terminal, args: Arguments) -> None:
    terminal.say(open_root(terminal, args).workspace)


def _new(terminal: Terminal, args: Arguments) -> None:
    (name,) = args.operands
    with open_root(terminal, args).with_request(local_paths=None) as root:
        first = root.decode_state(root.read_file(args["state"]), args["state"]) if args["state"] else None
        workspaces.create(root, name, first)
    terminal.say(terminal.paint(f'Created and switched to workspace "{name}"!', "green"))


def _select(terminal: Terminal, args: Arguments) -> None:
    (name,) = args.operands
    with open_root(terminal, args) as root:
        created = workspaces.select(root, name, args["or-create"])
    line = f'Created and switched to workspace "{name}"!' if created else f'Switched to workspace "{name}".'
    terminal.say(terminal.paint(line, "green"))


def _delete(terminal: Terminal, args: Arguments) -> None:
    (name,) = args.operands
    with open_root(terminal, args) as root:
        workspaces.delete(root, name, args["force"])
    terminal.say(terminal.paint(f'Deleted workspace "{name}"!', "green"))


LIST = Command(_list, "The selected one has a star.", "trueup workspace list", VARIABLES)
SHOW = Command(_show, "TF_WORKSPACE wins over the selection.", "trueup workspace show")
NEW = Command(
    _new,
    about="A workspace has a state of its own, and its name is the value of terraform.workspace.",
    example="trueup workspace new staging",
    flags=[
        option("state", "FILE", "Start it with a copy of this state file."),
        FRESH_STATE,
        *LOCKING,
        *VARIABLES,
    ],
    operands="NAME",
    narrates=True,
)
SELECT = Command(
    _select,
    about="The selection lasts. To use a workspace for one command, give that command -workspace=NAME.",
    example="trueup workspace select -or-create review",
    flags=[switch("or-create", "Create it if it doesn't exist."), FRESH_STATE, *VARIABLES],
    operands="NAME",
    narrates=True,
)
DELETE = Command(
    _delete,
    about="It deletes the workspace's state and history, and none of its objects.",
    example="trueup workspace delete review",
    flags=[switch("force", "Delete it even if it still tracks objects."), *LOCKING, *VARIABLES],
    operands="NAME",
    narrates=True,
)
