"""What Terragrunt decrypts for a unit reaches no output and no code."""

import pytest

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
