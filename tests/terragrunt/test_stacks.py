"""Stack commands over units."""

import json

import pytest

pytestmark = pytest.mark.real_parts

MODULE = """
variable "name" { default = "none" }
resource "terraform_data" "this" { input = var.name }
output "id" { value = terraform_data.this.id }
output "name" { value = var.name }
"""


def hook(kind, commands, script):
    execute = f'["sh", "-c", "cd ${{get_terragrunt_dir()}} && {script}"]'
    return f'{kind}_hook "{commands[0]}" {{\ncommands = {json.dumps(commands)}\nexecute = {execute}\n}}\n'


def output(repository, unit, name):
    return json.loads(repository.read(f"live/{unit}/terraform.tfstate"))["outputs"][name]["value"]


@pytest.fixture(autouse=True)
def _module(repository):
    repository.write("modules/app/main.tf", MODULE)


def test_the_list_has_terragrunts_units_in_its_order_and_opens_none(repository):
    repository.unit(
        "a", 'dependency "z" { config_path = "../z" }\n', terraform=hook("before", ["init"], "touch ran")
    )
    repository.unit(
        "z", 'generate "p" {\npath = "p.tf"\nif_exists = "skip"\ncontents = file("../common/p.tf")\n}\n'
    )
    repository.unit("off", 'exclude {\nif = true\nactions = ["all"]\n}\n')
    repository.write("live/common/p.tf", 'provider "null" {}')
    repository.write("live/plain/main.tf", 'provider "null" {}')
    listed = json.loads(repository("stack list -json").out)
    assert [(root["name"], root["after"]) for root in listed["roots"]] == [
        ("live/plain", []),
        ("live/z", []),
        ("live/a", ["live/z"]),
    ]
    kinds = {each["folder"]: each["kind"] for each in listed["left_out"]}
    assert kinds == {"live/common": "module", "live/off": "excluded", "modules/app": "module"}
    assert [path.name for path in (repository.path / "live/a").iterdir()] == ["terragrunt.hcl"]


def test_a_mock_output_is_planned_and_never_applied(repository):
    repository.unit("net")
    dependency = 'dependency "net" {\nconfig_path = "../net"\nmock_outputs = { id = "mocked" }\n}\n'
    repository.unit("app", dependency + "inputs = { name = dependency.net.outputs.id }\n")
    planned = repository("stack plan -out=saved")
    assert "mocked" in planned.out and "outputs are not in this plan" in planned.out
    assert "has changed since it was approved" in repository("stack apply saved", code=1).err
    assert not (repository.path / "live/app/terraform.tfstate").exists()


def test_a_new_environment_is_applied_in_rounds_between_its_hooks(repository):
    repository.unit("net", terraform=hook("after", ["apply"], "cp terraform.tfstate seen"))
    dependency = 'dependency "net" { config_path = "../net" }\n'
    repository.unit(
        "app", dependency + "inputs = { name = dependency.net.outputs.id }\nprevent_destroy = true\n"
    )
    assert "Error" not in repository("stack apply -auto-approve").err
    assert output(repository, "app", "name") == output(repository, "net", "id")
    assert output(repository, "net", "id") in repository.read("live/net/seen")
    assert "prevent_destroy" in repository("stack destroy -auto-approve", code=1).err
    assert output(repository, "app", "name") == output(repository, "net", "id")


def test_arguments_and_hooks_take_effect_or_are_refused_by_name(repository):
    def extra(arguments):
        return f'extra_arguments "x" {{\ncommands = ["plan", "apply"]\n{arguments}\n}}\n'

    repository.write("live/given/own.tfvars", 'name = "from a file"')
    repository.unit(
        "given", 'inputs = { name = "input" }\n', terraform=extra('required_var_files = ["own.tfvars"]')
    )
    repository.unit("targeted", terraform=extra('arguments = ["-target=terraform_data.this"]'))
    repository.unit("gated", terraform=hook("before", ["apply"], "echo not today; false"))
    done = repository("stack apply -auto-approve", code=1)
    assert output(repository, "given", "name") == "from a file"
    assert "adds -target" in done.err and "not today" in done.err
    assert [path.parent.name for path in repository.path.glob("live/*/terraform.tfstate")] == ["given"]
    # Terragrunt gives the file to no command that it doesn't know.
    assert json.loads(repository.terragrunt("given", "drift -json"))["findings"] == []
