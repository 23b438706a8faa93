"""A comparison as JSON, without its secrets, and as text made from that JSON."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from itertools import groupby, takewhile
from typing import Any

from trueup.comparing.comparison import Comparison
from trueup.comparing.plans import Difference, Gap, Section, Sensitive, path_text
from trueup.render.style import Ink, Style, counted, one_line
from trueup.secrets.appearance import strings_in, suspects
from trueup.secrets.known import MASK, current
from trueup.secrets.learning import learn_texts

FORMAT_VERSION = "1.0"

_MOST_SHOWN = 100
_WIDEST_VALUE = 160
_LEAD = 40
"""How much of two long values is shown before the place where they part."""
_HEADINGS = {Section.DRIFT: "{} (changed outside)", Section.OUTPUT: "output.{}", Section.CHECK: "{} (check)"}


def comparison_json(comparison: Comparison) -> dict[str, Any]:
    # A secret that only the other tool's plan has is new to this run, and may be copied without its mark.
    for difference in (*comparison.differences, *comparison.varying):
        learn_texts(current(), _marked_texts([difference.ours, difference.theirs]))
    return {
        "format_version": FORMAT_VERSION,
        "tool": comparison.tool,
        "tool_version": comparison.version,
        "agree": not comparison.differences,
        "instances": comparison.instances,
        "changing": comparison.changing,
        "seconds": {"trueup": round(comparison.our_seconds, 2), "tool": round(comparison.their_seconds, 2)},
        "differences": list(map(_difference_json, comparison.differences)),
        "varying": list(map(_difference_json, comparison.varying)),
    }


def _difference_json(difference: Difference) -> dict[str, Any]:
    section, address, path, *sides = difference
    # What stands in a secret's place in the other plan is most likely its other value.
    is_secret = path[0] in ("before", "after", "config", "importing") and any(
        _holds_secret(str(path[-1]), _plain(side, None)) for side in sides
    )
    ours, theirs = (MASK if is_secret and not isinstance(side, Gap) else _plain(side, MASK) for side in sides)
    place = {"section": section.value, "address": address, "path": path_text(path)}
    return place | {"trueup": _value_text(ours), "tool": _value_text(theirs)}


def _holds_secret(name: str, data: Any) -> bool:
    secrets = current()
    return not secrets.shows_all and (
        any(suspects({name: data})) or any(map(secrets.holds, strings_in(data)))
    )


def _plain(data: Any, mask: str | None) -> Any:
    """With `mask` for each sensitive part, unless the user asked to see those."""
    if isinstance(data, Sensitive):
        return _plain(data.value, mask) if current().shows_all else mask
    if isinstance(data, dict):
        return {key: _plain(item, mask) for key, item in data.items()}
    return [_plain(item, mask) for item in data] if isinstance(data, list) else data


def _marked_texts(data: Any, is_marked: bool = False) -> Iterator[str]:
    if isinstance(data, Sensitive):
        yield from _marked_texts(data.value, True)
    elif isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _marked_texts(item, is_marked)
    elif is_marked and isinstance(data, str):
        yield data


def _value_text(data: Any) -> str:
    if isinstance(data, Gap):
        return data.value
    if isinstance(data, dict):
        return (
            "{" + ", ".join(f"{_value_text(key)} = {_value_text(item)}" for key, item in data.items()) + "}"
        )
    if isinstance(data, list):
        return f"[{', '.join(map(_value_text, data))}]"
    if isinstance(data, str):
        # Hidden before it is escaped, after which a secret would no longer be recognised.
        return MASK if data == MASK else json.dumps(current().hide(data), ensure_ascii=False)
    return json.dumps(data) if data is None or isinstance(data, bool) else str(data)


def comparison_text(report: Mapping[str, Any], style: Style) -> str:
    tool, seconds = one_line(report["tool"]), report["seconds"]
    lines = list(_difference_lines(report["differences"], tool, style))
    if varying := report["varying"]:
        lines.append(f"Not compared, since two plans by {tool} differ there too:")
        lines += [f"  {_heading(one)}: {one_line(one['path'])}" for one in varying[:_MOST_SHOWN]]
        lines += [*_rest(varying), ""]
    lines += [
        style.paint(verdict(report), Ink.BOLD, Ink.GREEN if report["agree"] else Ink.RED),
        f"trueup took {seconds['trueup']:.1f}s, and {tool} ({one_line(report['tool_version'])}) "
        f"took {seconds['tool']:.1f}s.",
    ]
    return "\n".join(lines) + "\n"


def verdict(report: Mapping[str, Any]) -> str:
    scope = f"{counted(report['instances'], 'instance')}, {report['changing']} with changes"
    if report["agree"]:
        return f"The plans agree: {scope}."
    return f"The plans differ in {counted(len(report['differences']), 'place')}: {scope}."


def _difference_lines(found: list[dict[str, Any]], tool: str, style: Style) -> Iterator[str]:
    width = max(len("trueup"), len(tool)) + 1
    for heading, alike in groupby(found[:_MOST_SHOWN], _heading):
        yield style.paint(heading, Ink.BOLD)
        for difference in alike:
            yield f"  {one_line(difference['path'])}"
            excerpts = _excerpts(difference["trueup"], difference["tool"])
            for name, text in zip(("trueup:", f"{tool}:"), excerpts, strict=True):
                yield f"    {name:<{width}} {one_line(text)}"
        yield ""
    yield from _rest(found)


def _heading(difference: Mapping[str, Any]) -> str:
    return one_line(_HEADINGS.get(difference["section"], "{}").format(difference["address"]))


def _rest(found: list[dict[str, Any]]) -> list[str]:
    return [f"-json lists {len(found) - _MOST_SHOWN} more."] if len(found) > _MOST_SHOWN else []


def _excerpts(ours: str, theirs: str) -> list[str]:
    """Long values, cut down to the place where they part."""
    texts = ours, theirs
    shared = sum(1 for _ in takewhile(bool, map(str.__eq__, ours, theirs)))
    start = max(0, shared - _LEAD) if max(map(len, texts)) > _WIDEST_VALUE else 0
    end = start + _WIDEST_VALUE
    return [f"{'...' if start else ''}{text[start:end]}{'...' if len(text) > end else ''}" for text in texts]
