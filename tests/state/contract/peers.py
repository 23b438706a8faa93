"""Taking turns with Terraform and OpenTofu on one backend."""

import json
import subprocess

import pytest

from tests.state.samples import at, names_in, thing
from trueup.base.diagnostics import TrueupError

RESOURCES = 'resource "terraform_data" "theirs" {}\n'


def backend_block(place):
    if place.block:
        return place.block
    settings = "".join(f"    {name} = {json.dumps(value)}\n" for name, value in place.choice.settings.items())
    return f'  backend "{place.choice.type}" {{\n{settings}  }}'


def run_peer(peer, workdir, *words):
    return subprocess.run(
        [peer, *words],
        cwd=workdir.root,
        env=workdir.env,
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
    )


class PeerContract:
    @pytest.fixture(params=["terraform", "tofu"])
    def peer(self, request):
        return request.param

    def test_each_reads_the_others_state_and_is_kept_out_by_its_lock(self, place, peer):
        workdir = place.workdir
        (workdir.root / "main.tf").write_text(f"terraform {{\n{backend_block(place)}\n}}\n{RESOURCES}")
        for words in (["init"], ["apply", "-auto-approve"]):
            done = run_peer(peer, workdir, *words)
            assert done.returncode == 0, done.stderr

        with place.run().session() as session:
            assert names_in(session.state) == ["theirs"]
            state = session.state.copy()
            state.objects[at("ours")] = thing("ours")
            session.save(state)
            assert "state lock" in run_peer(peer, workdir, "plan").stderr
        assert run_peer(peer, workdir, "state", "list").stdout.split() == [
            "terraform_data.ours",
            "terraform_data.theirs",
        ]

        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(
            [peer, "apply", "-no-color"], cwd=workdir.root, env=workdir.env, **pipes
        ) as waiting:
            assert any("Only 'yes'" in line for line in waiting.stdout)
            with pytest.raises(TrueupError, match="state lock"), place.run().session():
                pass
            waiting.communicate("yes\n")
        with place.run().session() as session:
            assert names_in(session.state) == ["theirs"]
