"""Works out the edits that add arguments and blocks to a body, or take them out."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from trueup.base.diagnostics import Span
from trueup.hcl.syntax.tree import NativeBody
from trueup.hcl.writing.editable_text import Page
from trueup.hcl.writing.splice import Edit


@dataclass
class BodyChanges:
    page: Page
    body: NativeBody
    removed: set[Span] = field(default_factory=set)
    attributes: dict[str, str] = field(default_factory=dict)
    blocks: list[str] = field(default_factory=list)

    def edits(self) -> Iterator[Edit]:
        page, span = self.page, self.body.span
        entries = [attribute.span for attribute in self.body.attributes.values()]
        entries += [block.span for block in self.body.blocks]
        entries.sort(key=lambda entry: entry.start)
        is_file = not page.text.startswith("{", span.start)
        top = page.first if is_file else page.next_line(span.start + 1)
        if top is None:
            yield from self._on_one_line(entries)
            return
        margin = "" if is_file else page.inner_margin(span.start, entries[0].start if entries else None)
        bottom = span.end if is_file else page.before_spaces(span.end - 1)
        cuts = self._whole_lines(bottom)
        has_kept = len(entries) > len(self.removed)
        insertions = list(self._insertions(range(top, bottom), margin, has_kept, cuts))
        yield from insertions
        for entry in self.removed:
            if not page.starts_line(entry.start):
                yield page.edit(page.before_spaces(entry.start), entry.end)
        for cut in cuts:
            yield self._removal(cut, range(top, bottom), insertions)

    def _attribute_lines(self, margin: str) -> str:
        return "".join(self.page.line(f"{name} = {code}", margin) for name, code in self.attributes.items())

    def _block_lines(self, margin: str, after_others: bool) -> str:
        lines = self.page.newline.join(self.page.line(code, margin) for code in self.blocks)
        return self.page.newline + lines if lines and after_others else lines

    def _on_one_line(self, entries: list[Span]) -> Iterator[Edit]:
        """Such a block holds one argument at most, so anything new opens it up."""
        page, start, end = self.page, self.body.span.start + 1, self.body.span.end - 1
        kept = [entry for entry in entries if entry not in self.removed]
        pieces = [page.text[start:end]]
        if self.removed:
            pieces = [page.text[start : entries[0].start], page.text[entries[0].end : end]]
        comments = "" if kept else " ".join(filter(None, map(str.strip, pieces)))
        if not self.attributes and not self.blocks:
            yield from [page.edit(start, end, comments and f" {comments} ")] if self.removed else []
            return
        margin = page.inner_margin(start, None)
        lines = self._attribute_lines(margin)
        lines += self._block_lines(margin, bool(kept or lines))
        tail = page.newline + lines + page.margin(start)
        if kept:
            yield page.edit(start, page.after_spaces(start), page.newline + margin)
            yield page.edit(page.before_spaces(end), end, tail)
        else:
            yield page.edit(start, end, (comments and f" {comments}") + tail)

    def _whole_lines(self, bottom: int) -> list[range]:
        """The lines that go, with the blank ones between them."""
        page = self.page
        cuts: list[range] = []
        for span in sorted(self.removed, key=lambda span: span.start):
            if page.starts_line(span.start):
                start = page.line_start(span.start)
                if cuts and not page.text[cuts[-1].stop : start].strip():
                    start = cuts.pop().start
                cuts.append(range(start, page.next_line(span.end) or bottom))
        return cuts

    def _insertions(self, inside: range, margin: str, has_kept: bool, cuts: list[range]) -> Iterator[Edit]:
        """Arguments go after the last of those that come before any block, and blocks go at the end."""
        page = self.page
        end = cuts[-1].start if cuts and cuts[-1].stop == inside.stop else inside.stop
        at, lines = inside.start, self._attribute_lines(margin)
        spans = [entry.span for entry in self.body.attributes.values()]
        first_block = self.body.blocks[0].span.start if self.body.blocks else inside.stop
        if above := [span for span in spans if span.start < first_block] or spans:
            at = page.next_line(above[-1].end) or inside.stop
            at = next((cut.start for cut in cuts if cut.start < at <= cut.stop), at)
        elif lines and has_kept:
            lines += page.newline
        if at == end and lines:
            lines, last_lines = "", lines + self._block_lines(margin, True)
        else:
            blank_above = page.text.endswith(("\n\n", "\n\r\n"), inside.start, end)
            last_lines = self._block_lines(margin, bool(lines or has_kept) and not blank_above)
        if lines:
            yield page.insert(at, lines)
        if last_lines:
            yield page.insert(end, last_lines if page.starts_line(end) else page.newline + last_lines)

    def _removal(self, cut: range, inside: range, insertions: list[Edit]) -> Edit:
        """It leaves no blank line that separates nothing."""
        page, start, end = self.page, cut.start, cut.stop
        above, below = page.line_start(max(start - 1, 0)), page.next_line(end) or end
        blank_above = start > inside.start and not page.text[above:start].strip()
        if not any(above <= edit.span.start <= below for edit in insertions):
            if end == inside.stop and blank_above:
                start = above
            elif (start == inside.start or blank_above) and not page.text[end:below].strip():
                end = below
        return page.edit(start, end)
