"""An amendment as text for a terminal: its diff, and what follows from it."""

from collections.abc import Iterable, Mapping
from typing import Any

from trueup.drift.adopt.answers import Amendment
from trueup.render.style import Ink, Style, harmless, one_line
from trueup.values.likeness import differing

_INKS = {"+": Ink.GREEN, "-": Ink.RED, "@": Ink.CYAN}


def answered_text(verb: str, findings: Iterable[Mapping[str, Any]], style: Style) -> str:
    """The list of what an answer covers. A risky change that is about to stay is named as such."""
    lines = [style.paint(f"To {verb}:", Ink.BOLD)]
    for finding in findings:
        lines.append(f"  {one_line(finding['key'])}")
        if verb != "revert" and finding["risk"] != "normal":
            warning = ": ".join(filter(None, [f"{finding['risk']} risk", finding["reason"]]))
            lines.append(f"      {style.paint(one_line(warning), Ink.BOLD, Ink.RED)}")
    return "".join(f"{line}\n" for line in lines)


def amendment_text(amendment: Amendment, style: Style) -> str:
    notes = "".join(f"{one_line(note)}\n" for note in consequences(amendment))
    return "".join(f"{section}\n" for section in (diff_text(amendment.diff, style), notes) if section)


def diff_text(diff: str, style: Style) -> str:
    return "".join(f"{_diff_line(line, style)}\n" for line in harmless(diff).splitlines())


def consequences(amendment: Amendment) -> list[str]:
    """What follows from the edits, in sentences."""
    notes = [
        f"The next apply will update {change.address}: "
        + ", ".join(sorted({str(keys[0]) for keys in differing(change.before, change.after)}))
        + "."
        for change in amendment.updates
    ]
    notes += [f'The output "{name}" changes too.' for name in amendment.outputs]
    return [*notes, *amendment.notes]


def _diff_line(line: str, style: Style) -> str:
    ink = Ink.BOLD if line.startswith(("--- ", "+++ ")) else _INKS.get(line[:1])
    return style.paint(line, ink) if ink else line
