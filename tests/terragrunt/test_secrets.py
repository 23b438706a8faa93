"""What Terragrunt decrypts for a unit reaches no output and no code."""

import pytest

from tests.terragrunt.conftest import INCLUDE, ROOT
from tests.terragrunt.test_adopting import drift, module, root, variables

pytestmark = pytest.mark.real_parts

QUIET = 'run_cmd("--terragrunt-quiet", "cat", "${get_terragrunt_dir()}/vault.yaml")'


def test_a_quiet_commands_output_reaches_no_plan_no_report_and_no_code(repository):
    code = module(a="var.a", b="var.b", c="var.motto") + variables("a", "b", "motto", "host")
    code += 'resource "terraform_data" "copy" { input = var.motto }\n'
    repository.write("modules/app/main.tf", code)
    repository.write("live/root.hcl", root())
    repository.write("live/app/vault.yaml", "motto: Zq7hidden9Xk\n")
    inputs = 'a = "1"\nb = "2"\nmotto = local.vault.motto\nhost = run_cmd("echo", "db-one")\n'
    repository.unit("app", f"locals {{ vault = yamldecode({QUIET}) }}\ninputs = {{\n{inputs}}}\n")
    said = repository("stack plan").out + repository.terragrunt("app", "apply -auto-approve")
    drift(repository, "app", a="use Zq7hidden9Xk", b="db-one", c="Yp3byhand8Wj")
    said += repository("stack drift", 2).out
    said += repository.terragrunt("app", "drift adopt -auto-approve", code=1)
    said += repository.terragrunt("app", "show")
    repository.write("live/app/vault.yaml", "motto: Xo5rotated7Vi\n")
    said += repository.terragrunt("app", "plan")
    code = repository.read("live/app/terragrunt.hcl")
    assert 'b = "db-one"' in code
    for secret in "Zq7hidden9Xk", "Yp3byhand8Wj", "Xo5rotated7Vi":
        assert secret not in said + code


FLAG = 'extra_arguments "x" {\ncommands = ["plan"]\n%s\n}\n'
GENERATE = 'generate "x" {\npath = "%s"\nif_exists = "overwrite"\n%s\n}\n'
WAYS = {
    "a flag": ("", FLAG % 'arguments = ["-var", "motto=${local.vault.motto}"]'),
    "env_vars": ("", FLAG % "env_vars = { TF_VAR_motto = local.vault.motto }"),
    "get_env": ('inputs = { motto = get_env("DB_PASSWORD") }\n', ""),
    "generated code": (
        GENERATE
        % (
            "override.tf",
            'contents = <<-END\n  resource "terraform_data" "copy" {\n  input="${local.vault.motto}"\n}\nEND',
        ),
        "",
    ),
    "generated variables": (
        GENERATE % ("a.auto.tfvars.json", "disable_signature = true\ncontents = jsonencode(local.vault)"),
        "",
    ),
}


@pytest.mark.parametrize(("text", "terraform"), WAYS.values(), ids=WAYS)
def test_a_secret_is_hidden_however_terragrunt_passes_it(repository, text, terraform):
    code = module(a='"1"', b='"2"') + 'variable "motto" { default = "" }\n'
    repository.write("modules/app/main.tf", code + 'resource "terraform_data" "copy" { input = var.motto }\n')
    repository.write("live/root.hcl", root())
    repository.write("live/app/vault.yaml", "motto: Zq7hidden9Xk\n")
    repository.folder.env["DB_PASSWORD"] = "Zq7hidden9Xk"
    repository.unit("app", f"locals {{ vault = yamldecode({QUIET}) }}\n{text}", terraform=terraform)
    said = repository("stack plan").out
    for line in "plan -out=saved", "show saved", "apply saved":
        said += repository.terragrunt("app", line)
    assert "Zq7hidden9Xk" in repository.read("live/app/terraform.tfstate")
    drift(repository, "app", a="use Zq7hidden9Xk", b="open")
    said += repository.terragrunt("app", "drift adopt -auto-approve", code=1)
    said += repository.terragrunt("app", "show")
    code = repository.read("modules/app/main.tf")
    assert '"open"' in code
    assert "Zq7hidden9Xk" not in said + code


def test_an_error_in_a_generated_file_does_not_quote_its_secret(repository):
    repository.write("modules/app/main.tf", module())
    repository.write("live/app/vault.yaml", "motto: Zq7hidden9Xk\n")
    mistake = GENERATE % ("made.tf", 'contents = "locals { a = [\\"${local.vault.motto}\\", var.lost] }"')
    repository.unit("app", f"locals {{ vault = yamldecode({QUIET}) }}\n{mistake}")
    said = repository.terragrunt("app", "validate", code=1, with_errors=True)
    assert "var.lost]" in said
    assert "Zq7hidden9Xk" not in said


@pytest.mark.parametrize("state", ["readable", "behind a program", "out of reach"])
def test_a_dependencys_sensitive_output_is_hidden_in_a_plan(repository, state):
    outputs = 'output "login" {\n  value = "Zq7hidden9Xk"\n  sensitive = true\n}\n'
    repository.write("modules/db/main.tf", outputs + 'output "host" { value = "db-one" }\n')
    name = "db_password" if state == "out of reach" else "motto"
    if state == "behind a program":
        repository.write("live/root.hcl", f'locals {{ a = run_cmd("--terragrunt-quiet", "date") }}\n{ROOT}')
    copy = f'resource "terraform_data" "copy" {{ input = [var.{name}, var.host] }}\n'
    repository.write("modules/app/main.tf", variables(name, "host") + copy)
    # With no remote_state, the state lies in Terragrunt's copy.
    repository.unit("db", module="db", include="" if state == "out of reach" else INCLUDE)
    passed = f"{name} = dependency.db.outputs.login\nhost = dependency.db.outputs.host\n"
    repository.unit("app", f'dependency "db" {{ config_path = "../db" }}\ninputs = {{\n{passed}}}\n')
    repository.terragrunt("db", "apply -auto-approve")
    for said in (
        repository("stack plan").out,
        repository.terragrunt("app", "apply -auto-approve"),
        repository.terragrunt("app", "show"),
    ):
        assert "db-one" in said
        assert "Zq7hidden9Xk" not in said
