"""Terraform and OpenTofu run providers that are written in Python, over their mutual TLS."""

import json
import platform
import subprocess
import sys

import pytest

from tests.providers.driver import SAMPLE, script, serving_script

ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())


def mirror_serving(root, source, program):
    """The variables that offer a peer this provider, and nothing else."""
    place = root / "mirror" / str(source) / "1.0.0" / f"{sys.platform}_{ARCHITECTURE}"
    script(place / f"terraform-provider-{source.type}", f'#!/bin/sh\nexec "{program}"\n')
    (root / "cli.tfrc").write_text(
        f'provider_installation {{\n  filesystem_mirror {{ path = "{root}/mirror" }}\n}}\n'
    )
    return {"TF_CLI_CONFIG_FILE": str(root / "cli.tfrc")}


def run(root, env, *command):
    done = subprocess.run(command, cwd=root, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


CONFIG = """
terraform {
  required_providers {
    sample = { source = "example.com/test/sample" }
  }
}
data "sample_process" "it" {}
ephemeral "sample_ticket" "it" {}
resource "sample_thing" "it" {
  name     = "it"
  password = ephemeral.sample_ticket.it.secret
  disk     = { size = 1 / 3, key = "k" }
  rule { port = 80 }
}
output "all" {
  value = [provider::sample::join("-", 1, 2), data.sample_process.it.folder, one(sample_thing.it.rule).id]
}
"""
TERRAFORM_ONLY = """
action "sample_count" "it" {
  config { to = 3 }
}
import {
  to       = sample_thing.found
  identity = { name = "found" }
}
resource "sample_thing" "found" {
  name = "found"
  note = "changed"
  lifecycle {
    action_trigger {
      events  = [after_update]
      actions = [action.sample_count.it]
    }
  }
}
"""


@pytest.mark.real_parts
@pytest.mark.parametrize("peer", ["terraform", "tofu"])
def test_a_peer_runs_a_served_provider(workdir, peer):
    root = workdir.root
    env = {**workdir.env, **mirror_serving(root, SAMPLE, serving_script(root / "plugin"))}
    (root / "main.tf").write_text(CONFIG + (TERRAFORM_ONLY if peer == "terraform" else ""))
    (root / "things").mkdir()
    (root / "things/found").write_text('{"note": null, "revision": 4}')
    run(root, env, peer, "init")
    printed = run(root, env, peer, "apply", "-auto-approve", "-no-color")
    assert ("Actions: 1 invoked" in printed) == (peer == "terraform")
    assert json.loads((root / "things/it").read_text())["password"] == "opened"
    assert json.loads(run(root, env, peer, "output", "-json", "all")) == ["1-2", "things", "tcp80@1"]
    run(root, env, peer, "plan", "-detailed-exitcode")


def test_a_served_provider_run_by_hand_says_what_it_is(workdir):
    done = subprocess.run([serving_script(workdir.root / "plugin")], capture_output=True, text=True)
    assert done.returncode == 1 and "is a provider plugin" in done.stderr
