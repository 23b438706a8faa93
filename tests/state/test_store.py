"""What a session makes of the journal, the history and a state that has gone."""

import asyncio

import pytest

from tests.state.contract import Place
from tests.state.samples import ToyCipher, apply, at, create, names_in, state_of, thing
from trueup.base.diagnostics import TrueupError
from trueup.state.backend import BackendError
from trueup.state.format.file import decode_state, encode_state
from trueup.state.format.model import State
from trueup.state.locks.lease import LockOptions
from trueup.state.recovery import discard_unsettled, forgotten_by, recovering


@pytest.fixture
def place(workdir):
    return Place(workdir, "local", {})


@pytest.fixture
def path(workdir):
    return workdir.root / "terraform.tfstate"


def reread(place, **options):
    run = place.run(**options)
    return run.store.read(run.warnings.append), run.said


def recover(place, **options):
    run = place.run(**options)
    with recovering(run.store, run.warnings.append, LockOptions()) as recovery:
        if recovery.has_work:
            recovery.carry_out()
    return recovery, run.said


def test_the_journal_holds_the_moves_and_the_refresh_that_the_apply_started_from(place):
    place.seed("before", "gone", "drifted")
    start = State(objects={at("after"): thing("before"), at("drifted"): thing("drifted", size=2)})
    place.run().apply_and_die(lambda recorder: create(recorder, "new"), start.copy())
    assert reread(place)[0].objects == start.objects | {at("new"): thing("new")}


def test_a_replacement_in_flight_is_named_though_its_address_is_in_the_state(place):
    place.seed("a")
    place.run().apply_and_die(lambda recorder: recorder.begin(at("a"), "create"))
    with place.run().session() as session:
        session.save(State(objects={at("a"): thing("a", refreshed=True)}))
    assert "to = terraform_data.a" in reread(place)[1]
    with place.run().session() as session:
        imported = State(objects={at("a"): thing("imported")})
        session.note_imports(imported, [at("a").instance])
        session.save(imported)
    assert reread(place)[1] == ""


@pytest.mark.parametrize("operation", ["update", "delete"])
def test_other_calls_in_flight_are_left_to_the_refresh(place, operation):
    first = place.seed("a")
    place.run().apply_and_die(lambda recorder: recorder.begin(at("a"), operation))
    assert reread(place) == (first, "")


def test_a_create_that_fails_ends_its_own_doubt_but_not_an_earlier_one(place):
    async def fails(recorder):
        for name in "ab":
            await recorder.begin(at(name), "create")
            await recorder.commit({}, at(name))

    place.run().apply(lambda recorder: recorder.begin(at("a"), "create"))
    place.run().apply(fails)
    said = reread(place)[1]
    assert ("terraform_data.a" in said, "terraform_data.b" in said) == (True, False)
    discard_unsettled(place.run().store, print, LockOptions())
    assert reread(place)[1] == ""


def test_a_session_without_the_lock_leaves_a_running_applys_journal_alone(place):
    async def steps(recorder):
        await create(recorder, "a")
        with place.run().session("plan", lock=False) as session:
            assert names_in(session.state) == ["a"]
        await create(recorder, "b")

    place.run().apply_and_die(steps)
    assert names_in(reread(place)[0]) == ["a", "b"]


def test_the_state_is_written_on_a_timer_behind_a_slow_resource(place, monkeypatch):
    monkeypatch.setattr("trueup.state.session.session.CHECKPOINT_SECONDS", 0)
    run = place.run()

    async def steps(recorder):
        loop, written = asyncio.get_running_loop(), asyncio.Event()
        run.after = lambda request, *_: request == "write" and loop.call_soon_threadsafe(written.set)
        await recorder.begin(at("slow"), "create")
        await create(recorder, "quick")
        await written.wait()
        assert b"quick" in run.state_file.read().data
        await recorder.commit({at("slow"): thing("slow")}, at("slow"))

    run.apply(steps)
    assert [(version.serial, version.counts) for version in run.store.history.versions()] == [(2, (2, 0, 0))]


def test_an_apply_that_fails_saves_what_it_did(place):
    async def steps(recorder):
        await create(recorder, "a")
        raise KeyError

    with place.run().session() as session, pytest.raises(KeyError):
        apply(session, steps)
    assert b'"a"' in place.run().state_file.read().data


def test_what_a_peer_wrote_enters_the_history_before_it_is_replaced(place, path):
    path.write_bytes(encode_state(state_of("theirs", lineage="x", serial=9)))
    place.seed("ours")
    versions = place.run().store.history.versions()
    assert [(version.serial, version.author is None) for version in versions] == [(9, True), (10, False)]


