import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.hcl.samples import EVERYTHING, body, expression, meaning, mutants, value
from trueup.base.diagnostics import Source, TrueupError
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.syntax import tree
from trueup.hcl.syntax.limits import MAX_CHARACTERS, MAX_NESTING
from trueup.hcl.syntax.parser import parse_template
from trueup.hcl.syntax.references import subexpressions
from trueup.hcl.writing.layout import read_words


def refusal(read, text):
    with pytest.raises(TrueupError) as raised:
        read(text)
    [diagnostic] = raised.value.diagnostics
    return diagnostic


def test_blocks_and_attributes_have_exact_spans():
    [block] = body('\ufeff# é\r\nbox "a\\tb" c {\r\n  é = [1]  # x\r\n}').blocks
    attribute = block.body.attributes["é"]
    assert (block.type, block.labels) == ("box", ("a\tb", "c"))
    assert [span.text for span in (block.header, *block.label_spans)] == ['box "a\\tb" c', '"a\\tb"', "c"]
    assert block.body.span.text == "{\r\n  é = [1]  # x\r\n}"
    assert (attribute.span.text, attribute.name_span.text, attribute.span.line) == ("é = [1]", "é", 3)


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("a.b[0] [c].d", ["a.b[0] [c]", "a.b[0]", "c"]),
        ("-a * ( b )", ["-a", "a", "( b )", "b"]),
        ("a[*].b", ["a", "[*].b", "[*]"]),
        ("a.*.b[0]", ["a.*.b", "a", ".*.b", ".*"]),
        ('"x${ y }"', ["x", "y"]),
        ("{ a = f(1), }", ["a", "f(1)", "1"]),
    ],
)
def test_expressions_have_exact_spans(text, parts):
    assert [node.span.text for node in subexpressions(expression(f" {text} "))] == [text, *parts]


@pytest.mark.parametrize(
    ("text", "summary", "line"),
    [
        ("a = 1\na = 2", "Attribute redefined", 2),
        ("a = 1,\n", "Unexpected comma after argument", 1),
        ("a {\n  b = 1 }", "Missing newline after argument", 2),
        ("a {} b {}", "Missing newline after block definition", 1),
        ("\na {\n  b = 1\n", "Unclosed configuration block", 2),
        ("a { b = 1, c = 2 }", "Invalid single-argument block definition", 1),
        ("a { b {} }", "Argument definition required", 1),
        ('a "b"\n{}', "Invalid block definition", 1),
        ('a "${b}" {}', "Invalid string literal", 1),
        ('"a" = 1', "Invalid argument name", 1),
        ("\na\n", "Argument or block definition required", 2),
        ("a =\n1", "Invalid expression", 1),
        ("a = [\n1\n2]", "Missing item separator", 3),
        ("a = [\n1\n", "Unterminated tuple constructor expression", 1),
        ("a = {\nb = 1\n", "Missing expression", 3),
        ("a = {\nb = 1", "Unterminated object constructor expression", 1),
        ("a = {\nb\n}", "Missing attribute value", 2),
        ("a = f(\n1", "Unterminated function call", 1),
        ("a = b ? 1\n: 2", "Missing false expression in conditional", 1),
        ('a = "b\nc"', "Invalid multi-line string", 1),
        ('\na = "\\d"', "Invalid escape sequence", 2),
        ("a = <<E\n${b:c}\nE\n", "Extra characters after interpolation expression", 2),
        ("a = <<E\n%{if b}\nE\n", "Unexpected end of template", 3),
        ("a = <<E\nb\nE", "Unterminated template string", 3),
        ("a = 1\n/* b", "Unterminated comment", 2),
        ("a = 1\rb = 2", "Invalid line endings", 1),
        ("a = 1\nb = 2\rc = 3", "Invalid character", 2),
        ("a = “b”", "Invalid character", 1),
        ("a\u00a0= 1", "Invalid character", 1),
        ("a = 1\n\ufeffb = 2", "Invalid character", 2),
        ("a = 10.0.0.1", "Invalid number literal", 1),
        ("a = 1e999999999", "Invalid number literal", 1),
    ],
)
def test_an_error_names_its_line(text, summary, line):
    diagnostic = refusal(body, text)
    assert (diagnostic.summary, diagnostic.span.line) == (summary, line)


def test_a_heredoc_keeps_the_line_endings_of_its_file():
    expr = body("a = <<-E\r\n  x\r\n\r\n   y\r\n  E\r\n").attributes["a"].expr
    assert evaluate(expr, None).data == "x\r\n\r\n y\r\n"


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("", ""),
        ('\ufeff"\\n" $ %', '"\\n" $ %'),
        ("${1}", 1),
        ("${1}\n", "1\n"),
        ("a\n %{~if true~} \nb%{endif}", "a\nb"),
    ],
)
def test_a_template_file(text, result):
    assert evaluate(parse_template(Source("t", text)), None).data == result


NESTINGS = [
    ("(", "1", ")"),
    ("[", "1", "]"),
    ("{a=", "1", "}"),
    ('"a${', "1", '}"'),
    ("-", "1", ""),
    ("false ? 0 : ", "1", ""),
    ("[for v in ", "[]", ": v]"),
    ("", "[]", "[*]"),
    ("", "[]", "[*][0+0]"),
    ("true || true && true == 1 < 1 + 1 * (", "1", ")"),
]


@pytest.mark.parametrize(("opener", "core", "closer"), NESTINGS)
def test_nesting_past_the_limit_is_refused(opener, core, closer):
    assert refusal(value, opener * 100_000 + core + closer * 100_000).summary == "Nesting too deep"


@pytest.mark.parametrize(
    "text", ["a {\n" * 100_000, 'a = "' + "%{if true}" * 100_000], ids=["blocks", "directives"]
)
def test_blocks_and_directives_count_as_nesting(text):
    assert refusal(body, text).summary == "Nesting too deep"


@pytest.mark.parametrize(("opener", "core", "closer"), NESTINGS[:7])
def test_nesting_up_to_the_limit_works_given_the_stack(opener, core, closer):
    depth, before = MAX_NESTING - 2, sys.getrecursionlimit()
    sys.setrecursionlimit(10_000)
    try:
        assert value(opener * depth + core + closer * depth).is_wholly_known
    finally:
        sys.setrecursionlimit(before)


def test_a_chain_of_operators_may_be_any_length():
    assert value(" + ".join(["1"] * 20_000)).data == 20_000


def test_a_file_past_the_size_limit_is_refused():
    assert refusal(body, "#" * (MAX_CHARACTERS + 1)).summary == "File too large"


def test_a_damaged_file_gives_a_tree_or_a_placed_error():
    refused = 0
    for text in mutants(EVERYTHING, 600, seed=1):
        try:
            parsed = body(text)
        except TrueupError as problem:
            refused += 1
            span = problem.diagnostics[0].span
            assert 0 <= span.start <= span.end <= len(text)
            continue
        for attribute in (found for block in parsed.blocks for found in block.body.attributes.values()):
            if not isinstance(attribute.expr, tree.Template):
                assert meaning(expression(attribute.expr.span.text + "\n")) == meaning(attribute.expr)
    assert 0 < refused < 600


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from([*'"${}%~\\\n\r a1.#/*é', "<<E\n", "\nE\n"]), max_size=16).map("".join))
def test_tokens_cover_all_but_the_spaces(text):
    try:
        words = read_words(Source("main.tf", text))
    except TrueupError:
        return
    assert "".join(" " * word.gap + word.text for word in words) == text
