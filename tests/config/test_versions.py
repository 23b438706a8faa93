import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trueup.base.diagnostics import TrueupError
from trueup.config.versions import Constraints, Version


@pytest.mark.parametrize(
    ("text", "allowed", "refused"),
    [
        ("", "0.0.1 9.0.0", "1.0.0-rc1"),
        ("1.2", "1.2.0 1.2.0+build", "1.2.1"),
        ("~> 1", "1.0.0 1.9.0", "0.9.0 2.0.0"),
        ("~> 1.2", "1.2.0 1.10.0", "1.1.9 2.0.0 1.3.0-beta"),
        ("~>1.2.3", "1.2.3 1.2.10", "1.2.2 1.3.0"),
        ("> 1.0, <= 2, != 1.5.0", "1.0.1 2.0.0", "1.0.0 1.5.0 2.0.1"),
        ("= 2.0.0-rc1, >= 1", "2.0.0-rc1", "2.0.0 2.0.0-rc2"),
    ],
)
def test_allows(text, allowed, refused):
    versions = f"{allowed} {refused}".split()
    assert [v for v in versions if Constraints.parse(text).allows(Version.parse(v))] == allowed.split()


def test_one_number_has_no_ceiling_outside_providers():
    assert Constraints.parse("~> 1", for_provider=False).allows(Version(2))


def test_order():
    ordered = [
        "0.9.0",
        "0.10.0",
        "1.0.0-2",
        "1.0.0-11",
        "1.0.0-alpha",
        "1.0.0-alpha.1",
        "1.0.0-beta",
        "1.0.0",
    ]
    assert [str(v) for v in sorted(map(Version.parse, reversed(ordered)))] == ordered


def test_lock_file_text():
    both = Constraints.parse("< 7, ~> 6.0, = 6.4") & Constraints.parse(">= 6.0.0, >=6, ~> 6.0.0")
    assert str(both) == ">= 6.0.0, ~> 6.0.0, ~> 6.0, 6.4.0, < 7.0.0"


@pytest.mark.parametrize(
    "text", ["latest", ">= 1 < 2", "1.0,", "=> 1", "^1.2", "1.x", "9" * 5000], ids=range(7)
)
def test_refused(text):
    with pytest.raises(TrueupError, match="Invalid version constraint"):
        Constraints.parse(text)


OPERATORS = st.sampled_from(["", "=", "!=", ">", ">=", "<", "<=", "~>"])
NUMBERS = st.lists(st.sampled_from("012"), min_size=1, max_size=3).map(".".join)


@given(st.lists(st.tuples(OPERATORS, NUMBERS).map("".join)).map(",".join))
def test_text_round_trips(text):
    constraints = Constraints.parse(text)
    assert Constraints.parse(str(constraints)) == constraints


@pytest.mark.parametrize("seed", range(5))
def test_a_range_of_releases_is_allowed_exactly_if_one_of_them_is(seed):
    dice = random.Random(seed)
    operators = ["=", "!=", "<", "<=", ">", ">=", "~>"]
    releases = [Version(1, minor, patch) for minor in range(11, 18) for patch in range(12)]
    for _ in range(100):
        terms = [
            f"{dice.choice(operators)} 1.{dice.randint(10, 18)}.{dice.randint(0, 4)}"
            for _ in range(dice.randint(1, 4))
        ]
        constraints = Constraints.parse(", ".join(terms), for_provider=False)
        expected = any(map(constraints.allows, releases))
        assert constraints.allows_a_release(releases[0], releases[-1]) is expected, terms
