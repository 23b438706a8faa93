"""What the parts of a backward walk need of the whole, so that each kind of expression has its own file."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Protocol

from trueup.base.diagnostics import Source
from trueup.editing.origins.evaluator import Evaluator
from trueup.editing.origins.trail import EditCandidate, WalkPosition
from trueup.values.value import FALSE, Value


class Walker(Protocol):
    """`trace.Tracer` is the one that there is."""

    evaluator: Evaluator
    files: dict[str, Source]

    def follow(self, at: WalkPosition) -> Iterator[EditCandidate]: ...

    def follow_or_overlay(self, at: WalkPosition) -> Iterator[EditCandidate]: ...

    def falsify(self, at: WalkPosition, wanted: Value = FALSE) -> Iterator[EditCandidate]: ...
