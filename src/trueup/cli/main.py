"""The entry point: finds the command, runs it, and turns whatever happens into an exit code."""

import gc
import os
import signal
import sys
from collections.abc import Mapping, Sequence
from typing import NoReturn

from trueup.base.standard_streams import failures, open_standard_streams
from trueup.cli.flags import Arguments, UsageError, flag_without_value
from trueup.cli.interrupts import catch_interrupts
from trueup.cli.table import COMMANDS, split_command, subcommands
from trueup.cli.terminal import Terminal
from trueup.secrets.known import own_secrets
from trueup.version import TERRAFORM_VERSION, VERSION

_HELP = {"-h", "-help", "--help"}
_PLANS_OF_OUR_OWN = {"compare", "drift", "impact", "refactor"}
_VERSION = {"-v", "-version", "--version"}


def run() -> NoReturn:
    """The `trueup` program."""
    # A run builds many long-lived objects and few cycles, so frequent collections only cost time.
    gc.set_threshold(500_000, 20, 100)
    sys.setrecursionlimit(10_000)
    catch_interrupts()
    open_standard_streams()
    # Every write is already flushed, and freeing each object one by one would only delay the exit.
    os._exit(main(sys.argv[1:], dict(os.environ)))


@own_secrets()
def main(argv: Sequence[str], env: Mapping[str, str]) -> int:
    terminal = Terminal(env)
    try:
        code = _dispatch(list(argv), terminal)
        terminal.report()
    except (Exception, KeyboardInterrupt) as problem:
        from trueup.run.failures import explain

        terminal.report(explain(problem.as_error() if isinstance(problem, UsageError) else problem, env))
        code = 1
    if code == 1 or not failures:
        return code
    if isinstance(failures[0], BrokenPipeError):
        return 128 + signal.SIGPIPE
    terminal.write(f"Error: The output could not be written: {failures[0].strerror}.\n", sys.stderr)
    return 1


def _dispatch(words: list[str], terminal: Terminal) -> int:
    if "COMP_LINE" in terminal.env:
        from trueup.cli.commands.completion import candidates

        line = terminal.env["COMP_LINE"]
        terminal.say("\n".join(candidates(line[: int(terminal.env.get("COMP_POINT", len(line)))])))
        return 0
    leading = _take_leading_flags(words, terminal)
    if _VERSION.intersection(leading):
        if words or "-json" in leading:
            return _run_command("version", [word for word in leading if word == "-json"], terminal)
        # Wrappers such as Terragrunt read the language's version from the start of this line.
        terminal.say(f"Terraform v{TERRAFORM_VERSION} language, run by trueup v{VERSION}")
        return 0
    if words[:1] == ["help"]:
        words, leading = words[1:], ["-help"]
    name, rest = _with_later_subcommand(*split_command(words))
    runnable = bool(name and COMMANDS[name].place)
    if rest and not runnable and not rest[0].startswith("-"):
        return _refuse_unknown(name, rest[0], terminal)
    asked = _HELP.intersection([*leading, *rest[: rest.index("--") if "--" in rest else None]])
    if asked or not runnable:
        from trueup.cli.help import help_text

        terminal.write(f"{help_text(name)}\n", None if asked else sys.stderr)
        return 0 if asked else 1 if name else 127
    added = _take_unit_arguments(name, terminal) if name.partition(" ")[0] in _PLANS_OF_OUR_OWN else []
    words = [*_words_from_environment(name, terminal.env), *added, *leading, *rest]
    return _run_command(name, words, terminal)


def _take_unit_arguments(name: str, terminal: Terminal) -> list[str]:
    """Under Terragrunt, take on the environment that the unit gives to a plan, and return its variable flags.

    A unit lists the commands that its `extra_arguments` are for, and those lists know only Terraform's.
    """
    from trueup.run.code import RootFolder

    if not (unit := RootFolder(terminal.workdir, terminal.warn).unit):
        return []
    flags, env = unit.plan_arguments(name.partition(" ")[0])
    terminal.env = {**terminal.env, **env}
    vars(terminal).pop("workdir", None)
    return [f"-{kind}={text}" for kind, text in flags]


