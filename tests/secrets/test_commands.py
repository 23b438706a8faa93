"""Hiding in whole runs: what must stay readable, and routes that the sweep doesn't take."""

import json
import shutil
import socket

import pytest

import trueup
from trueup.cli.command import Command
from trueup.cli.main import main
from trueup.cli.options import open_root
from trueup.cli.table import COMMANDS
from trueup.run import sensitivity

UPSTREAM = """
output "password" {
  value     = "walnut-77"
  sensitive = true
}
output "region" { value = "north" }
"""
READER = """
data "terraform_remote_state" "db" {
  backend = "local"
  config  = { path = "db/terraform.tfstate" }
}
resource "terraform_data" "login" { input = data.terraform_remote_state.db.outputs }
"""


@pytest.fixture
def reader(folder):
    folder.write(UPSTREAM, "db/main.tf")
    folder.write(READER)
    folder("-chdir=db apply -auto-approve")
    folder("apply -auto-approve")
    return folder


def test_what_went_through_nonsensitive_is_shown_by_every_command(folder):
    folder.write("""
variable "name" { sensitive = true }
module "inner" {
  source = "./inner"
  name   = var.name
}
resource "terraform_data" "secret" { triggers_replace = var.name }
resource "terraform_data" "shown" { triggers_replace = module.inner.name }
output "name" { value = module.inner.name }
""")
    folder.write('variable "name" {}\noutput "name" { value = nonsensitive(var.name) }', "inner/main.tf")
    folder.env["TF_VAR_name"] = "walnut-77"
    folder("init")
    for line in "plan -out=p", "show p", "apply p", "output", "show", "state show terraform_data.shown":
        assert '"walnut-77"' in folder(line).out, line
    assert "walnut" not in folder("state show terraform_data.secret").out


def test_an_address_that_equals_a_secret_stays_readable(folder):
    folder.write("""
variable "users" { type = set(string) }
resource "terraform_data" "user" { for_each = var.users }
resource "terraform_data" "login" { input = sensitive(one(var.users)) }
""")
    folder.env["TF_VAR_users"] = '["deploy-7"]'
    for line in "plan", "apply -auto-approve", "state list", "destroy -auto-approve":
        assert 'terraform_data.user["deploy-7"]' in folder(line).out


def test_a_removed_reader_shows_only_what_is_public(reader):
    reader.write("")
    shown = reader("plan").out
    assert "north" in shown and "walnut" not in shown


def test_every_output_is_hidden_once_its_root_is_gone(reader):
    shutil.rmtree(reader.path / "db")
    shown = reader("show").out
    assert "north" not in shown and "walnut" not in shown
    assert "walnut-77" in reader("show -show-sensitive").out


def test_the_python_interface_hides_the_same(reader):
    project = trueup.Project(reader.path, env=reader.env)
    change = project.plan(replace=["terraform_data.login"]).changes[0]
    assert change.after["input"] == {"password": trueup.SENSITIVE, "region": "north"}
    assert change.reveal()[1]["input"]["password"] == "walnut-77"
    reader.write('output "all" { value = terraform_data.login.output }', "outputs.tf")
    hidden = {"all": {"password": trueup.SENSITIVE, "region": "north"}}
    assert project.apply(project.plan()) == project.outputs() == hidden
    assert project.outputs(reveal=True)["all"]["password"] == "walnut-77"
    reader.write("locals { n = tonumber(terraform_data.login.input.password) }", "fault.tf")
    with pytest.raises(trueup.TrueupError) as raised:
        project.plan()
    assert "walnut" not in f"{raised.value} {raised.value.diagnostics[0].values}"


def test_generated_code_holds_no_secret(folder):
    folder.write("""
variable "pin" { sensitive = true }
resource "terraform_data" "door" { input = var.pin }
import {
  to = random_integer.a
  id = "5,1,9,seed-${file("pin")}"
}
""")
    folder.write("walnut-77", "pin")
    folder("init")
    shown = folder("plan -generate-config-out=new.tf -var pin=walnut-77").out
    assert "seed    = null # sensitive" in (folder.path / "new.tf").read_text()
    assert "walnut" not in shown + (folder.path / "new.tf").read_text()
    for plan in shown, folder("plan -var pin=walnut-77").out:
        assert "1 to import, 1 to add, 0 to change, 0 to destroy" in plan


def test_state_secrets_counts_the_history_and_the_backups(folder):
    for input in 'sensitive("walnut-77")', "1":
        folder.write(f'resource "terraform_data" "a{len(input)}" {{ input = {input} }}')
        folder("apply -auto-approve")
    report = folder.json("state secrets -json", code=2)
    assert report["secrets"] == [] and report["clear_versions"] == [1]
    assert report["clear_files"] == ["terraform.tfstate.backup"]
    assert "terraform.tfstate.backup" in folder("state secrets", code=2).out


def test_a_setting_stays_readable_though_a_sensitive_object_has_it_too(folder):
    folder.write("""
variable "stage" {}
variable "login" { sensitive = true }
resource "terraform_data" "login" { input = [sensitive({ stage = var.stage }), var.login] }
resource "terraform_data" "bucket" { input = "logs-${var.stage}" }
""")
    assert '"logs-prod"' in folder("plan -var stage=prod -var login=walnut").out


