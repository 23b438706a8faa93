"""Changes YAML text to meet goals. Comments, quoting, anchors and the layout of all that stays are kept.

ruamel.yaml reads the text and writes what is new. Dumping a whole document again would indent and fold lines
that nobody changed, so the new pieces are spliced in at the positions that its parser gives.
"""

from __future__ import annotations

import io
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString, SingleQuotedScalarString

from trueup.base.diagnostics import Source, Span
from trueup.editing.origins.goals import Gap, Goal, Step, key_of, patched
from trueup.editing.origins.likeness import in_reading_order, text_of
from trueup.functions.yaml import yamldecode
from trueup.hcl.evaluation.scope import FunctionError
from trueup.hcl.writing.splice import Edit, apply_edits
from trueup.values.json import dumps, to_plain
from trueup.values.paths import child, parts
from trueup.values.types import STRING
from trueup.values.value import NULL, Value, object_of, string, tuple_of

_BARE = re.compile(r"[A-Za-z_/][\w./@+-]*(?:[ :][\w./@+-]+)*|\d+[A-Za-z]{1,2}", re.ASCII)
"""Text that no version of YAML takes for a number, a date or syntax. Keywords are checked apart."""
_NEVER_FOLD = 1 << 30


@dataclass(eq=False)
class _Node:
    event: Any
    start: int
    end: int
    """After its last character, before any comment or blank line that follows."""
    children: list[_Node] = field(default_factory=list)
    """For a mapping, keys and values in turn."""
    lead: _Node | None = None
    """The key that it is the value of, or else the collection that it is in."""
    target: _Node | None = None
    """What an alias stands for."""

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.event, events.MappingStartEvent)

    @property
    def is_flow(self) -> bool:
        return bool(getattr(self.event, "flow_style", False))

    def entries(self) -> list[tuple[_Node, _Node]]:
        """The first and last node of each key with its value, or of each element."""
        if self.is_mapping:
            return list(zip(self.children[::2], self.children[1::2], strict=True))
        return [(item, item) for item in self.children]

    def positions(self) -> dict[str | int, int]:
        """Of the entries, by key."""
        if not self.is_mapping:
            return {at: at for at in range(len(self.children))}
        return {_key_text(key): at for at, key in enumerate(self.children[::2])}


@lru_cache(maxsize=16)
def decoded(text: str) -> Value:
    """What `yamldecode` gives. Raises ValueError if the text is not one YAML document."""
    try:
        return yamldecode(string(text))
    except FunctionError:
        raise ValueError("the text is not one YAML document") from None


def respliced(text: str, goals: Sequence[Goal]) -> str:
    """Raises ValueError if the text is not YAML, or the goals can't be met in it."""
    if not text.endswith("\n"):
        # A block of text that ends a file needs the line break after it, and nothing else does.
        newline = "\r\n" if "\r\n" in text else "\n"
        changed = respliced(text + newline, goals)
        return bare if decoded(bare := changed.removesuffix(newline)) == decoded(changed) else changed
    source = Source("", text)
    # An anchor is met once more for each of its aliases that changed.
    edits = _Splicer(source).edits(_parse(text), decoded(text), goals)
    changed = apply_edits(source, dict.fromkeys(edits))
    decoded(changed)
    return changed


def offset_of(text: str, path: Sequence[Step]) -> int:
    """Where the part at a path is written, or else the nearest part that holds it."""
    node, value = _parse(text), decoded(text)
    for step in path:
        key = key_of(step, value)
        if key is None or (at := node.positions().get(key)) is None:
            break
        node, value = node.entries()[at][1], child(value, key) or NULL
    return node.start


def document_text(value: Value) -> str:
    return _dump(_plain(value)) + "\n"


@lru_cache(maxsize=16)
def _parse(text: str) -> _Node:
    anchors: dict[str, _Node] = {}
    open_nodes = [_Node(None, 0, 0)]
    try:
        for event in YAML(typ="safe", pure=True).parse(text):
            if isinstance(event, events.CollectionEndEvent):
                node = open_nodes.pop()
                node.end = event.end_mark.index if node.is_flow else node.children[-1].end
            elif isinstance(event, events.NodeEvent):
                node = _Node(event, event.start_mark.index, event.end_mark.index)
                holder = open_nodes[-1]
                is_value = holder.is_mapping and len(holder.children) % 2
                node.lead = holder.children[-1] if is_value else holder if holder.event else None
                holder.children.append(node)
                if isinstance(event, events.AliasEvent):
                    node.target = anchors[event.anchor]
                elif event.anchor:
                    anchors[event.anchor] = node
                if isinstance(event, events.CollectionStartEvent):
                    open_nodes.append(node)
                elif isinstance(event, events.ScalarEvent):
                    _trim(node, text)
    except YAMLError:
        raise ValueError("the text is not YAML that can be edited") from None
    return open_nodes[0].children[0]


