"""`trueup console`."""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module

from trueup.base.addresses import ModuleInstance, Target
from trueup.base.diagnostics import Source, TrueupError
from trueup.cli.command import Command
from trueup.cli.flags import JSON_INTO, Arguments, UsageError, option, switch
from trueup.cli.options import LOCKING, STATE, WARNINGS, open_root
from trueup.cli.terminal import Terminal
from trueup.functions.console import TypeDescription, console_scope
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.syntax.parser import parse_expression
from trueup.render.values import value_text
from trueup.run.sensitivity import learn_upstream
from trueup.run.session import open_session
from trueup.secrets.marking import traced
from trueup.values.value import Value

_HELP = 'Type an expression, such as aws_instance.web.id or cidrsubnet("10.0.0.0/16", 8, 2). "exit" leaves.'
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*"|(?:#|//).*')


async def _console(terminal: Terminal, args: Arguments) -> None:
    interactive = sys.stdin.isatty()
    if terminal.json_file:
        terminal.start_stream()
    with open_root(terminal, args) as root:
        async with open_session(root, "console", terminal.stop, read_only=True) as session:
            scope = console_scope(await session.console(args["plan"], _module(args["scope"])))
            await learn_upstream(root, session.state)
            terminal.report()
            with terminal.waiting(), suppress(*[KeyboardInterrupt] * interactive):
                for text in _entries(interactive):
                    try:
                        source = Source("<console-input>", text)
                        answer = (
                            _HELP if text == "help" else _answer(evaluate(parse_expression(source), scope))
                        )
                        terminal.say(answer)
                        if terminal.stream:
                            terminal.stream.log(answer)
                    except TrueupError as problem:
                        if not interactive:
                            raise
                        terminal.report(problem.diagnostics)


def _module(text: str | None) -> ModuleInstance:
    target = Target.parse(text) if text else Target(())
    if target.resource:
        raise UsageError(f"-scope takes the address of a module, such as module.app[0], not {target}.")
    return target.module


def _answer(value: Value) -> str:
    return str(value.data) if isinstance(value, TypeDescription) else value_text(traced(value))


def _entries(interactive: bool) -> Iterator[str]:
    """Each expression that is typed. One goes on to the next line while it has a bracket open."""
    if interactive:
        with suppress(ImportError):
            import_module("readline")  # Gives `input` line editing and a history.
    lines: list[str] = []
    depth = 0
    with suppress(EOFError):
        while True:
            line = input(("  " if lines else "> ") if interactive else "").removeprefix("\ufeff")
            if not lines and line.strip() == "exit":
                return
            if lines or line.strip():
                lines.append(line)
                code = _STRING_OR_COMMENT.sub("", line)
                depth += sum(map(code.count, "([{")) - sum(map(code.count, ")]}"))
            if lines and depth <= 0:
                yield "\n".join(lines).strip()
                lines, depth = [], 0
    if lines:
        yield "\n".join(lines)


CONSOLE = Command(
    _console,
    about="""It reads expressions from the keyboard or a pipe, and prints each one's value. It takes no lock
    and changes nothing.""",
    example="echo 'module.network.subnet_ids' | trueup console",
    flags=[
        switch("plan", "Use the values that a plan would give, and not those in the state."),
        option("scope", "MODULE", "Evaluate in this instance of a module, and not in the root."),
        JSON_INTO,
        *STATE,
        *WARNINGS,
        *(flag._replace(help="") for flag in LOCKING),
    ],
)
