"""What is running in a plan or an apply, and the words for it that both kinds of progress share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from trueup.base.addresses import ObjectAddress
from trueup.engine.changes import Invocation
from trueup.engine.events import Activity, Event, Finished, Started
from trueup.secrets.marking import traced
from trueup.values.paths import find
from trueup.values.types import STRING
from trueup.values.value import Value

REMINDER_SECONDS = 10


class Words(NamedTuple):
    verb: str
    """As in "Still creating..."."""
    noun: str
    """As in "Creation complete"."""


WORDS = {
    Activity.CREATE: Words("creating", "Creation"),
    Activity.UPDATE: Words("modifying", "Modifications"),
    Activity.DELETE: Words("destroying", "Destruction"),
    Activity.READ: Words("reading", "Read"),
    Activity.OPEN: Words("opening", "Opening"),
    Activity.RENEW: Words("renewing", "Renewal"),
    Activity.CLOSE: Words("closing", "Closing"),
    Activity.REFRESH: Words("refreshing", "Refresh"),
    Activity.IMPORT: Words("importing", "Import"),
    Activity.FORGET: Words("forgetting", "Removal"),
}
# These get a line when they start, and no reminders.
BRIEF = (Activity.REFRESH, Activity.IMPORT, Activity.FORGET)


@dataclass(slots=True)
class Task:
    started: Started
    since: float
    reminders: int = 0


class Running:
    """The work that has started and not finished, oldest first."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self.tasks: dict[tuple[ObjectAddress, Activity], Task] = {}

    def follow(self, event: Event) -> None:
        if isinstance(event, Started):
            self.tasks[event.address, event.activity] = Task(event, self._clock())
        elif isinstance(event, Finished):
            self.tasks.pop((event.address, event.activity), None)

    def seconds(self, task: Task) -> int:
        return int(self._clock() - task.since)

    def overdue(self) -> Iterator[tuple[Started, int]]:
        """What is due for a "Still creating..." line, with its age in seconds."""
        for task in self.tasks.values():
            seconds = self.seconds(task)
            if seconds // REMINDER_SECONDS > task.reminders and task.started.activity not in BRIEF:
                task.reminders = seconds // REMINDER_SECONDS
                yield task.started, seconds


def only_reads(event: Event) -> bool:
    """Whether it is the progress of work that changes no object."""
    changing = Activity.CREATE, Activity.UPDATE, Activity.DELETE
    return isinstance(event, Started | Finished) and event.activity not in changing


def identifier(value: Value) -> tuple[str, str] | None:
    """The attribute that best tells people which object this is, unless it is secret or not known yet."""
    if value.type is STRING:
        return ("id", value.data) if value.is_present and not traced(value).marks else None
    for name in ("id", "name"):
        found = find(value, (name,))
        if found is not None and found.type is STRING:
            return (name, found.data) if found.is_present and found.data and not traced(found).marks else None
    return None


def duration(seconds: float) -> str:
    """Such as `5s` or `1h0m5s`."""
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{f'{hours}h' if hours else ''}{f'{minutes}m' if hours or minutes else ''}{rest}s"


def event_name(invocation: Invocation) -> str:
    """`after_create` as the JSON formats spell it: `AfterCreate`."""
    return (invocation.event or "").title().replace("_", "")
