"""Hides the secrets in a file's text, so that a diff of it can be shown."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from trueup.config.files import parse_file
from trueup.config.model import Config
from trueup.diagnostics import Source, Span, TrueupError
from trueup.hcl.edit import Edit, apply_edits
from trueup.hcl.json import parse_json_body
from trueup.hcl.references import children
from trueup.hcl.tree import Body, Call, Expr, JsonString, Literal
from trueup.values.redaction import MASK, Redactor, plain_text


class SourceMasker:
    def __init__(self, config: Config, texts: Collection[str]) -> None:
        self._names = {name for each in config.walk() for name in each.module.secret_variables}
        self._redactor = Redactor(texts)

    def mask(self, source: Source) -> str:
        """The text with the same lines, but not the secrets on them."""
        try:
            body = parse_file(source)
        except TrueupError:
            body = parse_json_body(source)  # A variables file may be JSON under any name.
        spans = self._in_body(body, self._names)
        return apply_edits(source, [Edit(span, MASK + "\n" * span.text.count("\n")) for span in spans])

    def _in_body(self, body: Body, secret_arguments: Collection[str]) -> Iterator[Span]:
        attributes, blocks = body.content({})
        for name, attribute in attributes.items():
            yield from [attribute.expr.span] if name in secret_arguments else self._in(attribute.expr)
        for block in blocks:
            is_secret = block.type == "variable" and not self._names.isdisjoint(block.labels)
            names = self._names if block.type == "module" else ["default"] if is_secret else []
            yield from self._in_body(block.body, names)

    def _in(self, expr: Expr) -> Iterator[Span]:
        pending = [expr]
        while pending:
            node = pending.pop()
            if self._is_secret(node):
                yield node.span
            elif not isinstance(node, JsonString):
                pending.extend(children(node))

    def _is_secret(self, node: Expr) -> bool:
        match node:
            case Call(name="sensitive"):
                return True
            case JsonString(text=text):
                return self._tells(text)
            case Literal(value=value):
                return self._tells(plain_text(value))
        return False

    def _tells(self, text: str) -> bool:
        return self._redactor.is_in(text) or self._redactor.has_fragment(text)
