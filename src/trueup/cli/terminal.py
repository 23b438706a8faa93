"""A command's surroundings: its folder and environment, its output, and the person who answers prompts."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, TextIO

from trueup.cli.flags import JSON_LINES
from trueup.secrets.known import current

if TYPE_CHECKING:
    import asyncio

    from trueup.base.diagnostics import Diagnostic
    from trueup.base.workdir import Workdir
    from trueup.cli.flags import Arguments
    from trueup.cli.json_file import JsonFile
    from trueup.engine.events import Event
    from trueup.render.stream import JsonStream
    from trueup.render.style import Style

_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_PAINTS = {"bold": "1", "red": "1;31", "green": "1;32", "yellow": "1;33"}


class Terminal:
    def __init__(self, env: Mapping[str, str]) -> None:
        self.env = env
        self.folder = "."
        """What `-chdir` named. The process itself stays where it is: use `workdir.root` for every path."""
        self.color = sys.stdout.isatty() and not env.get("NO_COLOR") and env.get("TERM") != "dumb"
        self.may_ask = env.get("TF_INPUT", "").lower() not in ("0", "f", "false")
        self.in_automation = bool(env.get("TF_IN_AUTOMATION"))
        self.narrates = False
        self.compact_warnings = False
        self._folding = ["warning"]
        self._shows_sensitive = False
        self._shows_deprecations = True
        self.divert: Callable[[Event], None] | None = None
        """Once set, as by `-json`, it gets the notices, and every diagnostic as a `Warned` event."""
        self.json_file: JsonFile | None = None
        """Where `-json-into` sends what `-json` would print."""
        self.stream: JsonStream | None = None
        """The JSON messages, on standard output or in `json_file`, once `start_stream` has begun them."""
        self._logs_lines = False
        self.is_waiting = False
        self.asks_in_thread = False
        self._warnings: list[Diagnostic] = []
        self._warned: set[Diagnostic] = set()

    def configure(self, args: Arguments, narrates: bool) -> None:
        """Take up the flags that mean the same in every command."""
        self.color = self.color and not args["no-color"] and not args.get("json")
        self.may_ask = (args["input"] if args.has("input") else self.may_ask) and not args.get("json")
        self.compact_warnings = args.get("compact-warnings", False)
        self._folding = [
            severity
            for severity, usual in (("warning", True), ("error", False))
            if args.get(f"consolidate-{severity}s", usual)
        ]
        self._shows_sensitive = args.get("show-sensitive", False)
        if self._shows_sensitive:
            self.reveal()
        self._shows_deprecations = args.get("deprecation") != "module:none"
        self.narrates = narrates and not args.get("json")
        args.refuse_together("json", "json-into")
        if name := args.get("json-into"):
            from trueup.cli.json_file import JsonFile

            self.json_file = JsonFile(self.workdir.root / name)
        if args.flags.get("json") is JSON_LINES and (args["json"] or self.json_file):
            self._logs_lines = True
            self.start_stream()

    def start_stream(self) -> JsonStream:
        """Make JSON messages of all notices and diagnostics from now on.

        They go to the file of `-json-into` as well as being printed, or else take the place of the text.
        """
        if self.stream is None:
            from trueup.render.stream import JsonStream

            self.stream = JsonStream(self.json_file.write if self.json_file else self.write_hidden)
            self.divert = None if self.json_file else self.stream
            self.stream.version()
        return self.stream

    @cached_property
    def workdir(self) -> Workdir:
        from pathlib import Path

        from trueup.base.workdir import Workdir, path_as_named

        cwd = Path.cwd()
        return Workdir(Path(self.folder).resolve(), self.env, cwd, path_as_named(self.folder, cwd, self.env))

    @cached_property
    def stop(self) -> asyncio.Event:
        """Set by the first interrupt of a command that is a coroutine."""
        import asyncio

        return asyncio.Event()

    @cached_property
    def style(self) -> Style:
        from trueup.render.style import Style

        columns = os.get_terminal_size(sys.stdout.fileno()).columns if sys.stdout.isatty() else 0
        return Style(color=self.color, width=columns or 78, shows_sensitive=self._shows_sensitive)

    def paint(self, text: str, paint: str) -> str:
        """The text in `bold`, `red`, `green` or `yellow`, if colours are on."""
        return f"\x1b[{_PAINTS[paint]}m{text}\x1b[0m" if self.color else text

    def reveal(self) -> None:
        """Hide no secret from now on, since the user has asked for what follows by name."""
        current().shows_all = True

    def write(self, text: str, stream: TextIO | None = None) -> None:
        """Print text, without the run's secrets. Everything that a command prints comes through here."""
        hidden = current().hide(text)
        if self._logs_lines and self.stream and stream is None:
            for line in filter(str.strip, _COLOURS.sub("", hidden).splitlines()):
                self.stream.log(line)
            if self.divert:
                return
        self.write_hidden(hidden, stream)

    def write_hidden(self, text: str, stream: TextIO | None = None) -> None:
        """Print JSON whose strings have been through `Secrets.hide`, which could spoil its syntax now."""
        target = stream or sys.stdout
        target.write(text)
        target.flush()

    def say(self, text: str = "") -> None:
        """Print to standard output, with a line end if the text lacks one."""
        self.write(text if text.endswith("\n") else f"{text}\n")

    def say_json(self, data: Any, indent: bool = False) -> None:
        from trueup.values.json import dumps

        self.write_hidden(dumps(current().hide_data(data), indent=indent).decode() + "\n")

    def give_json(self, data: Any, indent: bool = False, whole: bool = False) -> None:
        """A command's JSON document: into the file of `-json-into`, or else printed.

        If `whole`, it has been asked for with its secrets. They stay hidden in whatever else is printed.
        """
        from trueup.values.json import dumps

        text = dumps(data if whole else current().hide_data(data), indent=indent).decode() + "\n"
        (self.json_file.write if self.json_file else self.write_hidden)(text)

    def write_file(self, name: str, text: str, what: str) -> None:
        """Write a file that a flag names, such as a report."""
        from trueup.base.atomic import write_file
        from trueup.base.diagnostics import disk_errors

        with disk_errors(f"Failed to write the {what}"):
            write_file(self.workdir.root / name, current().hide(text).encode(errors="replace"))

    def notice(self, text: str) -> None:
        """Print a line for people, where it can't spoil output that a program reads."""
        if self.stream:
            from trueup.engine.events import Notice

            self.stream(Notice(text))
        if not self.divert:
            self.write(f"{text}\n", sys.stdout if self.narrates else sys.stderr)

    def warn(self, diagnostic: Diagnostic) -> None:
        """Keep a warning until `report`, which runs when the command ends if not before."""
        from trueup.base.diagnostics import DiagnosticCode

        wanted = self._shows_deprecations or diagnostic.code is not DiagnosticCode.MODULE_DEPRECATION
        if wanted and diagnostic not in self._warned:
            self._warned.add(diagnostic)
            self._warnings.append(diagnostic)

    def listen(self, event: Event) -> None:
        """A listener that takes the warnings and notices, and ignores progress."""
        from trueup.engine.events import Notice, Warned

        if isinstance(event, Warned):
            self.warn(event.diagnostic)
        elif isinstance(event, Notice):
            self.notice(event.message)

    def take_warnings(self) -> list[Diagnostic]:
        taken, self._warnings = self._warnings, []
        return taken

    def report(self, diagnostics: Iterable[Diagnostic] = ()) -> None:
        """Print the warnings kept so far, and then these diagnostics."""
        found = list(dict.fromkeys([*self.take_warnings(), *diagnostics]))
        if self.stream:
            self.stream.diagnostics(found)
        if not self.divert:
            self.show(found)

    def show(self, diagnostics: Iterable[Diagnostic]) -> None:
        """Print diagnostics as text."""
        if found := list(diagnostics):
            from trueup.render.diagnostics import diagnostics_text

            for severity, stream in (
                ("warning", sys.stdout if self.narrates else sys.stderr),
                ("error", sys.stderr),
            ):
                if alike := [diagnostic for diagnostic in found if diagnostic.severity == severity]:
                    self.write(
                        diagnostics_text(alike, self.style, self.compact_warnings, self._folding), stream
                    )

    def prompt(self, question: str, detail: str = "", secret: bool = False) -> str | None:
        """Block until one line is typed. None if input ends first."""
        explanation = "".join(f"  {line}\n" for line in detail.splitlines()) + ("\n" if detail else "")
        self.write(f"{self.paint(question, 'bold')}\n{explanation}  {self.paint('Enter a value:', 'bold')} ")
        with self.waiting():
            answer = _read_answer(secret)
        self.say()
        return answer

    def ask(self, question: str, detail: str = "", secret: bool = False) -> str:
        """Like `prompt`, for an answer that the command can't do without. In a coroutine, use `confirm`."""
        from trueup.base.diagnostics import error

        if not self.may_ask:
            raise error(
                "No way to ask for input",
                f'trueup has to ask "{question.strip()}", but -input=false, -json or TF_INPUT forbids that. '
                "Give the answer with a flag, such as -auto-approve.",
            )
        answer = self.prompt(question, detail, secret)
        if answer is None:
            raise error("No answer was given", f'Input ended while trueup was asking "{question.strip()}".')
        return answer

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Within this, nothing is in flight, so an interrupt ends even a coroutine at once."""
        self.is_waiting = True
        try:
            yield
        finally:
            self.is_waiting = False

    async def confirm(self, question: str, detail: str = "", answer: str = "yes") -> bool:
        """Whether the user types the answer. Other tasks go on meanwhile, and an interrupt means no."""
        return await self.unless_stopped(lambda: self.ask(question, detail).strip()) == answer

    async def unless_stopped(self, asking: Callable[[], str | None]) -> str | None:
        """The answer from a call that waits for the user, or None if the run is interrupted first."""
        import asyncio

        from trueup.base.threads import in_daemon_thread

        if self.stop.is_set():
            return None
        self.asks_in_thread = True
        answered, stopped = in_daemon_thread(asking), asyncio.ensure_future(self.stop.wait())
        either: list[asyncio.Future[Any]] = [answered, stopped]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        self.asks_in_thread = False
        stopped.cancel()
        return None if self.stop.is_set() else answered.result()


def _read_answer(secret: bool) -> str | None:
    from getpass import getpass

    from trueup.base.utf8 import is_utf8, not_utf8

    try:
        line = f"{getpass('')}\n" if secret and sys.stdin.isatty() else sys.stdin.readline()
    except EOFError:
        return None
    except UnicodeDecodeError:
        raise not_utf8("The answer") from None
    if not is_utf8(line):
        raise not_utf8("The answer")
    return line.rstrip("\r\n") if line else None
