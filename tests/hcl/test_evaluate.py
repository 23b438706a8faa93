"""Evaluation's errors. Its results are checked against the peers' in tests/conformance."""

import pytest

from tests.hcl.samples import expression, expressions, value
from trueup.base.diagnostics import TrueupError, error
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.evaluation.scope import FunctionError, Scope
from trueup.values.types import STRING
from trueup.values.value import EPHEMERAL, SENSITIVE, integer, object_of, string, unknown


def refuse(arguments):
    if not arguments:
        raise FunctionError("an argument is missing", 0)
    raise FunctionError(f"{arguments[-1].data} will not do", len(arguments) - 1, "text")


def fail(arguments):
    raise error("Broken", f"by {arguments[0].data}")


SECRET = string("hunter2").marked(SENSITIVE)
SCOPE = Scope(
    {
        "var": value('{ port = 22, name = "a\\nb", none = null, tags = { team = "x" }, ids = [1] }'),
        "later": unknown(STRING),
        "secret": SECRET,
        "token": string("hunter2").marked(EPHEMERAL),
        "vault": object_of({"hunter2": string("hunter2"), "b": string("hunter2")}).marked(SENSITIVE),
    },
    {"refuse": refuse, "fail": fail},
)


def diagnostics(text, scope=SCOPE):
    with pytest.raises(TrueupError) as raised:
        value(text, scope)
    return raised.value.diagnostics


@pytest.mark.parametrize(
    ("text", "summary", "blamed", "values"),
    [
        ("var.tags.tem", "Unsupported attribute", ".tem", {"var.tags": 'is object with 1 attribute "team"'}),
        ("var.none.a", "Attempt to get attribute from null value", ".a", {"var.none": "is null"}),
        (
            "var.ids[var.port]",
            "Invalid index",
            "[var.port]",
            {"var.ids": "is tuple with 1 element", "var.port": "is 22"},
        ),
        ("[]\n[-1]", "Invalid index", "[-1]", {}),
        ("refuse()", "Error in function call", ")", {}),
        ("1 + var.name", "Invalid operand", "var.name", {"var.name": 'is "a\\nb"'}),
        ("var.none + 1", "Operation failed", "var.none + 1", {"var.none": "is null"}),
        ('"a${var.none}"', "Invalid template interpolation value", "var.none", {"var.none": "is null"}),
        ("var.ids[0] ? 1 : 2", "Incorrect condition type", "var.ids[0]", {"var.ids[0]": "is 1"}),
        (
            "true ? later : []",
            "Inconsistent conditional result types",
            "later : []",
            {"later": "is a string, known only after apply"},
        ),
        ("[for v in [1, 2] : v.a]", "Unsupported attribute", ".a", {"v": "is 1"}),
        ('{ for v in [1, 2] : "k" => v }', "Duplicate object key", '"k"', {}),
        ("refuse(1, secret)", "Invalid function argument", "secret", {"secret": "has a sensitive value"}),
        ("refuse([1, 2]...)", "Invalid function argument", "[1, 2]", {}),
        ("fail(token)", "Error in function call", "fail(token)", {"token": "has an ephemeral value"}),
        ("refuze(1)", "Call to unknown function", "refuze", {}),
    ],
)
def test_an_error_has_a_place_and_the_values_involved(text, summary, blamed, values):
    [found] = diagnostics(text)
    assert (found.summary, found.span.text, dict(found.values)) == (summary, blamed, values)


@pytest.mark.parametrize(
    ("text", "detail"),
    [
        ("var.tags.tem", 'Did you mean "team"?'),
        ("refuze(1)", 'Did you mean "refuse"?'),
        ("refuse(secret, 7)", "7 will not do"),
        ("refuse(7)", 'Invalid value for "text" parameter: 7 will not do.'),
        ('{ for v in [1, 2] : "k" => v }', 'the key "k"'),
        (
            "true ? { a = [1] } : { a = [[]] }",
            "The true result is a number at .a[0], and the false one a tuple",
        ),
    ],
)
def test_an_error_explains(text, detail):
    assert detail in diagnostics(text)[0].detail


def test_parts_that_stand_apart_each_report():
    assert [d.span.text for d in diagnostics("[var.a, { b = var.c }]")] == [".a", ".c"]


@pytest.mark.parametrize(
    "text",
    [
        "secret + 1",
        "token.a",
        "refuse(secret)",
        "refuse(vault)",
        "fail(secret)",
        "vault.hunter",
        'vault["hunter"]',
        "var.tags[secret]",
        "vault[*].hunter",
        "{ (secret) = 1 }.hunter",
        "[for o in [{ (secret) = 1 }] : o.a]",
        "[for k, v in vault : refuse(k)]",
        "[for k, v in vault : [for w in [v] : w + 1]]",
        "[for k, v in vault : 1 if v]",
        "{ for k, v in vault : v => 1 }",
        "{ for v in [secret, secret] : v => 1 }",
        '"%{ for v in vault }${v.a}%{ endfor }"',
        "true ? vault : { b = [] }",
        "true ? [vault] : [{ b = [] }]",
    ],
)
def test_no_error_shows_a_sensitive_value(text):
    assert "hunter2" not in repr([(d.detail, d.values) for d in diagnostics(text)])


@pytest.mark.parametrize(
    ("text", "summary"),
    [("a", "Variables not allowed"), ("[for v in [1] : f(v)]", "Function calls not allowed")],
)
def test_without_a_scope_only_constants_evaluate(text, summary):
    assert diagnostics(text, None)[0].summary == summary


@pytest.mark.parametrize("text", ["true ? 1 : nowhere", "true || nowhere"])
def test_an_undeclared_name_is_never_excused(text):
    assert diagnostics(text)[0].summary == "Unknown variable"


def test_any_expression_gives_a_value_or_an_error_that_keeps_secrets():
    leaves = ["secret", "vault", "later", "var.none", "var.tags", "var.ids", "true", "0", "1.5", '"a"', "[]"]
    outcomes = set()
    for text in expressions(leaves, 2000, seed=5):
        try:
            outcomes.add(value(text, SCOPE).is_known)
        except TrueupError as problem:
            outcomes.add(None)
            assert "hunter2" not in repr([(d.detail, d.values) for d in problem.diagnostics]), text
    assert outcomes == {True, False, None}


def test_one_compiled_expression_serves_many_scopes():
    expr = expression('[for v in [{ a = n }][*].a : "x${v}"][0]')
    assert [evaluate(expr, Scope({"n": integer(n)}, {})).data for n in range(3)] == ["x0", "x1", "x2"]


def test_indexing_does_not_copy_or_scan():
    class Unlisted(dict):
        __iter__ = items = values = keys = None

    holder = object_of({"k": string("v")})
    holder.data = Unlisted(holder.data)
    assert value("a[k]", Scope({"a": holder, "k": string("k")}, {})) is holder.data["k"]
