"""What depends on an address, as text and as JSON."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from trueup.engine.graph.impact import Dependent
from trueup.render.style import Ink, Style, counted, one_line

FORMAT_VERSION = "1.0"

_NOUNS = {"data": "data source", "ephemeral": "ephemeral resource", "provider": "provider configuration"}


def impact_text(address: str, found: Sequence[Dependent], style: Style) -> str:
    if not found:
        return f"Nothing depends on {one_line(address)}.\n"
    lines = [f"These depend on {style.paint(one_line(address), Ink.BOLD)}:", ""]
    root = None
    for each in found:
        if each.root != root:
            root = each.root
            lines += ["", f"In the root {style.paint(one_line(str(root)), Ink.BOLD)}:", ""][not lines[-1] :]
        notes = [f"through {each.via}"] if each.via != address else []
        if len(each.instances) > 1:
            notes.append(counted(len(each.instances), "instance"))
        notes.append(f"{each.span.source.name}:{each.span.line}" if each.span else "only in state")
        note = one_line(", ".join(notes))
        lines.append(f"  {each.address}  {style.paint(f'({note})', Ink.GRAY)}")
    kinds = Counter(_NOUNS.get(each.kind, each.kind) for each in found)
    total = ", ".join(counted(count, noun) for noun, count in kinds.most_common())
    return "\n".join([*lines, "", f"Impact: {total}.", ""])


def impact_json(address: str, found: Sequence[Dependent]) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "address": address,
        "dependents": list(map(dependent_json, found)),
    }


def dependent_json(each: Dependent) -> dict[str, Any]:
    return {
        "address": each.address,
        "root": each.root,
        "kind": each.kind,
        "via": each.via,
        "distance": each.distance,
        "file": each.span.source.name if each.span else None,
        "line": each.span.line if each.span else None,
        "instances": list(map(str, each.instances)),
    }
