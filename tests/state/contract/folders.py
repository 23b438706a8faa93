"""Sharing an initialized folder with Terraform and OpenTofu."""

import json

import pytest

from tests.state.contract.peers import RESOURCES, backend_block, run_peer
from trueup.state.backends.choice import backend_module


class FolderContract:
    @pytest.mark.parametrize("peer", ["terraform", "tofu"])
    def test_the_settings_are_the_peers_and_each_uses_the_others_init(self, place, folder, peer):
        folder.env = dict(place.workdir.env)
        folder.write(f"terraform {{\n{backend_block(place)}\n}}\n{RESOURCES}")
        assert run_peer(peer, place.workdir, "init").returncode == 0
        saved = folder.path / ".terraform/terraform.tfstate"
        module = backend_module(place.choice.type)
        lacks = module.OPENTOFU_ONLY if peer == "terraform" else module.TERRAFORM_ONLY
        assert (
            set(json.loads(saved.read_text())["backend"]["config"])
            == module.SCHEMA.type.attributes.keys() - lacks
        )
        folder("apply -auto-approve")
        saved.unlink()
        folder("init")
        listed = run_peer(peer, place.workdir, "state", "list")
        assert (listed.stdout, listed.stderr) == ("terraform_data.theirs\n", "")
