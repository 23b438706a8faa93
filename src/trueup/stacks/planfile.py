"""A stack's saved plan: a line with the format's name and version, then each unit and its saved plan."""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import msgspec

from trueup.base.diagnostics import TrueupError, error
from trueup.repository.environments import Environment
from trueup.run.planfile import MAGIC, MAX_PLAN_BYTES, STACK_MAGIC, write_plan_file
from trueup.stacks.jobs import Outcome
from trueup.stacks.order import Order
from trueup.stacks.schedule import Result, Status
from trueup.stacks.stack import Results, Stack

FORMAT_VERSION = 1


class _Entry(msgspec.Struct):
    unit: Environment
    after: list[str]
    has_changes: bool
    plan: bytes
    """Encrypted if the root encrypts its plans. Empty if it could not be planned."""


class SavedStack(msgspec.Struct):
    destroy: bool
    entries: list[_Entry]

    @property
    def units(self) -> list[Environment]:
        return [entry.unit for entry in self.entries]

    def restore(self, stack: Stack) -> Results:
        """Set a stack up as it was planned, and give the plans."""
        stack.request = replace(stack.request, destroy=self.destroy)
        stack.units = {unit.name: unit for unit in self.units}
        stack.order = Order({entry.unit.name: entry.after for entry in self.entries})
        stack.order.refuse_cycles()
        return {
            entry.unit.name: Result(Status.DONE, Outcome(has_changes=entry.has_changes, saved=entry.plan))
            for entry in self.entries
        }


def write_stack_plan(top: Path, name: str, stack: Stack, plans: Mapping[str, Result]) -> None:
    """One with failures is written too, so that no older plan is left under its name."""
    entries = [
        _Entry(stack.units[unit], list(stack.order.after[unit]), plan.outcome.has_changes, plan.outcome.saved)
        for unit, plan in plans.items()
    ]
    body = msgspec.msgpack.encode(SavedStack(stack.request.destroy, entries))
    write_plan_file(top, name, b"%s%d %08x\n%s" % (STACK_MAGIC, FORMAT_VERSION, zlib.crc32(body), body))


def read_stack_plan(top: Path, name: str) -> SavedStack:
    try:
        with (top / name).open("rb") as file:
            heading = file.readline(100)
            body = file.read(MAX_PLAN_BYTES) if heading.startswith(STACK_MAGIC) else b""
    except OSError as problem:
        raise error(f'Failed to read "{name}"', f"{problem.strerror}.") from None
    if heading.startswith(MAGIC):
        raise _unreadable(name, 'is the plan of one root, which "trueup apply" carries out')
    if not heading.startswith(STACK_MAGIC):
        raise _unreadable(name, "is not a plan that trueup saved")
    version, _, checksum = heading.removeprefix(STACK_MAGIC).strip().partition(b" ")
    if version != b"%d" % FORMAT_VERSION:
        raise _unreadable(name, "was saved by a newer trueup")
    try:
        saved = msgspec.msgpack.decode(body, type=SavedStack)
    except msgspec.DecodeError:
        raise _unreadable(name, "is damaged") from None
    names = {unit.name for unit in saved.units}
    if checksum != b"%08x" % zlib.crc32(body) or not all(names.issuperset(e.after) for e in saved.entries):
        raise _unreadable(name, "is damaged")
    if missing := [entry.unit.name for entry in saved.entries if not entry.plan]:
        detail = f"It has no plan for {', '.join(missing)}. Mend what failed, and plan again."
        raise error("Cannot apply incomplete plan", detail)
    return saved


def _unreadable(name: str, fault: str) -> TrueupError:
    detail = f'It {fault}. Make one with "trueup stack plan -out=FILE".'
    return error(f'Failed to load "{name}" as the plan of a stack', detail)