def _trim(scalar: _Node, text: str) -> None:
    """A block of text takes in the line breaks after it, and a value that is left out has no place."""
    if scalar.start == scalar.end and scalar.lead and not scalar.lead.children:
        colon = re.compile(r" *:").match(text, scalar.lead.end)
        scalar.start = scalar.end = colon.end() if colon else scalar.lead.end
    scalar.end = scalar.start + len(text[scalar.start : scalar.end].rstrip("\r\n "))


def _key_text(key: _Node) -> str:
    text = str(getattr(key.event, "value", ""))
    is_bare = isinstance(key.event, events.ScalarEvent) and not key.event.style
    # As `yamldecode` has it: the key `on` is "true".
    is_keyword = is_bare and text.isalpha() and len(text) <= len("false")
    return (text_of(decoded(text)) or text) if is_keyword else text


class _Splicer:
    def __init__(self, source: Source) -> None:
        self._source, self._text = source, source.text
        self._newline = "\r\n" if "\r\n" in source.text else "\n"
        self._indents_lists = not re.search(r"^( *)[^\s#-].*:\s*\n\1- ", source.text, re.MULTILINE)

    def edits(self, node: _Node, value: Value, goals: Sequence[Goal]) -> Iterator[Edit]:
        if node.target:
            # The anchor is edited, and a trial shows whether its other users mind.
            is_container = bool(node.target.children) and all(goal.path for goal in goals)
            if not is_container and node.target.children:
                raise ValueError("it would replace an alias in YAML")
            yield from self.edits(node.target, value, goals)
        elif node.children and all(goal.path for goal in goals) and parts(patched(value, goals)):
            yield from self._collection(node, value, goals)
        else:
            yield self._replacement(node, patched(value, goals))

    def _collection(self, node: _Node, value: Value, goals: Sequence[Goal]) -> Iterator[Edit]:
        entries, positions = node.entries(), node.positions()
        added: dict[int, list[Value]] = {}
        inner: dict[str | int | None, list[Goal]] = {}
        for goal in goals:
            if isinstance(step := goal.path[0], Gap):
                at = len(entries) if step.before is None else step.before
                added.setdefault(at, []).append(tuple_of([goal.value]))
            else:
                inner.setdefault(key_of(step, value), []).append(goal)
        dropped = set()
        for key, group in inner.items():
            assert key is not None, "`patched` has refused such a goal"
            old, inward = child(value, key) or NULL, [goal.inward() for goal in group]
            if any(goal.drops_here for goal in group):
                if key not in positions:
                    raise ValueError("the key that has to go is merged in from an anchor in YAML")
                dropped.add(positions[key])
            elif key in positions:
                yield from self.edits(entries[positions[key]][1], old, inward)
            else:
                added.setdefault(len(entries), []).append(object_of({str(key): patched(old, inward)}))
        reshape = self._reshape_flow if node.is_flow else self._reshape_block
        yield from reshape(entries, added, dropped)

    def _reshape_flow(
        self, entries: list[tuple[_Node, _Node]], added: dict[int, list[Value]], dropped: set[int]
    ) -> Iterator[Edit]:
        last_kept = max((at for at in range(len(entries)) if at not in dropped), default=-1)
        for at, values in added.items():
            code = ", ".join(_dump(_plain(value, in_flow=True))[1:-1] for value in values)
            if at <= last_kept:
                yield self._edit(entries[at][0].start, entries[at][0].start, f"{code}, ")
            else:
                follows = last_kept >= 0 or at != min(added)
                yield self._edit(entries[-1][1].end, entries[-1][1].end, f", {code}" if follows else code)
        for at in dropped:
            if at < last_kept:
                yield self._edit(entries[at][0].start, entries[at + 1][0].start, "")
            else:
                yield self._edit(
                    entries[at - 1][1].end if at else entries[0][0].start, entries[at][1].end, ""
                )

    def _reshape_block(
        self, entries: list[tuple[_Node, _Node]], added: dict[int, list[Value]], dropped: set[int]
    ) -> Iterator[Edit]:
        is_list = entries[0][0] is entries[0][1]
        starts = [self._dash(first) if is_list else first.start for first, _ in entries]
        margin = self._newline + " " * self._column(starts[0])
        first_kept = next((at for at in range(len(entries)) if at not in dropped), len(entries))
        leading = [value for at in sorted(added) if at <= first_kept for value in added[at]]
        # The first entry may share its line with the dash of a list around it, so it is replaced in place.
        codes = [self._block(value, margin) for value in leading]
        if first_kept == len(entries):
            yield self._edit(starts[0], self._line_end(entries[-1][1].end), margin.join(codes))
            return
        kept = starts[0]
        if first_kept:
            end = self._line_end(entries[first_kept - 1][1].end)
            kept = starts[first_kept] - len(self._text[end : starts[first_kept]].lstrip())
        if codes or first_kept:
            yield self._edit(starts[0], kept, "".join(code + margin for code in codes))
        for at in range(first_kept, len(entries)):
            end = self._line_end(entries[at][1].end)
            if at in dropped:
                yield self._edit(self._line_end(self._text.rfind("\n", 0, starts[at])), end, "")
            if values := added.get(at + 1):
                yield self._edit(end, end, "".join(margin + self._block(value, margin) for value in values))

    def _replacement(self, node: _Node, value: Value) -> Edit:
        style, lead = getattr(node.event, "style", None), node.lead
        anchor = f"&{node.event.anchor} " if node.event.anchor else ""
        line_rest = self._text[node.end : self._line_end(node.end)]
        # Only what ends its line, with no comment after it, can grow into a block.
        in_flow = bool(line_rest.strip()) or (node.is_flow and bool(node.children)) or self._in_flow(node)
        data, is_key = _plain(value, in_flow, style), bool(lead and not lead.children)
        if lead and is_key and not in_flow:
            margin = self._newline + " " * self._column(lead.start)
            code = _dump({"k": data}, self._indents_lists).removeprefix("k:")
            start = self._text.index(":", lead.end) + 1
            if "#" not in self._text[start : node.start]:
                return self._edit(start, node.end, f" {anchor}".rstrip() + _indented(code, margin))
            data = _plain(value, True, style)
        elif lead and not in_flow and node.start < node.end:
            margin = self._newline + " " * max(
                self._column(node.start) - len("- "), self._column(self._dash(node))
            )
            return self._edit(node.start, node.end, anchor + _indented(_dump([data])[2:], margin))
        else:
            data = _plain(value, True, style)
        holder = CommentedSeq([data])
        holder.fa.set_flow_style()
        space = " " if node.start == node.end else ""
        return self._edit(node.start, node.end, space + anchor + _dump(holder)[1:-1])

    def _in_flow(self, node: _Node) -> bool:
        holder = _parse(self._text)
        while holder is not node and not holder.is_flow:
            holder = next(item for item in reversed(holder.children) if item.start <= node.start)
        return holder is not node

    def _block(self, entry: Value, margin: str) -> str:
        """One key with its value, or one element with its dash."""
        return _indented(_dump(_plain(entry), self._indents_lists), margin)

    def _dash(self, element: _Node) -> int:
        dashes = re.finditer(r"#.*|-", self._text[(start := self._above(element.start)) : element.start])
        return start + [found.start() for found in dashes if found[0] == "-"][-1]

    def _above(self, at: int) -> int:
        """The start of the nearest line up to an offset that has more than a comment before it."""
        start = self._text.rfind("\n", 0, at) + 1
        while start and not self._text[start:at].partition("#")[0].strip():
            at, start = start - 1, self._text.rfind("\n", 0, start - 1) + 1
        return start

    def _column(self, at: int) -> int:
        return len(self._text[self._text.rfind("\n", 0, at) + 1 : at].lstrip("\ufeff"))

    def _line_end(self, at: int) -> int:
        end = self._text.find("\n", at)
        return len(self._text) if end < 0 else end - (self._text[end - 1] == "\r")

    def _edit(self, start: int, end: int, text: str) -> Edit:
        return Edit(Span(self._source, start, end), text)


