"""What counts as a secret, and what is hidden of a text or a value."""

import json
from base64 import b64encode

import pytest

from trueup.base.addresses import ProviderSource
from trueup.base.diagnostics import Source
from trueup.base.workdir import Workdir
from trueup.providers.plugin.log import PluginLog
from trueup.secrets.appearance import suspects
from trueup.secrets.edits import adds_secret, masked_source
from trueup.secrets.known import MASK, current, own_secrets
from trueup.secrets.learning import learn_declared
from trueup.secrets.marking import masked_plain, traced, traced_change, traced_live
from trueup.secrets.reach import Reach
from trueup.values.json import from_plain
from trueup.values.value import SENSITIVE, object_of, string


@pytest.fixture(autouse=True)
def secrets():
    with own_secrets() as secrets:
        yield secrets


def learn(*texts):
    for text in texts:
        learn_declared(from_plain(text))


def read_code(text, *secret_variables):
    current().code.add([source := Source("main.tf", text)], secret_variables)
    return source


@pytest.mark.parametrize(
    ("known", "text", "shown"),
    [
        (["hunter22"], "xHUNTER22x", "x#x"),
        (
            ['a"b<é>'],
            r"a\"b<é> a\"b<\u00e9> a\"b\u003cé\u003e a&quot;b&lt;é&gt; a%22b%3C%C3%A9%3E",
            "# # # # #",
        ),
        (["Zq/7+x="], r"Zq\/7+x= Zq/7+x\u003d Zq/7\u002Bx= Zq/7%2Bx%3D", "# # # #"),
        (["Zq!7/x"], "Zq!7%2Fx", "#"),
        (["a${b}c"], "a$${b}c", "#"),
        (["first line\nsecond line"], "has second line", "has #"),
        (['{"user": "al", "password": "correct-horse"}'], "al: correct-horse", "al: #"),
        (["aHVudGVyMjI="], "decoded: hunter22", "decoded: #"),
        (["plum-quince", "quince-medlar"], "a plum-quince-medlar b", "a # b"),
        (["ab1ab"], "ab1ab1ab", "#"),
        (["straße", "STRASSE-1"], "İ straße STRASSE-1", "İ # #"),
        (["value", "hunter22"], "hunter22", "#"),
        (["admin"], "admin, not administrator", "#, not administrator"),
        (["42", "", "true"], "42 of 420 is true", "42 of 420 is true"),
    ],
)
def test_hiding_in_another_programs_text(secrets, known, text, shown):
    learn(*known)
    assert secrets.hide(text, Reach.WORDS) == shown.replace("#", MASK)


@pytest.mark.parametrize("lead", ["", "a", "ab"])
def test_base64_is_recognised_at_every_alignment(secrets, lead):
    learn("hunter22")
    assert secrets.holds(b64encode(f"{lead}hunter22 and more".encode()).decode())


def test_ordinary_secrets_are_hidden_as_values_and_garble_nothing(secrets):
    learn("true", "1", "admin", "password", "12345678")
    text = 'random_password.db[1]: "is_admin" = true, password, 1 to add'
    assert secrets.hide(text) == text
    assert all(map(secrets.holds, ["true", "1", "admin", "user=admin"]))
    assert not any(map(secrets.holds, ["10.0.1.0", "it is true", "administrator"]))
    assert secrets.hide_data({"size": 12345678, "pin": ["12345678"]}) == {"size": 12345678, "pin": [MASK]}
    assert secrets.hide("1 of 10", Reach.SHORT) == f"{MASK} of 10"


def test_thousands_of_secrets_with_one_prefix_are_all_found(secrets):
    tokens = [f"token-{number:05}" for number in range(5000)]
    learn(tokens)
    assert secrets.hide(" ".join([*tokens, "token-99999"])) == f"{MASK} " * 5000 + "token-99999"


def test_a_plugins_log_has_no_secret_however_it_is_cut(tmp_path):
    learn("hunter22")
    env = {"TF_LOG": "debug", "TF_LOG_PATH": "log"}
    log = PluginLog(Workdir(tmp_path, env, tmp_path), ProviderSource.implied("null"))
    for output in b"one\nsent hunt", b"er22\nlast hunter22", b"":
        log.add(output)
    assert (tmp_path / "log").read_text() == f"one\nsent {MASK}\nlast {MASK}"


def test_one_secret_does_not_hide_its_list():
    learn("hunter22")
    assert masked_plain(traced(from_plain({"env": ["a", "x=hunter22", 3]}))) == {"env": ["a", MASK, 3]}