@pytest.mark.parametrize(
    ("settings", "content", "stops"),
    [({}, None, False), ({}, b"", True), ({}, b"\n", True), ({"path": "terraform.tfstate"}, None, True)],
)
def test_a_vanished_state(workdir, path, settings, content, stops):
    place = Place(workdir, "local", settings)
    place.seed("a")
    path.unlink() if content is None else path.write_bytes(content)
    if stops:
        with pytest.raises(TrueupError, match=r"state recover.*-fresh-state"):
            reread(place)
    else:
        assert "state recover" in reread(place)[1]
    run = place.run()
    run.apply(lambda recorder: create(recorder, "b"), fresh=True)
    state, said = reread(place)
    assert (names_in(state), state.serial, run.said + said) == (["b"], 1, "")


@pytest.mark.parametrize(
    ("own_lineage", "serial", "stops"),
    [(False, 0, True), (False, 1, True), (True, 2, True), (True, 3, False), (False, 2, False)],
    ids=[
        "a peer's blank",
        "a peer's new workspace",
        "emptied by hand",
        "a peer's destroy",
        "a peer's new start",
    ],
)
def test_a_valid_state_with_nothing_in_it(place, path, own_lineage, serial, stops):
    place.seed("a")
    saved = place.seed("b")
    path.write_bytes(blank := encode_state(State(saved.lineage if own_lineage else "other", serial)))
    if not stops:
        assert ("unrelated" in reread(place)[1], recover(place)[0].has_work) == (not own_lineage, False)
        return
    with pytest.raises(TrueupError, match=r"(?s)is empty.*state recover.*-fresh-state"):
        reread(place)
    assert recover(place)[0].problem == "empty"
    state, said = reread(place)
    assert (state.lineage, names_in(state), said) == (saved.lineage, ["b"], "")
    path.write_bytes(blank)
    place.run().apply(lambda recorder: create(recorder, "c"), fresh=True)
    assert (names_in(reread(place)[0]), reread(place)[1]) == (["c"], "")


def test_an_older_copy_put_in_the_states_place_is_warned_of(place, path):
    place.seed("a")
    older = path.read_bytes()
    place.seed("a", "b")
    path.write_bytes(older)
    assert "state rollback 2" in reread(place)[1]
    place.seed("a", "c")
    assert reread(place)[1] == ""


def test_a_damaged_history_does_not_stop_work_on_a_sound_state(place, path):
    place.seed("a")
    (path.parent / ".trueup/terraform/history").write_text("{")
    run = place.run()
    assert names_in(run.apply(lambda recorder: create(recorder, "b"))) == ["a", "b"]
    assert "history of the state was not updated" in run.said


def fail_to_store(place, *names, failure=None, lock=True):
    """Apply until the last object's result, from when nothing can be written. Gives errored.tfstate."""
    run = place.run()

    def fail(request, *arguments):
        if request in ("write", "append"):
            raise failure or BackendError("Refused.")

    async def steps(recorder):
        for name in names[:-1]:
            await create(recorder, name)
        await recorder.begin(at(names[-1]), "create")
        run.before = fail
        await recorder.commit({at(names[-1]): thing(names[-1])}, at(names[-1]))

    with pytest.raises(TrueupError, match=r"state push errored\.tfstate"):
        run.apply(steps, lock=lock)
    return decode_state((place.workdir.root / "errored.tfstate").read_bytes(), "")


@pytest.mark.parametrize("earlier", [[], ["old"]])
@pytest.mark.parametrize("way", ["at once", "after a plan", "without a lock"])
def test_errored_tfstate_is_accepted_over_its_own_runs_journal(place, earlier, way):
    if earlier:
        place.seed(*earlier)
    errored = fail_to_store(place, "a", "b")
    if way == "after a plan":
        with place.run().session("plan"):
            pass
    with place.run().session(lock=way != "without a lock") as session:
        session.push(errored)
    state, said = reread(place)
    assert (names_in(state), said) == (["a", "b", *earlier], "")


def test_errored_tfstate_is_refused_over_another_runs_journal(place):
    place.seed("old")
    errored = fail_to_store(place, "a")
    place.run().apply_and_die(lambda recorder: create(recorder, "theirs"))
    with place.run().session() as session, pytest.raises(TrueupError, match="same serial"):
        session.push(errored)


def test_errored_tfstate_is_kept_whatever_a_library_raises(place):
    assert names_in(fail_to_store(place, "a", "b", failure=RuntimeError("unforeseen"))) == ["a", "b"]


