"""What tfcmt, Terratest, Atlantis and pre-commit-terraform run, and the phrases that they look for."""

import json
import re
import subprocess
from pathlib import Path

import pytest
import yaml

CODE = """
variable "note" { default = "first" }
resource "local_file" "conf" {
  filename = "conf"
  content  = "level=warn"
}
resource "terraform_data" "reader" { input = local_file.conf.id }
output "note" { value = var.note }
"""
COUNTED = r"Plan: (\d+) to add, (\d+) to change, (\d+) to destroy\."
NO_CHANGES = "No changes. Your infrastructure matches the configuration."


@pytest.fixture
def applied(folder):
    folder.write(CODE)
    folder("apply -auto-approve")
    return folder


def test_tfcmt_finds_each_part_of_a_plan_with_drift(applied):
    (applied.path / "conf").unlink()
    lines = applied("plan -no-color").out.splitlines()
    # It cuts the text between these, and crashes if the second is missing.
    start = lines.index("Note: Objects have changed outside of Terraform")
    [end] = [
        at
        for at, line in enumerate(lines)
        if line.startswith("Unless you have made equivalent changes to your configuration")
    ]
    assert start < end < lines.index("Terraform will perform the following actions:")
    assert "  # local_file.conf has been deleted" in lines[start:end]
    assert {"  # local_file.conf will be created", "Plan: 1 to add, 1 to change, 0 to destroy."} < {
        *lines[end:]
    }
    assert re.search(r"^Error: ", applied("apply -no-color missing.plan", code=1).err, re.M)


def test_terratest_counts_each_kind_of_run(folder):
    folder.write(CODE)
    folder("init -upgrade=false -reconfigure -no-color")
    plan = "plan -input=false -lock=false -no-color"
    assert re.search(COUNTED, folder(plan).out).groups() == ("2", "0", "0")
    said = folder("apply -input=false -auto-approve -no-color -lock=false --parallelism=2").out
    assert "Apply complete! Resources: 2 added, 0 changed, 0 destroyed." in said
    assert NO_CHANGES in folder(plan).out
    only_outputs = folder(f"{plan} -var note=second").out
    assert re.search(r"(?s)You can apply this plan.+without changing any real infrastructure", only_outputs)
    assert "\nChanges to Outputs:\n" in only_outputs
    assert folder.json("output -no-color -json note") == "first"
    said = folder("destroy -auto-approve -input=false -no-color").out
    assert "Destroy complete! Resources: 2 destroyed." in said


def test_atlantis_plans_and_applies_in_a_workspace_with_its_own_steps(folder):
    folder.write(CODE)
    folder.env |= {"TF_IN_AUTOMATION": "true"}
    assert re.search(r"(?:Terraform|OpenTofu) v(\d+\.\d+\.\d+)(\s.*)?\n", folder("version").out)
    folder("init -input=false -upgrade")
    assert folder("workspace show").out.strip() == "default"
    folder("workspace select staging", code=1)
    folder("workspace new staging")
    saved = f"'{folder.path}/my project-staging.tfplan'"
    assert re.search(COUNTED, folder(f"plan -input=false -refresh -out {saved}").out)
    assert len(folder.json(f"show -json {saved}")["resource_changes"]) == 2
    folder(f"apply -input=false {saved}")
    # It drops everything up to the last of these lines.
    shown = folder(f"plan -input=false -refresh -out {saved}").out.rpartition("Refreshing state...")
    assert shown[1] and NO_CHANGES in shown[2]


@pytest.mark.parametrize(
    ("code", "summary"),
    [
        ('resource "tls_private_key" "it" {}', "Missing required provider"),
        ('module "it" { source = "./it" }', "Module not installed"),
    ],
)
def test_pre_commit_terraform_can_tell_when_init_would_help(folder, code, summary):
    folder.write(code)
    report = json.loads(folder("validate -json", code=1).out)
    assert (report["valid"], [one["summary"] for one in report["diagnostics"]]) == (False, [summary])


@pytest.mark.slow
def test_the_manuals_atlantis_workflow(folder):
    page = (Path(__file__).parents[2] / "docs/other-tools.md").read_text()
    stages = yaml.safe_load(page.split("```yaml\n")[1].partition("```")[0])["workflows"]["trueup"]
    folder.write(CODE)
    folder.write('protect { workspaces = ["prod"] }', "trueup.hcl")
    files = {"PLANFILE": f"{folder.path}/a b.tfplan", "SHOWFILE": f"{folder.path}/shown.json"}
    env = folder.env | files | {"WORKSPACE": "prod", "TF_IN_AUTOMATION": "true"}
    said = ""
    for step in (step["run"] for stage in ("plan", "apply") for step in stages[stage]["steps"]):
        command = step if isinstance(step, str) else step["command"]
        said += subprocess.check_output(["sh", "-c", command], cwd=folder.path, env=env, text=True)
    assert re.search(COUNTED, said) and "Apply complete! Resources: 2 added" in said
    assert len(json.loads(Path(files["SHOWFILE"]).read_text())["resource_changes"]) == 2
    assert len(folder.addresses("-workspace=prod")) == 2
