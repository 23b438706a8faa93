"""Whatever happens to a state, no command erases or passes over the last record of an object."""

from dataclasses import replace

import pytest

from tests.state.contract import Place
from tests.state.samples import ToyCipher, at, create, names_in, state_of
from tests.state.test_store import recover, reread
from trueup.base.diagnostics import TrueupError
from trueup.state.format.file import encode_state
from trueup.state.history import short_name
from trueup.state.locks.lease import LockOptions
from trueup.state.recovery import roll_back
from trueup.state.setup.migration import Dialog, Migration


@pytest.fixture
def place(workdir):
    return Place(workdir, "local", {})


@pytest.fixture
def path(workdir):
    return workdir.root / "terraform.tfstate"


def plan(place, **options):
    run = place.run(**options)
    with run.session("plan"):
        return run.said


def listed(place):
    versions = place.run().store.history.versions()
    return [short_name(versions, version) for version in versions]


def test_the_last_version_of_a_lost_lineage_is_named_and_outlasts_the_others(place, path):
    place.seed("a")
    place.seed("a", "b")
    path.unlink()
    for name in "cdef":
        place.run(keep=2).apply(lambda recorder, name=name: create(recorder, name))
    assert listed(place) == ["2@2", "3", "4"]
    assert names_in(place.run().store.version(2, 2)) == ["a", "b"]
    place.run(keep=0).apply(lambda recorder: create(recorder, "g"))
    assert listed(place) == []


def test_an_unrelated_state_is_warned_of_until_it_is_rolled_back_or_built_upon(place, path):
    ours = place.seed("ours")
    path.write_bytes(theirs := encode_state(state_of("theirs", lineage="other", serial=1)))
    for _ in range(2):
        assert 'state rollback 1"' in plan(place, keep=1)
    assert listed(place) == ["1", "1@2"]
    assert "unrelated" in recover(place)[1]
    run = place.run()
    with run.session("state rollback") as session:
        roll_back(session, run.store.version(1))
    state, said = reread(place)
    assert (state.lineage, names_in(state), said) == (ours.lineage, ["ours"], "")
    path.write_bytes(theirs)
    place.seed("theirs")
    assert plan(place) == ""


def test_an_edit_by_hand_does_not_take_the_name_of_the_version_that_undoes_it(place, path):
    path.write_bytes(encode_state(replace(state_of("broken"), lineage=place.seed("a").lineage, serial=1)))
    plan(place)
    assert names_in(place.run().store.version(1)) == ["a"]


@pytest.mark.parametrize("lineage", [None, "a peer's new start"])
@pytest.mark.parametrize("lock", [True, False])
def test_recovery_does_not_go_back_past_a_state_that_a_plan_has_read(place, path, lineage, lock):
    first = place.seed("a")
    path.write_bytes(encode_state(state_of("a", "theirs", lineage=lineage or first.lineage, serial=5)))
    with place.run().session("plan", lock=lock):
        pass
    path.write_bytes(b"")
    assert ("state rollback 1" in recover(place)[1]) == bool(lineage)
    assert names_in(reread(place)[0]) == ["a", "theirs"]


def test_an_old_copy_that_a_plan_has_read_is_not_what_is_recovered(place, path):
    place.seed("a")
    older = path.read_bytes()
    place.seed("a", "b")
    path.write_bytes(older)
    plan(place)
    path.unlink()
    assert names_in(recover(place)[0].state) == ["a", "b"]


def test_a_plan_begins_no_history_and_adds_nothing_in_clear(place, path):
    path.write_bytes(encode_state(state_of("a", lineage="x", serial=1)))
    plan(place)
    assert not (path.parent / ".trueup").exists()
    place.seed("b")
    path.write_bytes(encode_state(state_of("secret", lineage="x", serial=7)))
    plan(place, cipher=ToyCipher("key", None))
    assert place.run().store.history.versions()[-1].encrypted


