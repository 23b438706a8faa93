"""Finds the one value that an edit changes in a template file, where a template variable can stand."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from trueup.base.diagnostics import Span
from trueup.editing.origins.edits import CodeEdit, InFile
from trueup.editing.origins.fixed_text import FixedText
from trueup.editing.origins.gathering import rewrite_with
from trueup.editing.origins.goals import Goal
from trueup.editing.rewrite import Rewrite
from trueup.run.root import Root
from trueup.values.value import FALSE, TRUE, Value, integer, string

_SETTING = re.compile(
    r"""(?P<lead>\s*(?:-\ )*"?(?P<key>[A-Za-z][\w./-]*)"?\s*[:=]\s*)
    (?:"(?P<quoted>[^"\\$%]*)"|(?P<bare>[\w./:@-]+))
    (?P<trail>,?\s*(?:\s\#.*)?)""",
    re.VERBOSE,
)
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")


class ChangedSetting(NamedTuple):
    """A line such as `replicas: 2`, in YAML, JSON or a file of settings, that is to have another value."""

    key: str
    span: Span
    """That of the value, with any quotes."""
    old: Value
    new: Value


def changed_setting(root: Root, edits: Sequence[CodeEdit]) -> ChangedSetting:
    """Raises ValueError unless the edits change one plain value in a template file, and nothing else."""
    place = edits[0].place
    if not (isinstance(place, FixedText) and place.is_file and all(edit.place == place for edit in edits)):
        raise ValueError("the edit is not to a template file")
    source = place.span.source
    (change,) = rewrite_with(root, edits).changes()
    lines, edited = source.text.split("\n"), change.after.split("\n")
    (at,) = (at for at, (old, new) in enumerate(zip(lines, edited, strict=True)) if old != new)
    old, new = _SETTING.fullmatch(lines[at]), _SETTING.fullmatch(edited[at])
    if not (old and new and old.group("lead", "trail") == new.group("lead", "trail")):
        raise ValueError("the change to the template is not that of one plain value")
    before, after = _value(old), _value(new)
    if before.type != after.type or (old["bare"] and not new["bare"]):
        raise ValueError("the new value can't be written as the old one is")
    start = sum(len(line) + 1 for line in lines[:at])
    return ChangedSetting(
        old["key"], Span(source, start + old.end("lead"), start + old.start("trail")), before, after
    )


def _value(setting: re.Match[str]) -> Value:
    if (bare := setting["bare"]) is None:
        return string(setting["quoted"])
    if _WHOLE_NUMBER.fullmatch(bare):
        return integer(int(bare))
    return {"true": TRUE, "false": FALSE}.get(bare, string(bare))


@dataclass(frozen=True)
class TemplateUse(InFile):
    """A value in a template file, which is to come from one of the template's variables."""

    name: str

    def obstacle(self, rewrite: Rewrite) -> str | None:
        return rewrite.text_obstacle(self.file)

    def write(self, rewrite: Rewrite, goals: Sequence[Goal]) -> None:
        # Whatever the variable is set to later, a quoted value must stay one string.
        code = f"jsonencode({self.name})" if self.span.text.startswith('"') else self.name
        rewrite.splice_text(self.span, f"${{{code}}}")