def _indented(code: str, margin: str) -> str:
    first, *rest = code.split("\n")
    return first + "".join(margin + line if line else margin.rstrip(" ") for line in rest)


def _plain(value: Value, in_flow: bool = False, style: str | None = None) -> Any:
    """Data for the library, with the style that each part is to have. `style` is that of the old text."""
    if value.type is STRING and value.is_present:
        return _styled(value.data, in_flow, style)
    if not value.is_present or value.type.is_primitive:
        return json.loads(dumps(to_plain(value)))
    items = in_reading_order(value)
    data = (
        CommentedMap((_styled(str(key), True, None), _plain(item, in_flow)) for key, item in items.items())
        if value.type.is_keyed
        else CommentedSeq(_plain(item, in_flow) for item in items.values())
    )
    if in_flow:
        data.fa.set_flow_style()
    return data


def _styled(text: str, in_flow: bool, style: str | None) -> Any:
    lines = text.split("\n")
    is_tidy = all(line.isprintable() and line == line.rstrip() for line in lines)
    is_plain_block = is_tidy and not text.startswith((" ", "\n")) and not text.endswith("\n\n")
    if len(lines) > 1 and is_plain_block and not in_flow:
        return LiteralScalarString(text)
    if style == "'" and text.isprintable():
        return SingleQuotedScalarString(text)
    is_bare = style != '"' and _BARE.fullmatch(text) and not (in_flow and ":" in text)
    return text if is_bare and decoded(text) == string(text) else DoubleQuotedScalarString(text)


def _dump(data: Any, indents_lists: bool = True) -> str:
    yaml, out = YAML(), io.StringIO()
    yaml.width, yaml.brace_single_entry_mapping_in_flow_sequence = _NEVER_FOLD, True
    yaml.representer.add_representer(
        type(None), lambda representer, _: representer.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    if indents_lists:
        yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(data, out)
    text = out.getvalue().removesuffix("\n")
    # The library indents a list even at the top.
    return re.sub(r"(?m)^  ", "", text) if text.startswith("  -") else text
