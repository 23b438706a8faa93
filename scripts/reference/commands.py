"""The page of commands and flags, which has what `-help` prints and describes a shared flag only once."""

from collections import Counter
from collections.abc import Iterable, Iterator

from scripts.reference.markdown import codes, prose, table
from trueup.cli import options
from trueup.cli.command import Command
from trueup.cli.flags import NO_COLOR, Flag
from trueup.cli.help import GLOBAL_FLAGS, spelling
from trueup.cli.table import COMMANDS

_INTRODUCTION = """\
# Commands and flags

`trueup COMMAND -help` prints the same text. A flag is written `-flag` or `--flag`, and its value follows an
`=` or a space. A flag that is shown as `-flag=false` is on unless you turn it off. `TF_CLI_ARGS` adds flags
to every command, and a variable such as `TF_CLI_ARGS_plan` to one."""

_GROUPS = {
    "Variable flags": options.VARIABLES,
    "Environment flags": (options.WORKSPACE, options.ENVIRONMENT),
    "Locking flags": options.LOCKING,
    "Targeting flags": options.TARGETING,
    "Warning flags": options.WARNINGS,
}
"""A command that has all the flags of a group names only the group."""

_SHARED_BY = 4
"""A flag that this many commands describe in the same words is described once."""


def sections() -> Iterator[str]:
    commands = {name: command for name in sorted(COMMANDS) if (command := COMMANDS[name].load())}
    uses = Counter(row for command in commands.values() for row in _rows(command.flags))
    grouped = {row for flags in _GROUPS.values() for row in _rows(flags)}
    # Where one spelling has two meanings, only the commoner is shared, so that a name leads to one row.
    common = {flag: text for (flag, text), count in reversed(uses.most_common()) if count >= _SHARED_BY}
    shared = {(flag, text) for flag, text in common.items() if flag not in dict(grouped)}

    yield _INTRODUCTION
    yield table(
        ["Command", "What it does"], ([_link(name), prose(COMMANDS[name].summary)] for name in commands)
    )
    yield "## Shared flags"
    yield f"These go before the command. Every command also takes `-{NO_COLOR.name}`, for no colours."
    yield _flag_table(GLOBAL_FLAGS.items())
    for title, flags in _GROUPS.items():
        yield from (f"### {title}", _flag_table(_rows(flags)))
    yield from ("### Other shared flags", _flag_table(sorted(shared)))
    for name, command in commands.items():
        yield from _command_sections(name, command, shared, grouped)


def _command_sections(
    name: str, command: Command, shared: set[tuple[str, str]], grouped: set[tuple[str, str]]
) -> Iterator[str]:
    yield f"## {name}"
    usage = f"trueup {name} [FLAGS] {command.operands}".rstrip()
    yield f"`{usage}`: {prose(COMMANDS[name].summary)}."
    yield from (prose(paragraph) for paragraph in command.about.split("\n\n") if paragraph)
    yield f"```sh\n{command.example}\n```"

    rows, mentions = _rows(command.flags), []
    for title, flags in _GROUPS.items():
        if set(_rows(flags)) <= set(rows):
            rows = [row for row in rows if row not in _rows(flags)]
            mentions.append(_link(title.lower()))
    if own := [row for row in rows if row not in shared | grouped]:
        yield _flag_table(own)
    mentions += [f"`{flag.partition('=')[0]}`" for flag, text in rows if (flag, text) not in own]
    if mentions:
        yield f"[Shared flags](#shared-flags): {', '.join(mentions)}."
    if unlisted := [f"-{flag.name}" for flag in command.flags if not flag.help]:
        yield f"Recognized for the sake of scripts written for Terraform or OpenTofu: {codes(unlisted)}."


def _rows(flags: Iterable[Flag]) -> list[tuple[str, str]]:
    return [(spelling(flag), flag.help) for flag in flags if flag.help]


def _flag_table(rows: Iterable[tuple[str, str]]) -> str:
    return table(["Flag", "Meaning"], ([f"`{flag}`", prose(text)] for flag, text in rows))


def _link(heading: str) -> str:
    return f"[{heading}](#{heading.replace(' ', '-')})"
