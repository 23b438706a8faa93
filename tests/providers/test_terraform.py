"""The built-in `terraform` provider. The expected values are those that Terraform 1.15 gives."""

import pytest

from tests.providers.driver import driving, plain
from trueup.base.addresses import TERRAFORM_PROVIDER, Mode, ProviderSource
from trueup.base.diagnostics import TrueupError
from trueup.hcl.evaluation.scope import FunctionError
from trueup.providers.package import Package
from trueup.providers.protocol import RawObject
from trueup.values.json import from_plain
from trueup.values.types import DYNAMIC, NUMBER, STRING
from trueup.values.value import NOT_NULL, SENSITIVE, null, string, unknown

DATA = "terraform_data"


@pytest.fixture
def terraform(workdir):
    async def read_remote_state(config):
        return {"from": config.data["backend"].marked(SENSITIVE), "later": unknown(NUMBER)}

    with driving(workdir, Package(TERRAFORM_PROVIDER, "1"), read_remote_state=read_remote_state) as driver:
        yield driver


@pytest.mark.parametrize(
    ("before", "after", "output", "replaced"),
    [
        (None, {}, null(), False),
        (None, {"input": "x"}, unknown(STRING), False),
        (None, {"input": ...}, unknown(DYNAMIC), False),
        (None, {"input": null(STRING)}, null(STRING), False),
        ({"input": "x"}, {"input": "x"}, string("x"), False),
        ({"input": "x"}, {"input": 1}, unknown(NUMBER), False),
        ({"input": "x"}, {}, unknown(DYNAMIC), False),
        ({"input": "x"}, {"input": "x", "triggers_replace": 1}, unknown(STRING), True),
        ({"triggers_replace": 1}, {"triggers_replace": "1"}, null(), True),
        ({"triggers_replace": [1]}, {"triggers_replace": ...}, null(), True),
    ],
)
def test_data(terraform, before, after, output, replaced):
    prior = None if before is None else terraform.take_over(DATA, terraform.apply(DATA, before))
    plan = terraform.plan(DATA, after, prior)
    assert plan.value.data["output"] == output
    assert plan.requires_replace == ([("triggers_replace",)] if replaced else [])
    assert plan.value.data["id"] == (
        prior.value.data["id"] if prior and not replaced else unknown(STRING, NOT_NULL)
    )
    if not replaced and ... not in after.values():
        applied = terraform.apply(DATA, after, prior).value
        assert applied.data["output"] == applied.data["input"] == plan.value.data["input"]


def test_import_and_move_then_plan_nothing(terraform):
    def moved(type):
        stored = RawObject(0, b'{"id":"7","triggers":{"a":"b"}}')
        return terraform.run(terraform.provider.move(ProviderSource.implied("null"), type, stored, DATA))

    for taken, config in [
        (terraform.import_(DATA, "7"), {}),
        (moved("null_resource"), {"triggers_replace": {"a": "b"}}),
    ]:
        assert plain(taken.value)["id"] == "7"
        assert terraform.plan(DATA, config, taken).value == taken.value
    with pytest.raises(TrueupError, match="Only a null_resource"):
        moved("null_other")


def test_remote_state_fills_in_defaults(terraform):
    config = {"backend": "local", "defaults": {"from": "default", "more": 1}}
    outputs = terraform.read_data("terraform_remote_state", config).value.data["outputs"]
    assert plain(outputs) == {"from": "local", "later": ..., "more": 1} and not outputs.deep_marks
    with pytest.raises(TrueupError, match="defaults: it must be an object or a map"):
        terraform.validate("terraform_remote_state", config | {"defaults": []}, Mode.DATA)


@pytest.mark.parametrize(
    ("name", "argument", "result"),
    [
        (
            "encode_expr",
            {"a": [1, "x${"], "b c": {"x": None, "yyy": [{"a": 1}, {}]}, "for": 1.5},
            '{\n  a = [1, "x$${"]\n  "b c" = {\n    x = null\n'
            "    yyy = [{\n      a = 1\n    }, {}]\n  }\n  for = 1.5\n}",
        ),
        ("encode_expr", -1, "-1"),
        (
            "encode_tfvars",
            {"a": 1, "bbb": {"x": 1, "yy": []}, "cc": "a\nb", "dddd": [1]},
            'a = 1\nbbb = {\n  x  = 1\n  yy = []\n}\ncc   = "a\\nb"\ndddd = [1]\n',
        ),
        ("encode_tfvars", {}, ""),
        ("decode_tfvars", 'a = 1 + 1 # two\nb = { c = ["d"] }', {"a": 2, "b": {"c": ["d"]}}),
    ],
)
def test_functions(terraform, name, argument, result):
    assert terraform.call(name, argument) == from_plain(result)


@pytest.mark.parametrize(
    ("name", "argument"),
    [
        ("encode_tfvars", [1]),
        ("encode_tfvars", {"a b": 1}),
        *[("decode_tfvars", t) for t in ("a {\n}", "a = b", "a =")],
    ],
)
def test_functions_refuse(terraform, name, argument):
    with pytest.raises(FunctionError):
        terraform.call(name, argument)
