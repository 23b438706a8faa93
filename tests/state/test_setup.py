"""Choosing a backend, sharing that choice with the peers, and moving state between backends."""

import asyncio
import shutil
import subprocess
from dataclasses import replace

import boto3
import pytest

from tests.state.samples import apply, at, names_in, state_of
from trueup.base.diagnostics import TrueupError
from trueup.config.files import Files
from trueup.config.loading.load import load_module
from trueup.state.backends.choice import BackendChoice
from trueup.state.encryption.cipher import Encryption
from trueup.state.locks.lease import LockOptions
from trueup.state.setup.init import BackendOptions, current_backend, init_backend
from trueup.state.setup.migration import Dialog
from trueup.state.setup.remote_state import read_remote_state
from trueup.state.setup.saved_backend import read_saved
from trueup.state.setup.storage import OpenBackend
from trueup.state.setup.workspaces import select_workspace, selected_workspace
from trueup.values.json import from_plain
from trueup.values.value import string

S3 = """backend "s3" {
  key                         = "a"
  use_path_style              = true
  skip_credentials_validation = true
  skip_requesting_account_id  = true
  max_retries                 = 3
  shared_config_files         = ["b", "a"]
  assume_role                 = { role_arn = "arn:aws:iam::123456789012:role/x", tags = { "a b" = "é" } }
}"""


def declare(workdir, block):
    (workdir.root / "main.tf").write_text(f"terraform {{\n{block}\n}}\n")


def declared(workdir):
    return load_module(Files(workdir), ".", print).backend


def init(workdir, *config, answer=None, **options):
    dialog = Dialog(print, print, answer and (lambda question: answer))
    return init_backend(workdir, declared(workdir), None, BackendOptions(config, **options), dialog)


def current(workdir):
    return current_backend(read_saved(workdir), declared(workdir), None)


def seed(workdir, name, workspace="default"):
    with OpenBackend(workdir, current(workdir)).store(workspace).session("apply", print) as session:
        return session.save(state_of(name, outputs={"name": string(name)}))


def stored(workdir, workspace="default"):
    return OpenBackend(workdir, current(workdir)).store(workspace).read()


