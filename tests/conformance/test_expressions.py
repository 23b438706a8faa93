"""Expressions give what Terraform 1.15 and OpenTofu 1.11 gave, as recorded in `expressions/`.

A case has `want`, and also `or` where the two differ. Each was planned as the output `[expr]`.
A case with `since` is no recording: that later release changed the result, according to its changelog.
"""

import json
import re
from decimal import Decimal
from pathlib import Path

import pytest

from tests.support.expressions import calculate
from trueup.base.diagnostics import Source, TrueupError
from trueup.hcl.syntax.parser import parse_expression
from trueup.hcl.syntax.references import references
from trueup.values.json import dumps, to_plain, type_to_json
from trueup.values.types import STRING
from trueup.values.value import NOT_NULL, unknown

# To compress a long text takes seconds.
SLOW = re.compile(r"base64gzip.*range\(", re.S)
FILES = sorted(Path(__file__).with_name("expressions").glob("*.jsonl"))
UNKNOWNS = """{
  unknown_string = id
  unknown_number = length(id)
  unknown_bool   = id == "x"
  unknown_list   = split(",", id)
  unknown_any    = jsondecode(id)
}"""


@pytest.fixture(scope="module")
def local():
    return calculate(UNKNOWNS, id=unknown(STRING, NOT_NULL))


def recorded_number(digits):
    exact = Decimal(digits)
    if exact == exact.to_integral_value():
        return int(exact)
    return float(digits) if Decimal(repr(float(digits))) == exact else f"<number {exact:.30g}>"


def recorded(data):
    return json.loads(dumps(data), parse_float=recorded_number)


def known_parts(value):
    if not value.is_present or value.type.is_primitive:
        return to_plain(value)
    if value.type.is_keyed:
        return {key: known_parts(item) for key, item in value.data.items() if item.is_known}
    return [known_parts(item) for item in value.data]


def unknown_parts(value):
    if not value.is_present or value.type.is_primitive:
        return not value.is_known
    if value.type.is_keyed:
        return {key: part for key, item in value.data.items() if (part := unknown_parts(item)) is not False}
    return [unknown_parts(item) for item in value.data]


def names_an_undeclared_local(text, local):
    """A module refuses this before it evaluates anything, so `try` can't catch it."""
    found = references(parse_expression(Source("test.tf", text)))
    return any(name.root == "local" and name.steps[0].key not in local.data for name in found)


def outcome(expr, local):
    text = f"[\n{expr}\n]"
    try:
        if names_an_undeclared_local(text, local):
            return {"error": True}
        output = calculate(text, local=local)
    except TrueupError:
        return {"error": True}
    if not output.is_wholly_known:
        return {"unknown": unknown_parts(output), "known": recorded(known_parts(output))}
    return {"value": recorded(to_plain(output.data[0])), "type": type_to_json(output.data[0].type)}


def cases_in(*files):
    """Each case, by its file and line."""
    return {
        f"{file.name}:{number}": json.loads(line)
        for file in files
        for number, line in enumerate(file.read_bytes().splitlines(), 1)
    }


def check(cases, local):
    """Thousands of tests would take longer to set up than to run, so one reports every case that is wrong."""
    assert cases
    wrong = []
    for place, case in cases.items():
        accepted = [json.dumps(case[key], sort_keys=True) for key in ("want", "or") if key in case]
        try:
            found = json.dumps(outcome(case["expr"], local), sort_keys=True)
        except Exception as problem:
            problem.add_note(f"{place}: {case['expr']}")
            raise
        if found not in accepted:
            wrong.append(f"{place}: {case['expr']}\n  gave {found}\n  not  {' or '.join(accepted)}")
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_expressions_give_what_a_peer_gave(file, local):
    check({place: case for place, case in cases_in(file).items() if not SLOW.search(case["expr"])}, local)


@pytest.mark.slow
def test_long_texts_are_compressed_as_a_peer_compressed_them(local):
    check({place: case for place, case in cases_in(*FILES).items() if SLOW.search(case["expr"])}, local)


@pytest.mark.slow
def test_a_module_takes_every_expression_that_a_peer_took(folder):
    """A plan also checks references and saves the values, which evaluating alone leaves out."""
    cases = [case for case in cases_in(*FILES).values() if "value" in case["want"] and "or" not in case]
    outputs = [
        f'output "e{n}" {{\nsensitive = true\nvalue = [\n{c["expr"]}\n]\n}}' for n, c in enumerate(cases)
    ]
    unknowns = re.sub(r"\bid\b", "terraform_data.later.id", UNKNOWNS)
    folder.write("\n".join(['resource "terraform_data" "later" {}', f"locals {unknowns}", *outputs]))
    folder("plan -out=saved")
    planned = json.loads(folder("show -json saved").out, parse_float=recorded_number)["output_changes"]
    for number, case in enumerate(cases):
        assert planned[f"e{number}"]["after"] == [case["want"]["value"]], case["expr"]
