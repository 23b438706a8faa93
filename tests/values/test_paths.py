"""Getting, putting and walking agree with each other on any value."""

from hypothesis import given
from hypothesis import strategies as st

from tests.values.strategies import known_values, quick, values
from trueup.values.paths import find, mark_paths, marked_paths, part_at, path_keys, put, reach, walk, within
from trueup.values.types import STRING, Kind
from trueup.values.value import SENSITIVE, integer, map_of, object_of, string, unknown


def outside_sets(value):
    return list(walk(value, lambda holder: holder.type.kind is not Kind.SET))


@quick
@given(values)
def test_every_way_of_getting_gives_the_part_that_was_walked(value):
    for path, part in walk(value, lambda holder: True):
        assert find(value, path) == part
    for path, part in outside_sets(value):
        assert reach(value, path) == part_at(value, path) == part_at(value, path_keys(path)) == part


@quick
@given(values, known_values, st.data())
def test_putting_changes_that_part_and_no_other(value, new, data):
    path, old = data.draw(st.sampled_from(outside_sets(value)))
    changed = put(value, path, new)
    assert find(changed, path) == new
    assert put(value, path, old) == value
    for other, part in outside_sets(value):
        if not within(other, path) and not within(path, other):
            assert find(changed, other) == part


@quick
@given(values, st.data())
def test_a_marked_path_is_found_again(value, data):
    path, _ = data.draw(st.sampled_from(outside_sets(value)))
    assert marked_paths(mark_paths(value, [path])) == [path]


def test_putting_keeps_the_marks_of_the_holder():
    secret = map_of(STRING, {"a": string("x")}).marked(SENSITIVE)
    assert marked_paths(put(secret, ("a",), string("y"))) == [()]


def test_only_a_lifecycle_path_tells_an_attribute_from_a_key():
    value, path = object_of({"a": integer(1)}), (string("a"),)
    assert find(value, path) == integer(1)
    assert reach(value, path) is None
    assert within((*path, integer(0)), ("a",))
    assert not within(("a",), (*path, integer(0)))


def test_what_is_missing_is_null_and_what_is_in_an_unknown_is_unknown():
    value = object_of({"a": unknown()})
    assert part_at(value, ("b", 0)).is_null
    assert not part_at(value, ("a", 0)).is_known