@pytest.mark.parametrize("name", ["terraform.tfstate.backup", "terraform.tfstate.1700000000.backup"])
@pytest.mark.parametrize(
    ("lineage", "serial", "recovered"), [(None, 4, "theirs"), (None, 1, "b"), ("unrelated", 9, "b")]
)
def test_recovery_takes_a_backup_that_is_newer_than_the_history(
    place, path, name, lineage, serial, recovered
):
    place.seed("a")
    backup = state_of("theirs", lineage=lineage or place.run().store.read().lineage, serial=serial)
    place.seed("b")
    path.with_name(name).write_bytes(encode_state(backup))
    path.unlink()
    assert (name in recover(place)[1]) == bool(lineage)
    state = reread(place)[0]
    assert (names_in(state), state.serial) == ([recovered], 5 if recovered == "theirs" else 3)


def test_a_new_start_goes_on_naming_what_a_killed_run_made(place, path):
    async def steps(recorder):
        await create(recorder, "made")
        await recorder.begin(at("open"), "create")

    place.seed("a")
    place.run().apply_and_die(steps)
    path.write_bytes(b"")
    with place.run().session("state push", fresh=True) as session:
        session.push(state_of("a", lineage="x", serial=1))
    said = reread(place)[1]
    assert ("terraform_data.made" in said, "terraform_data.open" in said) == (True, True)


def _lose_state(place, path):
    place.seed("a")
    path.unlink()


def _start_over_and_destroy(place, path):
    _lose_state(place, path)
    place.seed("b")
    place.seed()


def _put_an_unrelated_state(place, path):
    place.seed("a")
    path.write_bytes(encode_state(state_of(lineage="other", serial=4)))


def _put_an_empty_old_copy(place, path):
    older = encode_state(place.seed())
    place.seed("a")
    path.write_bytes(older)


def _leave_a_create_open(place, path):
    place.run().apply_and_die(lambda recorder: recorder.begin(at("a"), "create"))


def _leave_only_a_backup(place, path):
    path.with_name("terraform.tfstate.backup").write_bytes(encode_state(state_of("a", lineage="x", serial=1)))


@pytest.mark.parametrize(
    "mishap",
    [
        _lose_state,
        _start_over_and_destroy,
        _put_an_unrelated_state,
        _put_an_empty_old_copy,
        _leave_a_create_open,
        _leave_only_a_backup,
    ],
)
def test_a_workspace_with_the_last_record_is_deleted_only_by_force(workdir, mishap):
    place = Place(workdir, "local", {}, workspace="prod")
    storage = place.storage()
    storage.create_workspace("prod", LockOptions(), print)
    mishap(place, workdir.root / "terraform.tfstate.d/prod/terraform.tfstate")
    for _ in range(2):
        with pytest.raises(TrueupError, match="last record"):
            storage.delete_workspace("prod", LockOptions(), print)
    storage.delete_workspace("prod", LockOptions(), print, force=True)
    assert storage.workspaces() == ["default"]


def test_a_workspace_that_was_destroyed_is_deleted(workdir):
    place = Place(workdir, "local", {}, workspace="prod")
    place.seed("a")
    place.seed()
    place.storage().delete_workspace("prod", LockOptions(), print)
    assert place.storage().workspaces() == ["default"]


@pytest.fixture
def target(workdir):
    return Place(workdir, "local", {"path": "new.tfstate"})


def migrate(place, target, ask=lambda question: "yes"):
    warnings = []
    dialog = Dialog(print, warnings.append, ask)
    Migration(place.storage(), target.storage(), dialog, LockOptions(), False, True).run(place.workdir)
    return "\n".join(map(str, warnings))


def test_a_migration_takes_along_the_open_creates_of_an_empty_state(place, path, target):
    _leave_a_create_open(place, path)
    migrate(place, target)
    assert "terraform_data.a" in reread(target)[1]


def test_a_migration_tells_a_lost_state_from_one_that_was_migrated_before(place, path, target):
    _lose_state(place, path)
    assert "state recover" in migrate(place, target)
    recover(place)
    assert migrate(place, target) + migrate(place, target) == ""


def test_a_migration_keeps_a_state_that_appeared_during_the_question(place, target):
    place.seed("ours")
    with pytest.raises(TrueupError, match="was empty when"):
        migrate(place, target, lambda question: target.seed("theirs") and "yes")
    assert names_in(reread(target)[0]) == ["theirs"]
