"""The `assume...` functions make more known at plan time, and fail where the promise is broken."""

import pytest

from tests.support.expressions import calculate
from trueup.base.diagnostics import TrueupError
from trueup.values.json import to_plain
from trueup.values.types import STRING, list_type, map_type, set_type
from trueup.values.value import ANYTHING, unknown

LATER = {
    "word": unknown(STRING),
    "items": unknown(list_type(STRING)),
    "members": unknown(set_type(STRING)),
    "tags": unknown(map_type(STRING)),
    "anything": ANYTHING,
}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("assumenotnull(word) != null", True),
        ("assumenotnull(convert(anything, string)) == null", False),
        ('assumenotnull(assumestringprefix(word, "arn:")) == "other"', False),
        ('startswith(assumestringprefix(anything, "arn:"), "arn:")', True),
        ("length(assumelistlength(assumenotnull(items), 2, 2))", 2),
        ("length(assumelistlengthmax(assumelistlengthmin(items, 3), 3))", 3),
        ("length(assumesetlengthmin(members, 1)) > 0", True),
        ("length(assumemaplengthmax(tags, 4)) < 5", True),
        ('assumeequal(word, "a")', "a"),
        ('assumeequal(["1"], tolist([1]))', [1]),
        ('issensitive(assumeequal(sensitive("a"), "a"))', False),
        ('issensitive(assumenotnull(sensitive("a")))', True),
        ('assumesetlength(["a", "a"], 1, 1)', ["a"]),
        ("assumemaplengthmin({ a = 1 }, 1)", {"a": 1}),
        ('assumestringprefix(null, "a")', None),
    ],
)
def test_a_promise_gives_a_known_result(text, expected):
    result = calculate(text, **LATER)
    assert result.is_wholly_known
    assert to_plain(result) == expected


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("assumenotnull(tostring(null))", "not upheld"),
        ("assumenotnull(anything)", "known type"),
        ('assumestringprefix("abc", "abd")', "not upheld"),
        ('assumestringprefix("a-${word}", "b-")', "not upheld"),
        ("assumelistlengthmin([1], 2)", "not upheld"),
        ("assumemaplengthmax({ a = 1 }, 0)", "not upheld"),
        ("assumelistlength(items, 3, 2)", "not upheld"),
        ("assumesetlengthmin(members, -1)", "negative"),
        ("assumesetlengthmin(members, 1.5)", "whole number"),
        ('assumeequal("a", "b")', "does not match"),
        ('assumeequal([], "b")', "assumed type"),
    ],
)
def test_a_broken_promise_is_an_error(text, complaint):
    with pytest.raises(TrueupError, match=complaint):
        calculate(text, **LATER)
