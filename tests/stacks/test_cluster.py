"""A real scheduler and two worker processes on loopback, under TLS, each with a checkout of its own."""

import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import boto3
import pytest
import trustme

from tests.stacks.roots import NOTHING, running, writing
from tests.support.servers import free_port, serving

pytestmark = pytest.mark.real_parts

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
WAIT = """import sys, distributed
distributed.Client(sys.argv[1], timeout=120).wait_for_workers(int(sys.argv[2]), 120)"""
S3 = 'bucket = "states"\nkey = "{}"\nuse_path_style = true\nskip_credentials_validation = true\n'
ROOT = """
terraform {{
  backend "s3" {{
    use_lockfile = true
    {place}
  }}
}}
variable "log" {{}}
resource "terraform_data" "first" {{
  input = {input}
  provisioner "local-exec" {{ command = "echo {name}.first $WORKER >> ${{var.log}}" }}
}}
data "local_file" "gate" {{
  filename   = "{gate}"
  depends_on = [terraform_data.first]
}}
resource "terraform_data" "last" {{
  depends_on = [data.local_file.gate]
  provisioner "local-exec" {{ command = "echo {name}.last $WORKER >> ${{var.log}}" }}
}}
output "id" {{ value = terraform_data.last.id }}
"""


class Cluster(NamedTuple):
    flag: str
    checkouts: dict[str, Path]
    workers: dict[str, subprocess.Popen]

    def check_out(self, tree):
        for checkout in self.checkouts.values():
            shutil.copytree(tree.path, checkout, dirs_exist_ok=True)


def tls_settings(folder):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "own.pem")
    prefix = "DASK_DISTRIBUTED__COMM__"
    certificates = {
        f"{prefix}TLS__{role}__CERT": str(folder / "own.pem") for role in ("SCHEDULER", "WORKER", "CLIENT")
    }
    return {
        f"{prefix}REQUIRE_ENCRYPTION": "True",
        f"{prefix}TLS__CA_FILE": str(folder / "ca.pem"),
        **certificates,
    }


@pytest.fixture
def cluster(tree, moto, tmp_path_factory):
    """Only the workers have credentials."""
    home, port = tmp_path_factory.mktemp("cluster"), free_port()
    address = f"tls://127.0.0.1:{port}"
    tree.env |= tls_settings(home)
    cluster = Cluster(f"-scheduler={address}", {name: home / name for name in ("one", "two")}, {})
    with ExitStack() as running:
        scheduler = ["dask", "scheduler", "--protocol", "tls", "--port", str(port), *LOOPBACK]
        running.enter_context(serving(scheduler, port, env=tree.env, cwd=home))
        for name, checkout in cluster.checkouts.items():
            cluster.workers[name] = worker = subprocess.Popen(
                ["dask", "worker", address, "--no-nanny", "--nthreads", "1", *LOOPBACK],
                env=tree.env | moto | {"TRUEUP_CHECKOUT": str(checkout), "WORKER": name},
                cwd=home,
                stderr=subprocess.DEVNULL,
            )
            running.callback(worker.wait)
            running.callback(worker.kill)
        subprocess.run([sys.executable, "-c", WAIT, address, "2"], env=tree.env, check=True)
        yield cluster


