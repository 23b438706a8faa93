"""The state file: the peers' bytes, and bad input."""

import json
import subprocess
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.state.samples import at, state_of, thing
from trueup.base.addresses import Instance, Mode, ObjectAddress, ProviderConfig, Resource
from trueup.base.diagnostics import TrueupError
from trueup.state.format.file import decode_state, encode_state, same_content
from trueup.state.format.model import State, StoredObject
from trueup.values.value import integer, string

CONFIGURATION = r"""
variable "secret" {
  default   = "<é>&\u2028\u0001"
  sensitive = true
}
resource "terraform_data" "many" {
  count = 11
  input = { secret = var.secret, empty = [], big = 1e30, small = 0.1 }
  lifecycle {
    create_before_destroy = true
    precondition {
      condition     = var.secret != ""
      error_message = "Empty."
    }
  }
}
resource "terraform_data" "keyed" {
  for_each   = toset(["b", "a\"<"])
  depends_on = [terraform_data.many]
}
module "child" {
  source = "./child"
  count  = 11
}
output "secret" {
  value     = { list = [1], text = var.secret }
  sensitive = true
}
output "plain" { value = "x" }
"""
SAMPLE = {
    "version": 4,
    "serial": 3,
    "lineage": "l",
    "outputs": {"o": {"value": ["hunter2"], "type": ["list", "string"], "sensitive": True}},
    "resources": [
        {
            "module": 'module.m["k"]',
            "mode": "managed",
            "type": "t",
            "name": "n",
            "provider": 'provider["registry.terraform.io/hashicorp/null"].alias',
            "instances": [
                {
                    "index_key": 0,
                    "status": "tainted",
                    "schema_version": 1,
                    "attributes": {"id": "hunter2"},
                    "sensitive_attributes": [[{"type": "index", "value": {"value": 0, "type": "number"}}]],
                    "identity": {"id": "x"},
                    "private": "AA==",
                    "dependencies": ["t.m"],
                },
                {"index_key": 0, "deposed": "00000001", "attributes_flat": {"id": "old"}},
            ],
        }
    ],
    "check_results": [{"object_kind": "check", "objects": [{"status": "pass"}]}],
}
BYTES = json.dumps(SAMPLE, indent=2).encode()


def with_resource(**fields):
    return json.dumps(SAMPLE | {"resources": [SAMPLE["resources"][0] | fields]}).encode()


@pytest.mark.real_parts
def test_terraforms_file_is_written_back_byte_for_byte(workdir):
    (workdir.root / "child").mkdir()
    (workdir.root / "child/main.tf").write_text('resource "terraform_data" "inner" {}')
    (workdir.root / "main.tf").write_text(CONFIGURATION)
    for words in (["init"], ["apply", "-auto-approve"]):
        subprocess.run(["terraform", *words], cwd=workdir.root, check=True, capture_output=True)
    data = (workdir.root / "terraform.tfstate").read_bytes()
    state = decode_state(data, "")
    state.objects = dict(reversed(state.objects.items()))
    assert encode_state(state) == data


@pytest.mark.parametrize(
    "data", [b"\xef\xbb\xbf" + BYTES, BYTES.replace(b"\n", b"\r\n"), json.dumps(SAMPLE).encode()]
)
def test_a_bom_and_the_layout_make_no_difference(data):
    assert decode_state(data, "") == decode_state(BYTES, "")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (BYTES[:300], "truncated"),
        (BYTES.decode().encode("utf-16"), "UTF-16"),
        (BYTES.replace(b"hunter2", b"hunter2\xff"), "not UTF-8"),
        (b"[]", "object"),
        (b"{}", "version"),
        (b'{"version": 3, "modules": []}', "version 3.*Terraform 0.13"),
        (b'{"version": 5, "resources": 1}', "version 5"),
        (b'{"version": 4, "x": ' + b"[" * 1_000_000, "nested too deeply"),
        (
            with_resource(instances=[{"attributes": {"a": "@"}}]).replace(b'"@"', b"[" * 1100 + b"]" * 1100),
            "nested",
        ),
        (with_resource(provider="aws"), "provider"),
        (with_resource(module="t.n"), "not the address of a module"),
        (with_resource(instances=[{}, {}]), "twice"),
        (with_resource(instances=[{"attributes": "hunter2"}]), "not an object"),
        (with_resource(instances=[{"sensitive_attributes": [["hunter2"]]}]), "not a list of paths"),
        (BYTES.replace(b'"string"', b'"number"'), 'output "o"'),
    ],
    ids=lambda item: item if isinstance(item, str) else "",
)
def test_bad_files_are_named_and_never_quoted(data, message):
    with pytest.raises(TrueupError, match=f"my.tfstate.*{message}") as refusal:
        decode_state(data, "my.tfstate")
    assert "hunter2" not in str(refusal.value)
    assert refusal.value.diagnostics[0].span is None


