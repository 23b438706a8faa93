"""What a recovery or a rollback of the state would do, as text and as JSON."""

from collections.abc import Iterable
from typing import Any

from trueup.base.counting import counted
from trueup.state.format.model import State
from trueup.state.recovery import Recovery
from trueup.state.session.rescue import DAMAGED_NAME


def recovery_text(location: str, recovery: Recovery) -> str:
    text = f"{location} is {recovery.problem or 'sound'}.\n"
    if source := recovery.source:
        text += (
            f"It will be rebuilt from {source.name}, with {counted(source.state.managed_count, 'object')}. "
            "Anything that another tool has written since is not in it.\n"
        )
    if recovery.problem and not source and recovery.session.found.plain:
        text += "Its checksum is wrong, but its history has nothing newer. It will be stored as it is.\n"
    elif recovery.problem == "damaged":
        text += f"What is left of it will be kept as {DAMAGED_NAME}.\n"
    if recovery.replayed:
        text += f"{counted(recovery.replayed, 'change')} will be added from the journal.\n"
    text += _listed("These were created by a run that stopped, and will be merged in:", recovery.merged)
    text += _listed(
        "Other objects have taken the addresses of these. Import them elsewhere, or delete them:",
        (f"{item.address}, with the id {item.shown_id}" for item in recovery.remaining if item.stored),
    )
    text += _listed(
        "The creation of these was begun, and never recorded. Import any that exists:",
        (item.address for item in recovery.remaining if not item.stored),
    )
    if recovery.remaining:
        text += '\nOnce they are dealt with, "trueup state recover -discard" ends the warnings.\n'
    return text if recovery.has_work or recovery.remaining else f"{text}There is nothing to recover."


def recovery_json(recovery: Recovery, serial: int) -> dict[str, Any]:
    return {
        "format_version": "1.0",
        "problem": recovery.problem,
        "from": recovery.source and recovery.source.state.serial,
        "serial": serial,
        "written": recovery.has_work,
        "replayed": recovery.replayed,
        "merged": list(map(str, recovery.merged)),
        "conflicts": [str(item.address) for item in recovery.remaining if item.stored],
        "in_doubt": [str(item.address) for item in recovery.remaining if not item.stored],
    }


def rollback_text(earlier: State, current: State, forgotten: Iterable[object]) -> str:
    text = (
        f"Serial {earlier.serial}, with {counted(earlier.managed_count, 'object')}, will be stored under "
        "a new serial. No real object changes.\n"
    )
    if current.lineage not in ("", earlier.lineage):
        text += "It is of another lineage than the state that it replaces, which stays in the history.\n"
    return text + _listed("These will be forgotten, and go on existing:", forgotten)


def _listed(heading: str, items: Iterable[object]) -> str:
    lines = "".join(f"  {item}\n" for item in items)
    return f"\n{heading}\n{lines}" if lines else ""
