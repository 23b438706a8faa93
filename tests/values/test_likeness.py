"""The loose comparison, and that detecting drift and proving an edit mean the same by empty."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.values.strategies import quick, types, values_of
from trueup.editing.origins.likeness import altered_places
from trueup.engine.compare import known_differences
from trueup.knowledge.model import Knowledge
from trueup.schema import Attribute, Block
from trueup.values.equality import same
from trueup.values.likeness import Loose, alike, differing, fingerprint
from trueup.values.paths import part_at
from trueup.values.sets import set_of
from trueup.values.types import BOOL, DYNAMIC, NUMBER, STRING, list_type
from trueup.values.value import FALSE, SENSITIVE, integer, list_of, map_of, null, object_of, string, unknown

options = st.sampled_from([Loose.NOTHING, *Loose, Loose.PROVIDER_NOISE])


def pairs(unknowns):
    return types.flatmap(lambda type: st.tuples(values_of(type, unknowns), values_of(type, unknowns)))


@pytest.mark.slow
@quick
@given(pairs(unknowns=True), options)
def test_order_and_marks_are_of_no_account(pair, loose):
    first, second = pair
    assert set(differing(first, second, loose)) == set(differing(second, first, loose))
    assert alike(first, first.marked(SENSITIVE), loose)


@quick
@given(pairs(unknowns=True), options)
def test_an_option_only_ever_overlooks_more(pair, loose):
    assert alike(*pair, Loose.NOTHING) <= alike(*pair, loose) <= alike(*pair, Loose.PROVIDER_NOISE)


@pytest.mark.slow
@quick
@given(pairs(unknowns=False))
def test_places_that_differ_hold_the_difference(pair):
    for keys in differing(*pair):
        assert not same(*(part_at(value, keys[:-1]) for value in pair))
    if alike(*pair, Loose.ZEROS):
        assert fingerprint(pair[0]) == fingerprint(pair[1])


def detected_and_proved(first, second):
    """Whether detection reports a difference in an argument, and whether the proof of an edit sees one."""
    shape = Block(attributes={"a": Attribute(DYNAMIC, optional=True)})
    old, new = object_of({"a": first}), object_of({"a": second})
    return bool(known_differences(shape, Knowledge(), "thing", old, new)), bool(altered_places(old, new))


@pytest.mark.slow
@quick
@given(pairs(unknowns=False))
def test_the_proof_sees_every_difference_that_detection_does(pair):
    detected, proved = detected_and_proved(*pair)
    assert detected <= proved


EMPTY, NO_STRINGS = string(""), list_of(STRING, [])
UNSET_BLOCK, EMPTY_BLOCK = object_of({"b": null(STRING)}), object_of({"b": EMPTY})


@pytest.mark.parametrize(
    ("first", "second", "differ"),
    [
        (null(STRING), EMPTY, False),
        (null(list_type(STRING)), NO_STRINGS, False),
        (UNSET_BLOCK, EMPTY_BLOCK, False),
        (set_of(EMPTY_BLOCK.type, [UNSET_BLOCK]), set_of(EMPTY_BLOCK.type, [EMPTY_BLOCK]), False),
        (map_of(STRING, {}), map_of(STRING, {"k": null(STRING)}), False),
        (map_of(STRING, {}), map_of(STRING, {"k": EMPTY}), True),
        (map_of(STRING, {"k": null(STRING)}), map_of(STRING, {"k": EMPTY}), True),
        (map_of(NO_STRINGS.type, {}), map_of(NO_STRINGS.type, {"k": NO_STRINGS}), True),
        (list_of(STRING, [string("x")]), list_of(STRING, [string("x"), EMPTY]), True),
        (list_of(UNSET_BLOCK.type, []), list_of(UNSET_BLOCK.type, [UNSET_BLOCK]), True),
        (null(UNSET_BLOCK.type), UNSET_BLOCK, True),
    ],
)
def test_detection_and_proof_agree_on_what_is_empty(first, second, differ):
    assert detected_and_proved(first, second) == detected_and_proved(second, first) == (differ, differ)


@pytest.mark.parametrize(
    ("first", "second", "option"),
    [
        (null(BOOL), FALSE, Loose.ZEROS),
        (null(NUMBER), integer(0), Loose.ZEROS),
        (string("x"), unknown(STRING), Loose.UNKNOWNS),
        (string('{"a": 1, "b": 2}'), string('{"b":2,"a":1}'), Loose.JSON_LAYOUT),
    ],
)
def test_each_option_overlooks_what_it_names(first, second, option):
    assert alike(first, second, option)
    assert not alike(first, second, ~option)
