"""`trueup state split`."""

from trueup.base.addresses import Target
from trueup.cli.approval import may_proceed
from trueup.cli.command import Command
from trueup.cli.flags import Arguments, UsageError, option, repeated
from trueup.cli.options import (
    ALLOW_SHARED,
    AUTO_APPROVE,
    DRY_RUN,
    INPUT,
    JSON,
    LOCKING,
    PARALLELISM,
    REFRESH_FIRST,
    VARIABLES,
    WORKSPACE,
    open_root,
)
from trueup.cli.terminal import Terminal
from trueup.refactor.split.outline import Outline, outline_json, outline_text
from trueup.refactor.split.run import Request, split
from trueup.render.style import one_line


async def _split(terminal: Terminal, args: Arguments) -> None:
    if not args["into"]:
        raise UsageError("Name the new root's folder with -into=DIR.")
    targets = [Target.parse(text) for text in args.operands]
    request = Request(
        args["into"], targets, args["backend-config"], args["refresh"], args["dry-run"], args["allow-shared"]
    )
    was_shown = False

    async def approve(outline: Outline) -> bool:
        nonlocal was_shown
        was_shown = True
        if not args["json"]:
            terminal.say(outline_text(outline))
        return await may_proceed(terminal, args, "Do you want to split this root?")

    with open_root(terminal, args) as root:
        outline = await split(root, request, approve, terminal.stop, terminal.waiting)
    if args["json"]:
        terminal.say_json(outline_json(outline))
    elif not was_shown:
        terminal.say(f"These are in {one_line(outline.into)} already.")
    elif outline.status == "done":
        terminal.say(
            "\nThe split is done. Commit both folders now: any other copy of the old code\n"
            "would create the moved objects again."
        )


SPLIT = Command(
    _split,
    about="""Each ADDRESS is a resource or a module call of the root module. Its code and its objects go to a
    new root, with the variables, locals, data sources and providers that they need. What one root needs from
    the other becomes an output, read with terraform_remote_state.

    Both roots are planned before anything is written. If a split is stopped, run the same command again.""",
    example="trueup state split -into=../network -dry-run module.network",
    flags=[
        option("into", "DIR", "The new root's folder, from this one's."),
        repeated(
            "backend-config", "NAME=VALUE", "Set where the new state goes, such as its key. May be repeated."
        ),
        AUTO_APPROVE,
        DRY_RUN,
        ALLOW_SHARED,
        REFRESH_FIRST,
        INPUT,
        PARALLELISM,
        JSON,
        WORKSPACE,
        *VARIABLES,
        *LOCKING,
    ],
    operands="ADDRESS...",
    narrates=True,
)
