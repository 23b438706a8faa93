"""Any change to any layout of YAML gives the wanted value, and leaves the other lines alone."""

import json
import random

import pytest
import yaml

from trueup.editing.origins import yaml_text
from trueup.editing.origins.differences import Comparison
from trueup.editing.origins.goals import Document
from trueup.values.json import from_plain
from trueup.values.value import NULL

TEXTS = [
    *(
        "plain",
        "two words",
        "",
        " padded ",
        "on",
        "No",
        "null",
        "~",
        "1",
        "1.0",
        "0x1F",
        "1_000",
        "1:20",
        "256Mi",
    ),
    *(
        "2024-01-02",
        "a: b",
        "a #b",
        "- a",
        "*a",
        "&a",
        "!a",
        "[a]",
        "{a}",
        "a, b",
        "it's",
        '"q"',
        "\\n",
        "|",
        "---",
    ),
    *(
        "one\ntwo\n",
        "one\ntwo",
        "\n",
        "one\n\n",
        " one\ntwo\n",
        "one\r\n",
        "tab\t",
        "é😀",
        "\x85",
        "\u2028",
        "${x}",
    ),
]


def some_value(rng, depth=0):
    kind = rng.random() * (1 if depth else 0.3) + (depth > 2)
    if kind < 0.3:
        keys = rng.sample(["a", "b", "c", "name", "on", "x y", "a:b", "1"], rng.randint(int(not depth), 4))
        return {key: some_value(rng, depth + 1) for key in keys}
    if kind < 0.5:
        return [some_value(rng, depth + 1) for _ in range(rng.randint(0, 4))]
    return rng.choice([rng.choice(TEXTS), rng.choice(TEXTS), rng.randint(0, 9), True, None])


def changed(rng, value, depth=0):
    if depth and rng.random() < 0.15:
        return some_value(rng, depth)
    if isinstance(value, dict):
        kept = {key: changed(rng, item, depth + 1) for key, item in value.items() if rng.random() > 0.2}
        return kept | ({"new": some_value(rng, depth + 1)} if rng.random() < 0.3 else {})
    if isinstance(value, list):
        items = [changed(rng, item, depth + 1) for item in value if rng.random() > 0.2]
        if rng.random() < 0.4:
            items.insert(rng.randint(0, len(items)), some_value(rng, depth + 1))
        return items
    return value


class Indented(yaml.SafeDumper):
    def increase_indent(self, flow=False, indentless=False):
        return super().increase_indent(flow, False)


def edited(text, wanted):
    goals = Comparison(deep=False).goals((Document(),), yaml_text.decoded(text), NULL, wanted)
    return yaml_text.respliced(text, [goal.inward() for goal in goals])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_any_change_gives_the_wanted_value(seed):
    rng = random.Random(seed)
    for _ in range(60):
        old = {"first": 1, "rest": some_value(rng)}
        new = {"first": 1, "rest": changed(rng, old["rest"])}
        text = "# top\n" + yaml.dump(
            json.loads(json.dumps(old)),
            Dumper=rng.choice([yaml.SafeDumper, Indented]),
            default_flow_style=rng.choice([False, False, None]),
            indent=rng.choice([2, 4]),
            width=rng.choice([30, 200]),
            line_break=rng.choice(["\n", "\r\n"]),
        )
        text = rng.choice([text, text.rstrip("\r\n"), text + "# end\n"])
        result = edited(text, from_plain(new))
        assert yaml_text.decoded(result) == from_plain(new), text
        assert yaml.safe_load(result) == new, "YAML 1.1 reads it otherwise"
        assert result.startswith("# top\n") and ("# end" in result) == ("# end" in text)


@pytest.mark.parametrize(
    ("before", "wanted", "after"),
    [
        ("a:\nb: 1\n", {"a": "x", "b": 1}, "a: x\nb: 1\n"),
        ("a: # why\nb: 1\n", {"a": [1], "b": 1}, "a: [1] # why\nb: 1\n"),
        ("a: |\n  one\n\nb: 1\n", {"a": "one\ntwo\n", "b": 1}, "a: |\n  one\n  two\n\nb: 1\n"),
        ("a: &x 1\nb: *x\n", {"a": 2, "b": 1}, "a: &x 2\nb: *x\n"),
        ("a: &x 1\nb: *x\n", {"a": 2, "b": 2}, "a: &x 2\nb: *x\n"),
        ("- a: 1 # gone\n  # stays\n  b: 2\n", [{"b": 2}], "- # stays\n  b: 2\n"),
        ("a:\n  - 1\n  # two\n  - 2\n  - 3\n", {"a": [1, 3]}, "a:\n  - 1\n  # two\n  - 3\n"),
    ],
)
def test_comments_blocks_and_anchors(before, wanted, after):
    assert edited(before, from_plain(wanted)) == after
