"""The comparison of two plans' JSON."""

import copy
import random

import pytest

from trueup.comparing.plans import Gap, Section, Sensitive, differences, parse_plan, path_text


def plan(*entries, **sections):
    return {"resource_changes": list(entries), **sections}


def entry(address="a.b", actions=("create",), top=(), **change):
    return {"address": address, "change": {"actions": list(actions), **change}, **dict(top)}


def told(ours, theirs):
    return [(one.address, path_text(one.path), one.ours, one.theirs) for one in differences(ours, theirs)]


def test_spelling_does_not_count():
    values = {"after": {"tags": {"a": 1}, "list": [1, None]}}
    terse = entry(**values, after_unknown={"id": True, "list": [False, True]}, replace_paths=[["x"], ["y"]])
    wordy = entry(
        **values,
        after_unknown={"id": True, "tags": {"a": False}, "list": [False, True], "gone": False},
        after_sensitive={"tags": {}, "list": [False, False]},
        replace_paths=[["y"], ["x"]],
    )
    opened = entry("ephemeral.a.b", ["open"], {"mode": "ephemeral"})
    assert told(plan(terse, entry("c.d")), plan(entry("c.d"), wordy, opened, resource_drift=[])) == []


@pytest.mark.parametrize(
    ("ours", "theirs", "want"),
    [
        ({"after": {"n": 1}}, {"after": {"n": True}}, ("after.n", 1, True)),
        ({"after": {"n": None}}, {"after": {}}, ("after.n", None, Gap.ABSENT)),
        ({"after": {"n": []}}, {"after": {"n": None}}, ("after.n", [], None)),
        ({"after": [None], "after_unknown": [True]}, {"after": [None]}, ("after[0]", Gap.UNKNOWN, None)),
        ({"before": {"a b": [1]}}, {"before": {"a b": [1, 2]}}, ('before["a b"][1]', Gap.ABSENT, 2)),
        ({"after": [1], "after_sensitive": [True]}, {"after": [1]}, ("after_sensitive[0]", True, False)),
        ({"replace_paths": [["a", 0]]}, {}, ("replace_paths", "a[0]", Gap.ABSENT)),
        ({"importing": {"id": "x"}}, {"importing": {"id": "y"}}, ("importing.id", "x", "y")),
        ({"top": {"action_reason": "why"}}, {}, ("action_reason", "why", Gap.ABSENT)),
        ({"top": {"previous_address": "a.c"}}, {}, ("previous_address", "a.c", Gap.ABSENT)),
        (
            {"actions": ["delete", "create"], "after": 1},
            {"actions": ["create", "delete"], "after": 2},
            ("actions", "delete, create", "create, delete"),
        ),
    ],
)
def test_each_fact_counts(ours, theirs, want):
    assert told(plan(entry(**ours)), plan(entry(**theirs))) == [("a.b", *want)]


def test_every_section_counts():
    check = {"address": {"to_display": "check.up"}, "status": "pass"}
    full = plan(
        entry(),
        resource_drift=[entry()],
        output_changes={"url": entry()["change"]},
        checks=[check],
        action_invocations=[{"address": "action.a.b"}],
    )
    assert list(dict.fromkeys(one.section for one in differences(full, {}))) == list(Section)


def test_what_either_plan_marks_is_hidden_on_both_sides_with_its_keys():
    marked = entry(after={"env": {"KEY-ONE": "hunter2"}}, after_sensitive={"env": True})
    (found,) = differences(plan(marked), plan(entry(after={"env": {"KEY-TWO": "hunter3"}})))
    assert found.path == ("after", "env") and found.theirs == Sensitive({"KEY-TWO": "hunter3"})
    assert "hunter" not in repr(found) and "KEY" not in repr(found)


def test_deposed_objects_are_paired_by_value():
    def deposed(key, id):
        return entry(actions=["delete"], top={"deposed": key}, before={"id": id})

    ours = plan(entry(), deposed("01", "x"), deposed("02", "y"))
    assert told(ours, plan(deposed("03", "y"), deposed("04", "x"), entry())) == []
    assert told(ours, plan(entry(), deposed("01", "x"))) == [
        ("a.b (deposed 2)", "actions", "delete", Gap.ABSENT)
    ]


def test_numbers_are_not_rounded():
    def with_number(digits):
        return parse_plan('{"output_changes": {"n": {"actions": ["create"], "after": ' + digits + "}}}")

    assert differences(with_number("0.10000000000000000000001"), with_number("0.1"))
    assert not differences(with_number("1e2"), with_number("100"))


@pytest.mark.parametrize("seed", range(50))
def test_one_changed_leaf_is_found_at_its_path_and_nothing_else(seed):
    dice = random.Random(seed)

    def tree(depth):
        if not depth:
            return dice.choice([None, True, 0, 1, "", "a"])
        items = [tree(dice.randrange(depth)) for _ in range(dice.randint(1, 4))]
        return items if dice.random() < 0.5 else {f"k{at}": item for at, item in enumerate(items)}

    ours = entry(after=tree(4))
    theirs = copy.deepcopy(ours)
    holder, path = theirs["change"], ["after"]
    while isinstance(inner := holder[path[-1]], dict | list):
        holder = inner
        path.append(dice.choice(list(inner) if isinstance(inner, dict) else range(len(inner))))
    holder[path[-1]] = "planted"
    assert [list(one.path) for one in differences(plan(ours), plan(theirs))] == [path]