def test_what_a_secret_replaces_is_hidden_too():
    learn("hunter22")
    sides = traced_change(from_plain({"a": "earlier", "b": "x"}), from_plain({"a": "hunter22", "b": "y"}))
    assert list(map(masked_plain, sides)) == [{"a": MASK, "b": "x"}, {"a": MASK, "b": "y"}]


def test_the_output_that_repeats_a_secret_input_is_hidden():
    data = object_of({"id": string("1"), "input": string("x").marked(SENSITIVE), "output": string("x")})
    assert masked_plain(traced(data)) == {"id": "1", "input": MASK, "output": MASK}


def test_an_id_in_a_sensitive_argument_stays_readable_elsewhere(secrets):
    learn_declared(string("vpc-0123456789abcdef0"), "value")
    assert not secrets.holds("vpc-0123456789abcdef0")


def test_what_is_released_is_shown_but_never_written(secrets):
    learn("hunter22")
    secrets.release(["id-hunter22"])
    assert secrets.hide("hunter22") == "hunter22" and not secrets.holds("id-hunter22")
    assert adds_secret(secrets, Source("a.tf", ""), Source("a.tf", 'a = "hunter22"'))


CODE = """
variable "pin" { default = 4711 }
locals {
  team  = "team-payments"
  phrase = "red-sorb"
  quiet = "plum-quince"
  loud  = sensitive(local.quiet)
}
resource "kubernetes_secret" "db" {
  metadata { namespace = "shop-2" }
  type = local.team
  data = { namespace = "shop-2", key = "hunter22", team = local.team, phrase = local.phrase }
}
"""


def test_the_code_makes_public_only_what_stands_in_no_secret_place(secrets):
    source = read_code(CODE, "pin")
    learn_declared(from_plain(["shop-2", "hunter22", "team-payments", "red-sorb"]), "data")
    learn("plum-quince", 4711)
    words = "shop-2", "team-payments", "hunter22", "plum-quince", "4711", "red-sorb"
    assert [word for word in words if not secrets.holds(word)] == ["shop-2", "team-payments"]
    shown = masked_source(secrets, source)
    assert [word for word in words if word in shown] == ["shop-2", "team-payments"]
    assert shown.count("\n") == CODE.count("\n")


@pytest.mark.parametrize(
    ("added", "is_refused"),
    [
        ('"pw=medlar-77"', True),
        ('{ "medlar-77" = 1 }', True),
        ("<<EOT\nx\nmedlar-77\nEOT", True),
        ('[tags["medlar-77"]]', True),
        ('"hunter22"', True),
        ('"shop-2"', False),
        ('"harmless"', False),
    ],
)
def test_an_edit_may_add_no_secret(secrets, added, is_refused):
    source = read_code(CODE)
    learn("medlar-77", "shop-2")
    learn_declared(string("hunter22"), "data")
    assert adds_secret(secrets, source, Source("main.tf", f"{CODE}x = {added}\n")) == is_refused


@pytest.mark.parametrize(
    "data",
    [
        {"variables": {"DB_PASSWORD": "plum"}},
        {"env": [{"name": "apiToken", "value": "plum"}]},
        {"definitions": json.dumps([{"environment": [{"name": "PGPASSWORD", "value": "plum"}]}])},
        {"object": {"kind": "Secret", "data": {"a": b64encode(b"plum").decode()}}},
        {"args": ["--db-password", "plum"]},
        {"text": "a=1\nexport SECRET_KEY='plum'\n"},
        {"text": "log: info\ndb_pass: plum\n"},
        {"text": "redis://:plum@cache:6379"},
        {"user_data": b64encode(b"#!/bin/sh\nTOKEN=plum\n").decode()},
    ],
)
def test_a_name_or_a_shape_gives_a_secret_away(data):
    assert "plum" in suspects(data)
    assert traced_live(from_plain(data)).deep_marks


@pytest.mark.parametrize(
    "data",
    [
        {"secret_name": "db", "password_length": 16, "get_password_data": False, "client_token": "a1"},
        {"tags": {"Secret": "true", "Key": "value"}, "DB_PASSWORD": "arn:aws:ssm:::parameter/db"},
        {"text": "TOKEN=$(cat /run/token)\nproxy_pass = upstream\nurl=https://example.com:443/a@b"},
        {"object": {"kind": "ConfigMap", "data": {"a": "b"}}},
    ],
)
def test_settings_about_secrets_are_not_secrets(data):
    assert list(suspects(data)) == []


def test_a_json_web_token_is_told_by_its_shape():
    token = f"eyJ{'a' * 17}.eyJ{'b' * 15}.{'c' * 43}"
    assert list(suspects({"note": f"use {token} today"})) == [token]
