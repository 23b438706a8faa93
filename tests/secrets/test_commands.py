"""Hiding in whole runs: what must stay readable, and routes that the sweep doesn't take."""

import shutil

import pytest

import trueup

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
