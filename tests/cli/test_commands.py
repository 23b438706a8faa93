import json
import shutil
import subprocess

import pytest

JOB = """
variable "name" { description = "Who it is for" }
resource "terraform_data" "job" { input = var.name }
output "name" { value = terraform_data.job.output }
"""
PAIR = """
resource "terraform_data" "a" {}
resource "terraform_data" "b" {}
"""


def test_apply_asks_for_variables_and_approval(folder):
    folder.write(JOB)
    out = folder("apply", stdin="ana\nyes\n").out
    assert "var.name\n  Who it is for" in out
    assert out.endswith('Resources: 1 added, 0 changed, 0 destroyed.\n\nOutputs:\n\nname = "ana"\n')


@pytest.mark.parametrize(
    ("flags", "stdin", "message"),
    [
        ("", "y\n", "Apply cancelled."),
        ("", "", "No answer was given"),
        ("-input=false", "yes\n", "No way to ask"),
        ("-json", "yes\n", "-auto-approve"),
    ],
)
def test_nothing_is_applied_without_a_yes(flags, stdin, message, folder):
    folder.write(PAIR)
    result = folder(f"apply {flags}", code=1, stdin=stdin)
    assert message in result.out + result.err
    assert folder("state pull").out == ""


def test_an_empty_folder_is_not_planned(folder):
    folder.write(PAIR)
    folder("apply -auto-approve")
    (folder.path / "main.tf").unlink()
    assert "No configuration files" in folder("apply -auto-approve", code=1).err
    assert "2 destroyed" in folder("destroy -auto-approve").out


def test_a_terragrunt_unit_is_not_taken_for_an_empty_folder(folder):
    folder.write('terraform { source = "../app" }', "terragrunt.hcl")
    said = folder("drift", code=1).err
    assert "--tf-path=trueup" in said and "-destroy" not in said


@pytest.mark.parametrize(
    "flags",
    [
        "-destroy -refresh-only",
        "-refresh-only -refresh=false",
        "-destroy -replace=terraform_data.a",
        "-target=terraform_data.a -exclude=terraform_data.b",
    ],
)
def test_options_that_conflict(flags, folder):
    folder.write(PAIR)
    assert flags.split()[1].partition("=")[0] in folder(f"plan {flags}", code=1).err


def test_streaming_json_has_nothing_but_messages(folder):
    folder.write(JOB)
    folder.write("unused = 1\n", "terraform.tfvars")
    result = folder("apply -json -auto-approve -var name=ana")
    assert [json.loads(line)["type"] for line in result.out.splitlines()] == [
        "version",
        "planned_change",
        "change_summary",
        "outputs",
        "diagnostic",
        "apply_start",
        "apply_complete",
        "change_summary",
        "outputs",
    ]
    failed = folder("plan -json", code=1)
    assert json.loads(failed.out.splitlines()[-1])["@level"] == "error" and not failed.err


def test_a_concise_plan_leaves_out_the_refresh(folder):
    folder.write(PAIR)
    folder("apply -auto-approve")
    assert "Refreshing" in folder("plan").out and "Refreshing" not in folder("plan -concise").out


def test_automation_gets_no_advice(folder):
    folder.write(PAIR)
    assert "trueup apply" in folder("plan").out
    assert "trueup apply" not in folder("plan", TF_IN_AUTOMATION="1").out


@pytest.mark.parametrize(("flag", "applied"), [("target", "a"), ("exclude", "b")])
def test_a_file_of_addresses(flag, applied, folder):
    folder.write(PAIR)
    folder.write("\ufeff# Only this\r\n\r\n  terraform_data.a", "list")
    folder(f"apply -auto-approve -{flag}-file=list")
    assert folder.addresses() == [f"terraform_data.{applied}"]


@pytest.mark.parametrize(
    ("text", "message"), [("# none\n", "No addresses given"), ("a.b\nc..d\n", "list line 2")]
)
def test_a_bad_file_of_addresses(text, message, folder):
    folder.write(PAIR)
    folder.write(text, "list")
    assert message in folder("plan -target-file=list", code=1).err


def test_a_workspace_for_one_command(folder):
    folder.write(PAIR)
    folder("workspace new blue")
    folder("workspace select default")
    folder("apply -auto-approve -workspace=blue")
    assert "doesn't exist" in folder("apply -auto-approve -workspace=bleu", code=1).err
    assert len(folder.addresses("-workspace=blue")) == 2
    assert folder("state pull").out == "" and folder("workspace show").out == "default\n"


