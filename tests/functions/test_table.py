"""What holds for every function."""

import json
import subprocess
from contextlib import suppress
from itertools import product
from pathlib import Path

import pytest

from tests.support.expressions import calculate, context_in
from trueup.base.diagnostics import Source, TrueupError
from trueup.functions.console import console_scope
from trueup.functions.table import functions
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.evaluation.scope import FunctionError, LazyFunction, Scope
from trueup.hcl.syntax.parser import parse_expression
from trueup.values.value import ANYTHING, EPHEMERAL, SENSITIVE, Value, string

TABLE = functions(context_in(Path("/nonexistent")))
EAGER = [name for name in TABLE if "::" not in name and not isinstance(TABLE[name], LazyFunction)]
AWKWARD = """[
  null, tostring(null), "", "hunter2", "%[hunter2", "/(hunter2/", "*hunter2", "10.0.0.0/8", -0,
  -1.5, 2, 1e400, 1 / 0,
  [], ["hunter2", null], { "hunter2 " = [null] }, toset([upper(later), "a"]), later, split("", later),
]"""


@pytest.mark.real_parts
@pytest.mark.parametrize("peer", ["terraform", "tofu"])
def test_every_function_of_a_peer_is_here(peer):
    listing = subprocess.run([peer, "metadata", "functions", "-json"], capture_output=True, check=True).stdout
    assert json.loads(listing)["function_signatures"].keys() <= TABLE.keys()


@pytest.fixture(scope="module")
def awkward():
    return [value.marked(SENSITIVE) for value in calculate(AWKWARD, later=ANYTHING).data]


@pytest.mark.parametrize("name", EAGER)
def test_any_arguments_give_a_value_or_an_error_that_keeps_secrets(name, awkward):
    takes_three = len(TABLE[name].parameters) == 3 or name == "lookup"
    for arguments in (row for count in range(3 + takes_three) for row in product(awkward, repeat=count)):
        try:
            assert isinstance(TABLE[name](arguments), Value)
        except FunctionError as problem:
            assert "hunter2" not in problem.message


@pytest.mark.parametrize("name", sorted(set(EAGER) - {"ephemeralasnull", "issensitive"}))
def test_a_known_result_of_ephemeral_arguments_is_ephemeral(name, awkward):
    present = [
        value.unmarked().marked(EPHEMERAL) for value in awkward if value.is_wholly_known and value.data
    ]
    for arguments in (row for count in (1, 2) for row in product(present, repeat=count)):
        with suppress(FunctionError):
            assert TABLE[name](arguments).marks & EPHEMERAL


def test_ephemeralasnull_nulls_only_what_is_ephemeral():
    result = calculate('ephemeralasnull({ a = [token], b = "kept" })', token=string("x").marked(EPHEMERAL))
    assert result == calculate('{ a = [tostring(null)], b = "kept" }')


@pytest.mark.parametrize(
    ("expr", "message"),
    [
        ("range(1e9)", "more than 1024"),
        ("setproduct(range(1000), range(1000), range(1000))", "limit of 1,000,000"),
        ('format("%999999999999d", 1)', "must not be more than"),
        ('format("%.999999999f", 1)', "must not be more than"),
        ('indent(1e12, "a\\nb")', "limit of 256 MiB"),
        ('replace(format("%900000s", ""), " ", format("%900000s", ""))', "limit of 256 MiB"),
        ('jsondecode(replace(format("%9000s", ""), " ", "["))', "nested more than"),
        ('yamldecode("${replace(format("%300s", ""), " ", "- ")}1")', "nested more than"),
        (
            'yamldecode(join("\\n", ["- &a0 [1]"], [for i in range(40) : "- &a${i + 1} [*a${i},*a${i}]"]))',
            "limit of 1,000,000",
        ),
        (
            'yamldecode(join("\\n", concat(["- &a0 [1]"], [for i in range(400) : "- &a${i + 1} [*a${i}]"])))',
            "nested more than",
        ),
        ('parseint(replace(format("%900000s", ""), " ", "9"), 10)', "too large"),
        ('regex("(a+)+$", "${replace(format("%90000s", ""), " ", "a")}b")', "did not match"),
        ('cidrsubnet("10.0.0.0/16", 8, -1)', "no subnet with this number"),
        ('type("a")', "no function named"),
    ],
)
def test_what_would_blow_up_is_refused(expr, message):
    with pytest.raises(TrueupError, match=message):
        calculate(expr)


def test_the_console_can_ask_for_a_type():
    expr = parse_expression(Source("input", "type({ a = [1, null], b = toset([]) })"))
    described = evaluate(expr, console_scope(Scope({}, TABLE)))
    assert (
        described.data
        == "object({\n    a: tuple([\n        number,\n        dynamic,\n    ]),\n    b: set(dynamic),\n})"
    )
