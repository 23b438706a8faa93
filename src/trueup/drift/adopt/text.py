"""An amendment as text for a terminal: its diff, and what follows from it."""

from trueup.drift.adopt.answers import Amendment
from trueup.render.style import Ink, Style, harmless, one_line
from trueup.values.likeness import differing

_INKS = {"+": Ink.GREEN, "-": Ink.RED, "@": Ink.CYAN}


def amendment_text(amendment: Amendment, style: Style) -> str:
    diff = [_diff_line(line, style) for line in harmless(amendment.diff).splitlines()]
    notes = [
        f"The next apply will update {change.address}: "
        + ", ".join(sorted({str(keys[0]) for keys in differing(change.before, change.after)}))
        + "."
        for change in amendment.updates
    ]
    notes += [f'The output "{name}" changes too.' for name in amendment.outputs]
    sections = [diff, [one_line(note) for note in (*notes, *amendment.notes)]]
    return "".join("\n".join(lines) + "\n\n" for lines in sections if lines)


def _diff_line(line: str, style: Style) -> str:
    ink = Ink.BOLD if line.startswith(("--- ", "+++ ")) else _INKS.get(line[:1])
    return style.paint(line, ink) if ink else line
