"""Adds a finding's path to its block's `ignore_changes`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from trueup.drift.findings import Finding
from trueup.editing.origins.edits import CodeEdit, InFile
from trueup.editing.origins.goals import Goal
from trueup.editing.origins.trail import EditCandidate, Hop
from trueup.editing.rewrite import Rewrite
from trueup.engine.evaluation.subject import Subject
from trueup.hcl.syntax.tree import NativeBody, TupleExpr
from trueup.hcl.writing.write import value_source
from trueup.values.paths import Path, step_key


@dataclass(frozen=True)
class _Ignored(InFile):
    """Each goal's one step is the code of a path."""

    body: NativeBody

    def write(self, rewrite: Rewrite, goals: Sequence[Goal]) -> None:
        editor, paths = self.editor(rewrite), [str(goal.path[0]) for goal in goals]
        lifecycle = next((block.body for block in self.body.blocks if block.type == "lifecycle"), None)
        if not isinstance(lifecycle, NativeBody):
            editor.append_block(self.body, f"lifecycle {{\n  ignore_changes = [{', '.join(paths)}]\n}}")
        elif (written := lifecycle.attributes.get("ignore_changes")) and isinstance(written.expr, TupleExpr):
            for path in paths:
                editor.insert_element(written.expr, path)
        else:
            editor.set_attribute(lifecycle, "ignore_changes", f"[{', '.join(paths)}]")


def ignoring_lead(finding: Finding, subject: Subject) -> EditCandidate:
    block = subject.node.block.block
    trail = (Hop(block.header, "the block"),)
    if not isinstance(block.body, NativeBody):
        return EditCandidate(trail, reason=f"{block.span.source.name} is in the JSON syntax.")
    for _, span in subject.node.block.ignore_changes:
        if span.source is not block.span.source:
            return EditCandidate(
                (Hop(span, "ignore_changes"),), reason="An override file replaces the block's list."
            )
    goal = Goal((_path_code(finding.path or ()),))
    return EditCandidate(trail, (CodeEdit(_Ignored(block.span, block.body), goal),))


def _path_code(path: Path) -> str:
    steps = [f".{step}" if isinstance(step, str) else f"[{value_source(step)}]" for step in path[1:]]
    return f"{step_key(path[0])}{''.join(steps)}"
