"""Finding secrets in a state, and masking them in a diff."""

import pytest

from tests.state.samples import at, thing
from trueup.state.format.diff import differences
from trueup.state.format.model import State
from trueup.state.format.secrets import find_secrets
from trueup.values.value import SENSITIVE, integer, string

SECRET = "correct-horse"


def holding(*paths, **attributes):
    return State(objects={at("a"): thing("a", **attributes)._replace(sensitive_paths=paths)})


def typed(value):
    return {"value": value, "type": ["object", dict.fromkeys(value, "string")]}


@pytest.mark.parametrize(
    ("state", "found"),
    [
        (holding(("key",), key=SECRET), [("key", False)]),
        (holding(("key",), ("tags",), key=None, tags={}), []),
        (holding(("rules", integer(1), "key"), rules=[{"key": "x"}, {"key": 1}]), [("rules[1].key", False)]),
        (holding(("tags",), tags={SECRET: "x"}), [("tags", False)]),
        (holding(("tags", string("a b")), tags={"a b": "x", "c": "x"}), [('tags["a b"]', False)]),
        (
            holding(("input", "k"), input=typed({"k": SECRET}), output=typed({"k": SECRET})),
            [("input.k", False), ("output.k", True)],
        ),
        (holding(("env", "value"), env={"type": "string", "value": "x"}), [("env.value", False)]),
    ],
)
def test_places(state, found):
    assert [(secret.path, secret.copy) for secret in find_secrets(state)] == found


def test_the_schema_and_outputs_count_too():
    state = holding(key=SECRET)
    state.outputs = {"marked": string("x").marked(SENSITIVE), "leaked": string(SECRET), "plain": string("y")}
    assert find_secrets(state, lambda address, stored: [("key",)]) == [
        ("terraform_data.a", "key", False),
        ("output.leaked", "", True),
        ("output.marked", "", False),
    ]


@pytest.mark.parametrize(
    ("before", "after", "changes"),
    [
        (holding(size=1, same=2), holding(size=3, same=2), [("size", 1, 3, False)]),
        (holding(list=[1]), holding(list=[1, {"a": 2}]), [("list[1]", None, {"a": 2}, False)]),
        (holding(("key",), key="x"), holding(key="y"), [("key", None, None, True)]),
        (holding(block=None), holding(("block", "key"), block={"key": "x"}), [("block", None, None, True)]),
        (holding(("tags",), tags={"x": 1}), holding(("tags",), tags={"y": 1}), [("tags", None, None, True)]),
        (
            holding(("key",), key=SECRET, url=""),
            holding(("key",), key=SECRET, url=f"db://{SECRET}@h"),
            [("url", None, None, True)],
        ),
    ],
)
def test_changed_attributes(before, after, changes):
    assert differences(before, after) == [("terraform_data.a", "changed", tuple(changes))]


def test_objects_outputs_and_taint():
    before = State(objects={at("a"): thing("a"), at("b"): thing("b")}, outputs={"o": string("x")})
    objects = {at("a"): thing("a")._replace(tainted=True), at("c", "00000001"): thing("c")}
    after = State(objects=objects, outputs={"o": string("y").marked(SENSITIVE), "p": string("z")})
    assert differences(before, after) == [
        ("terraform_data.a", "changed", (("(tainted)", False, True, False),)),
        ("terraform_data.b", "removed", ()),
        ("terraform_data.c (deposed object 00000001)", "added", ()),
        ("output.o", "changed", (("value", None, None, True),)),
        ("output.p", "added", ()),
    ]