def test_a_resource_does_not_move_to_a_modules_address(folder):
    folder.write(PAIR)
    folder("apply -auto-approve")
    assert "module.m.terraform_data.a" in folder("state mv terraform_data.a module.m", code=1).err
    assert folder.addresses() == ["terraform_data.a", "terraform_data.b"]


def test_moving_between_state_files(folder):
    folder.write(PAIR)
    folder("apply -auto-approve")
    folder("state mv -state-out=other.tfstate terraform_data.a terraform_data.c")
    assert folder.addresses() == ["terraform_data.b"]
    assert folder.addresses("-state=other.tfstate") == ["terraform_data.c"]
    folder("workspace new -state=other.tfstate copy")
    assert folder.addresses() == ["terraform_data.c"]


def test_replacing_a_provider_asks_first(folder):
    folder.write('resource "null_resource" "a" {}')
    folder("apply -auto-approve")
    for answer, provider in ("no", "hashicorp/null"), ("yes", "acme/null"):
        folder("state replace-provider hashicorp/null acme/null", stdin=f"{answer}\n")
        assert provider in folder.json("state pull")["resources"][0]["provider"]


def test_generated_configuration_plans_only_the_import(folder):
    folder.write('import {\n  to = random_id.a\n  id = "AAE"\n}\n')
    folder("plan -generate-config-out=new.tf")
    assert "already exists" in folder("plan -generate-config-out=new.tf", code=1).err
    assert "1 imported, 0 added, 0 changed" in folder("apply -auto-approve").out


def test_init_from_a_module(folder):
    folder.write(PAIR, "template/main.tf")
    (folder.path / "new").mkdir()
    folder("-chdir=new init -from-module=../template")
    assert (folder.path / "new/main.tf").read_text() == PAIR
    assert "non-empty" in folder("-chdir=new init -from-module=../template", code=1).err


def test_trees_of_modules_and_providers(folder):
    folder.write('module "app" { source = "./app" }\nresource "null_resource" "a" {}')
    folder.write('module "db" { source = "../db" }', "app/main.tf")
    folder.write('resource "random_id" "a" { byte_length = 1 }', "db/main.tf")
    folder("get")
    assert folder("providers").out.strip().splitlines()[1:] == [
        ".",
        "├── provider[registry.terraform.io/hashicorp/null]",
        "└── module.app",
        "    └── module.db",
        "        └── provider[registry.terraform.io/hashicorp/random]",
    ]
    assert '└── "app"[./app]\n    └── "db"[../db]' in folder("modules").out
    assert [module["key"] for module in folder.json("modules -json")["modules"]] == ["app", "app.db"]


def test_function_signatures(folder):
    signatures = folder.json("metadata functions -json")["function_signatures"]
    assert signatures["abs"] == {"return_type": "number", "parameters": [{"name": "num", "type": "number"}]}
    assert "variadic_parameter" in signatures["try"]


def test_the_console_joins_lines_while_a_bracket_is_open(folder):
    assert folder("console", stdin='max(\n  1, # )\n  length("((")\n)\nexit\n3\n').out == "2\n"


@pytest.mark.real_parts
def test_terragrunt_drives_two_units(folder):
    folder.write('output "cidr" { value = "10.0.0.0/16" }', "network/main.tf")
    folder.write("", "network/terragrunt.hcl")
    folder.write(JOB, "app/main.tf")
    folder.write(
        'dependency "network" { config_path = "../network" }\n'
        "inputs = { name = dependency.network.outputs.cidr }",
        "app/terragrunt.hcl",
    )
    env = folder.env | {"TG_TF_PATH": shutil.which("trueup"), "TG_NON_INTERACTIVE": "true"}

    def terragrunt(place, line):
        command = ["terragrunt", *line.split()]
        done = subprocess.run(command, cwd=folder.path / place, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    terragrunt(".", "run --all apply")
    assert terragrunt("app", "output -raw name") == "10.0.0.0/16"


def test_a_mistyped_flag_after_an_operand_stops_the_command_before_it_writes(folder):
    folder.write("locals {\na=1\n}\n")
    assert 'Did you mean "-check"?' in folder("fmt . -chek", code=1).err
    assert (folder.path / "main.tf").read_text() == "locals {\na=1\n}\n"
