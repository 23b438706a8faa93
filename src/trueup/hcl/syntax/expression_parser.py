"""Parses the native syntax's expressions and templates, each of which can hold the other."""

from __future__ import annotations

from trueup.base.diagnostics import Span, TrueupError, error, suggestion
from trueup.hcl.syntax import tree
from trueup.hcl.syntax.cursor import Cursor
from trueup.hcl.syntax.templates import SPACE, Piece, assemble, decode_text
from trueup.hcl.syntax.tree import Expr, Step
from trueup.values.numbers import number, parse_number
from trueup.values.value import FALSE, NULL, TRUE, Value, string

KEYWORDS = {"true": TRUE, "false": FALSE, "null": NULL}
_DIRECTIVES = ("if", "else", "endif", "for", "endfor")
_PRECEDENCE = {
    operator: rank
    for rank, operators in enumerate(("||", "&&", "== !=", "< <= > >=", "+ -", "* / %"), 1)
    for operator in operators.split()
}


def number_literal(text: str, span: Span) -> Value:
    try:
        return number(parse_number(text))
    except ValueError:
        raise error(
            "Invalid number literal",
            "This is not a number within range. If it is a version or an address, put it in quotes.",
            span,
        ) from None


class ExpressionParser(Cursor):
    __slots__ = ()

    def expression(self) -> Expr:
        start, depth = self.start, self.depth
        self.descend()
        expr = self._operand()
        if self.kind in _PRECEDENCE:
            expr = self._operations(expr, start, 0)
        if self.kind == "?":
            self.advance()
            if_true = self.expression()
            if not self.skip(":"):
                raise self.error(
                    "Missing false expression in conditional",
                    "A conditional is written CONDITION ? IF_TRUE : IF_FALSE. "
                    "To spread one over several lines, put it in parentheses.",
                )
            if_false = self.expression()
            expr = tree.Conditional(self.since(start), expr, if_true, if_false)
        self.depth = depth
        return expr

    def _operations(self, left: Expr, start: int, above: int) -> Expr:
        while (rank := _PRECEDENCE.get(self.kind, 0)) > above:
            operator = self.kind
            self.advance()
            right_start = self.start
            right = self._operations(self._operand(), right_start, rank)
            left = tree.Binary(self.since(start), operator, left, right)
        return left

    def _operand(self) -> Expr:
        kind, start, depth = self.kind, self.start, self.depth
        expr: Expr
        if kind == "name":
            expr = self._named()
        elif kind == "string":
            expr = tree.Literal(self.here, string(self.text[start + 1 : self.end - 1]))
            self.advance()
        elif kind == "quote" or kind == "heredoc":
            expr = self.template()
        elif kind == "number":
            expr = tree.Literal(self.here, self._number())
        elif kind == "[":
            expr = self._tuple()
        elif kind == "{":
            expr = self._object()
        elif kind == "(":
            expr = self._parentheses()
        elif kind == "-" or kind == "!":
            self.descend()
            self.advance()
            operand = self._operand()
            expr = tree.Unary(self.since(start), kind, operand)
        elif kind == "eof":
            raise self.error("Missing expression", "The text ends where a value should follow.")
        else:
            raise self.error("Invalid expression", "Expected a value here, such as a string or a reference.")
        if self.kind == "." or self.kind == "[":
            expr = self._accesses(expr, start)
        self.depth = depth
        return expr

    def _number(self) -> Value:
        value = number_literal(self.text[self.start : self.end], self.here)
        self.advance()
        return value

    def _named(self) -> Expr:
        start, span = self.start, self.here
        name = self.take_name()
        if self.kind == "(" or self.kind == "::":
            return self._call(name, start)
        return tree.Literal(span, KEYWORDS[name]) if name in KEYWORDS else tree.Reference(span, name, ())

    def _call(self, name: str, start: int) -> Expr:
        while self.skip("::"):
            if self.kind != "name":
                raise self.error("Missing function name", "A name must follow ::.")
            name += "::" + self.take_name()
        if self.kind != "(":
            raise self.error(
                "Missing open parenthesis", f"To call {name}, follow it with its arguments in ()."
            )
        name_span = self.since(start)
        outside = self.open()
        arguments = []
        expand = False
        while self.kind != ")":
            arguments.append(self.expression())
            expand = self.skip("...")
            if self.kind == ")":
                break
            if expand:
                raise self.error("Missing closing parenthesis", "Only the last argument may end with ...")
            if self.kind == "eof":
                raise error("Unterminated function call", "End this call with a ).", name_span)
            if not self.skip(","):
                raise self.error(
                    "Missing argument separator", "Put a comma between arguments, or a ) after them."
                )
        self.close(outside)
        return tree.Call(self.since(start), name, name_span, tuple(arguments), expand)

    def _parentheses(self) -> Expr:
        start = self.start
        outside = self.open()
        inner = self.expression()
        if self.kind != ")":
            raise self.error("Unbalanced parentheses", "Expected a ) to end the expression in parentheses.")
        self.close(outside)
        return tree.Parentheses(self.since(start), inner)

    def _tuple(self) -> Expr:
        start = self.start
        outside = self.open()
        if self.at_keyword("for"):
            return self._for(start, "]", outside)
        items = []
        while self.kind != "]":
            items.append(self.expression())
            if self.kind == "eof":
                raise self._unterminated("tuple", "]", start)
            if self.kind != "]" and not self.skip(","):
                raise self.error("Missing item separator", "Put a comma between items, or a ] after them.")
        self.close(outside)
        return tree.TupleExpr(self.since(start), tuple(items))

    def _object(self) -> Expr:
        start = self.start
        outside = self.open()
        if self.at_keyword("for"):
            return self._for(start, "}", outside)
        self.sees_newlines = True
        items = []
        while self.kind != "}":
            if self.skip("newline"):
                continue
            key = self._key()
            if self.kind != "=" and self.kind != ":":
                raise self._unterminated("object", "}", start) if self.kind == "eof" else self._no_value()
            self.advance()
            items.append((key, self.expression()))
            if self.kind == "eof":
                raise self._unterminated("object", "}", start)
            if self.kind not in ("}", "newline") and not self.skip(","):
                raise self.error(
                    "Missing attribute separator", "Put a newline or a comma between attributes."
                )
        self.close(outside)
        return tree.ObjectExpr(self.since(start), tuple(items))

    def _key(self) -> Expr:
        start, end, kind = self.start, self.end, self.kind
        key = self.expression()
        if kind == "name" and self.last_end == end:
            return tree.Literal(key.span, string(self.text[start:end]))
        return key

    def _no_value(self) -> TrueupError:
        if self.kind in ("newline", ","):
            return self.error("Missing attribute value", "Follow the attribute's name with = and a value.")
        return self.error(
            "Missing key/value separator",
            "Expected = after the attribute's name. A name that holds spaces or punctuation needs quotes.",
        )

    def _unterminated(self, what: str, closer: str, start: int) -> TrueupError:
        return error(
            f"Unterminated {what} constructor expression",
            f"The file ends before the {closer} that should end this {what}.",
            self.place(start, start + 1),
        )

    def loop_header(self, summary: str) -> tuple[str | None, str, Expr]:
        """Read `for KEY, VALUE in COLLECTION`, in which the key is optional."""
        names: list[str] = []
        while not names or (len(names) == 1 and self.kind == ","):
            self.advance()
            if self.kind != "name":
                raise self.error(summary, "Expected a name for the loop's variable.")
            names.append(self.take_name())
        if not self.at_keyword("in"):
            raise self.error(summary, 'Expected "in" and a collection after the names of the variables.')
        self.advance()
        return names[0] if len(names) == 2 else None, names[-1], self.expression()

    def _for(self, start: int, closer: str, outside: bool) -> Expr:
        summary = "Invalid 'for' expression"
        key_name, value_name, collection = self.loop_header(summary)
        if not self.skip(":"):
            raise self.error(summary, "Expected a colon after the collection.")
        key, value = None, self.expression()
        if self.skip("=>"):
            key, value = value, self.expression()
        ellipsis = self.here
        grouped = self.skip("...")
        condition = None
        if self.at_keyword("if"):
            self.advance()
            condition = self.expression()
        if self.kind != closer:
            raise self.error(summary, f"Expected a {closer} to end the loop.")
        if closer == "}" and key is None:
            raise error(summary, "A loop in braces makes an object, so it needs KEY => VALUE.", value.span)
        if closer == "]" and (key or grouped):
            advice = (
                "A loop in brackets makes a tuple, which has no keys or groups. Use braces for an object."
            )
            raise error(summary, advice, key.span if key else ellipsis)
        self.close(outside)
        return tree.For(self.since(start), key_name, value_name, collection, key, value, condition, grouped)

    def _accesses(self, expr: Expr, start: int) -> Expr:
        """Read the attribute names, indexes and splats that follow an expression."""
        steps: list[Step] = []
        while self.kind == "." or self.kind == "[":
            at, before = self.start, self.last_end
            access = self._dotted() if self.kind == "." else self._bracketed()
            if isinstance(access, Step):
                steps.append(access)
                continue
            self.descend()
            expr, steps = _with_steps(expr, steps, self.place(start, before)), []
            if access is not None:
                expr = tree.Index(self.since(start), expr, access, self.since(at))
                continue
            item = tree.SplatItem(self.since(at))
            each = self._accesses(item, at) if self.text[at] == "[" else self._legacy_each(item, at)
            expr = tree.Splat(self.since(start), expr, each, item)
        return _with_steps(expr, steps, self.since(start))

    def _dotted(self) -> Step | None:
        """Read `.name` or `.0`, or else `.*`, which gives None."""
        at = self.start
        self.advance()
        if self.kind == "name":
            return Step(self.take_name(), self.since(at))
        if self.kind == "number":
            if "." in self.text[self.start : self.end]:
                raise self.error("Invalid legacy index syntax", "Write indexes in a row in brackets: [0][1].")
            return Step(self._number(), self.since(at))
        if not self.skip("*"):
            raise self.error("Invalid attribute name", "An attribute's name must follow the dot.")
        return None

    def _bracketed(self) -> Step | Expr | None:
        """Read `[key]`, or else `[*]`, which gives None."""
        at = self.start
        outside = self.open()
        key = None if self.skip("*") else self.expression()
        if self.kind != "]":
            what = "index" if key else "splat index"
            raise self.error(f"Missing close bracket on {what}", f"Expected a ] to end the {what}.")
        self.close(outside)
        return Step(key.value, self.since(at)) if isinstance(key, tree.Literal) else key

    def _legacy_each(self, item: tree.SplatItem, start: int) -> Expr:
        """After `.*`, only dotted steps apply to each element. A later `[key]` indexes the result."""
        steps = []
        while self.kind == ".":
            at = self.start
            step = self._dotted()
            if step is None:
                raise error(
                    "Nested splat expression not allowed",
                    "To nest splats, write [*] for each.",
                    self.since(at),
                )
            steps.append(step)
        return _with_steps(item, steps, self.since(start))

    def template(self, *, bare: bool = False) -> Expr:
        """Read from an opening quote or heredoc marker, or else all of a bare template."""
        start = self.start
        quoted = self.kind == "quote"
        indented = self.kind == "heredoc" and self.text.startswith("<<-", start)
        if not bare:
            self.advance()
        pieces = self._read_pieces(quoted)
        end = Piece("end", self.here)
        if not bare:
            self.advance()
        span = self.since(start) if pieces or not bare else end.span
        return assemble(pieces, end, span, indented)

    def _read_pieces(self, quoted: bool) -> list[Piece]:
        """Strip markers act here, and so only on the one line of text beside them."""
        pieces: list[Piece] = []
        depth = self.depth
        strip_next = False
        while self.kind in ("text", "${", "%{"):
            if self.kind == "text":
                text = decode_text(self, quoted)
                pieces.append(Piece("text", self.here, text.lstrip(SPACE) if strip_next else text))
                strip_next = False
                self.advance()
                continue
            if self.text[self.end - 1] == "~" and pieces:
                pieces[-1].text = pieces[-1].text.rstrip(SPACE)
            pieces.append(self._read_sequence())
            strip_next = self.text[self.last_end - 2] == "~"
            if pieces[-1].kind in ("if", "for"):
                self.descend()
            elif pieces[-1].kind in ("endif", "endfor"):
                self.depth = max(depth, self.depth - 1)
        return pieces

    def _read_sequence(self) -> Piece:
        start, interpolates = self.start, self.kind == "${"
        piece = Piece("value", self.here)
        outside = self.open()
        if interpolates:
            piece.expr = self.expression()
        else:
            self._read_directive(piece)
        if self.kind != "endsequence":
            if not interpolates:
                raise self.error(
                    f"Extra characters in {piece.kind} marker", "Expected a } to end the directive."
                )
            if self.kind in ("eof", "quote", "string"):
                raise error("Unclosed template interpolation sequence", "End this ${ with a }.", piece.span)
            raise self.error(
                "Extra characters after interpolation expression",
                "Expected a } after the expression. If the ${ is meant for another program, write it as $${.",
            )
        self.close(outside)
        piece.span = self.since(start)
        return piece

    def _read_directive(self, piece: Piece) -> None:
        advice = "A directive is one of if, else, endif, for and endfor. For a plain %{, write %%{."
        if self.kind != "name":
            raise self.error("Invalid template directive", advice)
        piece.kind = self.text[self.start : self.end]
        if piece.kind not in _DIRECTIVES:
            raise self.error("Invalid template control keyword", advice + suggestion(piece.kind, _DIRECTIVES))
        if piece.kind == "for":
            piece.key_name, piece.value_name, piece.expr = self.loop_header("Invalid 'for' directive")
            return
        self.advance()
        if piece.kind == "if":
            piece.expr = self.expression()


def _with_steps(expr: Expr, steps: list[Step], span: Span) -> Expr:
    if not steps:
        return expr
    if isinstance(expr, tree.Reference):
        return tree.Reference(span, expr.root, tuple(steps))
    return tree.Traversal(span, expr, tuple(steps))
