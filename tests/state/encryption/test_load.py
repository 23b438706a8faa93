"""Reading the encryption block, and the ciphers that come of it."""

import base64
import json
from dataclasses import replace

import pytest

from tests.state.encryption.blocks import CLEAR, NEW, OLD, aes, passphrase, target
from trueup.base.diagnostics import Source, TrueupError
from trueup.hcl.syntax.parser import parse_body
from trueup.state.encryption.load import load_encryption

STATE = b'{"serial": 3, "lineage": "x", "secret": "hunter2"}'
USUAL = OLD + target("state", "old")


@pytest.fixture
def load(workdir):
    def encryption(code, environment=""):
        block = parse_body(Source("main.tf", f"encryption {{\n{code}}}\n")).blocks[0] if code else None
        return load_encryption(block, None, replace(workdir, env={"TF_ENCRYPTION": environment}))

    return encryption


def test_each_envelope_differs_and_another_run_opens_it(load):
    cipher = load(USUAL).state
    first, second = (cipher.encrypt(STATE, {"serial": 3, "lineage": "x"}) for _ in range(2))
    assert first != second
    assert list(json.loads(first)) == ["serial", "lineage", "meta", "encrypted_data", "encryption_version"]
    assert b"hunter2" not in first + base64.b64decode(json.loads(first)["encrypted_data"])
    assert load(USUAL).state.decrypt(first, "It") == (STATE, False)
    assert not load(USUAL).plan.encrypts


@pytest.mark.slow
@pytest.mark.parametrize(
    ("written", "methods", "stale"),
    [
        ("old", ["new", "old"], True),
        ("new", ["new", "old"], False),
        ("old", ["new", None, "old"], True),
        (None, ["new", None], True),
        ("old", [None, "old"], True),
        (None, [None, "old"], False),
    ],
)
def test_what_a_fallback_reads_is_stale(load, written, methods, stale):
    data = load(OLD + NEW + CLEAR + target("state", written)).state.encrypt(STATE)
    cipher = load(OLD + NEW + CLEAR + target("state", *methods)).state
    assert (cipher.decrypt(data, "It"), cipher.encrypts) == ((STATE, stale), methods[0] is not None)


def record(**fields):
    usual = {"salt": "AAAA", "iterations": 1, "hash_function": "sha512", "key_length": 32}
    return {
        "meta": {"key_provider.pbkdf2.old": base64.b64encode(json.dumps(usual | fields).encode()).decode()}
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "changes", "message"),
    [
        (
            passphrase("old", "not the right passphrase") + aes("old") + target("state", "old"),
            {},
            "key is wrong",
        ),
        (passphrase("old") + aes("old", more="aad = [1]") + target("state", "old"), {}, "key is wrong"),
        (NEW + target("state", "new"), {}, 'with the key "key_provider.pbkdf2.old"'),
        (CLEAR + target("state", None), {}, "no configured method"),
        (USUAL, {"serial": 4}, "has been altered"),
        (USUAL, {"lineage": "y"}, "has been altered"),
        (USUAL, {"encrypted_data": "AAAA"}, "has been altered"),
        (USUAL, {"encrypted_data": "%"}, "is damaged"),
        (USUAL, {"encryption_version": "v1"}, "Upgrade trueup"),
        (USUAL, {"encryption_version": ""}, "is not encrypted"),
        (USUAL, record(iterations=10**12), "record of key_provider.pbkdf2.old is damaged"),
        (USUAL, record(key_length=5), "16, 24 or 32"),
    ],
)
def test_what_cannot_be_trusted_is_refused(load, code, changes, message):
    envelope = json.loads(load(USUAL).state.encrypt(STATE, {"serial": 3, "lineage": "x"})) | changes
    with pytest.raises(TrueupError, match=message):
        load(code).state.decrypt(json.dumps(envelope).encode(), "It")


