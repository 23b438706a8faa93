"""A file with only some of its blocks and arguments, each with the comments that belong to it."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable

from trueup.base.diagnostics import Source
from trueup.hcl.syntax.tree import Block, NativeBody
from trueup.hcl.writing.editable_text import Page
from trueup.hcl.writing.format import format_source
from trueup.hcl.writing.splice import Edit
from trueup.refactor.split.items import Entry, native

_COMMENT_OR_BLANK_LINE = re.compile(r"/\*.*?\*/|(?:#|//)[^\n]*|(?P<blank>^[ \t]*\r?\n)", re.S | re.M)
_LEADING_BLANK_LINES = re.compile(r"\A(?:[ \t]*\r?\n)+")
_ENDS_WITH_BLANK_LINE = re.compile(r"\n[ \t]*\r?\n\Z")


def excerpt(
    body: NativeBody, keeps: Callable[[Entry], bool], edits: Iterable[Edit] = (), *, loose_comments: bool
) -> str:
    """Empty if no entry is kept. `keeps` is asked about top-level entries and the arguments of `locals`.

    A comment belongs to the entry right under it. Of the others, the file's opening one and those above a
    kept entry are always kept, and the rest with `loose_comments`.
    """
    source = body.span.source
    excerpter = _Excerpter(source, keeps, edits, loose_comments)
    text = excerpter.of(body, excerpter.page.first, len(source.text))
    if not text:
        return ""
    mark, original = source.text[: excerpter.page.first], source.text[excerpter.page.first :]
    # Taking a line out changes how its neighbours align, and a file that was tidy should stay so.
    is_tidy = text != original and format_source(source) == original
    return mark + (format_source(Source(source.name, text)) if is_tidy else text)


class _Excerpter:
    def __init__(
        self, source: Source, keeps: Callable[[Entry], bool], edits: Iterable[Edit], loose_comments: bool
    ) -> None:
        self.page = Page(source)
        self._keeps = keeps
        self._edits = sorted(edits, key=lambda edit: edit.span.start)
        self._loose_comments = loose_comments

    def of(self, body: NativeBody, start: int, end: int) -> str:
        page = self.page
        pieces: list[str] = []
        entries: list[Entry] = [*body.attributes.values(), *body.blocks]
        at, has_kept, has_skipped, is_apart = start, False, False, False

        def add(text: str) -> None:
            nonlocal has_skipped, is_apart
            if has_skipped:
                text = _LEADING_BLANK_LINES.sub("", text)
                if is_apart and text and pieces and not _ENDS_WITH_BLANK_LINE.search("".join(pieces[-2:])):
                    text = page.newline + text
            if text:
                pieces.append(text)
                has_skipped = is_apart = False

        for entry in sorted(entries, key=lambda entry: entry.span.start):
            own = self._attached(at, entry.span.start)
            lead, stop = page.text[at:own], page.next_line(entry.span.end) or entry.span.end
            text = self._entry(entry, own, stop)
            is_apart = is_apart or bool(lead)
            if text or (lead.strip() and (self._loose_comments or at == start)):
                add(lead + text)
            has_kept, has_skipped, at = has_kept or bool(text), not text, stop
        if self._loose_comments or not has_skipped:
            is_apart = True
            add(page.text[at:end])
        whole = "".join(pieces) if has_kept else ""
        return whole.rstrip() + page.newline if whole and has_skipped else whole

    def _entry(self, entry: Entry, start: int, end: int) -> str:
        if not (isinstance(entry, Block) and entry.type == "locals"):
            return self._edited(start, end) if self._keeps(entry) else ""
        body = native(entry)
        kept = [self._keeps(each) for each in body.attributes.values()]
        if not any(kept):
            return self._edited(start, end) if not kept and self._loose_comments else ""
        top = self.page.next_line(body.span.start + 1)
        if all(kept) or top is None:
            return self._edited(start, end)
        bottom = self.page.before_spaces(body.span.end - 1)
        return self._edited(start, top) + self.of(body, top, bottom) + self._edited(bottom, end)

    def _attached(self, start: int, entry: int) -> int:
        """Where the lines start that run up to an entry with no blank one among them."""
        found = _COMMENT_OR_BLANK_LINE.finditer(self.page.text[start:entry])
        return start + max((each.end() for each in found if each["blank"]), default=0)

    def _edited(self, start: int, end: int) -> str:
        first, last = (bisect_left(self._edits, at, key=lambda edit: edit.span.start) for at in (start, end))
        pieces = []
        for span, text in self._edits[first:last]:
            pieces += [self.page.text[start : span.start], text]
            start = span.end
        return "".join([*pieces, self.page.text[start:end]])
