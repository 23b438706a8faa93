"""`trueup fmt`."""

import sys

from trueup.base.atomic import write_file
from trueup.base.diagnostics import Problems, TrueupError, error
from trueup.cli.command import Command
from trueup.cli.flags import Arguments, UsageError, switch
from trueup.cli.terminal import Terminal
from trueup.editing.formatting import Formatted, formattable_files
from trueup.run.edit_record import recover_edit

_FAILED, _UNTIDY = 2, 3


def _format(terminal: Terminal, args: Arguments) -> int:
    try:
        untidy = _format_input(terminal, args) if args.operands == ["-"] else _format_files(terminal, args)
    except TrueupError as problem:
        terminal.report(problem.diagnostics)
        return _FAILED
    return _UNTIDY if untidy and args["check"] else 0


def _format_input(terminal: Terminal, args: Arguments) -> bool:
    if args.has("write") and args["write"]:
        raise UsageError("-write can't be used with standard input.")
    result = Formatted.of("<stdin>", sys.stdin.buffer.read())
    if args["diff"]:
        terminal.write(result.diff())
    elif not args["check"]:
        terminal.write(result.after)
    return result.differs


def _format_files(terminal: Terminal, args: Arguments) -> bool:
    recover_edit(terminal.workdir.root, terminal.warn)
    problems, untidy = Problems(), False
    for target in args.operands or ["."]:
        with problems.collect():
            for name in formattable_files(terminal.workdir.root, target, args["recursive"]):
                with problems.collect():
                    untidy |= _format_file(terminal, args, name)
    problems.raise_if_any()
    return untidy


def _format_file(terminal: Terminal, args: Arguments, name: str) -> bool:
    path = terminal.workdir.root / name
    try:
        result = Formatted.of(name, path.read_bytes())
        if result.differs and args["write"] and not args["check"]:
            write_file(path, result.after.encode())
    except OSError as problem:
        raise error(f"Failed to format {name}", f"{problem.strerror}.") from None
    if result.differs and args["list"]:
        terminal.say(name)
    if args["diff"]:
        terminal.write(result.diff())
    return result.differs


FMT = Command(
    _format,
    about="""Each TARGET is a file or a folder, and the default is the current folder. With the TARGET -,
    standard input is formatted to standard output. JSON files are left alone.

    The exit code is 2 if a file can't be read or parsed, and 3 if -check finds one to change.""",
    example="trueup fmt -check -diff -recursive",
    flags=[
        switch("check", "Change nothing, and exit 3 if a file needs formatting."),
        switch("diff", "Show the changes."),
        switch("list", "Don't name the files that need formatting.", default=True),
        switch("recursive", "Enter subfolders too."),
        switch("write", "Don't change the files.", default=True),
    ],
    operands="[TARGET...]",
)
