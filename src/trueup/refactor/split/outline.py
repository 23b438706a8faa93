"""What a split does, in names alone, and that as text and as JSON."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from trueup.render.style import abridged, counted, one_line

_MOST_LISTED = 30


@dataclass
class Outline:
    into: str
    status: str = "proved"
    """`proved`, `unfinished` or `done`."""
    backend: str = ""
    location: str = ""
    objects: list[str] = field(default_factory=list)
    moved: list[str] = field(default_factory=list)
    shared: list[str] = field(default_factory=list)
    reader: str = ""
    """`old` or `new`: the root that reads the other's `outputs`."""
    outputs: list[str] = field(default_factory=list)
    new_files: list[str] = field(default_factory=list)
    old_files: list[str] = field(default_factory=list)
    has_changes: bool = False
    """Whether the root had changes pending, which the two now share."""


def outline_text(outline: Outline) -> str:
    into = one_line(outline.into)
    if outline.status == "unfinished":
        return f"An earlier split into {into} is unfinished."
    reads = {"old": f"This root reads from {into}", "new": f"{into} reads from this root"}
    sections = {
        "Moves": outline.moved,
        "Both roots get": outline.shared,
        reads.get(outline.reader, ""): outline.outputs,
        f"Writes in {into}": outline.new_files,
        "Edits here": outline.old_files,
    }
    proof = "share the changes that were pending, and add none" if outline.has_changes else "show no change"
    return "\n".join(
        [
            f"{counted(len(outline.objects), 'object')} will move to the {outline.backend} state at "
            f"{one_line(outline.location)}.\n",
            *(_section(title, names) for title, names in sections.items() if names),
            f"Plans of both roots {proof}.",
        ]
    )


def _section(title: str, names: Sequence[str]) -> str:
    listed = "\n".join(map(one_line, abridged(names, _MOST_LISTED, " (see -json)")))
    return f"{title}:\n{textwrap.indent(listed, '  ')}\n"


def outline_json(outline: Outline) -> dict[str, Any]:
    return {
        "format_version": "1.0",
        "status": outline.status,
        "into": outline.into,
        "backend": outline.backend or None,
        "location": outline.location or None,
        "objects": outline.objects,
        "moved": outline.moved,
        "shared": outline.shared,
        "reader": outline.reader or None,
        "outputs": outline.outputs,
        "new_files": outline.new_files,
        "old_files": outline.old_files,
    }
