"""`trueup providers` and `providers schema`."""

from trueup.cli.command import Command
from trueup.cli.flags import Arguments
from trueup.cli.options import JSON, STATE, TEST_DIRECTORY, open_root
from trueup.cli.terminal import Terminal
from trueup.cli.tree import tree_lines
from trueup.config.loading.requirements import module_requirements, provider_requirements
from trueup.config.model import Config
from trueup.run.plugins import provider_schemas, state_requirements


def _tree(terminal: Terminal, args: Arguments) -> None:
    with open_root(terminal, args) as root:
        lines = tree_lines(root.config, lambda child: f"module.{child.path[-1]}", _required)
        in_state = state_requirements(root.store.read())
    terminal.say("\n".join(["", "Providers required by configuration:", ".", *lines, "\n"]))
    if in_state:
        terminal.write(
            "Providers required by state:\n\n" + "".join(f"    provider[{source}]\n\n" for source in in_state)
        )


def _required(config: Config) -> list[str]:
    required = sorted(module_requirements(config.module).items())
    return [f"provider[{source}] {constraints}".rstrip() for source, constraints in required]


async def _schema(terminal: Terminal, args: Arguments) -> None:
    from trueup.render.json.schema import schemas_json

    args.require_json()
    with open_root(terminal, args) as root:
        requirements = state_requirements(root.store.read()) | provider_requirements(root.config)
        terminal.say_json(schemas_json(await provider_schemas(root, requirements)))


PROVIDERS = Command(
    _tree,
    about="It draws the tree of modules, with the providers and versions that each asks for.",
    example="trueup providers",
    flags=[*STATE, TEST_DIRECTORY],
)
SCHEMA = Command(
    _schema,
    about="It covers every provider that the configuration or the state uses.",
    example="trueup providers schema -json",
    flags=[JSON, *STATE],
)
