"""The local backend."""

import errno
import fcntl
import json
import os
import stat

import pytest

from tests.state import contract
from tests.state.samples import at, create, names_in, state_of, thing
from trueup.base.diagnostics import TrueupError
from trueup.state.backends.choice import BackendChoice
from trueup.state.backends.local import LocalPaths
from trueup.state.format.file import decode_state, encode_state
from trueup.state.setup.storage import OpenBackend

pytestmark = pytest.mark.real_parts


@pytest.fixture
def place(workdir):
    return contract.Place(workdir, "local", {})


@pytest.fixture
def path(workdir):
    return workdir.root / "terraform.tfstate"


class TestLocal(
    contract.BasicContract, contract.WorkspaceContract, contract.FaultContract, contract.PeerContract
):
    pass


def names_at(path):
    return names_in(decode_state(path.read_bytes(), ""))


def peer_can_lock(file):
    try:
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    fcntl.lockf(file, fcntl.LOCK_UN)
    return True


def no_links(*paths):
    raise OSError(errno.EPERM, "no hard links here")


@pytest.mark.parametrize("link", [os.link, no_links])
def test_the_lock_outlasts_writes_and_reads(place, path, monkeypatch, link):
    monkeypatch.setattr(os, "link", link)
    with place.run().session() as session:
        for name in "ab":
            session.save(state_of(name))
            assert names_at(path) == [name]
            with path.open("r+") as file:
                assert not peer_can_lock(file)
    with path.open("r+") as file:
        assert peer_can_lock(file)


def test_a_peer_that_waits_with_the_file_open_gets_the_new_state(place, path):
    place.seed("a", "b", "c")
    with path.open("r+b") as waiting:
        place.seed("z")
        assert names_in(decode_state(waiting.read(), "")) == ["z"]
        assert os.path.samestat(os.fstat(waiting.fileno()), path.stat())


def test_the_file_is_whole_at_each_step_of_a_write(place, path, monkeypatch):
    place.seed("old")
    seen, write = [], os.write

    def write_a_little(descriptor, data):
        seen.append(names_at(path))
        return write(descriptor, data[:100])

    monkeypatch.setattr(os, "write", write_a_little)
    place.seed("new")
    assert (seen[0], seen[-1]) == (["old"], ["new"])


def test_a_full_disk_leaves_the_old_state_and_no_litter(place, path, monkeypatch):
    place.seed("old")
    before = sorted(path.parent.glob(".*"))

    def full(descriptor, data):
        raise OSError(errno.ENOSPC, "No space left on device")

    with place.run().session() as session, monkeypatch.context() as patch:
        patch.setattr(os, "write", full)
        with pytest.raises(TrueupError, match=r"(?s)No space left.*Nor could it be kept"):
            session.save(state_of("new"))
    assert (names_at(path), sorted(path.parent.glob(".*"))) == (["old"], before)


def test_a_lock_without_a_state_shows_a_valid_file_and_leaves_none(place, path):
    with place.run().session("plan"):
        assert json.loads(path.read_bytes())["version"] == 4
        assert place.run().state_file.read() is None
    assert [found.name for found in path.parent.iterdir() if found.is_file()] == []


def test_the_backup_is_the_state_that_the_run_found(place, path):
    place.seed("first")
    with place.run().session() as session:
        session.save(state_of("second"))
        session.save(state_of("third"))
    assert names_at(path.with_name("terraform.tfstate.backup")) == ["first"]


def test_a_link_and_the_mode_are_kept_and_the_history_is_private(place, path):
    real = path.parent / "shared" / "real.tfstate"
    real.parent.mkdir()
    real.write_bytes(encode_state(state_of("a", lineage="x")))
    real.chmod(0o640)
    path.symlink_to(real)
    place.seed("b")
    assert (path.is_symlink(), names_at(real), stat.S_IMODE(real.stat().st_mode)) == (True, ["b"], 0o640)
    assert {stat.S_IMODE(found.stat().st_mode) for found in (real.parent / ".trueup/real").iterdir()} == {
        0o600
    }
    assert (real.parent / ".trueup/.gitignore").read_text() == "*\n"


@pytest.mark.parametrize("result", ["in", "changed"])
def test_state_out_gets_the_result_and_state_is_left_alone(workdir, result):
    source = workdir.root / "in.json"
    source.write_bytes(encode_state(state_of("in", lineage="x")))
    storage = OpenBackend(workdir, BackendChoice(), paths=LocalPaths("in.json", "out.json", "-"))
    with storage.store("default").session("apply", print) as session:
        session.save(state_of(result))
    assert (names_at(source), names_at(workdir.root / "out.json")) == (["in"], [result])
    assert not list(workdir.root.glob("*.backup"))


def test_a_file_that_is_deleted_during_a_run_is_written_again(place, path):
    place.seed("a")
    with place.run().session() as session:
        path.unlink()
        session.save(state_of("a", "b"))
    assert names_at(path) == ["a", "b"]


def test_a_write_by_a_run_without_the_lock_is_not_overwritten(place, path):
    first = place.seed("a")
    with place.run().session() as session:
        path.write_bytes(encode_state(state_of("theirs", lineage=first.lineage, serial=2)))
        with pytest.raises(TrueupError, match=r"(?s)changed by something else.*errored\.tfstate"):
            session.save(state_of("ours"))
    assert (names_at(path), names_at(path.with_name("errored.tfstate"))) == (["theirs"], ["ours"])


def test_a_journal_torn_at_any_byte_gives_its_whole_records(place, workdir):
    async def steps(recorder):
        await create(recorder, "a")
        await recorder.commit({at("b"): thing("b"), at("c"): thing("c")})

    place.run().apply_and_die(steps)
    journal = workdir.root / ".trueup/terraform/journal"
    whole = journal.read_bytes()
    last = whole.rindex(b"\n", 0, -1) + 1
    for length in range(last, len(whole) - 1):
        journal.write_bytes(whole[:length])
        reader = place.run(0)
        assert (names_in(reader.store.read(reader.warnings.append)), reader.said) == (["a"], "")


def test_damage_inside_a_journal_is_reported_and_the_rest_used(place, workdir):
    async def steps(recorder):
        await create(recorder, "a", "spoilt")
        await create(recorder, "b")

    place.run().apply_and_die(steps)
    journal = workdir.root / ".trueup/terraform/journal"
    journal.write_bytes(journal.read_bytes().replace(b"spoilt", b"SPOILT"))
    reader = place.run()
    assert names_in(reader.store.read(reader.warnings.append)) == ["b"]
    assert "journal is damaged" in reader.said
    assert "to = terraform_data.a" in reader.said
