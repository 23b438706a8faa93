"""Objects that the state lacks stay named, and those whose IDs are known are never created again."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from tests.state.contract import Place
from tests.state.samples import apply, at, create, names_in, state_of, thing
from trueup.base.addresses import Target
from trueup.base.diagnostics import TrueupError
from trueup.state.backend import BackendError, Denied
from trueup.state.format.file import decode_state, encode_state
from trueup.state.format.model import State
from trueup.state.journal.group_commit import CheckpointPace
from trueup.state.journal.unsettled import carried_by, refuse_second_create
from trueup.state.locks.lease import LockOptions
from trueup.state.recovery import discard_unsettled, recovering


@pytest.fixture
def place(workdir):
    return in_folder(workdir, "prod")


def in_folder(workdir, name):
    (workdir.root / name).mkdir(exist_ok=True)
    return Place(replace(workdir, root=workdir.root / name), "local", {})


def named(run):
    with run.session("plan") as session:
        return [item.address.instance.resource.name for item in session.unsettled]


async def fail_in_doubt(recorder, name):
    await recorder.begin(at(name), "create")
    recorder.doubt(at(name))
    await recorder.commit({}, at(name))


def bring_in(place, name, id):
    with place.run().session("import") as session:
        state = session.state.copy()
        state.objects[at(name)] = thing(id)
        session.note_imports(state, [at(name).instance])
        session.save(state)


def write_as_peer(place, state):
    stored = decode_state(place.run().state_file.read().data, "")
    place.overwrite(encode_state(replace(state, lineage=stored.lineage, serial=stored.serial + 1)))


def confined(place, nearby=False):
    """A run that may use only the state and its lock, or whose sidecar no other machine can read."""
    run = place.run()

    def deny(request, *arguments):
        if request in ("get", "put", "append", "delete"):
            raise Denied("Access denied.")

    if nearby:
        run.state_file.sidecar_is_nearby = True
    else:
        run.before = deny
        run.state_file.sidecar.holds = lambda name: False
    return run


def test_a_doubt_outlives_another_create_by_any_tool(place):
    place.run().apply_and_die(lambda recorder: recorder.begin(at("a"), "create"))
    place.run().apply(lambda recorder: create(recorder, "a"))
    assert named(place.run()) == ["a"]
    write_as_peer(place, State(objects={at("a"): thing("theirs")}))
    assert named(place.run()) == ["a"]


def test_each_attempt_is_named_and_an_import_settles_one(place):
    async def steps(recorder):
        await fail_in_doubt(recorder, "a")
        await fail_in_doubt(recorder, "a")

    run = place.run()
    run.apply(steps)
    assert run.said.count("terraform_data.a (by") == 2
    bring_in(place, "a", "first")
    assert named(place.run()) == ["a"]
    place.seed()
    bring_in(place, "a", "first")
    assert named(place.run()) == ["a"]
    place.seed()
    bring_in(place, "a", "second")
    assert named(place.run()) == []


def test_an_object_that_exists_only_in_state_is_never_in_doubt(place):
    place.run().apply_and_die(lambda recorder: recorder.begin(at("a"), "create", in_state_only=True))
    assert named(place.run()) == []


def test_one_address_can_be_dismissed(place):
    async def steps(recorder):
        await fail_in_doubt(recorder, "a")
        await recorder.begin(at("b"), "create")

    place.run().apply_and_die(steps)
    with pytest.raises(TrueupError, match=r"terraform_data\.c"):
        discard_unsettled(place.run().store, print, LockOptions(), [Target.parse("terraform_data.c")])
    discard_unsettled(place.run().store, print, LockOptions(), [Target.parse("terraform_data.a")])
    assert named(place.run()) == ["b"]


@pytest.mark.parametrize("nearby", [True, False], ids=["nearby sidecar", "refused sidecar"])
def test_the_state_carries_the_doubts_that_another_machine_could_not_read(place, nearby):
    confined(place, nearby).apply(lambda recorder: fail_in_doubt(recorder, "a"))
    shutil.rmtree(place.workdir.root / ".trueup")
    assert named(confined(place, nearby)) == ["a"]
    discard_unsettled(confined(place, nearby).store, print, LockOptions())
    assert named(confined(place, nearby)) == []
    assert b"trueup_unsettled" not in place.run().state_file.read().data


@pytest.mark.parametrize("loses_disk", [True, False])
def test_a_checkpoint_names_the_creates_in_flight_until_the_journal_says_more(place, monkeypatch, loses_disk):
    monkeypatch.setattr("trueup.state.session.session.CHECKPOINT_SECONDS", 0)

    async def steps(recorder):
        await recorder.begin(at("a"), "create")
        monkeypatch.setattr(CheckpointPace, "due", lambda pace: None)
        await recorder.commit({at("a"): thing("a")}, at("a"))

    confined(place, nearby=True).apply_and_die(steps)
    if loses_disk:
        shutil.rmtree(place.workdir.root / ".trueup")
    assert named(confined(place, nearby=True)) == (["a"] if loses_disk else [])


def test_a_run_that_is_refused_the_sidecar_keeps_its_journal_in_its_folder(place):
    async def steps(recorder):
        await create(recorder, "done")
        await recorder.begin(at("open"), "create")

    confined(place).apply_and_die(steps)
    assert named(confined(place)) == ["open"]
    assert names_in(decode_state(place.run().state_file.read().data, "")) == ["done"]


def test_the_first_format_of_carried_doubts_is_read():
    sample = Path(__file__).parents[1] / "formats/carried-unsettled-1.json"
    assert names_in(decode_state(sample.read_bytes(), "")) == ["done"]
    assert [item.address for item in carried_by(sample.read_bytes(), "")] == [at("lost")]


@pytest.mark.parametrize("deletes_first", [True, False])
def test_a_replacement_is_merged_over_the_object_that_it_replaced(place, deletes_first):
    async def steps(recorder):
        if deletes_first:
            await recorder.begin(at("a"), "delete")
            await recorder.commit({at("a"): None}, at("a"))
        await create(recorder, "a", "new")

    place.seed("a")
    place.run().apply_and_die(steps)
    write_as_peer(place, state_of("a", "theirs"))
    assert named(place.run()) == []
    objects = place.run().store.read().objects
    assert objects[at("a")] == thing("new")
    assert [stored for address, stored in objects.items() if address.deposed] == [thing("a")]


def test_an_object_whose_provisioners_finished_is_not_left_tainted_by_a_peers_write(place):
    tainted = State(objects={at(name): thing(name)._replace(tainted=True) for name in "ab"})
    with place.run().session() as session:
        session.save(tainted)
    place.run().apply_and_die(lambda recorder: recorder.commit({at("a"): thing("a")}))
    write_as_peer(place, tainted)
    assert place.run().store.read().objects == tainted.objects | {at("a"): thing("a")}


def test_with_state_out_the_journal_keeps_all_that_the_next_run_would_not_read(place, monkeypatch):
    monkeypatch.setattr("trueup.state.session.session.CHECKPOINT_SECONDS", 0)
    run = place.run()
    run.state_file.writes_elsewhere = True

    async def steps(recorder):
        await create(recorder, "a")
        await create(recorder, "b")

    run.apply_and_die(steps)
    assert "write" not in [request[0] for request in run.requests]


@pytest.mark.parametrize("fate", ["imported elsewhere", "unrelated state"])
def test_what_is_not_safe_to_merge_stops_a_second_create(place, fate):
    place.seed("old")
    place.run().apply_and_die(lambda recorder: create(recorder, "a"))
    if fate == "unrelated state":
        place.overwrite(encode_state(state_of("other", lineage="other", serial=7)))
    else:
        write_as_peer(place, State(objects={at("b"): thing("a")}))
    with place.run().session() as session:
        assert at("a") not in session.state.objects
        refuse_second_create(session.unsettled, [at("z")])
        with pytest.raises(TrueupError, match=r"(?s)created twice.*terraform_data\.a"):
            refuse_second_create(session.unsettled, [at("a")])


@pytest.mark.parametrize("hidden", ["terraform/journal", "terraform", "."])
def test_a_journal_that_this_user_may_not_read_stops_a_run(place, hidden):
    place.seed("old")
    place.run().apply_and_die(lambda recorder: create(recorder, "a"))
    path, run = place.workdir.root / ".trueup" / hidden, place.run()

    def deny(request, *arguments):
        if request == "get":
            raise Denied("Permission denied.")

    path.chmod(0)
    if os.access(path, os.R_OK):
        run.before = deny  # No mode keeps root out.
    try:
        with pytest.raises(TrueupError, match="journal can't be read"):
            named(run)
    finally:
        path.chmod(0o700)
    assert names_in(place.run().store.read()) == ["a", "old"]


@pytest.fixture
def killed(place):
    async def steps(recorder):
        await create(recorder, "a")
        await recorder.begin(at("open"), "create")

    place.seed("old")
    place.run().apply_and_die(steps)
    return place.workdir.root


def test_a_copy_without_its_state_starts_afresh(workdir, place, killed):
    shutil.copytree(killed, workdir.root / "staging", ignore=shutil.ignore_patterns("*.tfstate*"))
    staging = in_folder(workdir, "staging")
    run = staging.run()
    assert (names_in(run.apply(lambda recorder: create(recorder, "b"))), run.said) == (["b"], "")
    assert [version.objects for version in staging.run().store.history.versions()] == [1]
    assert names_in(place.run().store.read()) == ["a", "old"]


def test_a_copy_with_its_state_takes_the_journals_objects_only_when_asked(workdir, killed):
    shutil.copytree(killed, workdir.root / "copy")
    copy = in_folder(workdir, "copy")
    run = copy.run()
    assert named(run) == ["a", "open"]
    assert f"copied here from {killed}" in run.said
    assert names_in(run.store.read()) == ["old"]
    with recovering(run.store, print, LockOptions()) as recovery:
        recovery.carry_out()
    copy.run().apply_and_die(lambda recorder: create(recorder, "own"))
    assert names_in(copy.run().store.read()) == ["a", "old", "own"]


@pytest.mark.parametrize("way", ["moved", "moved and succeeded", "restored in place"])
def test_a_folder_that_was_moved_or_restored_keeps_its_journal(workdir, killed, way):
    elsewhere = killed.rename(workdir.root / "elsewhere")
    if way == "moved and succeeded":
        in_folder(workdir, "prod").seed("another")
    if way == "restored in place":
        shutil.copytree(elsewhere, killed)
    survivor = in_folder(workdir, "prod" if way == "restored in place" else "elsewhere")
    assert names_in(survivor.run().store.read()) == ["a", "old"]


def test_the_ids_that_could_not_be_stored_are_printed_unless_secret(place):
    run = place.run()

    def fail(request, *arguments):
        if request == "write":
            raise BackendError("No space left on device.")

    async def steps(recorder):
        await create(recorder, "a", "vm-17")
        await recorder.commit({at("key"): thing("hunter2")._replace(sensitive_paths=(("id",),))})

    run.before = fail
    with run.session() as session, pytest.raises(TrueupError, match='a, with the id "vm-17"') as raised:
        apply(session, steps)
    assert "hunter2" not in str(raised.value)


def test_a_result_is_due_in_the_state_soon_however_many_follow_it():
    pace = CheckpointPace(1.5, now=0)
    pace.recorded(1, needs_saving=False)
    assert pace.due() is None
    for now in (10, 11):
        pace.recorded(now, needs_saving=True)
    assert pace.due() == 11.5


def test_costly_checkpoints_take_a_twentieth_of_a_busy_apply():
    pace, now, spent = CheckpointPace(1.5, now=0), 0.0, 0.0
    while now < 1000:
        pace.recorded(now := now + 0.1, needs_saving=True)
        if pace.due() <= now:
            pace.snapshot_taken()
            pace.written(now, now := now + 0.5, cost=0.5)
            spent += 0.5
    assert spent == pytest.approx(50, abs=1)


def test_an_apply_that_sits_in_a_long_call_is_saved_whatever_the_last_checkpoint_cost():
    pace = CheckpointPace(1.5, now=0)
    pace.written(2, 2.25, cost=0.25)
    pace.recorded(2.5, needs_saving=True)
    assert pace.due() == 4
