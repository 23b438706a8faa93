import json
import sys

import pytest

import trueup

PATHS = 'policy { paths = ["policy"] }\n'
FILE = """
variable "mode" { default = "0666" }
resource "local_file" "conf" {
  filename        = "app.conf"
  content         = "port=80"
  file_permission = var.mode
}
"""
RULES = """package main
deny contains sprintf(text, [r.address]) if {
	text := "%s is writable by everyone, as this message says at such length that it would wrap"
	some r in input.resource_changes
	r.change.after.file_permission == "0666"
}
warn contains "mind the gap" if print("noise")
"""
DENIED = "local_file.conf is writable by everyone, as this message says at such length that it would wrap"


@pytest.fixture
def site(folder):
    folder.write(PATHS, "trueup.hcl")
    folder.write(RULES, "policy/files.rego")
    folder.write(FILE)
    return folder


def command(*words):
    return f"policy {{ command = {json.dumps(words)} }}\n"


@pytest.mark.real_parts
def test_a_denial_stops_the_apply_before_the_prompt_and_a_warning_does_not(site):
    planned = site("plan").out
    assert "The apply will be stopped. Denied by policy" in planned and DENIED in planned
    refused = site("apply", code=1, stdin="yes\n")
    assert DENIED in refused.err and "Enter a value" not in refused.out
    assert not (site.path / "app.conf").exists()
    passed = site("apply -auto-approve -var mode=0644")
    assert passed.out.count("mind the gap") == 1 and "noise" not in passed.out + passed.err


@pytest.mark.real_parts
def test_a_saved_plan_is_held_to_the_policy_that_it_was_made_under(site):
    site("plan -out=saved")
    (site.path / "trueup.hcl").unlink()
    assert DENIED in site("apply saved", code=1).err


@pytest.mark.real_parts
def test_a_revert_of_drift_is_judged_like_any_apply(site):
    site("apply -auto-approve -var mode=0644")
    (site.path / "app.conf").unlink()
    site.write(RULES.replace("0666", "0644"), "policy/files.rego")
    assert DENIED in site("drift revert -auto-approve -var mode=0644", code=1).err
    site.write(command("echo", "all is well"), "trueup.hcl")
    assert site.json("drift revert -auto-approve -json -var mode=0644")["done"]


@pytest.mark.real_parts
def test_python_callers_are_stopped_too(site):
    project = trueup.Project(site.path, env=site.env)
    with pytest.raises(trueup.TrueupError, match=DENIED):
        project.apply(project.plan())


@pytest.mark.real_parts
@pytest.mark.parametrize(
    ("settings", "rules", "message"),
    [
        (PATHS, "package main\n\ndeny contains {", "policy/files.rego:3"),
        (PATHS, "package mian\ndeny contains 1 if false", "The policy checks nothing"),
        (PATHS, "package main\nf(x) := f(x)\ndeny contains f(1)", "Broken policy"),
        ('policy { paths = ["policy", "polcy"] }', RULES, '"polcy" does not exist'),
        (command("no-such-checker"), RULES, "no-such-checker can't be run"),
    ],
)
def test_a_broken_policy_stops_the_apply(site, settings, rules, message):
    site.write(settings, "trueup.hcl")
    site.write(rules, "policy/files.rego")
    assert message in site("apply -auto-approve -var mode=0644", code=1).err
    assert not (site.path / "app.conf").exists()


@pytest.mark.real_parts
def test_conftest_can_be_the_checker_from_a_folder_below_the_settings(site):
    site.write(command("conftest", "test", "--parser=json", "-"), "trueup.hcl")
    (site.path / "main.tf").unlink()
    site.write(FILE, "app/main.tf")
    assert DENIED in site("-chdir=app apply -auto-approve", code=1).err
    assert "mind the gap" in site("-chdir=app apply -auto-approve -var mode=0644").out


def test_a_checker_can_take_a_file_and_runs_once(site):
    script = (
        "import json, sys; json.load(open(sys.argv[1][2:])); print(sys.argv[1][2:], file=open('calls', 'a'))"
    )
    site.write(command(sys.executable, "-c", script, "p={plan}"), "trueup.hcl")
    site("apply", stdin="yes\n")
    site("plan")
    (file,) = (site.path / "calls").read_text().splitlines()
    assert not (site.path / file).exists()


SECRETS = """
variable "token" {
  default   = "plum\\"<tree>é"
  sensitive = true
}
variable "unused" {
  default   = 90210
  sensitive = true
}
resource "local_sensitive_file" "env" {
  filename = "app.env"
  content  = jsonencode({ password = "damson-jam" })
}
resource "terraform_data" "copy" { input = { key = "x${var.token}", open = "visible" } }
"""
LEAKS = """package main
deny contains sprintf("%v", [input])
deny contains json.marshal(input.variables)
warn contains upper(input.variables.token.value)
warn contains json.unmarshal(input.resource_changes[_].change.after.content).password
"""


@pytest.mark.real_parts
@pytest.mark.parametrize("settings", [PATHS, command("sh", "-c", "cat; exit 3")])
def test_no_sensitive_value_is_printed(site, settings):
    site.write(settings, "trueup.hcl")
    site.write(LEAKS, "policy/files.rego")
    site.write(SECRETS)
    refused = site("apply -auto-approve", code=1)
    assert "visible" in refused.err and "(sensitive value)" in refused.err
    for secret in ("plum", "damson", "90210"):
        assert secret not in (refused.out + refused.err).lower()