def test_twenty_roots_on_s3_survive_the_loss_of_a_worker(tree, cluster, moto, tmp_path_factory):
    keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test", "region_name": "us-east-1"}
    s3 = boto3.client("s3", endpoint_url=moto["AWS_ENDPOINT_URL"], **keys)
    s3.create_bucket(Bucket="states")
    outside = tmp_path_factory.mktemp("outside")
    log, gate, names = outside / "log", outside / "gate", [f"r{number:02}" for number in range(20)]
    for number, name in enumerate(names):
        text = ROOT.format(
            name=name,
            place=S3.format(name),
            gate=gate if name == "r07" else "main.tf",
            input="null" if number < 15 else "data.terraform_remote_state.up.outputs.id",
        )
        if number >= 15:
            config = S3.format(names[number - 10])
            text += f'data "terraform_remote_state" "up" {{\nbackend = "s3"\nconfig = {{\n{config}}}\n}}'
        tree.add(**{name: text})
    cluster.check_out(tree)
    tree.env["TF_VAR_log"] = str(log)
    os.mkfifo(gate)

    line = f"stack apply -auto-approve {cluster.flag}"
    with tree.started(line, until="[r07] terraform_data.first: Creation complete") as run:
        # Its apply now waits on the pipe, half way through and holding the lock.
        with gate.open("w"):
            victim = dict(map(str.split, log.read_text().splitlines()))["r07.first"]
            (outside / "open").write_text("")
            (outside / "open").replace(gate)
            cluster.workers[victim].kill()
            assert any("[r07] Its worker was lost" in printed for printed in run.stdout)
        out = run.stdout.read()
        assert run.wait() == 0 and "20 roots: 20 done." in out, out
    assert "Took over an abandoned state lock" in out

    made = [line.split() for line in log.read_text().splitlines()]
    assert Counter(what for what, _ in made) == {
        f"{name}.{part}": 1 for name in names for part in ("first", "last")
    }
    assert dict(made)["r07.last"] != victim
    states = {name: json.load(s3.get_object(Bucket="states", Key=name)["Body"]) for name in names}
    for state in states.values():
        managed = [
            (each["name"], len(each["instances"])) for each in state["resources"] if each["mode"] == "managed"
        ]
        assert managed == [("first", 1), ("last", 1)] and "tainted" not in json.dumps(state)
    assert states["r07"]["outputs"]["id"]["value"] in json.dumps(states["r17"])
    assert not [
        each for each in s3.list_objects_v2(Bucket="states")["Contents"] if each["Key"].endswith(".tflock")
    ]


def test_what_a_cluster_refuses(tree, cluster):
    tree.add(app=NOTHING + 'module "m" { source = "../m" }', m=writing('"x"'))
    assert "has no folder" in tree(f"stack plan {cluster.flag}", code=1).err
    cluster.check_out(tree)
    (cluster.checkouts["two"] / "m/extra.tf").write_text(running("true"))
    (cluster.checkouts["one"] / "m/main.tf").write_text(writing('"x"'), newline="\r\n")
    err = tree(f"stack apply -auto-approve {cluster.flag}", code=1).err
    assert err.count("has different code") == 1 and "m/extra.tf" in err
    (cluster.checkouts["two"] / "m/extra.tf").unlink()
    assert "Local state on a cluster" in tree(f"stack apply -auto-approve {cluster.flag}", code=1).err
    assert sorted(each.name for each in tree.path.iterdir()) == ["app", "m"]


@pytest.mark.parametrize("lost", ["scheduler", "worker"])
def test_a_cluster_that_goes_away(tree, tmp_path_factory, lost):
    """The last worker's loss ends the run only where the scheduler has a limit on waiting for another."""
    tree.add(a=running("echo begun; sleep 60"), b=NOTHING, c=NOTHING, d=NOTHING)
    tree.env |= {
        "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "3s",
        "DASK_DISTRIBUTED__SCHEDULER__NO_WORKERS_TIMEOUT": "1s",
    }
    port, options = free_port(), {"env": tree.env, "cwd": tmp_path_factory.mktemp("cluster")}
    address, own_port = f"tcp://127.0.0.1:{port}", free_port()
    worker = ["dask", "worker", address, "--no-nanny", "--worker-port", str(own_port), *LOOPBACK]
    with (
        serving(["dask", "scheduler", "--port", str(port), *LOOPBACK], port, **options) as scheduler,
        serving(worker, own_port, **options) as only_worker,
    ):
        subprocess.run([sys.executable, "-c", WAIT, address, "1"], check=True)
        with tree.started(f"stack apply -auto-approve -jobs=1 -scheduler={address}", until="): begun") as run:
            (scheduler if lost == "scheduler" else only_worker).kill()
            code = run.wait(120)
            out = run.stdout.read()
            only_worker.kill()
    assert code == 1 and "4 roots: 4 failed" in out, out
    assert "The cluster gave no answer" in out and "Traceback" not in out, out


def test_no_scheduler(tree):
    tree.add(app=NOTHING)
    assert "Invalid -scheduler" in tree("stack plan -scheduler=nowhere", code=1).err
    quickly = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "1s"}
    assert "Failed to reach" in tree(f"stack plan -scheduler=127.0.0.1:{free_port()}", code=1, **quickly).err
