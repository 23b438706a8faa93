import subprocess

import pytest

from tests.stacks.roots import APP, NETWORK, NOTHING, writing
from trueup.base.diagnostics import TrueupError
from trueup.base.workdir import Workdir
from trueup.repository.environments import find_environments
from trueup.stacks.changed import Changes


def git(tree, line):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *identity, *line.split()], cwd=tree.path, check=True, capture_output=True)


def commit(tree):
    git(tree, "add -A")
    git(tree, "commit -m change")


@pytest.fixture
def repository(tree):
    tree.add(**{"live/network": NETWORK + 'module "m" { source = "../../modules/m" }', "live/app": APP})
    tree.add(
        **{"modules/m": 'module "n" { source = "../n" }', "modules/n": NOTHING, "modules/unused": NOTHING}
    )
    tree.add(**{"live/docs": writing('file("${path.module}/../../texts/${terraform.workspace}")')})
    tree.write('stack { var_files = ["../../vars/app.tfvars"] }', "live/app/trueup.hcl")
    for name in (
        "vars/app.tfvars",
        "texts/default",
        "live/trueup.hcl",
        "shared.txt",
        "modules/n/files/a",
        "README",
    ):
        tree.write("", name)
    (tree.path / "live/docs/shared.tf").symlink_to("../../shared.txt")
    git(tree, "init -b main")
    commit(tree)
    git(tree, "switch -c work")
    return tree


def changes(tree, ref="main"):
    top = Workdir(tree.path / "live", tree.env, tree.path)
    return Changes(top, ref), find_environments(top)


def touched(tree):
    found, units = changes(tree)
    return found.touched(units)


def test_what_each_file_touches(repository):
    for name, roots in {
        "README": [],
        "modules/unused/main.tf": [],
        "live/app/main.tf": ["app"],
        "modules/n/main.tf": ["network"],
        "modules/n/files/a": ["network"],
        "vars/app.tfvars": ["app"],
        "texts/default": ["docs"],
        "shared.txt": ["docs"],
        "live/trueup.hcl": ["app", "docs", "network"],
    }.items():
        before = repository.read(name)
        repository.write(before + "\n", name)
        assert touched(repository) == roots, name
        repository.write(before, name)


def test_new_moved_and_removed_files(repository):
    repository.write("{}", "live/app/terraform.tfstate")
    assert touched(repository) == []
    repository.write("", "live/app/né w.tf")
    assert touched(repository) == ["app"]
    git(repository, "mv modules/n/files/a modules/unused/a")
    git(repository, "rm -r live/docs")
    commit(repository)
    assert touched(repository) == ["app", "network"]
    assert [each.summary for each in changes(repository)[0].abandoned()] == ["docs was removed"]


def test_what_the_other_branch_has_done_since_is_not_a_change(repository):
    git(repository, "switch main")
    repository.write("#", "live/app/more.tf")
    commit(repository)
    git(repository, "switch work")
    assert touched(repository) == []


@pytest.mark.parametrize(
    "ref", ["--output=written", "-p", "", "nowhere", "main --output=written", "main..work"]
)
def test_a_ref_is_only_ever_a_commit(ref, repository):
    with pytest.raises(TrueupError, match="-changed-since"):
        changes(repository, ref)
    assert not list(repository.path.rglob("written"))


@pytest.mark.slow
def test_dependents_are_picked_too(repository):
    assert "No root has changed since main" in repository("-chdir=live stack plan -changed-since=main").out
    repository.write(NOTHING + "\n", "modules/n/main.tf")
    assert repository("-chdir=live stack list -changed-since=main").out == "network\napp      after network\n"
