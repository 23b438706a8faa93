"""Unified diffs."""

import difflib

import pytest

from trueup.editing.diffs import unified_diff

LINES = "".join(f"{number}\n" for number in range(20))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", ""),
        ("", "a\n"),
        ("a\n", ""),
        ("a\n", "b\n"),
        (LINES, LINES),
        (LINES, LINES.replace("5\n", "x\ny\n")),
    ],
)
def test_the_layout_is_the_usual_one(before, after):
    usual = difflib.unified_diff(before.splitlines(True), after.splitlines(True), "a", "b")
    assert unified_diff(before, after, "a", "b") == "".join(usual)


def test_small_edits_to_code_that_repeats_stay_small():
    edited = LINES.replace("\n9\n", "\n")
    diff = unified_diff(f"first\n{LINES}second\n{edited}", f"first\n{edited}second\n{LINES}", "a", "b")
    assert [line for line in diff.splitlines()[2:] if line[0] in "+-"] == ["-9", "+9"]
