"""Gathers the edits of several candidates into one rewrite."""

from __future__ import annotations

from collections.abc import Iterable

from trueup.editing.origins.edits import CodeEdit, Place
from trueup.editing.origins.goals import Goal
from trueup.editing.rewrite import Rewrite
from trueup.run.root import Root


def rewrite_with(root: Root, edits: Iterable[CodeEdit]) -> Rewrite:
    """Raises ValueError if they don't go together."""
    goals: dict[Place, dict[Goal, None]] = {}
    for place, goal in edits:
        goals.setdefault(place, {})[goal] = None
    rewrite = Rewrite(root)
    for place, wanted in goals.items():
        place.write(rewrite, list(wanted))
    return rewrite
