"""What the first release stored, which every later one must read. The samples are never made again.

Each is what three applies left. The second never heard of one create. The third replaced an object, deleted
another, began a create, and was killed.
"""

import shutil
import time
from pathlib import Path

import pytest

from tests.state.contract import Place
from tests.state.encryption.blocks import OLD, target
from tests.state.samples import at, create, names_in, thing
from tests.state.servers.gcs import BUCKET, CloudStorage, Stored
from tests.state.servers.web import served
from trueup.base.diagnostics import TrueupError
from trueup.base.workdir import Workdir
from trueup.state.encryption.load import load_encryption
from trueup.state.locks.liveness import LEASE_SECONDS, Liveness

SAMPLES = Path(__file__).parents[1] / "formats/state-1"


@pytest.fixture
def bucket():
    with served(CloudStorage()) as storage:
        for path in (SAMPLES / "bucket").rglob("*"):
            if path.is_file():
                name = str(path.relative_to(SAMPLES / "bucket"))
                storage.objects[name] = Stored(
                    path.read_bytes(), 1, time.time() - 2 * LEASE_SECONDS, None, None
                )
        yield storage


@pytest.fixture
def remote(tmp_path, bucket):
    workdir = Workdir(tmp_path, {"GOOGLE_OAUTH_ACCESS_TOKEN": "token"}, tmp_path)
    return Place(workdir, "gcs", {"bucket": BUCKET, "storage_custom_endpoint": bucket.url}).run()


@pytest.fixture
def encrypted(tmp_path):
    shutil.copytree(SAMPLES / "encrypted/sidecar", tmp_path / ".trueup/terraform")
    shutil.copy(SAMPLES / "encrypted/state", tmp_path / "terraform.tfstate")
    workdir = Workdir(tmp_path, {"TF_ENCRYPTION": OLD + target("state", "old")}, tmp_path)
    return Place(workdir, "local", {}).run(cipher=load_encryption(None, None, workdir).state)


@pytest.mark.parametrize("sample", ["remote", "encrypted"])
def test_the_journal_the_doubts_and_the_history_are_read_and_carried_on(request, sample):
    run = request.getfixturevalue(sample)
    state = run.apply(lambda recorder: create(recorder, "last"))
    assert state.objects == {
        at("first"): thing("new"),
        at("first", "00000001"): thing("first"),
        at("last"): thing("last"),
    }
    assert "to = terraform_data.earlier" in run.said
    assert "to = terraform_data.open" in run.said
    versions = run.store.history.versions()
    assert [(version.serial, version.author.who, version.counts) for version in versions[:3]] == [
        (1, "ci@runner", (1, 0, 0)),
        (2, "ci@runner", (1, 0, 0)),
        (3, "ci@runner", (1, 1, 1)),
    ]
    assert names_in(run.store.version(2)) == ["first", "second"]


def test_the_lock_and_its_heartbeat_are_recognised(remote):
    holder, liveness = remote.store.lock_status()
    assert (holder.who, holder.operation, liveness) == ("ci@runner", "OperationTypeApply", Liveness.DEAD)


@pytest.mark.parametrize("name", ["journal", "unsettled", "history"])
def test_a_newer_version_is_refused_by_name(remote, bucket, name):
    found = bucket.objects[key := f"default.trueup/{name}"]
    bucket.objects[key] = found._replace(data=found.data.replace(b'"version":1', b'"version":2', 1))
    with pytest.raises(TrueupError, match=rf"{name}.* has format version 2\. Upgrade trueup"):
        remote.store.history.versions() if name == "history" else remote.store.read()
