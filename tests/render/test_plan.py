from textwrap import dedent

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.render.plans import change, plan_of, thing, update
from trueup.base.addresses import Instance
from trueup.engine.changes import Action, OutputChange, PlanMode, Reason
from trueup.render.markdown import plan_markdown
from trueup.render.plan import plan_text
from trueup.render.style import PLAIN
from trueup.schema import Attribute, Block, Nested, Nesting
from trueup.values.json import from_plain
from trueup.values.types import STRING
from trueup.values.value import ANYTHING, EPHEMERAL, NULL, SENSITIVE, object_of, string, tuple_of

INNER = Block({"a": Attribute(STRING), "b": Attribute(STRING)})


def nested_attribute(nesting):
    nested = Nested(nesting, INNER)
    return Block({"x": Attribute(nested.attribute_type, nested=nested)})


def nested_block(nesting):
    return Block(blocks={"x": Nested(nesting, INNER)})


ONE, TWO = {"a": "1", "b": "same"}, {"a": "2", "b": "same"}
NESTED = [
    (nested_attribute(Nesting.SINGLE), ONE, {"a": None, "b": "same"}, """
        ~ x = { # forces replacement
            - a = "1" -> null
              # (1 unchanged attribute hidden)
          }"""),
    (nested_attribute(Nesting.LIST), [ONE, ONE], [ONE, TWO], """
        ~ x = [ # forces replacement
            ~ {
                ~ a = "1" -> "2"
                  # (1 unchanged attribute hidden)
              },
              # (1 unchanged element hidden)
          ]"""),
    (nested_attribute(Nesting.SET), [ONE], [ONE, TWO], """
        ~ x = [
            + { # forces replacement
                + a = "2"
                + b = "same"
              },
              # (1 unchanged element hidden)
          ]"""),
    (nested_attribute(Nesting.MAP), {"k": ONE}, {}, """
        ~ x = {
            - "k" = { # forces replacement
                - a = "1" -> null
                - b = "same" -> null
              },
          }"""),
    (nested_block(Nesting.MAP), {"k": ONE, "l": ONE}, {"k": TWO, "l": ONE}, """
        ~ x "k" { # forces replacement
            ~ a = "1" -> "2"
              # (1 unchanged attribute hidden)
          }

          # (1 unchanged block hidden)"""),
]  # fmt: skip


@pytest.mark.parametrize(("block", "before", "after", "expected"), NESTED)
def test_nested_attributes_and_labelled_blocks(block, before, after, expected):
    sides = [from_plain({"x": side}, block.type) for side in (before, after)]
    text = plan_text(plan_of(change(Action.UPDATE, *sides, replace_paths=(("x",),)), block=block), PLAIN)
    body = text.split('"a" {\n')[1].split("\n    }\n")[0]
    assert dedent(body) == dedent(expected).lstrip("\n")


@pytest.mark.parametrize(
    ("action", "expected"),
    [
        (Action.CREATE, "+ key = (write-only attribute)\n"),
        (Action.DELETE, "- key = (write-only attribute) -> null\n"),
        (Action.UPDATE, "# (1 unchanged attribute hidden)\n"),
    ],
)
def test_write_only_attributes_follow_their_block(action, expected):
    block = Block({"id": Attribute(STRING), "key": Attribute(STRING, write_only=True)})
    before, after = (object_of({"id": string(id), "key": string("leak")}) for id in "12")
    sides = (None if action is Action.CREATE else before, None if action is Action.DELETE else after)
    text = plan_text(plan_of(change(action, *sides), block=block), PLAIN)
    assert expected in text and "leak" not in text


MOVED = {"moved_from": Instance.parse("demo_thing.old")}


