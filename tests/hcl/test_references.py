import pytest

from tests.hcl.samples import expression
from trueup.base.diagnostics import TrueupError
from trueup.hcl.syntax.references import references, subexpressions
from trueup.hcl.syntax.static import as_keyword, as_list, as_map, as_reference
from trueup.hcl.syntax.tree import Call


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('a.b["c"].0[d].e', ['a.b["c"].0', "d"]),
        ("a[*].b[c]", ["a", "c"]),
        ("{ a = b, (c) = true }", ["b", "c"]),
        ("[[for k, v in v : [k, v, w] if x], k]", ["v", "w", "x", "k"]),
        ('"%{for v in a}${v}%{if b}${c}%{endif}%{endfor}"', ["a", "b", "c"]),
        ("f(a, -b) ? c + d : (e).f", ["a", "b", "c", "d", "e"]),
        ("convert(a, map(object({ b = optional(number) })))", ["a"]),
    ],
)
def test_references_are_the_free_names(text, found):
    assert [reference.span.text for reference in references(expression(text))] == found


def test_calls_are_found_at_any_depth():
    parts = subexpressions(expression('f([for v in g() : "${p::q::h()}"])'))
    assert [part.name for part in parts if isinstance(part, Call)] == [
        "f",
        "g",
        "p::q::h",
    ]


@pytest.mark.parametrize(
    ("text", "keyword"), [("all", "all"), ("null", "null"), ('"all"', None), ("a.b", None), ("1", None)]
)
def test_keywords(text, keyword):
    assert as_keyword(expression(text)) == keyword


def test_an_objects_keys_can_be_references():
    keys = [as_reference(key) for key, _ in as_map(expression('{ aws = 1, aws.east = 2, "aws" = 3 }'))]
    assert [key and key.span.text for key in keys] == ["aws", "aws.east", None]


@pytest.mark.parametrize("read", [as_list, as_map])
def test_a_computed_collection_has_no_shape(read):
    with pytest.raises(TrueupError, match="can't be computed"):
        read(expression("f()"))
