"""`trueup compare`, with the real Terraform and OpenTofu."""

import json
import os
import subprocess
import sys
from importlib.resources import files

import jsonschema
import pytest

from trueup.comparing.comparison import split_varying
from trueup.comparing.plans import differences

SCHEMA = json.loads((files("trueup") / "schemas/compare.json").read_text())
CODE = """
variable "size" { default = 1 }
variable "token" {
  default   = "first-kqzx"
  sensitive = true
}
variable "note" { default = "" }
resource "terraform_data" "pool" {
  count = var.size
  input = { place = terraform.workspace, cwd = path.cwd, token = var.token, note = var.note }
}
resource "terraform_data" "copy" { input = "${nonsensitive(length(var.token))} letters" }
output "size" { value = var.size }
"""


def wrapper(folder, line):
    """A program in the folder's `bin`, which stands for a tool that plans something else."""
    folder.write(f"#!/bin/bash\n{line}\n", "bin/other")
    (folder.path / "bin/other").chmod(0o755)
    return "-with=bin/other"


def snapshot(top):
    return {path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns) for path in top.rglob("*")}


def places(report, key="differences"):
    jsonschema.validate(report, SCHEMA)
    return [(one["address"], one["path"], one["trueup"], one["tool"]) for one in report[key]]


@pytest.mark.real_parts
@pytest.mark.parametrize("tool", ["terraform", "tofu"])
def test_plans_agree_and_nothing_is_left_behind(folder, tool, tmp_path_factory):
    folder.write(CODE, "root/main.tf")
    for words in ["workspace", "new", "blue"], ["apply", "-auto-approve"], ["workspace", "select", "default"]:
        subprocess.run([tool, *words], cwd=folder.path / "root", env=folder.env, check=True)
    before, scratch = snapshot(folder.path), tmp_path_factory.mktemp("scratch")
    line = f"-chdir=root compare -with={tool} -workspace=blue -replace terraform_data.copy -detailed-exitcode"
    said = folder(line, TF_CLI_ARGS_plan="-var size=3", TMPDIR=str(scratch)).out
    assert "The plans agree: 4 instances, 4 with changes." in said
    assert snapshot(folder.path) == before and not snapshot(scratch)


@pytest.mark.real_parts
def test_a_planted_difference_is_shown_without_its_secrets(folder):
    folder.write(CODE)
    other = wrapper(
        folder,
        '[ "$1" = plan ] && exec tofu "$@" -var size=2 -var token=second-kqzx -var note=second-kqzx\n'
        'exec tofu "$@"',
    )
    assert places(folder.json(f"compare {other} -json", code=2)) == [
        ("terraform_data.copy", "after.input", '"10 letters"', '"11 letters"'),
        ("terraform_data.pool[0]", "after.input.note", "(sensitive value)", "(sensitive value)"),
        ("terraform_data.pool[0]", "after.input.token", "(sensitive value)", "(sensitive value)"),
        ("terraform_data.pool[1]", "actions", "(absent)", '"create"'),
        ("size", "after", "1", '"2"'),
    ]
    said = folder(f"compare {other}", code=2).out
    assert "The plans differ in 5 places" in said and "output.size" in said and "kqzx" not in said
    assert '"second-kqzx"' in folder(f"compare {other} -show-sensitive", code=2).out


@pytest.mark.real_parts
def test_what_differs_in_every_plan_does_not_count(folder):
    folder.write(CODE)
    other = wrapper(folder, '[ "$1" = plan ] && exec tofu "$@" -var note=$$; exec tofu "$@"')
    report = folder.json(f"compare {other} -json")
    assert report["agree"] and [one[1] for one in places(report, "varying")] == ["after.input.note"]


def test_an_action_that_neither_of_two_plans_has_counts():
    def plan(action):
        return {"resource_changes": [{"address": "a.b", "change": {"actions": [action]}}]}

    found = differences(plan("delete"), plan("no-op"))
    assert split_varying(found, plan("delete"), plan("no-op"), plan("update")) == (found, [])
    assert split_varying(found, plan("delete"), plan("no-op"), plan("delete")) == ([], found)


def test_an_unknown_counts_where_the_other_tool_always_has_a_value():
    def plan(**change):
        return {"output_changes": {"now": {"actions": ["create"], **change}}}

    found = differences(ours := plan(after_unknown=True), first := plan(after="10:00"))
    assert split_varying(found, ours, first, plan(after="10:01")) == (found, [])


@pytest.mark.real_parts
def test_an_encrypted_plan_is_read(folder):
    folder.write("""
        variable "phrase" {}
        terraform {
          encryption {
            key_provider "pbkdf2" "key" {
              passphrase = var.phrase
              iterations = 200000
            }
            method "aes_gcm" "all" { keys = key_provider.pbkdf2.key }
            plan { method = method.aes_gcm.all }
          }
        }
        resource "terraform_data" "one" {}
    """)
    assert "The plans agree" in folder("compare -with=tofu -var phrase=correct-horse-battery").out


@pytest.mark.real_parts
def test_the_other_tools_error_is_passed_on(folder):
    folder.write('resource "random_id" "one" { byte_length = 1 }')
    said = folder("compare -with=tofu", code=1).err
    assert "Inconsistent dependency lock file" in said and "tofu init" in said


def test_a_warning_says_that_only_trueup_made_a_plan(folder):
    failing = wrapper(folder, '[ "$1" != plan ]')
    folder.write(CODE)
    assert "trueup made a plan, and" in folder(f"compare {failing}", code=1).out
    folder.write('resource "terraform_data" "one" { input = {}["missing"] }')
    assert "made a plan" not in folder(f"compare {failing}", code=1).out


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        ('[ "$1" = plan ] || exit 0; echo "no first-kqzx here" >&2; exit 1', "no (sensitive value) here"),
        ("echo '[]'", "gave no plan"),
        ("""echo '{"planned_values": {}, "format_version": "2.0"}'""", "newer format"),
        (f'exec {sys.executable} -m trueup "$@"', '"bin/other" is trueup'),
    ],
)
def test_a_tool_that_gives_no_plan_is_an_error(folder, script, complaint):
    folder.write(CODE)
    assert complaint in folder(f"compare {wrapper(folder, script)}", code=1).err


@pytest.mark.parametrize(("flag", "variables"), [("-workspace=typo", {}), ("", {"TF_WORKSPACE": "typo"})])
def test_the_other_tool_gets_no_chance_to_create_a_workspace(folder, flag, variables):
    folder.write(CODE)
    said = folder(f"compare {wrapper(folder, 'touch started')} {flag}", code=1, **variables).err
    assert 'Workspace "typo" doesn\'t exist' in said and not (folder.path / "started").exists()


def test_a_tool_must_be_named(folder):
    assert "-with=terraform" in folder("compare", code=1).err
    assert "is not a program" in folder(f"compare -with={os.devnull}", code=1).err
