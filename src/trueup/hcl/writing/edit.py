"""Changes a file in the native syntax, and keeps its comments, layout, line endings and byte order mark."""

from __future__ import annotations

from bisect import bisect_left
from functools import lru_cache

from trueup.base.diagnostics import Source, Span, TrueupError
from trueup.hcl.syntax import tree
from trueup.hcl.syntax.drafts import parse_draft
from trueup.hcl.syntax.lexer import OPERATORS
from trueup.hcl.syntax.parser import parse_body
from trueup.hcl.syntax.tree import Block, Expr, NativeBody, ObjectExpr, TupleExpr
from trueup.hcl.writing.body_edits import BodyChanges
from trueup.hcl.writing.collection_edits import CollectionChanges
from trueup.hcl.writing.editable_text import Page
from trueup.hcl.writing.format import format_source
from trueup.hcl.writing.layout import Word, read_words
from trueup.hcl.writing.splice import Edit, apply_and_align, apply_edits
from trueup.hcl.writing.write import is_identifier, key_source
from trueup.values.convert import convert
from trueup.values.types import STRING

__all__ = ["Edit", "Editor", "apply_edits", "item_value"]

_TAKES_AN_OPERAND = OPERATORS | {".", "[", "?"}


class Editor:
    """Gathers changes to one file, then gives its new text.

    Nodes and positions are those of the file as it was parsed, whatever has been asked for since. `code` is
    native syntax that starts at the left margin, as `hcl.write` gives it. What is removed takes the comment
    at the end of its line with it, and leaves those above it. Bad code, and two changes to the same text,
    raise ValueError.
    """

    def __init__(self, source: Source) -> None:
        self._page = Page(source)
        self._replacements: dict[Expr, str] = {}
        self._additions: list[Edit] = []
        self._blocks_above: list[Edit] = []
        self._bodies: dict[NativeBody, BodyChanges] = {}
        self._collections: dict[Expr, CollectionChanges] = {}

    def replace(self, expr: Expr, code: str) -> None:
        """Put code in the place of an expression, in parentheses if an operator beside it needs them."""
        page, span = self._page, expr.span
        is_operation = isinstance(_expression(code), tree.Binary | tree.Conditional | tree.Unary)
        last_on_line = page.text.startswith(("\n", "\r\n"), span.end)
        first, after = (bisect_left(self._words, at, key=lambda word: word.start) for at in span[1:])
        if self._words[first].kind in ("text", "%{"):
            raise ValueError(f"{span} is a piece of a template, and only the whole can be replaced")
        is_operand = self._words[first - 1].kind in OPERATORS or self._words[after].kind in _TAKES_AN_OPERAND
        if is_operation and is_operand:
            code = f"({page.fit(code, '', last_on_line=False)})"
        self._replacements[expr] = page.fit(code, page.margin(span.start), last_on_line=last_on_line)

    def retype(self, span: Span, text: str) -> None:
        """Put text in the place of a span exactly as it is given, where indenting it would change a value."""
        self._additions.append(Edit(span, text))

    def surround(self, expr: Expr, before: str, after: str) -> None:
        """Put text of one line on either side of an expression, which may itself be edited too."""
        self._additions += [
            self._page.insert(expr.span.start, before),
            self._page.insert(expr.span.end, after),
        ]

    def set_attribute(self, body: NativeBody, name: str, code: str) -> None:
        """Replace an argument's value, or add the argument."""
        if name in body.attributes:
            self.replace(body.attributes[name].expr, code)
        elif is_identifier(name):
            _expression(code)
            self._body(body).attributes[name] = code
        else:
            raise ValueError(f"{name!r} is not a name for an argument")

    def append_attribute(self, body: NativeBody, name: str, code: str) -> None:
        """Add an argument below a body's blocks. To ask again for the same name replaces it."""
        _expression(code)
        paragraphs, lead = self._body(body).blocks, f"{name} = "
        paragraphs[:] = [*(other for other in paragraphs if not other.startswith(lead)), lead + code]

    def remove_attribute(self, body: NativeBody, name: str) -> None:
        self._body(body).removed.add(body.attributes[name].span)

    def append_block(self, body: NativeBody, code: str) -> None:
        """Add a block at the end of a body or file. Comments may stand above it in the code."""
        parsed = _parse(code)
        if parsed.attributes or len(parsed.blocks) != 1:
            raise ValueError("the code is not one block")
        self._body(body).blocks.append(code.strip())

    def insert_block(self, before: Block, code: str) -> None:
        """Add a block above another, and above the comments that lead that one."""
        page = self._page
        _parse(code)
        at = page.line_start(before.span.start)
        above = self._words[: bisect_left(self._words, at, key=lambda word: word.start)]
        floor = (page.next_line(above[-1].start + len(above[-1].text)) or at) if above else page.first
        at -= len(page.text[floor:at].lstrip())
        lines = page.line(code.strip(), page.margin(before.span.start)) + page.newline
        self._blocks_above.append(page.insert(page.line_start(at), lines))

    def remove_block(self, body: NativeBody, block: Block) -> None:
        if block.span.start < body.span.start or block.span.end > body.span.end:
            raise ValueError(f"the block at {block.header} is not in this body")
        self._body(body).removed.add(block.span)

    def set_item(self, node: ObjectExpr, key: str, code: str) -> None:
        """Replace the value of an object's item, or add the item at the end."""
        if value := item_value(node, key):
            self.replace(value, code)
            return
        _expression(code)
        quoted = bool(node.items) and all(name.span.text.startswith('"') for name, _ in node.items)
        lead = f"{key_source(key, quoted=quoted)} = "
        changes = self._collection(node)
        changes.added = [entry for entry in changes.added if entry[1] != lead]
        changes.added.append((len(node.items), lead, code))

    def remove_item(self, node: ObjectExpr, key: str) -> None:
        positions = _positions(node, key)
        if not positions:
            raise KeyError(key)
        self._collection(node).removed.update(positions)

    def insert_element(self, node: TupleExpr, code: str, before: int | None = None) -> None:
        """Add an element before the one at a position, or else at the end."""
        _expression(code)
        position = len(node.items) if before is None else range(len(node.items) + 1)[before]
        self._collection(node).added.append((position, "", code))

    def remove_element(self, node: TupleExpr, position: int) -> None:
        self._collection(node).removed.add(range(len(node.items))[position])

    def text(self) -> str:
        """The file with all the changes. It is certain to parse."""
        edits = [Edit(expr.span, code) for expr, code in self._replacements.items()]
        edits += self._additions
        edits += [edit for changes in self._collections.values() for edit in changes.edits()]
        edits += [edit for changes in self._bodies.values() for edit in changes.edits()]
        # Last, since a new argument at the same place belongs with the arguments above.
        edits += self._blocks_above
        text = apply_and_align(self._page.source, edits)
        name, first = self._page.source.name, self._page.first
        try:
            parse_draft(name, text)
        except TrueupError:
            _parse(text)  # Its error names no file, since the file doesn't have this text.
        # How `fmt` indents a line such as `}, {` depends on all the brackets around it.
        is_tall = any("\n" in code for each in self._collections.values() for *_, code in each.added)
        is_tall |= any(each.outgrows_line for each in self._collections.values())
        if is_tall and format_source(Source(name, old := self._page.text[first:])) == old:
            return text[:first] + format_source(Source(name, text[first:]))
        return text

    def _body(self, body: NativeBody) -> BodyChanges:
        return self._bodies.setdefault(body, BodyChanges(self._page, body))

    def _collection(self, node: TupleExpr | ObjectExpr) -> CollectionChanges:
        return self._collections.setdefault(node, CollectionChanges(self._page, node))

    @property
    def _words(self) -> list[Word]:
        return _code_words(self._page.source)


@lru_cache(maxsize=32)  # A search tries many edits to one file.
def _code_words(source: Source) -> list[Word]:
    return [word for word in read_words(source) if word.kind not in ("newline", "comment")]


def item_value(node: ObjectExpr, key: str) -> Expr | None:
    """The value that an object gives a key, if the key is written out. Of several, the last counts."""
    positions = _positions(node, key)
    return node.items[positions[-1]][1] if positions else None


def _positions(node: ObjectExpr, key: str) -> list[int]:
    return [at for at, (name, _) in enumerate(node.items) if _key_text(name) == key]


def _key_text(name: Expr) -> str | None:
    while isinstance(name, tree.Parentheses):
        name = name.inner
    if not isinstance(name, tree.Literal) or name.value.is_null:
        return None
    return str(convert(name.value, STRING).data)


def _parse(code: str) -> NativeBody:
    try:
        return parse_body(Source("the new code", code))
    except TrueupError as problem:
        raise ValueError(str(problem)) from None


def _expression(code: str) -> Expr:
    expr = _parse(f"value = {code}\n").attributes["value"].expr
    if expr.span.text != code:
        raise ValueError("the code is not one expression alone")
    return expr
