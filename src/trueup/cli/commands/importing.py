"""`trueup import`."""

from trueup.base.addresses import Instance
from trueup.cli.command import Command
from trueup.cli.flags import Arguments
from trueup.cli.options import JSON_LOG, RUNNING, open_root
from trueup.cli.terminal import Terminal
from trueup.cli.view import View


async def _import(terminal: Terminal, args: Arguments) -> None:
    address, id = args.operands
    instance, view = Instance.parse(address), View(terminal, args)
    async with view.session(open_root(terminal, args, view), "import") as session:
        view.applying()
        await session.import_object(instance, id)
    terminal.report()
    terminal.say(
        f"\n{terminal.paint('Import successful!', 'green')}\n\ntrueup manages {instance} from now on."
    )


IMPORT = Command(
    _import,
    about="""The resource block must exist already, and the provider's documentation says what ID to give. An
    import block does the same as part of a plan, where it can be reviewed.""",
    example="trueup import aws_instance.web i-0123456789abcdef0",
    flags=[*JSON_LOG, *RUNNING],
    operands="ADDRESS ID",
    narrates=True,
)
