"""`trueup modules`."""

from trueup.cli.command import Command
from trueup.cli.flags import Arguments
from trueup.cli.options import JSON, VARIABLES, open_root
from trueup.cli.terminal import Terminal
from trueup.cli.tree import tree_lines
from trueup.config.model import Config
from trueup.install.modules.manifest import read_manifest
from trueup.install.packages.sources import without_secrets


def _modules(terminal: Terminal, args: Arguments) -> None:
    config, records = open_root(terminal, args).config, read_manifest(terminal.workdir)

    def entry(child: Config) -> dict[str, str]:
        key = ".".join(child.path)
        return {"key": key, "source": without_secrets(child.source), "version": records[key].version}

    def label(child: Config) -> str:
        found = entry(child)
        version = f" {found['version']}" if found["version"] else ""
        return (
            f'"{child.path[-1]}"[{found["source"]}]{version}{f" ({child.version})" if child.version else ""}'
        )

    if args["json"]:
        children = sorted((child for child in config.walk() if child.path), key=lambda child: child.path)
        terminal.say_json({"format_version": "1.0", "modules": list(map(entry, children))})
    elif config.children:
        terminal.say(
            "\n".join(["", "Modules declared by configuration:", ".", *tree_lines(config, label), "\n"])
        )
    else:
        terminal.say("No modules found in configuration.")


MODULES = Command(
    _modules,
    about="It gives each call's source, and the version that is installed.",
    example="trueup modules -json",
    flags=[JSON, *VARIABLES],
)
