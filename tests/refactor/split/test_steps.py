"""A split that is killed before each of its writes."""

import itertools
import shutil
import signal
from pathlib import Path

import pytest

from tests.refactor.split.killing import DoomedTrueup
from tests.support.schemas import conforms
from trueup.base.diagnostics import TrueupError
from trueup.refactor.split.progress import read_progress, write_progress

HERE = Path(__file__).parent
SPLIT = ["state", "split", "-auto-approve", "-into=../network"]
FILES = {
    "main.tf": 'variable "v" {}\nresource "terraform_data" "web" { input = terraform_data.vpc.id }\n',
    "vpc.tf": 'resource "terraform_data" "vpc" { input = var.v }\n',
    "terraform.tfvars": "v = 1\n",
}


@pytest.fixture
def applied(app):
    for name, text in FILES.items():
        app.write(text, name)
    app("apply -auto-approve")


@pytest.fixture(scope="module")
def doomed():
    trueup = DoomedTrueup()
    yield trueup
    trueup.close()


@pytest.fixture
def kills(app, applied, doomed, tmp_path_factory):
    """Gives each step in turn, once a split from the same start has been killed there."""
    top = app.path.parent
    start = shutil.copytree(top, tmp_path_factory.mktemp("start") / "copy")

    def each(address):
        for step in itertools.count():
            shutil.rmtree(top)
            shutil.copytree(start, top)
            done = doomed([*SPLIT, address], app.path, app.env | {"KILL_AT": str(step), "KILL_IN": str(top)})
            assert done.returncode in (0, -signal.SIGKILL), done.stderr
            if done.returncode == 0:
                return
            yield step

    return each


def ids(root):
    return {each["name"]: each["instances"][0]["attributes"]["id"] for each in root.stored()["resources"]}


def code(root):
    return {path.name: path.read_text() for path in root.path.glob("[!.]*.tf*") if "tfstate" not in path.name}


@pytest.mark.slow
@pytest.mark.parametrize(("moving", "staying"), [("vpc", "web"), ("web", "vpc")])
def test_no_kill_loses_an_object_or_allows_a_harmful_plan(app, network, kills, doomed, moving, staying):
    objects, results, stages = ids(app), [], set()
    for step in kills(f"terraform_data.{moving}"):
        assert ids(app) | ids(network) == objects, step
        stages.add((moving in ids(app), moving in ids(network)))
        for root in filter(code, (app, network)):
            plan = doomed(["plan", "-detailed-exitcode", "-input=false"], root.path, root.env)
            assert plan.returncode != 2 and b"Plan:" not in plan.stdout, (step, plan.stdout)
            assert plan.returncode == 0 or "trueup-split.tf" in code(root), (step, plan.stderr)
        app.split(f"terraform_data.{moving}")
        assert (ids(network), ids(app)) == ({moving: objects[moving]}, {staying: objects[staying]}), step
        assert network.is_settled() and app.is_settled()
        assert not read_progress(app.path) and not list(app.path.parent.rglob("*trueup-split*"))
        results.append((code(app), code(network)))
    assert stages == {(True, False), (True, True), (False, True)}
    assert all(result == (code(app), code(network)) for result in results)


def kill_before(name, app, doomed):
    env = app.env | {"KILL_AT": "0", "KILL_IN": str(app.path / name)}
    assert doomed([*SPLIT, "terraform_data.vpc"], app.path, env).returncode == -signal.SIGKILL


@pytest.fixture
def half_done(app, applied, doomed):
    """The old code no longer has the block, and the old state still has its object."""
    kill_before("terraform.tfstate", app, doomed)
    assert "vpc" in ids(app) and not (app.path / "vpc.tf").exists()


def test_on_s3_the_next_run_takes_over_both_locks(app, network, bucket, doomed):
    settings = 'bucket = "states"\nkey = "app"\nuse_lockfile = true\nuse_path_style = true'
    app.write(f'terraform {{\nbackend "s3" {{\n{settings}\n}}\n}}\n', "backend.tf")
    for name, text in FILES.items():
        app.write(text, name)
    app("init")
    app("apply -auto-approve")
    kill_before("vpc.tf", app, doomed)
    assert bucket() == {"app", "app.tflock", "network", "network.tflock"}
    app.split("terraform_data.vpc")
    assert bucket() == {"app", "network"}
    assert (network.addresses(), app.addresses()) == (["terraform_data.vpc"], ["terraform_data.web"])
    assert network.is_settled() and app.is_settled()


@pytest.mark.real_parts
@pytest.mark.usefixtures("half_done")
@pytest.mark.parametrize("peer", ["tofu", "terraform"])
def test_the_peers_are_stopped_too(app, network, peer):
    for root in (app, network):
        for line in ("plan", "destroy -auto-approve", "apply -auto-approve -target=terraform_data.vpc"):
            assert "A split is unfinished" in root.peer(peer, line, 1)
    assert "vpc" in ids(network)


@pytest.mark.slow
@pytest.mark.usefixtures("half_done")
def test_only_the_same_split_may_go_on_and_it_overwrites_no_edit(app):
    assert "trueup state split -into=../network terraform_data.vpc" in app.refuses("terraform_data.web")
    outline = app.json("state split -dry-run -json -into=../network terraform_data.vpc")
    assert conforms("state-split", outline)["status"] == "unfinished"
    text = app.read()
    app.write(text + "# Mine.\n")
    assert "main.tf is no longer as the split read it" in app.split("terraform_data.vpc", 1).err
    assert app.read().endswith("# Mine.\n") and "vpc" in ids(app)
    app.write(text)
    app.split("terraform_data.vpc")
    assert app.is_settled()


@pytest.mark.usefixtures("half_done")
def test_what_was_applied_meanwhile_from_the_old_code_is_kept(app, network):
    copy = app.beside("../copy")
    for name, text in FILES.items():
        copy.write(text, name)
    copy("apply -auto-approve -state=../app/terraform.tfstate -replace=terraform_data.vpc")
    replacement = ids(app)["vpc"]
    assert "Objects changed while" in app.split("terraform_data.vpc").out
    assert ids(network) == {"vpc": replacement}
    app("plan", 1)
    assert "0 added, 0 changed, 0 destroyed" in network("apply -auto-approve").out
    assert app.is_settled() and network.is_settled()


def test_the_record_of_format_1_is_read_and_a_newer_one_refused(tmp_path):
    file = tmp_path / ".trueup/split/progress"
    file.parent.mkdir(parents=True)
    sample = (HERE / "progress-1.json").read_text()
    file.write_text(sample)
    progress = read_progress(tmp_path)
    assert progress.command == "trueup state split -into=../network terraform_data.vpc"
    assert progress.old_files["vpc.tf"].after == "" and "terraform_data.vpc" in progress.division.gone
    write_progress(tmp_path, progress)
    assert file.read_text() == sample
    file.write_text(sample.replace('"version": 1', '"version": 2'))
    with pytest.raises(TrueupError, match="format version 2"):
        read_progress(tmp_path)
