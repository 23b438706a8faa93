"""`trueup workspace list`, `show`, `new`, `select` and `delete`."""

from trueup.base.diagnostics import Problems
from trueup.cli.command import Command
from trueup.cli.flags import JSON_INTO, Arguments, option, switch
from trueup.cli.options import FRESH_STATE, JSON, JSON_LOG, LOCKING, VARIABLES, open_root
from trueup.cli.terminal import Terminal
from trueup.run import workspaces


def _list(terminal: Terminal, args: Arguments) -> int:
    problems, listed = Problems(), []
    with problems.collect(), open_root(terminal, args) as root:
        listed = [{"name": name, "is_current": name == root.workspace} for name in root.storage.workspaces()]
    if args["json"] or terminal.json_file:
        from trueup.render.diagnostics import diagnostic_json

        found = [*(terminal.take_warnings() if args["json"] else ()), *problems.diagnostics]
        document = {"workspaces": listed, "diagnostics": list(map(diagnostic_json, found))}
        terminal.give_json({"format_version": "1.0", **document}, indent=True)
    if args["json"]:
        return 1 if problems.diagnostics else 0
    problems.raise_if_any()
    terminal.write(
        "".join(f"{'*' if each['is_current'] else ' '} {each['name']}\n" for each in listed) + "\n"
    )
    return 0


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


LIST = Command(_list, "The selected one has a star.", "trueup workspace list", [JSON, JSON_INTO, *VARIABLES])
SHOW = Command(_show, "TF_WORKSPACE wins over the selection.", "trueup workspace show")
NEW = Command(
    _new,
    about="A workspace has a state of its own, and its name is the value of terraform.workspace.",
    example="trueup workspace new staging",
    flags=[
        option("state", "FILE", "Start it with a copy of this state file."),
        FRESH_STATE,
        *JSON_LOG,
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
    flags=[switch("or-create", "Create it if it doesn't exist."), FRESH_STATE, *JSON_LOG, *VARIABLES],
    operands="NAME",
    narrates=True,
)
DELETE = Command(
    _delete,
    about="It deletes the workspace's state and history, and none of its objects.",
    example="trueup workspace delete review",
    flags=[switch("force", "Delete it even if it still tracks objects."), *JSON_LOG, *LOCKING, *VARIABLES],
    operands="NAME",
    narrates=True,
)
