import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.values.strategies import known_values, quick, types, values, values_of
from trueup.values.convert import ConversionError, convert
from trueup.values.equality import equals, same
from trueup.values.json import from_plain
from trueup.values.paths import children, transform, unknown_as_null
from trueup.values.sets import set_of
from trueup.values.types import (
    BOOL,
    DYNAMIC,
    NUMBER,
    STRING,
    collection_type,
    conforms,
    list_type,
    map_type,
    object_type,
    part_types,
    tuple_type,
)
from trueup.values.unify import mismatch, unify
from trueup.values.value import SENSITIVE, inside_flags, unknown


def related(type):
    """Types that this one has a fair chance of converting to."""
    if type.is_primitive:
        return st.sampled_from([type, STRING, NUMBER, DYNAMIC])
    if type.is_collection:
        kinds = [type.kind] if type.is_keyed else [type.kind, list_type(STRING).kind]
        return st.builds(collection_type, st.sampled_from(kinds), related(type.element))
    parts = st.tuples(*map(related, part_types(type)))
    if type.is_keyed:
        return parts.map(lambda found: object_type(dict(zip(type.attributes, found, strict=True)))) | st.just(
            map_type(DYNAMIC)
        )
    return parts.map(tuple_type) | st.just(list_type(DYNAMIC))


def assert_well_formed(value):
    parts = [item for _, item in children(value)]
    if value.is_present and not value.type.is_primitive:
        declared = [value.type.element] * len(parts) if value.type.is_collection else part_types(value.type)
        assert [item.type for item in parts] == list(declared)
        assert value.flags == inside_flags(parts) | value.marks
    for item in parts:
        assert_well_formed(item)


@pytest.mark.slow
@quick
@given(values, st.data())
def test_a_conversion_fits_its_target_keeps_marks_and_is_idempotent(value, data):
    target = data.draw(related(value.type))
    try:
        converted = convert(value.marked(SENSITIVE), target)
    except ConversionError:
        assert not conforms(value.type, target)
        return
    assert conforms(converted.type, target)
    assert converted.is_sensitive
    assert convert(converted, target) is converted
    assert_well_formed(converted)


@quick
@given(types, st.data())
def test_every_type_converts_to_the_unified_one(type, data):
    given_types = [type, data.draw(related(type)), data.draw(related(type))]
    common = unify(given_types)
    assert common is None or not any(mismatch(each, common) for each in given_types)


def test_objects_that_make_a_map_only_together_are_not_unified_with_any_map():
    objects = [object_type({"a": list_type(NUMBER), "b": list_type(other)}) for other in (BOOL, STRING)]
    assert unify([*objects, map_type(DYNAMIC)]) is not map_type(DYNAMIC)
    assert mismatch(objects[0], map_type(DYNAMIC))


@pytest.mark.slow
@quick
@given(types, st.data())
def test_a_set_does_not_depend_on_order_or_repeats(type, data):
    items = data.draw(st.lists(values_of(type), max_size=4))
    assert set_of(type, items) == set_of(type, items[::-1] * 2)


@quick
@given(known_values, st.randoms())
def test_hiding_parts_of_a_value_never_makes_it_unequal_to_itself(value, random):
    hidden = transform(value, lambda part: unknown(part.type) if random.random() < 0.3 else part)
    assert equals(hidden, value).data is not False
    assert same(hidden, value) == hidden.is_wholly_known
    assert unknown_as_null(hidden).is_wholly_known


def test_an_unknown_element_stays_beside_zero():
    assert len(set_of(NUMBER, [unknown(NUMBER), from_plain(0)]).data) == 2


@pytest.mark.parametrize(
    ("data", "type", "message"),
    [
        ({"a": ["1", "x"]}, object_type({"a": list_type(NUMBER)}), "a[1]: a number is required"),
        ({"k": "x"}, map_type(NUMBER), '["k"]: a number is required'),
        ({}, object_type({"a": STRING, "b": STRING}), 'attributes "a" and "b" are required'),
        ([[]], list_type(STRING), "element 0: string required, but have tuple"),
        ([1, []], list_type(DYNAMIC), "all list elements must have the same type"),
    ],
)
def test_an_error_says_where(data, type, message):
    with pytest.raises(ConversionError) as caught:
        convert(from_plain(data), type)
    assert str(caught.value) == message


@pytest.mark.parametrize("item", ["x", []])
def test_an_error_does_not_name_a_sensitive_maps_keys(item):
    with pytest.raises(ConversionError) as caught:
        convert(from_plain({"hunter2": item}).marked(SENSITIVE), map_type(NUMBER))
    assert "hunter2" not in str(caught.value)
