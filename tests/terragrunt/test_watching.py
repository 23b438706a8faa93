"""One watch, and one answer, for every unit."""

import subprocess

import pytest

from tests.stacks.test_drift_workflows import RULE

pytestmark = pytest.mark.real_parts

MODULE = """variable "file" { type = string }

resource "local_file" "level" {
  filename = var.file
  content  = "info"
}
"""


def git(repository, line):
    words = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost", *line.split()]
    return subprocess.check_output(words, cwd=repository.path, text=True)


def test_each_unit_gets_a_branch_and_one_edit_can_serve_them_all(repository):
    repository.write("modules/app/main.tf", MODULE)
    repository.write("trueup.hcl", RULE)
    for name in "dev", "prod":
        repository.unit(name, 'inputs = {\n  file = "${get_terragrunt_dir()}/level"\n}\n')
    for line in "init -q", "add .", "commit -qm start":
        git(repository, line)
    repository("stack apply -auto-approve")
    for name in "dev", "prod":
        repository.write(f"live/{name}/level", "debug")
    repository("stack drift watch -once", code=2)
    dev, prod = git(repository, "branch --list trueup/*").split()
    assert dev.startswith("trueup/adopt-live-dev-")
    edited = git(repository, f"diff --name-only HEAD {prod}").split()
    assert "live/prod/terragrunt.hcl" in edited and "live/dev/terragrunt.hcl" not in edited
    repository("stack drift adopt -auto-approve")
    assert git(repository, "diff --numstat") == "1\t1\tmodules/app/main.tf\n"
