"""`trueup stack compare`, with the real OpenTofu."""

import os
import subprocess

import pytest

from tests.stacks.roots import reading, writing
from tests.support.schemas import conforms

pytestmark = pytest.mark.real_parts

SIZED = """
variable "size" { default = 1 }
resource "terraform_data" "pool" { count = var.size }
output "id" { value = "fixed" }
"""
READER = (
    reading("network")
    + 'resource "terraform_data" "it" { input = data.terraform_remote_state.up.outputs.id }'
)


def test_each_root_is_compared_with_its_own_variables(tree):
    tree.add(network=SIZED, app=READER)
    subprocess.run(["tofu", "apply", "-auto-approve"], cwd=tree.path / "network", env=tree.env, check=True)
    roots = tree.roots("compare -with=tofu -var size=3")
    assert {name: root["report"]["changing"] for name, root in roots.items()} == {"network": 2, "app": 1}
    conforms("compare", roots["app"]["report"])

    tree.write('#!/bin/bash\nexec tofu "${@/size=3/size=4}"\n', "other")
    (tree.path / "other").chmod(0o755)
    said = tree("stack compare -with=./other -var size=3", code=2).out
    assert "terraform_data.pool[3]" in said and "The plans agree: 1 instance" in said


def test_a_root_that_needs_init_fails_alone_and_gets_no_lock_file(tree, plugin_mirror):
    tree.add(network=SIZED, keys='resource "tls_private_key" "it" { algorithm = "ED25519" }')
    tree.write(f'provider_installation {{\n filesystem_mirror {{ path = "{plugin_mirror}" }}\n}}', "rc")
    statuses = tree.statuses("compare -with=tofu", code=1, TF_CLI_CONFIG_FILE=str(tree.path / "rc"))
    assert statuses == {"keys": "failed", "network": "done"}
    assert not (tree.path / "keys/.terraform.lock.hcl").exists()


def test_a_terragrunt_unit_is_compared_with_its_inputs(tree):
    tree.write(SIZED, "modules/pool/main.tf")
    tree.write('terraform { source = "../modules/pool" }\ninputs = { size = 2 }\n', "dev/terragrunt.hcl")
    report = tree.roots("compare -with=tofu")["dev"]["report"]
    assert (report["agree"], report["changing"]) == (True, 2)


def test_both_tools_are_asked_for_a_minimal_refresh(tree):
    tree.add(app=writing('"old"'))
    tree("stack apply -auto-approve")
    tree.write("by hand", "app/conf")
    # The OpenTofu at hand lacks the flag. With no change to the code, it reads nothing.
    tree.write('#!/bin/bash\nexec tofu "${@/-minimal-refresh/-refresh=false}"\n', "other")
    (tree.path / "other").chmod(0o755)
    tree.env["TF_CLI_CONFIG_FILE"] = os.environ["TF_CLI_CONFIG_FILE"]
    subprocess.run(["tofu", "init"], cwd=tree.path / "app", env=tree.env, check=True, capture_output=True)
    report = tree.roots("compare -with=./other -minimal-refresh")["app"]["report"]
    assert (report["agree"], report["changing"]) == (True, 0)
