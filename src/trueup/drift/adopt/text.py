"""An amendment as text for a terminal: its diff, and what follows from it."""

from trueup.drift.adopt.answers import Amendment
from trueup.render.style import Ink, Style, harmless, one_line
from trueup.values.likeness import differing

_INKS = {"+": Ink.GREEN, "-": Ink.RED, "@": Ink.CYAN}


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
