"""`trueup compare`."""

from trueup.cli.command import Command
from trueup.cli.flags import Arguments, UsageError, option, switch
from trueup.cli.options import (
    ENVIRONMENT,
    INPUT,
    JSON,
    LOCKING,
    PARALLELISM,
    PLANNING,
    SHOW_SENSITIVE,
    STATE,
    WARNINGS,
    open_root,
    plan_options,
)
from trueup.cli.terminal import Terminal
from trueup.comparing.comparison import compare
from trueup.comparing.report import comparison_json, comparison_text
from trueup.comparing.tool import Tool, find_program

WITH = option("with", "TOOL", "The program to compare with: terraform, tofu, or a path.")

_KEPT_BACK = {"with", "json", "show-sensitive", "workspace", "input", "detailed-exitcode"}
"""The flags that are not for the other tool's plan."""


def named_tool(args: Arguments) -> str:
    if not args["with"]:
        raise UsageError("Say what to compare with: -with=terraform, or -with=tofu.")
    return str(args["with"])


async def _compare(terminal: Terminal, args: Arguments) -> int:
    name, options = named_tool(args), plan_options(terminal, args)
    flags = [word for flag, words in args.typed if flag not in _KEPT_BACK for word in words]
    terminal.may_ask = False  # The other tool would not hear the answer.
    with open_root(terminal, args) as root:
        tool = Tool(name, find_program(name, root.workdir), root, flags, terminal.stop)
        terminal.notice(f"Planning with {name}, and then with trueup...\n")
        report = comparison_json(await compare(root, options, tool))
    terminal.report()
    if args["json"]:
        terminal.say_json(report)
    else:
        terminal.write(comparison_text(report, terminal.style))
    return 0 if report["agree"] else 2


COMPARE = Command(
    _compare,
    about="""Both tools plan in this folder, with the flags that you give, and neither changes the folder, the
    state or any object. The other tool must be able to plan here, so run its init first.

    It exits 0 if the plans agree, 2 if they differ, and 1 if either could not be made.""",
    example="trueup compare -with=terraform -var-file=prod.tfvars",
    flags=[
        WITH,
        *PLANNING,
        # The other tool has only the backend that init recorded.
        *(flag for flag in STATE if flag is not ENVIRONMENT),
        PARALLELISM,
        # These are accepted so that a script's line for plan works as it is.
        *(flag._replace(help="") for flag in (*LOCKING, INPUT, *WARNINGS)),
        switch("detailed-exitcode", ""),
        SHOW_SENSITIVE,
        JSON,
    ],
    narrates=True,
)
