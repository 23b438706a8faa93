"""What the Python interface hands out: plans, changes and events, made of plain data."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import Any, Literal, cast

from trueup.base.diagnostics import Diagnostic
from trueup.engine import changes, events
from trueup.run.planfile import SavedPlan
from trueup.secrets.known import Secrets, current, own_secrets
from trueup.secrets.marking import traced_change
from trueup.values.numbers import number_text
from trueup.values.types import NUMBER
from trueup.values.value import Value

ActionName = Literal["no-op", "create", "read", "update", "replace", "delete", "forget"]


class Hidden(Enum):
    """Stands in for a value that can't be given."""

    UNKNOWN = "(known after apply)"
    SENSITIVE = "(sensitive value)"

    def __repr__(self) -> str:
        return f"trueup.{self.name}"


UNKNOWN = Hidden.UNKNOWN
SENSITIVE = Hidden.SENSITIVE


def plain(value: Value) -> Any:
    """Dicts, lists, strings, numbers, bools and None, with `UNKNOWN` and `SENSITIVE` for such parts."""
    if value.marks:
        return SENSITIVE
    if not value.is_present:
        return None if value.is_known else UNKNOWN
    if value.type.is_keyed:
        return {key: plain(item) for key, item in value.data.items()}
    if value.type.is_sequence:
        return [plain(item) for item in value.data]
    if value.type is NUMBER and not isinstance(value.data, int):
        return float(number_text(value.data))
    return value.data


@dataclass(frozen=True, kw_only=True)
class Change:
    """What happens to one object or one output."""

    address: str
    action: ActionName
    type: str | None = None
    """The resource's type. None for an output."""
    reason: str | None = None
    moved_from: str | None = None
    deposed: str | None = None
    importing: bool = False
    _values: tuple[Value, Value] = field(repr=False)

    @property
    def before(self) -> Any:
        return plain(self._values[0])

    @property
    def after(self) -> Any:
        return plain(self._values[1])

    def reveal(self) -> tuple[Any, Any]:
        """`before` and `after`, with their sensitive parts in the clear."""
        before, after = (plain(value.deeply_unmarked()) for value in self._values)
        return before, after


def _action_name(action: changes.Action) -> ActionName:
    return "replace" if action.replaces else cast(ActionName, action.value[0])


def _change(change: changes.Change) -> Change:
    return Change(
        address=str(change.address),
        action=_action_name(change.action),
        type=change.address.resource.type,
        reason=change.reason.value if change.reason else None,
        moved_from=str(change.moved_from) if change.moved_from else None,
        deposed=change.deposed,
        importing=change.importing is not None,
        _values=traced_change(change.before, change.after),
    )


@dataclass(frozen=True, eq=False)
class Plan:
    """`Project.plan` makes these."""

    _saved: SavedPlan = field(repr=False)
    warnings: tuple[Diagnostic, ...] = ()
    _secrets: Secrets | None = field(default=None, repr=False)

    @property
    def has_changes(self) -> bool:
        return self._saved.plan.has_changes

    @cached_property
    def changes(self) -> tuple[Change, ...]:
        """In address order, without the objects that nothing happens to."""
        with own_secrets(self._secrets):
            return tuple(_change(change) for change in self._saved.plan.changes if not change.is_noop)

    @cached_property
    def drift(self) -> tuple[Change, ...]:
        """What happened to the objects since the last apply, outside trueup."""
        with own_secrets(self._secrets):
            return tuple(map(_change, self._saved.plan.drift))

    @property
    def undoes(self) -> tuple[str, ...]:
        """The changes made by hand that applying it undoes, each as `Finding.selector` would name it."""
        return tuple(self._saved.plan.undoes)

    @property
    def unread(self) -> tuple[str, ...]:
        """The addresses of the objects that `minimal_refresh` left unread, and so `drift` says nothing of."""
        return tuple(map(str, self._saved.plan.unread))

    @cached_property
    def outputs(self) -> dict[str, Change]:
        with own_secrets(self._secrets):
            return {
                name: Change(
                    address=f"output.{name}",
                    action=_action_name(one.action),
                    _values=traced_change(one.before, one.after),
                )
                for name, one in self._saved.plan.outputs.items()
            }


@dataclass(frozen=True, kw_only=True)
class Event:
    """One step of a run. It never holds an object's values."""

    kind: Literal["started", "finished", "failed", "output", "warning", "notice"]
    address: str | None = None
    activity: str | None = None
    """Such as `refresh`, `create`, `update`, `delete`, `provision` or `invoke`."""
    message: str = ""
    seconds: float | None = None


def public_event(event: events.Event) -> Event:
    match event:
        case events.Started(activity, address):
            return Event(kind="started", address=str(address), activity=activity.value)
        case events.Finished(activity, address, _, seconds, failed):
            return Event(kind=_ending(failed), address=str(address), activity=activity.value, seconds=seconds)
        case events.ProvisionerStarted(instance):
            return Event(kind="started", address=str(instance), activity="provision")
        case events.ProvisionerOutput(instance, _, line):
            return Event(kind="output", address=str(instance), activity="provision", message=line)
        case events.ProvisionerFinished(instance, _, failed):
            return Event(kind=_ending(failed), address=str(instance), activity="provision")
        case events.ActionStarted(invocation):
            return Event(kind="started", address=str(invocation.address), activity="invoke")
        case events.ActionProgress(invocation, message):
            return Event(kind="output", address=str(invocation.address), activity="invoke", message=message)
        case events.ActionFinished(invocation, failed):
            return Event(kind=_ending(failed), address=str(invocation.address), activity="invoke")
        case events.Warned(diagnostic):
            return Event(kind="warning", address=diagnostic.address, message=str(diagnostic))
        case events.Notice(message):
            return Event(kind="notice", message=current().hide(message))


def _ending(failed: bool) -> Literal["finished", "failed"]:
    return "failed" if failed else "finished"