def _take_leading_flags(words: list[str], terminal: Terminal) -> list[str]:
    """Remove the flags before the command, act on `-chdir`, and return the others."""
    leading = []
    while words and words[0].startswith("-"):
        word = words.pop(0)
        name, equals, folder = word.lstrip("-").partition("=")
        if name != "chdir":
            leading.append(word)
            continue
        terminal.folder = folder if equals or not words else words.pop(0)
        if not os.path.isdir(terminal.folder):
            raise UsageError(f'-chdir needs a folder, and "{terminal.folder}" is not one.')
    return leading


def _with_later_subcommand(name: str, rest: list[str]) -> tuple[str, list[str]]:
    """The command, where flags stand before its last word. Terragrunt moves every flag there."""
    inner = subcommands(name) if name else {}
    for position, word in enumerate(rest):
        if word in inner and (command := inner[word].load()):
            flags = rest[:position]
            if (lacking := flag_without_value(command.flags, flags)) == "":
                return _with_later_subcommand(f"{name} {word}", [*flags, *rest[position + 1 :]])
            # It may be the value of a flag, as in `drift -workspace adopt`. Then nothing follows but flags.
            if lacking and not (COMMANDS[name].place and all(w[:1] == "-" for w in rest[position + 1 :])):
                raise UsageError(f'{lacking} is parted from its value by "{word}". Write {lacking}=VALUE.')
    return name, rest


def _words_from_environment(name: str, env: Mapping[str, str]) -> list[str]:
    words = []
    # A comparison is of the plans that the team would get, with whatever its environment adds to those.
    names = ["plan", name] if name == "compare" else [name.replace(" ", "_").replace("-", "_")]
    for variable in *(f"TF_CLI_ARGS_{each}" for each in names), "TF_CLI_ARGS":
        if env.get(variable):
            import shlex

            try:
                words += shlex.split(env[variable])
            except ValueError as problem:
                raise UsageError(f"{variable} can't be split into words: {problem}.") from None
    return words


def _run_command(name: str, words: list[str], terminal: Terminal) -> int:
    command = COMMANDS[name].load()
    assert command
    _check_encoding(words, terminal.folder)
    try:
        args = Arguments(command.flags, words, command.operands)
        if args.operands and not command.operands and subcommands(name):
            return _refuse_unknown(name, args.operands[0], terminal)
        args.check_operands()
        terminal.configure(args, command.narrates)
        outcome = command.run(terminal, args)
        if outcome is None or isinstance(outcome, int):
            return outcome or 0
        from trueup.cli.signals import run_interruptibly

        return run_interruptibly(outcome, terminal) or 0
    except UsageError as problem:
        problem.add_note(f'"trueup {name} -help" shows how to use this command.')
        raise


def _check_encoding(words: list[str], folder: str) -> None:
    """Only a path that exists may hold bytes that are not UTF-8. No text is quoted: it may be a secret."""
    for word in words:
        if not word.isascii():
            from trueup.base.utf8 import is_utf8, not_utf8

            flag, _, text = word.partition("=") if word.startswith("-") else ("", "", word)
            if not is_utf8(word) and not (text and os.path.exists(os.path.join(folder, text))):
                raise not_utf8(f"The value of {flag}" if flag else "An argument")


def _refuse_unknown(parent: str, word: str, terminal: Terminal) -> int:
    from trueup.base.diagnostics import suggestion

    program = f"trueup {parent}".rstrip()
    nearest = suggestion(word, subcommands(parent))
    terminal.write(
        f'{program} has no command named "{word}".{nearest}\n\n"{program} -help" lists the commands.\n',
        sys.stderr,
    )
    return 1
