"""Changes JSON text to hold another value, and keeps the layout of all that stays."""

from __future__ import annotations

import json
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import pairwise, zip_longest

from trueup.base.diagnostics import Source, TrueupError
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.syntax.json import parse_json_body
from trueup.hcl.syntax.tree import Expr, ObjectExpr, TupleExpr
from trueup.values.equality import same
from trueup.values.json import dumps, to_plain
from trueup.values.paths import parts
from trueup.values.value import Value, string


def respliced(text: str, value: Value) -> str:
    """Raises ValueError if the text is not JSON."""
    source = Source("", f'{{"value":{text}}}')
    try:
        expr = parse_json_body(source).content({}).attributes["value"].expr
        before, after = source.text[len('{"value":') : expr.span.start], source.text[expr.span.end : -1]
        return before + _text(expr, value) + after
    except TrueupError as problem:
        raise ValueError(str(problem)) from None


def _text(expr: Expr, value: Value) -> str:
    if same(evaluate(expr, None), value):
        return expr.span.text
    is_alike = parts(value) and isinstance(expr, ObjectExpr) == value.type.is_keyed
    if isinstance(expr, ObjectExpr | TupleExpr) and expr.items and is_alike:
        return _collection(expr, value)
    return _fresh(value)


def _collection(node: ObjectExpr | TupleExpr, value: Value) -> str:
    """An entry keeps what stood before it, and a new one copies that from the last."""
    text, span = node.span.source.text, node.span
    if isinstance(node, ObjectExpr):
        spans = [key.span.to(item.span) for key, item in node.items]
    else:
        spans = [item.span for item in node.items]
    opening, closing = text[span.start : spans[0].start], text[spans[-1].end : span.end]
    gaps = dict(enumerate((text[a.end : b.start] for a, b in pairwise(spans)), 1))
    usual = gaps.get(len(gaps), f",{opening[1:] or ' '}")
    line = usual[usual.index("\n") - ("\r" in usual) :] if "\n" in usual else None
    entries = _items(node, value, line) if isinstance(node, ObjectExpr) else _elements(node, value, line)
    pieces = [piece for at, entry in entries for piece in (gaps.get(at, usual), entry)]
    return opening + "".join(pieces[1:]) + closing


def _items(node: ObjectExpr, value: Value, line: str | None) -> Iterator[tuple[int, str]]:
    """Each entry's text with its old position, or -1."""
    text, wanted = node.span.source.text, parts(value)
    names = [evaluate(key, None).data for key, _ in node.items]
    for at, (name, (key, item)) in enumerate(zip(names, node.items, strict=True)):
        if name in wanted:
            yield at, text[key.span.start : item.span.start] + _text(item, wanted[name])
    key, item = node.items[-1]
    colon, written = text[key.span.end : item.span.start], set(names)
    for name, part in wanted.items():
        if name not in written:
            yield -1, _fresh(string(str(name))) + colon + _fresh(part, line)


def _elements(node: TupleExpr, value: Value, line: str | None) -> Iterator[tuple[int, str]]:
    old, new = [evaluate(item, None) for item in node.items], list(value.data)
    matcher = SequenceMatcher(None, list(map(_fresh, old)), list(map(_fresh, new)), autojunk=False)
    for _, start, end, new_start, new_end in matcher.get_opcodes():
        for at, part in zip_longest(range(start, end), new[new_start:new_end]):
            if part is not None:
                yield (-1, _fresh(part, line)) if at is None else (at, _text(node.items[at], part))


def _fresh(value: Value, line: str | None = None) -> str:
    """On one line, or on several that each start as `line` does."""
    data = json.loads(dumps(to_plain(value)))
    text = json.dumps(data, indent=None if line is None else 2, ensure_ascii=False)
    return text.replace("\n", line or "\n")
