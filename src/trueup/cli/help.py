"""The text of `-help`, made from the table of commands and from what each declares."""

from collections.abc import Mapping
from textwrap import fill

from trueup.cli.flags import NO_COLOR, Flag
from trueup.cli.table import COMMANDS, subcommands

WIDTH = 88
GLOBAL_FLAGS = {
    "-chdir=DIR": "Run the command in this folder.",
    "-help": "Show this help, or a command's.",
    "-version": "Show the version, in the form that wrappers read.",
}


def help_text(name: str) -> str:
    return "\n\n".join(_command_sections(name) if name else _overview_sections())


def _overview_sections() -> list[str]:
    commands = subcommands("")
    return [
        "Usage: trueup [-chdir=DIR] COMMAND [FLAGS]",
        "trueup runs unmodified Terraform and OpenTofu code, and keeps the world true to it.",
        _listing("Main commands", {name: e.summary for name, e in COMMANDS.items() if e.main}),
        _listing("Other commands", {name: e.summary for name, e in commands.items() if not e.main}),
        _listing("Before the command", GLOBAL_FLAGS),
        "Example:\n  trueup init && trueup apply",
    ]


def _command_sections(name: str) -> list[str]:
    command = COMMANDS[name].load()
    usage = f"[FLAGS] {command.operands}" if command else "COMMAND [FLAGS]"
    sections = [f"Usage: trueup {name} {usage}".rstrip(), f"{COMMANDS[name].summary}."]
    if command:
        sections += [fill(" ".join(part.split()), WIDTH) for part in command.about.split("\n\n") if part]
    if below := subcommands(name):
        sections.append(_listing("Commands", {word: entry.summary for word, entry in below.items()}))
    if command:
        sections.append(
            _listing("Flags", {spelling(f): f.help for f in (*command.flags, NO_COLOR) if f.help})
        )
    example = command.example if command else f"trueup {name} {next(iter(below))} -help"
    return [*sections, "\n  ".join(["Example:", *example.splitlines()])]


def spelling(flag: Flag) -> str:
    """A flag as help shows it, such as `-out=FILE` or `-lock=false`."""
    if flag.value:
        return f"-{flag.name}={flag.value}"
    return f"-{flag.name}=false" if flag.default else f"-{flag.name}"


def _listing(title: str, rows: Mapping[str, str]) -> str:
    column = max(map(len, rows)) + 4
    lines = [
        fill(text, WIDTH, initial_indent=f"  {term}".ljust(column), subsequent_indent=" " * column)
        for term, text in rows.items()
    ]
    return "\n".join([f"{title}:", *lines])
