"""What a plugin prints: how much it is asked for, where `TF_LOG` sends it, and its end for error messages."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from io import BufferedReader

from trueup.base.addresses import ProviderSource
from trueup.base.workdir import Workdir
from trueup.providers.plugin.traffic import LOGS_TRAFFIC, TrafficLog
from trueup.secrets.known import current
from trueup.secrets.reach import Reach

_LEVELS = ("TRACE", "DEBUG", "INFO", "WARN", "ERROR", "OFF")
_SDK_LOGGERS = ("SDK", "SDK_PROTO", "SDK_FRAMEWORK", "SDK_HELPER_SCHEMA", "SDK_MUX")
_KEPT_BYTES = 1 << 16
_SHOWN_LINES = 30
_STANDARD_ERROR = 2
_DEBUG = re.compile(r'\[(TRACE|DEBUG)\]|"@level":"(trace|debug)"')
_ENTRY = re.compile(r'\{"@level"|\d{4}[/-]\d\d[/-]\d\d[ T]|panic: |fatal error: |goroutine \d')


class PluginLog:
    def __init__(
        self, workdir: Workdir, source: ProviderSource, schedule: Callable[..., object] = operator.call
    ) -> None:
        """`schedule` makes a call in the run's own thread, the only one that may use its secrets."""
        self._schedule, self._secrets = schedule, current()
        asked = (workdir.env.get("TF_LOG_PROVIDER") or workdir.env.get("TF_LOG") or "OFF").upper()
        self._level = asked if asked in _LEVELS else "TRACE"
        self._source = source
        path = workdir.env.get("TF_LOG_PATH")
        self._destination = workdir.cwd / path if path else _STANDARD_ERROR
        self._kept = self._unfinished_line = b""
        self._own_logger = f"TF_LOG_PROVIDER_{source.type.upper().replace('-', '_')}"
        self._verbose = self._level in ("TRACE", "DEBUG")
        # The user's own setting for this logger wins, and below DEBUG it shows no requests.
        shown = (workdir.env.get(self._own_logger) or "DEBUG").upper() in ("TRACE", "DEBUG")
        self.requests = TrafficLog(self._verbose) if shown and source.type in LOGS_TRAFFIC else None

    def environment(self) -> dict[str, str]:
        """Left alone, a plugin spends half its time on a trace log that nobody reads."""
        own = "DEBUG" if self.requests and not self._verbose else self._level
        return {f"TF_LOG_{logger}": self._level for logger in _SDK_LOGGERS} | {self._own_logger: own}

    def follow(self, pipe: BufferedReader) -> None:
        """Take in the plugin's standard error until it ends."""
        with pipe:
            while output := pipe.read1(_KEPT_BYTES):
                self.add(self.requests.sift(output) if self.requests else output)
                if self.requests:
                    self.requests.hold_back(pipe)
        if self.requests:
            self.add(self.requests.sift(b""))
        self.add(b"")

    def add(self, output: bytes) -> None:
        """Any thread may call this. An empty `output` ends the last line."""
        self._kept = (self._kept + output)[-_KEPT_BYTES:]
        if self._level != "OFF":
            with suppress(RuntimeError):  # The loop has closed, so the run is over.
                self._schedule(self._write, output)

    def _write(self, output: bytes) -> None:
        """Write whole lines, so that no secret is cut in two."""
        pending = self._unfinished_line + output
        end = pending.rfind(b"\n") + 1 if output else len(pending)
        text, self._unfinished_line = pending[:end].decode(errors="replace"), pending[end:]
        to_file = self._destination != _STANDARD_ERROR
        with suppress(OSError), open(self._destination, "ab", closefd=to_file) as log:
            log.write(self._secrets.hide(text, Reach.WORDS).encode())

    def ending(self) -> str:
        """The start of a Go panic, or else the last lines."""
        lines = [line[:300] for line in self._harmless_lines()]
        panics = (at for at, line in enumerate(lines) if line.startswith(("panic: ", "fatal error: ")))
        start = next(panics, max(len(lines) - _SHOWN_LINES, 0))
        shown = "\n".join(f"  {line}" for line in lines[start : start + _SHOWN_LINES])
        return f"The end of its log:\n\n{shown}" if shown.strip() else "It logged nothing."

    def _harmless_lines(self) -> Iterator[str]:
        """Debug entries quote requests. One may run over many lines, or have lost its start and its level."""
        kept = self._kept
        in_debug = len(kept) == _KEPT_BYTES
        for line in (each.decode(errors="replace") for each in kept.splitlines()):
            in_debug = bool(_DEBUG.search(line)) or (in_debug and not _ENTRY.match(line))
            if not in_debug:
                yield line
            elif line.startswith('{"@level"'):  # JSON takes one line
                in_debug = False
