"""A finding's three values as lines, cut down to where they differ."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from trueup.drift.findings import Kind
from trueup.drift.reports.lines import inline, value_lines
from trueup.render.style import counted, one_line
from trueup.values.json import from_plain

_CONTEXT = 2
_SHORT = 12


class Line(NamedTuple):
    text: str
    """Harmless, and on one line."""
    differs: bool = False
    """From the state or, in the state, from the real object."""
    is_remark: bool = False
    """It is trueup's, such as "(not set)", and no part of the value."""


def sides(finding: Mapping[str, Any], most_lines: int, most_columns: int) -> dict[str, list[Line]]:
    """By `code`, `state` and `live`."""
    if finding["path"] is None:
        return {side: [line] for side, line in _whole_object(finding).items()}
    if finding["sensitive"] and all(finding[side] is None for side in ("code", "state", "live")):
        return {side: [_remark("sensitive value")] for side in ("code", "state", "live")}
    code, state, live = (_texts(finding[side]) for side in ("code", "state", "live"))
    moved = code if finding["kind"] == Kind.UNAPPLIED else live
    found = {"code": _against(code, state), "state": _against(state, moved), "live": _against(live, state)}
    found = {side: _cut(lines, most_lines, most_columns) for side, lines in found.items()}
    if not finding.get("code_known", True):
        found["code"] = [_remark("known after apply")]
    if finding["import"] and finding["state"] is None:
        found["state"] = [_remark("does not have it")]
    return found | {
        side: [_remark("not set", side == "live" and bool(state))] for side in found if not found[side]
    }


def _whole_object(finding: Mapping[str, Any]) -> dict[str, Line]:
    if imported := finding["import"]:
        id = imported.get("id") or imported.get("identity")
        live = Line(one_line(inline(from_plain(id))), True) if id else _remark("exists", True)
        return {"code": _remark("no block"), "state": _remark("does not have it"), "live": live}
    id = finding["state"].get("id") if isinstance(finding["state"], dict) else None
    state = Line(one_line(f"id = {inline(from_plain(id))}")) if id else _remark("has it")
    if finding["kind"] != Kind.DELETED:
        return {}
    code = _remark("has its block" if finding["source"] else "no block")
    return {"code": code, "state": state, "live": _remark("gone", True)}


def _remark(text: str, differs: bool = False) -> Line:
    return Line(f"({text})", differs, is_remark=True)


def _texts(plain: Any) -> list[str]:
    if plain is None:
        return []
    if isinstance(plain, dict) and any(
        isinstance(each, str) and each.startswith("{") for each in plain.values()
    ):
        # A policy inside a block is unreadable as one quoted line.
        return [
            f"{'' if index else f'{name} = '}{line}"
            for name, item in plain.items()
            for index, line in enumerate(_texts(item))
        ]
    value = from_plain(plain)
    lines = value_lines(value)
    # Quotes show where a short text ends, and a last line break, which may be all that differs.
    if not lines or (isinstance(plain, str) and len(lines) == 1):
        return [inline(value)]
    return lines


def _against(lines: list[str], others: list[str]) -> list[Line]:
    """A line differs if the other side has no more like it. Unlike a diff, this takes linear time."""
    left, found = Counter(others), []
    for text in lines:
        found.append(Line(one_line(text), left[text] <= 0))
        left[text] -= 1
    return found


def _cut(lines: list[Line], most_lines: int, most_columns: int) -> list[Line]:
    differing = [index for index, line in enumerate(lines) if line.differs]
    wanted = list(range(len(lines)))
    if len(lines) > _SHORT:
        near = {index + offset for index in differing for offset in range(-_CONTEXT, _CONTEXT + 1)}
        wanted = [index for index in wanted if index in near] or wanted[:_SHORT]
    kept, last = [], -1
    for index in [*wanted[:most_lines], len(lines)]:
        if skipped := lines[last + 1 : index]:
            kept.append(_remark(counted(len(skipped), "more line"), any(line.differs for line in skipped)))
        kept += [_narrowed(line, most_columns) for line in lines[index : index + 1]]
        last = index
    return kept


def _narrowed(line: Line, most_columns: int) -> Line:
    if (over := len(line.text) - most_columns) <= 0:
        return line
    return line._replace(text=f"{line.text[:most_columns]}… ({counted(over, 'more character')})")