def test_a_stack_quotes_no_secret_from_the_code(folder):
    folder.write('resource "terraform_data" "a" { input = tonumber(sensitive("walnut-77")) }', "app/main.tf")
    shown = folder("stack plan", code=1).err
    assert "tonumber(sensitive(" in shown and "walnut" not in shown


@pytest.mark.slow
@pytest.mark.parametrize("secret", ["k9x2", "4711", "walnut", "Quince", "wxyz", "two words"])
def test_a_new_command_is_covered_without_masking_anything(folder, monkeypatch, capsys, secret):
    def careless(terminal, args):
        with open_root(terminal, args) as root:
            text = root.store.read().outputs["pin"].data
        terminal.say(f"The pin is {text} today.")
        terminal.say_json({"pin": text})
        terminal.write_file("report", f"pin={text}", "report")

    folder.write('variable "pin" {}\noutput "pin" {\n value = var.pin\n sensitive = true\n}')
    folder("apply -auto-approve", TF_VAR_pin=secret)
    monkeypatch.setattr(type(COMMANDS["version"]), "load", lambda _: Command(careless, "", ""))
    assert main([f"-chdir={folder.path}", "version"], folder.env) == 0
    shown = capsys.readouterr().out + (folder.path / "report").read_text()
    assert secret not in shown and shown.count("(sensitive value)") == 3


@pytest.mark.parametrize("secret", ["create", "plan", "input"])
def test_a_secret_that_is_one_of_trueups_words_garbles_nothing(folder, secret):
    folder.write('variable "pin" { sensitive = true }\nresource "terraform_data" "a" { input = var.pin }')
    assert folder(f"plan -var pin={secret}").out == folder("plan -var pin=walnut-77").out
    assert '"action":"create"' in folder(f"plan -json -var pin={secret}").out


@pytest.mark.parametrize("secret", ["q7z", "fig", "737"])
def test_three_characters_are_hidden_inside_a_text(folder, secret):
    folder.write(UPSTREAM.replace("walnut-77", secret), "db/main.tf")
    folder.write(f"""{READER}
resource "terraform_data" "url" {{
  input = "pin=${{terraform_data.login.input.password}};"
  provisioner "local-exec" {{ command = "echo '${{self.input}}'" }}
}}""")
    folder("-chdir=db apply -auto-approve")
    for line in "apply -auto-approve", "show", "destroy -auto-approve":
        assert f"{secret};" not in folder(line).out


def test_a_secret_that_another_root_passes_on_unmarked_is_hidden(reader):
    reader.write(
        """
resource "terraform_data" "own" { input = sensitive("medlar-88") }
output "own" { value = "key=${terraform_data.own.output}" }
output "passed_on" { value = data.terraform_remote_state.db.outputs }
""",
        "outputs.tf",
    )
    reader("apply -auto-approve")
    reader.write(READER.replace("db/", "../"), "third/main.tf")
    for line in "apply -auto-approve", "show":
        shown = reader(f"-chdir=third {line}").out
        assert "north" in shown and "walnut" not in shown and "medlar" not in shown


def test_a_root_that_never_answers_holds_up_no_command(reader, monkeypatch, capsys):
    monkeypatch.setattr(sensitivity, "UPSTREAM_SECONDS", 0.05)
    state = reader.json("state pull")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        stored = next(one for one in state["resources"] if one["mode"] == "data")["instances"][0]
        config = {"address": f"http://127.0.0.1:{silent.getsockname()[1]}/"}
        stored["attributes"] |= {
            "backend": "http",
            "config": {"value": config, "type": ["object", {"address": "string"}]},
        }
        reader.write(json.dumps(state), "terraform.tfstate")
        assert main([f"-chdir={reader.path}", "show"], reader.env) == 0
    shown = capsys.readouterr().out
    assert "terraform_data.login" in shown and "walnut" not in shown


def test_an_id_stays_readable_though_its_root_is_gone(folder):
    folder.write(UPSTREAM.replace("north", "vpc-0123456789abcdef0"), "db/main.tf")
    folder.write(READER)
    folder("-chdir=db apply -auto-approve")
    folder("apply -auto-approve")
    shutil.rmtree(folder.path / "db")
    shown = folder("show").out
    assert "vpc-0123456789abcdef0" in shown and "walnut" not in shown


def test_a_copy_stays_hidden_once_its_reader_has_left_the_state(reader):
    reader.write('resource "terraform_data" "login" {}')
    reader("apply -refresh-only -auto-approve")
    assert reader.addresses() == ["terraform_data.login"]
    for line in "show", "plan", "apply -auto-approve":
        shown = reader(line).out
        assert "north" in shown and "walnut" not in shown


def test_nonsensitive_does_not_show_what_was_pasted_by_hand(folder):
    folder.write("""
variable "logins" {
  type      = map(string)
  sensitive = true
}
resource "local_file" "note" {
  for_each = toset(keys(nonsensitive(var.logins)))
  filename = each.key
  content  = "none"
}
""")
    folder.env["TF_VAR_logins"] = '{ note = "walnut-77" }'
    folder("init")
    folder("apply -auto-approve")
    folder.write("see walnut-77", "note")
    shown = folder("drift", code=2).out
    assert "walnut" not in shown and "drift adopt" not in shown