def test_a_file_over_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("trueup.state.format.file.MAX_STATE_BYTES", 100)
    with pytest.raises(TrueupError, match="State too large"):
        decode_state(BYTES, "")


@pytest.mark.parametrize(
    "hosts",
    [
        ["registry.terraform.io"],
        ["registry.opentofu.org"],
        ["registry.opentofu.org", "registry.terraform.io", "a.test"],
    ],
)
def test_each_provider_keeps_its_registry(hosts):
    resources = [
        SAMPLE["resources"][0] | {"name": f"n{n}", "provider": f'provider["{host}/acme/p{n}"]'}
        for n, host in enumerate(hosts)
    ]
    written = json.loads(
        encode_state(decode_state(json.dumps(SAMPLE | {"resources": resources}).encode(), ""))
    )
    assert [found["provider"] for found in written["resources"]] == [found["provider"] for found in resources]


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ({"attributes": b'{"a":"<"}'}, {"attributes": b'{"a":"\\u003c"}'}, True),
        ({"attributes": b'{"a":1}'}, {"attributes": b'{"a":true}'}, False),
        ({"sensitive_paths": (("a",), ("b",))}, {"sensitive_paths": (("b",), ("a",))}, True),
        ({"sensitive_paths": (("a",),)}, {}, False),
        ({"private": b"x"}, {}, False),
        ({"identity": b"{}"}, {}, False),
    ],
)
def test_content_is_compared_and_not_its_spelling(one, other, same):
    states = [State(objects={at("a"): thing("a")._replace(**fields)}) for fields in (one, other)]
    assert same_content(*states) == same


def test_the_order_of_check_results_means_nothing():
    def checked(*statuses):
        return state_of(check_results=[{"objects": [{"status": status} for status in statuses]}])

    assert same_content(checked("pass", "fail"), checked("fail", "pass"))
    assert not same_content(checked("pass", "fail"), checked("pass", "pass"))


keys = st.none() | st.integers(0, 12) | st.text(max_size=3)
addresses = st.builds(
    ObjectAddress,
    st.builds(
        Instance,
        st.lists(st.tuples(st.sampled_from(["a", "b-c"]), keys), max_size=2).map(tuple),
        st.builds(Resource, st.sampled_from([Mode.MANAGED, Mode.DATA]), st.just("t"), st.sampled_from("xy")),
        keys,
    ),
    st.sampled_from([None, "0a1b2c3d"]),
)
objects = st.builds(
    StoredObject,
    provider=st.sampled_from(['provider["a.test/b/c"].d["e"]', 'module.m.provider["a.test/b/c"].d[1]']).map(
        ProviderConfig.parse
    ),
    schema_version=st.integers(0, 9),
    attributes=st.sampled_from([b"{}", b'{"n":0.10000000000000000000000001,"s":"\\u003c"}']),
    sensitive_paths=st.sampled_from([(), (("a", string("k"), integer(1)),)]),
    private=st.binary(max_size=4),
    dependencies=st.sampled_from([(), ("t.x",)]),
    create_before_destroy=st.booleans(),
    tainted=st.booleans(),
    identity=st.sampled_from([None, b'{"id":1}']),
    identity_version=st.integers(0, 2),
    flat=st.none(),
)


@given(st.dictionaries(addresses, objects, max_size=5))
def test_a_state_survives_being_written(held):
    state = State("lineage", 7, held)
    assert decode_state(encode_state(state), "") == state


def places(data, path=()):
    yield path
    if isinstance(data, dict | list):
        for key in data if isinstance(data, dict) else range(len(data)):
            yield from places(data[key], (*path, key))


def replaced(data, path, value):
    if not path:
        return value
    copy = data.copy()
    copy[path[0]] = replaced(data[path[0]], path[1:], value)
    return copy


def read_or_refuse(data):
    state = None
    with suppress(TrueupError):
        state = decode_state(data, "")
    if state:
        assert same_content(decode_state(encode_state(state), ""), state)


@pytest.mark.parametrize(
    "value", [None, True, -1, 0.5, 10**30, "", "x", "\ud800", [], [None], [[{}]], {}, {"a": None}], ids=ascii
)
def test_any_value_in_any_place_gives_a_state_or_a_diagnostic(value):
    for path in places(SAMPLE):
        read_or_refuse(json.dumps(replaced(SAMPLE, path, value)).encode())


@settings(max_examples=300)
@given(st.integers(0, len(BYTES)), st.integers(0, 20), st.binary(max_size=3))
def test_any_splice_gives_a_state_or_a_diagnostic(start, length, inserted):
    read_or_refuse(BYTES[:start] + inserted + BYTES[start + length :])
