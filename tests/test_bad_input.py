"""Whole commands on input that is past a limit, or saved in an unusual way."""

import json

import pytest

from trueup.values.types import MAX_DEPTH


def chain(length, link, first="1"):
    """Locals that each build on the one before, ending in `local.last`."""
    lines = [f"l{n + 1} = {link.replace('@', f'local.l{n}')}" for n in range(length)]
    return "\n".join(["locals {", f"l0 = {first}", *lines, f"last = local.l{length}", "}\n"])


@pytest.mark.slow
@pytest.mark.parametrize("link", ["[@]", "{ a = @ }"])
def test_the_deepest_value_that_applies_can_be_read_again(folder, link):
    folder.write(
        chain(MAX_DEPTH - 1, link)
        + 'resource "terraform_data" "a" { input = local.last }\noutput "o" { value = [local.last] }'
    )
    folder("apply -auto-approve")
    folder("plan -detailed-exitcode -out=saved")
    folder("show -json saved")


@pytest.mark.parametrize("link", ["[@]", "{ a = @ }", "tolist([@])"])
def test_a_deeper_value_is_refused_before_anything_is_stored(folder, link):
    folder.write(chain(MAX_DEPTH + 50, link) + 'output "o" { value = local.last }')
    refusal = folder("apply -auto-approve", code=1).err
    assert "Nesting too deep" in refusal and f"main.tf line {MAX_DEPTH + 3}" in refusal
    assert not folder.path.joinpath("terraform.tfstate").exists()


@pytest.mark.slow
def test_long_chains_need_no_stack(folder):
    sum = " + ".join(["1"] * 12_000)
    folder.write(chain(4_000, "@ + 1", first=sum) + 'output "o" { value = local.last }')
    folder("apply -auto-approve")
    assert folder("output -raw o").out == "16000"


def test_a_template_that_keeps_doubling_is_refused(folder):
    folder.write(chain(60, '"${@}${@}"', first='"text"'))
    assert "String too long" in folder("validate", code=1).err


@pytest.mark.parametrize(
    "link",
    [
        "[@, @]",
        "{ a = @, b = @ }",
        "tolist([@, @])",
        "sensitive([@, @])",
        "[for n in [1, 2] : @]",
        "{ for n in [1, 2] : n => @ }",
        "{ for n in [1, 2] : 0 => @... }",
    ],
)
def test_a_value_that_keeps_doubling_is_refused(folder, link):
    folder.write(chain(60, link) + 'output "o" { value = jsonencode(local.last) }')
    assert "Value too large" in folder("plan", code=1).err


def state_with(attributes):
    resource = {
        "mode": "managed",
        "type": "terraform_data",
        "name": "a",
        "provider": 'provider["terraform.io/builtin/terraform"]',
        "instances": [{"attributes": "@"}],
    }
    text = json.dumps({"version": 4, "serial": 1, "lineage": "x", "resources": [resource]})
    return text.replace('"@"', attributes)


@pytest.mark.parametrize(
    "attributes",
    ['{"id": 1e999999999}', '{"id": "\\ud800"}', '{"id": ' + "9" * 9000 + "}"],
    ids=["exponent", "surrogate", "digits"],
)
@pytest.mark.parametrize(
    "command", ["plan", "show", "show -json", "state list -id=x", "state show terraform_data.a", "drift"]
)
def test_an_unreadable_stored_object_is_an_error_and_is_kept(folder, attributes, command):
    folder.write('resource "terraform_data" "a" {}')
    folder.write(state := state_with(attributes), "terraform.tfstate")
    folder(command, code=1)
    assert folder.path.joinpath("terraform.tfstate").read_text() == state


# Each kind of file, with the command that reads it and what that prints of its content.
FILES = {
    "a.tf": ('output "word" {\n  value = "café"\n}\n', "plan", "café"),
    "a.tf.json": ('{\n"output": {"word": {"value": "café"}}\n}\n', "plan", "café"),
    "terraform.tfvars": ('word = "café"\n', "plan", "café"),
    "a.auto.tfvars.json": ('{\n"word": "café"\n}\n', "plan", "café"),
    "given.txt": ('word = "café"\n', "plan -var-file=given.txt", "café"),
    "a.tftest.hcl": ('run "café" {\n  command = plan\n}\n', "test", "café"),
    "trueup.hcl": ("history {\n  keep = 5\n}\n", "apply -auto-approve", "Apply complete"),
    "a.tfbackend": ('path = "café.tfstate"\n', "init -backend-config=a.tfbackend", "initialized"),
    "pushed": ('{\n"version": 4, "serial": 1, "lineage": "x"\n}\n', "state push pushed", ""),
}


def run_on(folder, name, encode, code):
    text, command, _ = FILES[name]
    backend = 'terraform {\n  backend "local" {}\n}\n' * name.endswith(".tfbackend")
    folder.write(backend + 'variable "word" { default = "" }\noutput "given" { value = var.word }\n')
    folder.path.joinpath(name).write_bytes(encode(text))
    return folder(command, code=code)


@pytest.mark.parametrize("name", [name for name in FILES if name.endswith(".json")])
def test_a_bom_in_the_json_syntax_is_refused_as_in_the_peers(folder, name):
    assert "byte order mark" in run_on(folder, name, lambda text: text.encode("utf-8-sig"), 1).err


@pytest.mark.parametrize("name", [name for name in FILES if not name.endswith(".json")])
def test_a_bom_crlf_and_no_last_newline_change_nothing(folder, name):
    result = run_on(folder, name, lambda text: text.rstrip().replace("\n", "\r\n").encode("utf-8-sig"), 0)
    assert FILES[name][2] in result.out and not result.err


@pytest.mark.parametrize("name", [name for name in FILES if not name.endswith((".json", "pushed"))])
def test_carriage_returns_alone_do_not_turn_a_file_into_its_first_comment(folder, name):
    result = run_on(folder, name, lambda text: f"# Notes\n{text}".replace("\n", "\r").encode(), 1)
    assert "carriage return" in " ".join(result.err.split())


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be"])
def test_utf16_is_named(folder, name, encoding):
    result = run_on(folder, name, lambda text: text.encode(encoding), 1)
    assert f"{name} is encoded as UTF-16" in result.err