def test_encryption_reaches_what_failures_kept_and_names_the_rest(place, path):
    place.seed("secret")
    path.with_name("terraform.tfstate.1700000000.backup").write_bytes(path.read_bytes())
    fail_to_store(place, "a")
    errored = fail_to_store(place, "b")
    run = place.run(cipher=ToyCipher("key", None))
    run.apply(lambda recorder: create(recorder, "c"))
    clear = [
        found.name for found in path.parent.rglob("*") if found.is_file() and b"secret" in found.read_bytes()
    ]
    assert clear == ["terraform.tfstate.1700000000.backup"]
    assert "do without them: terraform.tfstate.1700000000.backup" in run.said
    kept = ToyCipher("key").decrypt(path.with_name("errored.tfstate").read_bytes(), "").data
    assert decode_state(kept, "") == errored


def test_a_state_that_held_nothing_may_vanish(place, path):
    place.seed("a")
    place.seed()
    path.write_bytes(b"")
    assert reread(place) == (State(), "")


@pytest.mark.parametrize("cipher", [{}, {"cipher": ToyCipher("key")}])
def test_recovery_adds_the_journal_to_the_newest_version_and_keeps_the_wreck(place, path, cipher):
    first = place.run(**cipher).apply(lambda recorder: create(recorder, "a"))
    place.run(**cipher).apply_and_die(lambda recorder: create(recorder, "b"))
    path.write_bytes(path.read_bytes()[:100])
    recovery, _ = recover(place, **cipher)
    state, said = reread(place, **cipher)
    assert (recovery.problem, recovery.replayed, said) == ("damaged", 1, "")
    assert (names_in(state), state.lineage, state.serial) == (["a", "b"], first.lineage, 2)
    assert path.with_name("damaged.tfstate").exists()


def test_recovery_passes_over_a_damaged_version(place, path):
    place.seed("a")
    place.seed("b")
    path.unlink()
    (path.parent / ".trueup/terraform/history-2").write_text("{")
    assert "Serial 2" in recover(place)[1]
    state = reread(place)[0]
    assert (names_in(state), state.serial) == (["a"], 3)


def test_recovery_leaves_a_sound_state_alone_and_refuses_to_guess(place, path):
    path.write_bytes(encode_state(state_of("a", lineage="x")))
    assert not recover(place)[0].has_work
    path.write_text("{")
    with pytest.raises(TrueupError, match="Nothing to recover"):
        recover(place)


def test_a_wrong_key_is_not_taken_for_damage(place):
    place.run(cipher=ToyCipher("right")).apply(lambda recorder: create(recorder, "a"))
    with pytest.raises(TrueupError, match="Wrong key"):
        recover(place, cipher=ToyCipher("wrong"))


def test_rotation_rewrites_the_state_the_backup_and_the_history(place, path):
    for name in "ab":
        place.run(cipher=ToyCipher("old")).apply(lambda recorder, name=name: create(recorder, name))
    with place.run(cipher=ToyCipher("new", "old")).session() as session:
        assert session.save(session.state).serial == 3
    files = [found for found in path.parent.rglob("*") if found.is_file()]
    assert not [found for found in files if b'"old"' in found.read_bytes()]
    store = place.run(cipher=ToyCipher("new")).store
    assert [names_in(store.version(version.serial)) for version in store.history.versions()] == [
        ["a"],
        ["a", "b"],
        ["a", "b"],
    ]


def test_a_journal_that_cannot_be_read_stops_a_run_until_it_is_discarded(place, path):
    place.seed("a")
    (path.parent / ".trueup/terraform/journal").write_text('{"version": 2}\n')
    with pytest.raises(TrueupError, match=r"(?s)Upgrade trueup.*-discard"):
        reread(place)
    discard_unsettled(place.run().store, print, LockOptions())
    assert names_in(reread(place)[0]) == ["a"]


@pytest.mark.parametrize(
    ("pushed", "refusal"),
    [
        (state_of("b", lineage="x", serial=6), None),
        (state_of("a", lineage="x", serial=5), None),
        (state_of("b", lineage="x", serial=5), "same serial"),
        (state_of("a", lineage="x", serial=4), "older"),
        (state_of("a", lineage="y", serial=9), "unrelated"),
    ],
)
def test_a_push_must_follow_the_stored_state_unless_forced(place, path, pushed, refusal):
    path.write_bytes(encode_state(state_of("a", lineage="x", serial=5)))
    with place.run().session() as session:
        if refusal:
            with pytest.raises(TrueupError, match=refusal):
                session.push(pushed)
        session.push(pushed, force=bool(refusal))
    state = reread(place)[0]
    assert (state.lineage, state.objects) == (pushed.lineage, pushed.objects)


def test_a_rollback_names_objects_made_or_replaced_since():
    current = State(
        objects={at("kept"): thing("kept", size=2), at("replaced"): thing("new"), at("made"): thing("x")}
    )
    assert forgotten_by(state_of("kept", "replaced", "gone"), current) == [at("made"), at("replaced")]
