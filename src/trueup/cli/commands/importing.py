"""`trueup import`."""

import os

from trueup.base.addresses import Instance
from trueup.base.diagnostics import error
from trueup.cli.command import Command
from trueup.cli.flags import Arguments, option
from trueup.cli.options import JSON_LOG, RUNNING, open_root
from trueup.cli.terminal import Terminal
from trueup.cli.view import View
from trueup.config.loading.folder import module_file_names


async def _import(terminal: Terminal, args: Arguments) -> None:
    address, id = args.operands
    instance, view = Instance.parse(address), View(terminal, args)
    root = open_root(terminal, args, view)
    if args["config"]:
        folder = os.path.relpath(root.workdir.root / args["config"], root.workdir.root)
        if not module_file_names(root.files, folder):
            raise error("No configuration files", f'-config names "{args["config"]}", which has no .tf file.')
        root = root.with_request(code_folder=folder)
    async with view.session(root, "import") as session:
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
    flags=[
        option("config", "DIR", "Read the .tf files from DIR. The state stays that of this folder."),
        *JSON_LOG,
        *RUNNING,
    ],
    operands="ADDRESS ID",
    narrates=True,
)
