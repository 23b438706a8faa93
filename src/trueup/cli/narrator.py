"""Tells the user how installing goes."""

import sys

from trueup.base.diagnostics import Diagnostic
from trueup.cli.terminal import Terminal
from trueup.install.events import Transfer
from trueup.render.style import harmless

_BAR_WIDTH = 24
_MESSAGES = {
    "backend": ("initializing_backend_message", "Initializing the backend..."),
    "modules": ("initializing_modules_message", "Initializing modules..."),
    "providers": ("initializing_provider_plugin_message", "Initializing provider plugins..."),
    "done": ("output_init_success_message", "trueup has been successfully initialized!"),
    "empty": ("output_init_empty_message", "trueup initialized in an empty directory!"),
}


class Narrator:
    """Prints what installing reports, with a bar for each download on a terminal."""

    def __init__(self, terminal: Terminal, as_json: bool = False) -> None:
        self._terminal = terminal
        self._stream = terminal.start_stream() if as_json or terminal.json_file else None
        self._prints = not (as_json or terminal.divert)
        self._gap = ""

    def __call__(self, news: str | Transfer | Diagnostic) -> None:
        if isinstance(news, Diagnostic):
            self._terminal.warn(news)
        elif isinstance(news, str):
            self._terminal.notice(harmless(news) if self._prints else news.strip().removeprefix("- "))
        elif self._terminal.color and sys.stdout.isatty():
            self._terminal.write(
                f"\r\x1b[K{'' if news.finished else _bar(news)[: self._terminal.style.width - 1]}"
            )

    def stage(self, name: str) -> None:
        code, text = _MESSAGES[name]
        if self._stream:
            self._stream.message("init_output", text, message_code=code)
        if self._prints:
            self._terminal.say(self._gap + self._terminal.paint(text, "green" if name == "done" else "bold"))
            self._gap = "\n"


def _bar(transfer: Transfer) -> str:
    filled = min(_BAR_WIDTH, _BAR_WIDTH * transfer.done // transfer.total) if transfer.total else 0
    return f"  [{'#' * filled:{_BAR_WIDTH}}] {transfer.done / 1e6:.1f} MB {harmless(transfer.name)}"
