import pytest

from tests.hcl.samples import expression, value
from trueup.base.diagnostics import TrueupError
from trueup.hcl.evaluation.constraints import read_constraint, type_text
from trueup.hcl.evaluation.scope import Scope
from trueup.values.convert import ConversionError
from trueup.values.json import to_plain
from trueup.values.types import STRING
from trueup.values.value import SENSITIVE, null, string, unknown


def constraint(text):
    return read_constraint(expression(text))


@pytest.mark.parametrize(
    "text", ["any", "map(set(bool))", "tuple([string,number])", "object({a=any,b=optional(list(string))})"]
)
def test_a_type_is_written_as_it_is_read(text):
    assert type_text(constraint(text).type) == text


def test_the_plain_type_has_nothing_optional():
    assert (
        type_text(constraint("list(object({a=optional(bool, true)}))").plain_type) == "list(object({a=bool}))"
    )


@pytest.mark.parametrize(
    ("text", "given", "result"),
    [
        ("object({a=optional(string, 1), b=optional(bool)})", "{}", {"a": "1", "b": None}),
        ("object({a=optional(number, 1)})", "{a=null, extra=2}", {"a": 1}),
        ("object({a=optional(number, 1)})", "null", None),
        ("object({a=optional(object({b=optional(number, 1)}), {})})", "{}", {"a": {"b": 1}}),
        ("object({a=optional(object({b=optional(number, 1)}))})", "{}", {"a": None}),
        (
            "map(object({a=optional(number, 1)}))",
            "{x={}, y={a=2}, z=null}",
            {"x": {"a": 1}, "y": {"a": 2}, "z": None},
        ),
        ("set(object({a=optional(number, 1)}))", "[{}, {a=1}]", [{"a": 1}]),
        ("tuple([bool, object({a=optional(number, 1)})])", "[true, {}]", [True, {"a": 1}]),
        ("list(object({a=optional(bool, true), b=number}))", "true ? [{b=1}] : []", [{"a": True, "b": 1}]),
        ("object({a=optional(list(string), []), b=number})", "true ? {b=1} : {}", {"a": [], "b": 1}),
    ],
)
def test_defaults_come_before_conversion(text, given, result):
    applied = constraint(text).apply(value(given).marked(SENSITIVE))
    assert (to_plain(applied), applied.type, applied.is_sensitive) == (
        result,
        constraint(text).plain_type,
        True,
    )


@pytest.mark.parametrize(
    ("text", "given", "stays_sensitive"),
    [
        ("object({key=string, port=optional(number)})", "{ key = absent }", False),
        ("object({key=any})", "{ key = absent }", False),
        ("list(object({key=optional(string)}))", "[{ key = absent }]", False),
        ("set(string)", "[absent]", False),
        ("object({key=optional(string)})", "{ key = absent }", True),
        ("list(object({key=string}))", "[{ key = absent }]", True),
        ("map(string)", "{ key = absent }", True),
        ("list(string)", "[absent]", True),
        ("object({key=string, port=optional(number)})", "{ key = secret }", True),
        ("object({key=string, port=optional(number)})", "{ key = later }", True),
    ],
)
def test_a_sensitive_null_loses_its_mark_where_it_does_in_the_peers(text, given, stays_sensitive):
    names = {"absent": null(STRING), "secret": string("hunter2"), "later": unknown(STRING)}
    scope = Scope({name: each.marked(SENSITIVE) for name, each in names.items()}, {})
    assert bool(constraint(text).apply(value(given, scope)).deep_marks) is stays_sensitive


def test_a_value_of_another_shape_is_refused():
    with pytest.raises(ConversionError):
        constraint("list(object({a=optional(number, 1)}))").apply(value("[[1]]"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("strng", 'Did you mean "string"'),
        ('"string"', "A type is string"),
        ("string(1)", "A type is string"),
        ("list", r"list\(string\)"),
        ("map(string, bool)", "takes one argument"),
        ("object([string])", "takes one argument"),
        ("list(optional(string))", "Only an object's attribute"),
        ('object({"a"=string})', "without quotes"),
        ("object({a=string, a=bool})", "declared twice"),
        ("object({a=optional()})", r"optional\(TYPE\)"),
        ('object({a=optional(number, "x")})', "Invalid default value"),
        ("object({a=optional(number, var.x)})", "Variables not allowed"),
    ],
)
def test_a_bad_constraint_says_what_to_write(text, message):
    with pytest.raises(TrueupError, match=message):
        constraint(text)
