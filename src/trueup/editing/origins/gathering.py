"""Gathers the edits of several candidates into one rewrite."""

from __future__ import annotations

from collections.abc import Iterable

from trueup.editing.origins.edits import CodeEdit, InFile, Place
from trueup.editing.origins.goals import Goal
from trueup.editing.origins.json_code import is_in_json_code, write_json_code
from trueup.editing.rewrite import Rewrite
from trueup.run.root import Root


def rewrite_with(root: Root, edits: Iterable[CodeEdit]) -> Rewrite:
    """Raises ValueError if they don't go together."""
    goals: dict[Place, dict[Goal, None]] = {}
    for place, goal in edits:
        goals.setdefault(place, {})[goal] = None
    rewrite = Rewrite(root)
    in_json: dict[str, dict[InFile, list[Goal]]] = {}
    for place, wanted in goals.items():
        if is_in_json_code(place):
            in_json.setdefault(place.file, {})[place] = list(wanted)
        else:
            place.write(rewrite, list(wanted))
    for places in in_json.values():
        write_json_code(rewrite, places)
    return rewrite