AS_JSON = {
    "key_provider": {"pbkdf2": {"old": {"passphrase": "a long enough passphrase", "iterations": 200000}}},
    "method": {"aes_gcm": {"old": {"keys": "${key_provider.pbkdf2.old}"}}},
    "state": {"method": "method.aes_gcm.old"},
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "environment"),
    [
        ("", USUAL),
        ("", USUAL.replace("\n", "\r\n")),
        ("", json.dumps(AS_JSON)),
        ("", json.dumps(AS_JSON).replace("${key_provider.pbkdf2.old}", "key_provider.pbkdf2.old")),
        ("state { enforced = true }\n", USUAL),
        (USUAL.replace("a long enough passphrase", "short"), passphrase("old")),
        (NEW + target("state", "new"), USUAL),
    ],
)
def test_the_environment_is_laid_over_the_code(load, code, environment):
    assert load(USUAL).state.decrypt(load(code, environment).state.encrypt(STATE), "It") == (STATE, False)


def test_the_environment_cannot_lift_what_the_code_enforces(load):
    with pytest.raises(TrueupError, match="Unencrypted method is forbidden"):
        load("state { enforced = true }\n", CLEAR + target("state", None, more="enforced = false"))


@pytest.mark.parametrize(
    "environment", [passphrase("old", "hunter2") + aes("old") + target("state", "old"), 'x = "hunter2" }']
)
def test_no_message_shows_the_environments_text(folder, environment):
    folder.write('resource "terraform_data" "a" {}\n')
    said = folder("plan", code=1, TF_ENCRYPTION=environment).err
    assert "In TF_ENCRYPTION, line 1" in said
    assert "hunter2" not in said


def test_a_remote_state_has_its_own_key_or_else_the_default(load):
    sources = target("default", "old") + target('remote_state_data_source "net[0].main"', "new")
    encryption = load(f"{OLD}{NEW}remote_state_data_sources {{\n{sources}}}\n")
    for address, name in [("module.net[0].data.terraform_remote_state.main", "new"), ("other", "old")]:
        data = load(OLD + NEW + target("state", name)).state.encrypt(STATE)
        assert encryption.remote_state(address).decrypt(data, "It").data == STATE


def using(type, arguments=""):
    return f'key_provider "{type}" "k" {{\n{arguments}\n}}\n' + aes("m", f"{type}.k") + target("state", "m")


@pytest.mark.parametrize(
    ("code", "message"),
    [
        *((using(type), f'has no "{type}" key provider') for type in ("gcp_kms", "azure_vault", "external")),
        (using("pbkdf"), 'Did you mean "pbkdf2"'),
        (using("pbkdf2"), 'either "passphrase" or "chain"'),
        (using("pbkdf2", 'passphrase = "short"'), "at least 16"),
        (using("pbkdf2", "chain = key_provider.pbkdf2.k"), "Circular reference"),
        (using("pbkdf2", 'password = "x"'), "Unsupported argument"),
        (using("aws_kms", 'kms_key_id = "k"'), 'needs "key_spec"'),
        (using("aws_kms", 'kms_key_id = "k"\nkey_spec = "RSA"'), "AES_256"),
        (using("openbao", 'key_name = "k"\nkey_length = 24'), "16, 32 or 64"),
        (USUAL.replace("200000", "1000"), ">= 200000"),
        (USUAL.replace("iterations = 200000", 'hash_function = "md5"'), "hash_function"),
        (USUAL.replace("200000", "200000\nkey_length = 20"), "16, 24 or 32"),
        (USUAL.replace("key_provider.pbkdf2.old", '"other"'), "undeclared key provider"),
        (USUAL.replace("method.aes_gcm.old", "aes_gcm.old"), "Invalid encryption method identifier"),
        (passphrase("old") + aes("old", more="aad = [256]") + target("state", "old"), "0 to 255"),
        ('method "external" "m" {}\nstate { method = method.external.m }\n', 'no "external" method'),
        (OLD + target("state", "new"), "undeclared encryption method"),
        (OLD + USUAL, "Duplicate key_provider"),
        (USUAL + "states {}\n", "Unsupported block type"),
        (USUAL + 'method "aes_gcm" {}\n', "2 label"),
        ("state { enforced = true }\n", "Missing encryption method"),
        (
            OLD + CLEAR + target("plan", "old", None, more="enforced = true"),
            "Unencrypted method is forbidden",
        ),
    ],
)
def test_mistakes_are_refused_with_their_place(load, code, message):
    with pytest.raises(TrueupError, match=message) as refused:
        load(code)
    assert refused.value.diagnostics[0].span.source.name == "main.tf"
