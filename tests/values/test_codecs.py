import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.values.strategies import known_values, numbers, quick, types, values
from trueup.values import json, msgpack
from trueup.values.equality import same
from trueup.values.json import path_from_json, path_to_json
from trueup.values.numbers import number, number_text, parse_number
from trueup.values.paths import path_text
from trueup.values.types import BOOL, DYNAMIC, NUMBER, STRING, list_type, map_type, object_type
from trueup.values.value import ANYTHING, NULL, Refinement, integer, null, object_of, string, unknown


@quick
@given(known_values, st.booleans())
def test_json_gives_back_what_it_was_given(value, open_type):
    type = DYNAMIC if open_type else value.type
    assert json.decode(json.encode(value, type), type) == value


@pytest.mark.slow
@quick
@given(values, values, st.booleans())
def test_knowing_what_was_sent_never_changes_a_reply(sent, other, open_type):
    for reply in sent, other:
        type = reply.type if sent.type is reply.type and not open_type else DYNAMIC
        data = msgpack.encode(reply, type)
        assert msgpack.decode(data, type, msgpack.pack(sent, type)) == msgpack.decode(data, type)


def test_a_reply_that_repeats_a_value_is_that_value():
    value = object_of({"id": string("a")})
    sent = msgpack.pack(value, value.type)
    assert msgpack.decode(sent.data, value.type, sent) is value
    changed = object_of({"id": string("b")})
    assert msgpack.decode(msgpack.encode(changed, value.type), value.type, sent) == changed


@quick
@given(values, st.booleans())
def test_msgpack_gives_back_what_it_was_given(value, open_type):
    type = DYNAMIC if open_type else value.type
    assert msgpack.decode(msgpack.encode(value, type), type) == value


@quick
@given(types)
def test_types_survive_json(type):
    assert json.type_from_json(json.loads(json.dumps(json.type_to_json(type)))) is type


@quick
@given(numbers)
def test_a_number_reads_back_from_its_text(value):
    assert parse_number(number_text(value.data)) == value.data


@quick
@given(values, types, st.integers(0, 60), st.binary(max_size=2))
def test_damaged_msgpack_gives_a_value_or_a_value_error(value, type, at, damage):
    data = msgpack.encode(value, DYNAMIC)
    for wanted in (type, DYNAMIC):
        with contextlib.suppress(ValueError):
            decoded = msgpack.decode(data[:at] + damage + data[at + 1 :], wanted)
            assert wanted in (decoded.type, DYNAMIC)


@pytest.mark.parametrize(
    ("value", "type", "wire"),
    [
        (integer(2**63 - 1), NUMBER, b"\xcf\x7f" + b"\xff" * 7),
        (integer(2**63), NUMBER, b"\xb39223372036854775808"),
        (number(parse_number("0.5")), NUMBER, b"\xcb\x3f\xe0" + b"\0" * 6),
        (number(parse_number("0.1")), NUMBER, b"\xa30.1"),
        (NULL, DYNAMIC, b"\xc0"),
        (ANYTHING, DYNAMIC, b"\xd4\0\0"),
        (null(BOOL), DYNAMIC, b'\x92\xc4\x06"bool"\xc0'),
        (unknown(STRING, Refinement(True, "a-")), STRING, b"\xc7\x07\x0c\x82\x01\xc2\x02\xa2a-"),
        (unknown(NUMBER, Refinement(lower=(1, True))), NUMBER, b"\xc7\x05\x0c\x81\x03\x92\x01\xc3"),
        (unknown(map_type(BOOL), Refinement(max_length=2)), map_type(BOOL), b"\xc7\x03\x0c\x81\x06\x02"),
    ],
)
def test_the_wire_format(value, type, wire):
    assert msgpack.encode(value, type) == wire
    assert msgpack.decode(wire, type) == value


def test_a_long_prefix_is_cut_to_what_plugins_accept():
    sent = msgpack.encode(unknown(STRING, Refinement(prefix="é" * 2000)), STRING)
    assert msgpack.decode(sent, STRING).data.prefix == "é" * 126


def test_a_plugins_float_is_the_same_as_the_number_that_was_written():
    from_plugin = msgpack.decode(b"\xcb\x3f\xb9\x99\x99\x99\x99\x99\x9a", NUMBER)
    assert same(from_plugin, json.decode(b"0.1", NUMBER))
    assert json.encode(from_plugin, NUMBER) == b"0.1"


def test_state_json_is_written_as_the_peers_write_it():
    value = object_of({"b": string("<&>"), "a": integer(10**30)})
    written = json.encode(value, object_type({"a": NUMBER, "b": DYNAMIC}))
    assert written == b'{"a":1%s,"b":{"value":"\\u003c\\u0026\\u003e","type":"string"}}' % (b"0" * 30)


@pytest.mark.parametrize(
    ("data", "type", "message"),
    [
        (b'{"a":[{}]}', object_type({"a": list_type(STRING)}), "a: string required"),
        (b'{"b":1}', object_type({"a": STRING}), 'unsupported attribute "b"'),
        (b'"x"', NUMBER, "a number is required"),
        (b"1", DYNAMIC, '"value" and "type"'),
        (b'{"value":1,"type":"int"}', DYNAMIC, "invalid type"),
        (b"1e999999999", NUMBER, "too large"),
        (b"[" * 100_000, DYNAMIC, "nested more than 1024"),
        (b'{"a":' * 1025 + b"1" + b"}" * 1025, DYNAMIC, "nested more than 1024"),
    ],
    ids=range(8),
)
def test_bad_json_is_refused(data, type, message):
    with pytest.raises(ValueError, match=message):
        json.decode(data, type)


def test_brackets_in_strings_are_not_nesting():
    data = ["\\", '"' + "[" * 1000, [[]] * 1000]
    assert json.loads(json.dumps(data)) == data


def test_an_unknown_value_is_never_written_to_state():
    with pytest.raises(ValueError, match="unknown"):
        json.encode(object_of({"id": unknown(STRING)}), DYNAMIC)


def test_paths():
    path = ("tags", string("a"), integer(0))
    assert path_text(path) == '.tags["a"][0]'
    assert path_to_json(path)[2] == {"type": "index", "value": {"value": 0, "type": "number"}}
    assert path_from_json(path_to_json(path)) == path
