"""The lines that tell people how a plan or an apply is going."""

from __future__ import annotations

import time
from collections.abc import Callable
from itertools import islice

from trueup.engine.changes import Invocation
from trueup.engine.events import (
    ActionFinished,
    ActionProgress,
    ActionStarted,
    Activity,
    Event,
    Finished,
    Notice,
    ProvisionerOutput,
    ProvisionerStarted,
    Started,
)
from trueup.render.activity import BRIEF, WORDS, Running, duration, identifier
from trueup.render.style import Ink, Style, harmless, one_line
from trueup.render.tally import Tally
from trueup.secrets.marking import traced
from trueup.values.json import to_plain
from trueup.values.value import Value

_LIVE_ROWS = 5
_MAX_ID = 80
_ERASE_BELOW = "\x1b[J"
_NO_WRAP, _WRAP = "\x1b[?7l", "\x1b[?7h"


class Progress:
    """A listener that passes text, newlines included, to `write`. Warnings are left to the caller.

    With `live`, what is running is listed under the last line, in place of the "Still creating..." lines.
    """

    def __init__(
        self,
        write: Callable[[str], None],
        style: Style,
        live: bool,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._write = write
        self._style = style
        self._live = live
        self._running = Running(clock)
        self._tally = Tally()
        self._area_shown = False
        self.applying = False
        """Set this once the plan is made: an import is worded differently from then on."""

    def __call__(self, event: Event) -> None:
        self._running.follow(event)
        self._tally.count(event)
        self._show(self._text(event))

    def tick(self) -> None:
        """Call this about once a second."""
        self._show("" if self._live else "".join(self._reminder(*due) for due in self._running.overdue()))

    def summary(self, destroy: bool) -> str:
        return f"\n{self._style.paint(self._tally.applied(destroy), Ink.BOLD, Ink.GREEN)}\n"

    def _show(self, text: str) -> None:
        if self._area_shown:
            text = _ERASE_BELOW + text
        rows = self._area() if self._live else []
        self._area_shown = bool(rows)
        if rows:
            # The cursor goes back above the area, so that what others print is never erased with it.
            area = "".join(f"\n{self._style.paint(row, Ink.GRAY)}" for row in rows)
            text += f"{_NO_WRAP}{area}{_WRAP}\r\x1b[{len(rows)}A"
        if text:
            self._write(text)

    def _area(self) -> list[str]:
        tasks = self._running.tasks
        rows = [
            f"  {duration(self._running.seconds(task)):>6}  {WORDS[activity].verb} {address}"
            for (address, activity), task in islice(tasks.items(), _LIVE_ROWS)
        ]
        if len(tasks) > _LIVE_ROWS:
            rows.append(f"          and {len(tasks) - _LIVE_ROWS} more")
        return [row[: self._style.width - 1] for row in rows]

    def _text(self, event: Event) -> str:
        match event:
            case Started():
                return self._started(event)
            case Finished(failed=False):
                return self._finished(event)
            case ProvisionerStarted(address, provisioner):
                return self._bold(f"{address}: Provisioning with '{provisioner}'...")
            case ProvisionerOutput(address, provisioner, output):
                prefix = self._style.paint(f"{address} ({provisioner}):", Ink.BOLD)
                lines = filter(None, map(str.rstrip, output.replace("\r", "\n").split("\n")))
                return "".join(f"{prefix} {harmless(line)}\n" for line in lines)
            case ActionStarted(invocation):
                return self._bold(f"Action started: {_action(invocation)}")
            case ActionProgress(invocation, message):
                return (
                    f"{self._style.paint(f'Action {_action(invocation)}:', Ink.BOLD)} {harmless(message)}\n"
                )
            case ActionFinished(invocation, failed):
                word, ink = ("failed", Ink.RED) if failed else ("complete", Ink.GREEN)
                return self._style.paint(f"Action {word}: {_action(invocation)}", Ink.BOLD, ink) + "\n"
            case Notice(message):
                return harmless(message) + "\n"
        return ""

    def _started(self, event: Started) -> str:
        if event.activity is Activity.FORGET:
            return ""
        doing = WORDS[event.activity].verb.capitalize()
        if event.activity is Activity.REFRESH:
            doing += " state"
        elif event.activity is Activity.IMPORT and not self.applying:
            doing = "Preparing import"
        suffix = _import_suffix if event.activity is Activity.IMPORT else _id_suffix
        return self._bold(f"{event.address}: {doing}...{suffix(event.value)}")

    def _finished(self, event: Finished) -> str:
        if event.activity is Activity.IMPORT and self.applying:
            return self._bold(f"{event.address}: Import complete{_import_suffix(event.value)}")
        if event.activity in BRIEF:
            return ""
        # The peers leave out a deposed object's key here.
        done = (
            f"{event.address.instance}: {WORDS[event.activity].noun} complete after {duration(event.seconds)}"
        )
        return self._bold(done if event.activity is Activity.DELETE else done + _id_suffix(event.value))

    def _reminder(self, started: Started, seconds: int) -> str:
        known = ""
        if found := identifier(started.value):
            name, text = found
            half = _MAX_ID // 2
            short = text if len(text) <= _MAX_ID else f"{text[: half - 1]}...{text[2 - half :]}"
            known = f"{name}={one_line(short)}, "
        elapsed = f"{seconds // 60:02}m{seconds % 60:02}s"
        return self._bold(
            f"{started.address}: Still {WORDS[started.activity].verb}... [{known}{elapsed} elapsed]"
        )

    def _bold(self, line: str) -> str:
        return self._style.paint(line, Ink.BOLD) + "\n"


def _id_suffix(value: Value) -> str:
    found = identifier(value)
    return f" [{found[0]}={one_line(found[1])}]" if found else ""


def _import_suffix(identity: Value) -> str:
    if not identity.type.is_keyed:
        return _id_suffix(identity)
    if traced(identity).deep_marks or not identity.is_present:
        return ""
    parts = (f"{name}={'<null>' if part.is_null else to_plain(part)}" for name, part in identity.data.items())
    return f" [identity={one_line(','.join(parts))}]"


def _action(invocation: Invocation) -> str:
    return f"{invocation.address} (triggered by {invocation.trigger or 'CLI'})"
