import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.hcl.samples import mutants
from trueup.base.diagnostics import Source, TrueupError
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.evaluation.scope import Scope
from trueup.hcl.syntax.json import parse_json_body, parse_json_expression
from trueup.hcl.syntax.references import references
from trueup.hcl.syntax.static import as_keyword, as_list, as_reference
from trueup.values.json import to_plain
from trueup.values.value import integer

SCOPE = Scope({"n": integer(2)}, {})


def node(text):
    return parse_json_expression(Source("main.tf.json", text))


def content(text):
    return parse_json_body(Source("main.tf.json", text)).content({"box": 2, "rule": 0})


@pytest.mark.parametrize(
    ("text", "blocks"),
    [
        ('{"box": {"a": {"x": {}, "y": {}}}}', [("a", "x"), ("a", "y")]),
        ('{"box": [{"a": [{"x": {}}]}, {"b": {"x": [{}, {}]}}]}', [("a", "x"), ("b", "x"), ("b", "x")]),
        ('[{"rule": {}}, {"rule": [{}], "rule": null, "rule": []}]', [(), ()]),
    ],
)
def test_the_caller_says_which_properties_are_blocks(text, blocks):
    assert [block.labels for block in content(text).blocks] == blocks


def test_a_comment_property_is_skipped_only_in_a_body():
    [attribute] = content('{"//": "note", "//": "more", "a": {"//": 1}}').attributes.values()
    assert to_plain(evaluate(attribute.expr, None)) == {"//": 1}


def test_strings_are_templates_only_with_a_scope():
    expr = node('{"k${n}": ["${n}", "${n + 1}x", "$${n}", "a\\\\n"]}')
    assert to_plain(evaluate(expr, SCOPE)) == {"k2": [2, "3x", "${n}", "a\\n"]}
    assert to_plain(evaluate(expr, None)) == {"k${n}": ["${n}", "${n + 1}x", "$${n}", "a\\n"]}


def test_spans_inside_a_string_allow_for_its_escapes():
    found = references(node('"\\ud83d\\ude00\\n${f(\\"\\u00e9\\", a.b)} ${c[\\"d\\"]}"'))
    assert [reference.span.text for reference in found] == ["a.b", 'c[\\"d\\"]']


def test_a_string_can_stand_for_a_reference_or_a_keyword():
    reference, keyword, neither = as_list(node('["a.b[0]", "all", "${a}"]'))
    assert (as_reference(reference).root, as_keyword(keyword), as_reference(neither)) == ("a", "all", None)


@pytest.mark.parametrize(
    ("text", "summary", "line"),
    [
        ("", "Missing JSON value", 1),
        ("\ufeff{}", "Invalid start of value", 1),
        ("1", "Root value must be object", 1),
        ("{}\n{}", "Extraneous data after value", 2),
        ('{"a": 1,\n}', "Trailing comma in object", 1),
        ('{"a": 1\n"b": 2}', "Missing attribute separator comma", 2),
        ('{\n"a": 1', "Unclosed object", 1),
        ('{\n"a" = 1}', "Missing property value colon", 2),
        ('{"a":\n01}', "Invalid JSON number", 2),
        ('{"a": NaN}', "Invalid JSON keyword", 1),
        ('{"a": "\\q"}', "Invalid JSON string", 1),
        ('{"a": 1,\n"a": 2}', "Duplicate argument", 2),
        ('{"a": {"b": 1,\n"b": 2}}', "Duplicate object attribute", 2),
        ('{"box":\n{}}', "Missing block label", 2),
        ('{"rule":\n1}', "Incorrect JSON value type", 2),
        ('{"a":\n"x\\n\\n${n +}"}', "Invalid expression", 2),
        pytest.param("[" * 100_000, "Nesting too deep", 1, id="deep"),
    ],
)
def test_an_error_names_its_line(text, summary, line):
    with pytest.raises(TrueupError) as raised:
        for attribute in content(text).attributes.values():
            evaluate(attribute.expr, SCOPE)
    assert [(d.summary, d.span.line) for d in raised.value.diagnostics] == [(summary, line)]


TEXT = st.text('ab"\\\n${}é😀', max_size=6)
DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXT,
    lambda d: st.lists(d) | st.dictionaries(TEXT, d),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None)
@given(DATA, st.booleans())
def test_any_document_reads_back(data, escaped):
    assert to_plain(evaluate(node(json.dumps(data, ensure_ascii=escaped, indent=1)), None)) == data


def test_a_damaged_document_is_accepted_only_if_it_is_json():
    def accepts(read, problem, text):
        try:
            read(text)
        except problem:
            return False
        return True

    for text in mutants('{"a": [1, -0.5e3, true, null, {}], "b\\u00e9\\n": {"c": "${d}"}}', 1500, seed=2):
        assert accepts(node, TrueupError, text) == accepts(json.loads, ValueError, text), text
