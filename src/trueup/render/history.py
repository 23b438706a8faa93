"""A state's versions, and the differences between two of them, as text and as JSON."""

from collections.abc import Sequence
from typing import Any

from trueup.render.style import Ink, Style
from trueup.state.format.diff import Difference
from trueup.state.history import Version, short_name
from trueup.values.json import dumps

FORMAT_VERSION = "1.0"
_SIGNS = {"added": ("+", Ink.GREEN), "changed": ("~", Ink.YELLOW), "removed": ("-", Ink.RED)}


def history_text(versions: Sequence[Version]) -> str:
    """`versions` has the oldest first, and the text the newest."""
    rows: list[tuple[str, ...]] = [("SERIAL", "TIME", "WHO", "COMMAND", "OBJECTS", "CHANGES")]
    rows += [_version_row(short_name(versions, version), version) for version in reversed(versions)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def history_json(versions: Sequence[Version]) -> dict[str, Any]:
    return {"format_version": FORMAT_VERSION, "versions": list(map(_version_json, reversed(versions)))}


def diff_text(found: Sequence[Difference], style: Style) -> str:
    lines = []
    for difference in found:
        sign, ink = _SIGNS[difference.action]
        lines.append(f"  {style.paint(sign, Ink.BOLD, ink)} {difference.address}")
        for path, before, after, sensitive in difference.attributes:
            change = (
                "(sensitive value)" if sensitive else f"{dumps(before).decode()} -> {dumps(after).decode()}"
            )
            lines.append(f"      {path}: {change}")
    return "\n".join(lines)


def diff_json(before: int, after: int, found: Sequence[Difference]) -> dict[str, Any]:
    changes = [one._asdict() | {"attributes": [part._asdict() for part in one.attributes]} for one in found]
    return {"format_version": FORMAT_VERSION, "from": before, "to": after, "changes": changes}


def _version_row(name: str, version: Version) -> tuple[str, ...]:
    author, counts = version.author, version.counts
    return (
        name,
        version.time,
        author.who if author else "-",
        author.command if author else "(another tool)",
        str(version.objects),
        f"+{counts.added} ~{counts.changed} -{counts.removed}" if counts else "",
    )


def _version_json(version: Version) -> dict[str, Any]:
    author = version.author
    return {
        "name": version.full_name,
        "serial": version.serial,
        "lineage": version.lineage,
        "time": version.time,
        "who": author and author.who,
        "command": author and author.command,
        "objects": version.objects,
        "changes": version.counts and version.counts._asdict(),
        "encrypted": version.encrypted,
    }