@pytest.mark.parametrize(
    ("action", "more", "expected"),
    [
        (Action.DELETE_THEN_CREATE, {"reason": Reason.TAINTED}, "a is tainted, so must be replaced\n-/+ "),
        (Action.CREATE_THEN_DELETE, {"reason": Reason.REQUESTED}, "a will be replaced, as requested\n+/- "),
        (Action.DELETE, {"deposed": "0a1b"}, "a (deposed object 0a1b) will be destroyed\n  # (left over"),
        (Action.DELETE, {"reason": Reason.WRONG_REPETITION}, "(because resource uses count or for_each)"),
        (Action.DELETE, {"reason": Reason.NOT_ENABLED}, "(because enabled is false)"),
        (
            Action.DELETE,
            {"reason": Reason.NO_MOVE_TARGET, **MOVED},
            "demo_thing.old was moved to demo_thing.a,",
        ),
        (Action.UPDATE, MOVED, "updated in-place\n  # (moved from demo_thing.old)\n"),
        (
            Action.NOOP,
            {"importing": "i", "generated_config": "x"},
            "imported\n  # (config will be generated)",
        ),
    ],
)
def test_the_comment_says_why(action, more, expected):
    assert expected in plan_text(plan_of(change(action, thing(1), thing(1), **more)), PLAIN)


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ({}, "No changes. Your infrastructure matches the configuration."),
        ({"mode": PlanMode.DESTROY}, "No changes. No objects need to be destroyed."),
        ({"mode": PlanMode.REFRESH_ONLY}, "No changes. Your infrastructure still matches the configuration."),
        ({"errored": True}, "Planning failed."),
    ],
)
def test_nothing_to_do(more, expected):
    dropped_data = change(Action.DELETE, thing(1), address="data.demo_thing.gone")
    plan = plan_of(change(Action.NOOP, thing(1), thing(1)), dropped_data, **more)
    assert plan_text(plan, PLAIN).startswith(f"\n{expected}")


@pytest.mark.parametrize(
    ("mode", "paths", "shown"),
    [
        (PlanMode.NORMAL, [], ""),
        (PlanMode.NORMAL, [("id",)], ""),
        (PlanMode.NORMAL, [("data", "a")], "a"),
        (PlanMode.NORMAL, [()], "ab"),
        (PlanMode.REFRESH_ONLY, [], "ab"),
    ],
)
def test_drift_is_shown_where_the_plan_refers_to_it(mode, paths, shown):
    drift = update({"a": 1, "b": 1}, {"a": 2, "b": 2})
    planned = [change(Action.CREATE, None, thing(0), "demo_thing.b")] if mode is PlanMode.NORMAL else []
    plan = plan_of(*planned, mode=mode, drift=[drift], relevant=[(drift.address, path) for path in paths])
    text = plan_text(plan, PLAIN)
    assert "".join(name for name in "ab" if f"~ {name} = 1 -> 2" in text) == shown
    assert ("changed outside" in text) == bool(shown)


def containers(parts):
    return st.lists(parts, max_size=3).map(tuple_of) | st.dictionaries(st.sampled_from("ab"), parts).map(
        object_of
    )


def secret(parts):
    return st.builds(lambda value, mark: value.marked(mark), parts, st.sampled_from([SENSITIVE, EPHEMERAL]))


leaks = st.sampled_from(["leak", "leak\nleak", '{"leak": 1}']).map(string)
public = st.sampled_from([NULL, string(""), string("x"), string("[1]"), string("a\nb"), from_plain(1)])
known = st.recursive(public | secret(st.recursive(leaks, containers, max_leaves=3)), containers, max_leaves=6)


@given(known, known | st.just(ANYTHING))
def test_a_marked_value_never_appears(before, after):
    outputs = {"o": OutputChange("o", Action.UPDATE, before, after)}
    plan = plan_of(update(before, after), outputs=outputs)
    assert "leak" not in plan_text(plan, PLAIN) + plan_markdown(plan)


@pytest.mark.parametrize("control", ["\x1b[2J", "\x9b2J", "\r", "\b", "\u202e"])
def test_a_cloud_cannot_drive_the_terminal(control):
    text = f"a{control}b"
    data = {"line": text, "lines": f"{text}\n{text}", text: 1, "json": '{"a": "\\u001b\\ud800\\nb"}'}
    printed = plan_text(plan_of(update(None, data, importing=text)), PLAIN)
    assert printed.replace("\n", "").isprintable()


def test_json_too_deep_to_lay_out_is_printed_as_a_string():
    deep = "[" * 5000 + "]" * 5000
    assert f'+ data = "{deep}"' in plan_text(plan_of(update(None, deep)), PLAIN)


def test_one_edit_in_a_long_list_prints_a_few_lines():
    text = plan_text(plan_of(update(list(range(30_000)), [-1, *range(29_999), -2])), PLAIN)
    assert "# (29997 unchanged elements hidden)" in text
