"""Works out the edits that add entries to a tuple or an object, or take them out."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from trueup.base.diagnostics import Source, Span
from trueup.hcl.syntax.tree import ObjectExpr, TupleExpr
from trueup.hcl.writing.editable_text import Page
from trueup.hcl.writing.layout import read_words
from trueup.hcl.writing.splice import Edit

_WIDEST_OBJECT = 90


@dataclass
class CollectionChanges:
    page: Page
    node: TupleExpr | ObjectExpr
    removed: set[int] = field(default_factory=set)
    added: list[tuple[int, str, str]] = field(default_factory=list)
    """The position to go before, then `key = ` or nothing, then the value."""

    @cached_property
    def _entries(self) -> list[Span]:
        if isinstance(self.node, TupleExpr):
            return [item.span for item in self.node.items]
        return [key.span.to(value.span) for key, value in self.node.items]

    def _end(self, position: int) -> int:
        """Where an entry ends, with its comma. Position -1 is the opening bracket."""
        return (
            self.page.after_comma(self._entries[position].end) if position >= 0 else self.node.span.start + 1
        )

    def _has_comma(self, position: int) -> bool:
        return self._end(position) > self._entries[position].end

    def edits(self) -> Iterator[Edit]:
        count = len(self._entries)
        before: dict[int, list[tuple[str, str]]] = {}
        for position, key, code in sorted(self.added, key=lambda entry: entry[0]):
            while position in self.removed:
                position += 1
            before.setdefault(position, []).append((key, code))
        inside = self.node.span.start + 1, self.node.span.end - 1
        if len(self.removed) == count and self._is_plain_line():
            entries = self._inline(before.get(count, []), inside[0])
            padding = " " if entries and isinstance(self.node, ObjectExpr) else ""
            yield self.page.edit(*inside, padding + entries + padding)
            return
        if self.outgrows_line:
            yield from self._spread(before[count])
            return
        for position, new in before.items():
            yield from self._insertions(position, new)
        for first, last in self._removed_runs():
            yield from self._removal(first, last, count in before)

    @property
    def outgrows_line(self) -> bool:
        """Whether an object on one line gains so much that a person would give each item a line."""
        if isinstance(self.node, TupleExpr) or self.removed or not (self.added and self._entries):
            return False
        text = self.node.span.text
        width = len(text) + sum(len(f", {key}{code}") for _, key, code in self.added)
        is_large = width > _WIDEST_OBJECT or any("\n" in code for *_, code in self.added)
        return is_large and "\n" not in text and self._is_plain_line()

    def _spread(self, new: list[tuple[str, str]]) -> Iterator[Edit]:
        """Only the gaps between the items are rewritten, since the items may have edits of their own."""
        page, span = self.page, self.node.span
        margin = page.inner_margin(span.start, None)
        ends = [span.start + 1, *(entry.end for entry in self._entries)]
        for end, entry in zip(ends, self._entries, strict=False):
            yield page.edit(end, entry.start, page.newline + margin)
        lines = "".join(self._own_line(key, code, margin) for key, code in new)
        yield page.edit(ends[-1], span.end - 1, page.newline + lines + page.margin(span.start))

    def _own_line(self, key: str, code: str, margin: str, comma: str = "") -> str:
        """A new entry on a line of its own."""
        return margin + key + self.page.line(code, margin, comma).removeprefix(margin)

    def _is_plain_line(self) -> bool:
        """Whether only spaces and commas stand between the entries and around them."""
        ends = [self.node.span.start + 1, *(entry.end for entry in self._entries)]
        starts = [*(entry.start for entry in self._entries), self.node.span.end - 1]
        return not any(self.page.text[a:b].strip(" \t,") for a, b in zip(ends, starts, strict=True))

    def _inline(self, new: list[tuple[str, str]], at: int) -> str:
        margin = self.page.margin(at)
        return ", ".join(key + self.page.fit(code, margin, last_on_line=False) for key, code in new)

    def _insertions(self, position: int, new: list[tuple[str, str]]) -> Iterator[Edit]:
        """New entries get lines of their own if the entry before them ends its line."""
        page, entries = self.page, self._entries
        after = self._end(position - 1)
        line = page.next_line(after)
        at_end, is_tuple = position == len(entries), isinstance(self.node, TupleExpr)
        trailing = self._has_comma(len(entries) - 1) if entries else is_tuple
        follows_kept = position > 0 and position - 1 not in self.removed
        if at_end and follows_kept and not trailing and (is_tuple or line is None):
            yield page.insert(after, page.newline + "," if _ends_in_heredoc(entries[-1]) else ",")
        if line is not None:
            margin = page.inner_margin(self.node.span.start, entries[0].start if entries else None)
            for number, (key, code) in enumerate(new, 1):
                comma = "," if trailing or (is_tuple and (not at_end or number < len(new))) else ""
                yield page.insert(line, self._own_line(key, code, margin, comma))
        elif at_end:
            yield page.insert(after, " " + self._inline(new, after) + ("," if trailing else ""))
        else:
            yield page.insert(entries[position].start, self._inline(new, after) + ", ")

    def _removed_runs(self) -> list[list[int]]:
        """The first and last position of each series of removed entries that share a line."""
        found: list[list[int]] = []
        for position in sorted(self.removed):
            if found and found[-1][1] == position - 1 and self._adjoins(position):
                found[-1][1] = position
            else:
                found.append([position, position])
        return found

    def _adjoins(self, position: int) -> bool:
        return self.page.after_spaces(self._end(position - 1)) == self._entries[position].start

    def _removal(self, first: int, last: int, appending: bool) -> Iterator[Edit]:
        page, start, end = self.page, self._entries[first].start, self._end(last)
        is_final = last == len(self._entries) - 1
        if page.starts_line(start) and (line := page.next_line(end)):
            yield page.edit(page.line_start(start), line)
        elif not is_final and self._adjoins(last + 1):
            yield page.edit(start, self._entries[last + 1].start)
        elif is_final and first and self._adjoins(first) and not (appending or self._has_comma(last)):
            yield page.edit(self._end(first - 1) - 1, end)
        else:
            yield page.edit(page.before_spaces(start), end)


def _ends_in_heredoc(entry: Span) -> bool:
    return read_words(Source("", entry.text + "\n"))[-3].kind == "endheredoc"