@pytest.mark.parametrize("peer", ["terraform", "tofu"])
@pytest.mark.parametrize(
    ("block", "flag"), [('backend "local" {}', "path=x"), (S3, "bucket=states")], ids=["local", "s3"]
)
def test_a_partial_backend_that_one_tool_set_up_serves_the_other(workdir, moto, peer, block, flag):
    workdir = replace(workdir, env={**workdir.env, **moto})
    boto3.Session("test", "test", region_name="us-east-1").client(
        "s3", endpoint_url=moto["AWS_ENDPOINT_URL"]
    ).create_bucket(Bucket="states")

    def run(*words):
        done = subprocess.run(
            [peer, *words], cwd=workdir.root, env=workdir.env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr

    declare(workdir, block)
    run("init", f"-backend-config={flag}")
    theirs = current(workdir)
    assert init(workdir) == theirs
    shutil.rmtree(workdir.data_dir)
    (workdir.root / ".terraform.lock.hcl").write_text(
        f'# This file is maintained automatically by "{peer} init".\n'
    )
    assert init(workdir, flag) == theirs == current(workdir)
    run("workspace", "list")


@pytest.mark.parametrize(
    ("block", "reason"),
    [
        ("", "Unsetting"),
        ('backend "local" { path = "b" }', "has changed"),
        ('backend "s3" {}', "type changed"),
    ],
)
def test_a_changed_backend_needs_init_and_a_choice(workdir, block, reason):
    declare(workdir, 'backend "local" { path = "a" }')
    with pytest.raises(TrueupError, match="Initial configuration"):
        current(workdir)
    init(workdir)
    declare(workdir, block)
    with pytest.raises(TrueupError, match=reason):
        current(workdir)
    with pytest.raises(TrueupError, match=r"-migrate-state.*-reconfigure"):
        init(workdir)


@pytest.mark.parametrize("content", [b'path = "a"\n', b'\xef\xbb\xbfpath = "a"\r\n', b'path = "a"'])
def test_later_flags_win_and_files_may_be_untidy(workdir, content):
    declare(workdir, 'backend "local" { path = "block" }')
    (workdir.root / "file").write_bytes(content)
    assert init(workdir, "path=b", "file", "workspace_dir=c=d").settings == {
        "path": "a",
        "workspace_dir": "c=d",
    }


@pytest.mark.parametrize(
    ("block", "flag", "message"),
    [
        ('backend "locl" {}', "", 'main.tf:2.*Did you mean "local"'),
        ('backend "oss" {}', "", 'no "oss" backend'),
        ('backend "local" { pth = "a" }', "", 'main.tf:2.*Did you mean "path"'),
        ('backend "local" { path = [] }', "", "main.tf:2.*string"),
        ('backend "local" {}', "pth=a", 'Did you mean "path"'),
        ('backend "local" {}', "absent", "absent can't be read"),
        ('backend "s3" {}', "key=a", 'main.tf:2.*needs "bucket"'),
        ('backend "s3" {}', "encrypt=maybe", "encrypt"),
        ('backend "s3" {}', "assume_role={role = 1}", 'no argument "role"'),
    ],
)
def test_bad_settings(workdir, block, flag, message):
    declare(workdir, block)
    with pytest.raises(TrueupError, match=message):
        init(workdir, flag)
    assert not workdir.data_dir.exists()


@pytest.mark.parametrize("content", ["{", "[]", '{"backend": {"type": "local", "config": {"path": []}}}'])
def test_damaged_saved_settings_are_replaced_by_reconfigure(workdir, content):
    declare(workdir, 'backend "local" {}')
    workdir.data_dir.mkdir()
    (workdir.data_dir / "terraform.tfstate").write_text(content)
    with pytest.raises(TrueupError, match="-reconfigure"):
        current(workdir)
    assert init(workdir, reconfigure=True) == current(workdir)


def test_migration_asks_and_takes_every_workspace_with_its_doubts(workdir):
    declare(workdir, "")
    first = seed(workdir, "a")
    seed(workdir, "b", "blue")
    with OpenBackend(workdir, BackendChoice()).store("blue").session("apply", print) as session:
        apply(session, lambda recorder: recorder.begin(at("open"), "create"))
    declare(workdir, 'backend "local" {\npath = "new"\nworkspace_dir = "others"\n}')
    for answer, message in ((None, "-force-copy"), ("y", "Nothing has changed")):
        with pytest.raises(TrueupError, match=message):
            init(workdir, answer=answer)
    init(workdir, answer="yes")
    warnings = []
    assert stored(workdir) == first
    assert names_in(OpenBackend(workdir, current(workdir)).store("blue").read(warnings.append)) == ["b"]
    assert "terraform_data.open" in str(warnings[0])
    assert [found.name for found in workdir.root.glob("terraform.tfstate*") if found.is_file()] == [
        "terraform.tfstate.backup"
    ]


def test_an_emptied_state_is_not_migrated_as_if_there_were_none(workdir):
    declare(workdir, 'backend "local" { path = "old" }')
    init(workdir)
    seed(workdir, "a")
    (workdir.root / "old").write_text("")
    declare(workdir, 'backend "local" { path = "new" }')
    with pytest.raises(TrueupError, match=r"(?s)old is empty.*-reconfigure"):
        init(workdir, force_copy=True)


def test_a_no_leaves_both_states_as_they_are(workdir):
    declare(workdir, "")
    seed(workdir, "a")
    declare(workdir, 'backend "local" { path = "new" }')
    init(workdir, answer="no")
    assert (stored(workdir).objects, (workdir.root / "terraform.tfstate").exists()) == ({}, True)


def test_naming_the_same_place_copies_and_removes_nothing(workdir):
    declare(workdir, "")
    first = seed(workdir, "a")
    declare(workdir, 'backend "local" { path = "./terraform.tfstate" }')
    init(workdir)
    assert stored(workdir) == first


def test_a_selected_workspace_that_the_backend_lacks(workdir):
    declare(workdir, 'backend "local" {}')
    select_workspace(workdir, "gone")
    with pytest.raises(TrueupError, match=r'"gone" does not exist.*default'):
        init(workdir)
    OpenBackend(workdir, BackendChoice()).create_workspace("blue", LockOptions(), print)
    init(workdir, answer="blue")
    assert selected_workspace(workdir) == "blue"


@pytest.mark.parametrize("name", ["..", "a/b", "a b", "é"])
def test_a_workspaces_name_cannot_leave_its_folder(workdir, name):
    with pytest.raises(TrueupError, match="Invalid workspace name"):
        selected_workspace(replace(workdir, env={"TF_WORKSPACE": name}))


def test_remote_state(workdir):
    def read(**config):
        return asyncio.run(
            read_remote_state(workdir, Encryption(), from_plain({"backend": "local", **config}))
        )

    declare(workdir, "")
    seed(workdir, "b", "blue")
    assert read(workspace="blue", config=None) == {"name": string("b")}
    with pytest.raises(TrueupError, match="Unable to find remote state"):
        read(config={"path": "absent"})
    with pytest.raises(TrueupError, match='no argument "bucket"'):
        read(config={"bucket": "x"})
