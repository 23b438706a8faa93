"""Whole plans and applies, above all what is kept when something goes wrong."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.engine.cloud import Cloud, changed, thing
from trueup.base.diagnostics import TrueupError, error
from trueup.engine.changes import Action, PlanMode
from trueup.engine.events import Finished, Started
from trueup.state.journal.recorder import Recorder
from trueup.values.types import STRING
from trueup.values.value import list_of, null, unknown

CBD = "lifecycle { create_before_destroy = true }"


@pytest.fixture
def cloud(workdir):
    return Cloud(workdir)


@st.composite
def configurations(draw):
    """Each name's zone, size, lifecycle and dependencies. Any two draws may order the names differently."""
    names = draw(st.lists(st.sampled_from("abcdef"), unique=True))
    return {
        name: (
            draw(st.integers(0, 1)),
            draw(st.integers(0, 1)),
            draw(st.integers(0, 3)) == 0,
            [other for other in names[:index] if draw(st.booleans())],
        )
        for index, name in enumerate(names)
    }


def source(configuration):
    return "".join(
        thing(
            name,
            f"zone = {zone}\nsize = {size}\nuses = "
            f"[{', '.join(f'fake_thing.{o}.id' for o in uses)}]\n{CBD * late}",
        )
        for name, (zone, size, late, uses) in configuration.items()
    )


FAILURES = st.sets(
    st.tuples(st.sampled_from(["create", "update", "delete"]), st.sampled_from("abcdef")), max_size=3
)


@pytest.mark.slow
@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(configurations(), FAILURES), min_size=2, max_size=4), st.integers(1, 4))
def test_state_matches_the_cloud_after_any_failures_and_a_retry_converges(workdir, rounds, parallelism):
    cloud = Cloud(workdir)
    for configuration, cloud.fails in rounds:
        try:
            cloud.run(source(configuration), parallelism)
        except TrueupError as problem:
            assert {each.summary for each in problem.diagnostics} == {"Refused"}
        assert sorted(each["id"] for each in cloud.stored().values()) == sorted(cloud.objects)
    cloud.fails = set()
    cloud.run(source(configuration), parallelism)
    assert not cloud.plan_only(source(configuration)).has_changes
    assert len(cloud.objects) == len(configuration)
    assert cloud.busiest <= parallelism
    cloud.run(source(configuration), mode=PlanMode.DESTROY)
    assert cloud.objects == cloud.state.objects == {}
    for name, (*_, uses) in configuration.items():
        assert all(cloud.log.index(("delete", name)) < cloud.log.index(("delete", other)) for other in uses)


@pytest.mark.slow
@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(configurations(), configurations())
def test_puts_follow_their_dependencies_and_replacements_keep_their_order(workdir, first, second):
    cloud = Cloud(workdir)
    cloud.run(source(first))
    plan = cloud.run(source(second))
    put = {name: index for index, (verb, name) in enumerate(cloud.log) if verb != "delete"}
    for name, (*_, uses) in second.items():
        assert all(put[other] < put[name] for other in uses if other in put and name in put)
    for change in plan.changes:
        if change.action.replaces:
            assert (
                tuple(verb for verb, name in cloud.log if name == change.address.resource.name)
                == change.action.value
            )


def test_a_failed_create_that_made_something_is_kept_as_tainted(cloud):
    cloud.after_apply = lambda reply: reply._replace(diagnostics=error("Half made").diagnostics)
    with pytest.raises(TrueupError, match="Half made"):
        cloud.run(thing("a") + thing("b", "uses = [fake_thing.a.id]"))
    assert [(str(address), each.tainted) for address, each in cloud.state.objects.items()] == [
        ("fake_thing.a", True)
    ]


@pytest.mark.parametrize(
    ("spoil", "problem", "size"),
    [
        (lambda value: changed(value, size="other"), "size: has a different value", "other"),
        (lambda value: changed(value, size=unknown(STRING)), "still unknown", None),
        (lambda value: changed(value, token="kept-secret"), "token: is write-only", "1"),
    ],
)
def test_an_inconsistent_result_is_an_error_and_is_still_stored(cloud, spoil, problem, size):
    cloud.after_apply = lambda reply: reply._replace(value=spoil(reply.value))
    with pytest.raises(TrueupError, match=problem):
        cloud.run(thing("a", "size = 1"))
    assert cloud.stored()["fake_thing.a"] | {"id": None} == {
        "id": None, "name": "a", "rule": [], "size": size, "token": None, "uses": None, "zone": None
    }  # fmt: skip


def test_the_old_sdk_may_depart_from_its_plan(cloud):
    cloud.after_apply = lambda reply: reply._replace(value=changed(reply.value, size="other"), legacy=True)
    cloud.run(thing("a", "size = 1"))
    assert cloud.stored()["fake_thing.a"]["size"] == "other"


@pytest.mark.parametrize(
    "spoil", [{"size": "other"}, {"size": null(STRING)}, {"size": unknown(STRING)}, {"zone": "invented"}]
)
def test_a_plan_that_contradicts_the_configuration_is_refused(cloud, spoil):
    cloud.after_plan = lambda reply: reply._replace(value=changed(reply.value, **spoil))
    with pytest.raises(TrueupError, match="invalid plan"):
        cloud.run(thing("a", "size = 1"))
    assert cloud.log == []


def test_a_provider_may_drop_what_is_known_of_an_unknown_value(cloud):
    def blur(reply):
        uses = reply.value.data["uses"]
        if uses.is_wholly_known:
            return reply
        return reply._replace(value=changed(reply.value, uses=list_of(STRING, [unknown(STRING)])))

    cloud.after_plan = blur
    cloud.run(thing("a") + thing("b", 'uses = ["of-${fake_thing.a.id}"]'))
    assert cloud.stored()["fake_thing.b"]["uses"] == ["of-id-0"]


def test_an_update_that_turns_into_a_replacement_is_not_carried_out(cloud):
    cloud.run(thing("a") + thing("b", "size = 1"))

    def once_known(reply):
        return (
            reply._replace(requires_replace=[("size",), ("zone",)])
            if reply.value.data["size"].is_known
            else reply
        )

    cloud.after_plan = once_known
    with pytest.raises(TrueupError, match="now asks for a replacement"):
        cloud.run(thing("a", "zone = 2") + thing("b", "size = fake_thing.a.id"))
    assert cloud.log == [("delete", "a"), ("create", "a")]


def test_an_interrupt_starts_nothing_new_and_keeps_the_call_in_flight(cloud, monkeypatch):
    monkeypatch.setattr("trueup.engine.applying.steps._SECONDS_TO_GET_AN_ID", 0)
    cloud.on_call = lambda verb, name: cloud.interrupt()
    with pytest.raises(TrueupError, match="cancelled"):
        cloud.run(thing("a", "count = 5"), parallelism=1)
    assert sorted(cloud.log) == [("create", "a"), ("stop", "")]
    assert list(cloud.stored()) == ["fake_thing.a[0]"]


@pytest.mark.parametrize(("method", "made"), [("begin", 0), ("commit", 1)])
def test_no_call_starts_once_the_journal_fails(cloud, method, made):
    async def broken(self, *arguments):
        await getattr(Recorder, method)(self, *arguments)
        raise error("Disk full")

    with pytest.raises(TrueupError, match="Disk full"):
        cloud.run(
            thing("a", "count = 5"), parallelism=1, recorder=type("Broken", (Recorder,), {method: broken})
        )
    assert len(cloud.objects) == len(cloud.state.objects) == made


def test_a_new_object_and_its_deposed_predecessor_are_one_record(cloud):
    records = []

    class Watching(Recorder):
        async def commit(self, changes, ends=None):
            records.append(
                sorted((bool(address.deposed), stored is not None) for address, stored in changes.items())
            )
            await super().commit(changes, ends)

    cloud.run(thing("a", CBD))
    cloud.run(thing("a", f"zone = 2\n{CBD}"), recorder=Watching)
    assert records == [[(False, True), (True, True)], [(True, False)]]


def test_every_start_has_its_finish(cloud):
    cloud.fails = {("create", "b")}
    with pytest.raises(TrueupError):
        cloud.run(thing("a") + thing("b"))
    started = sorted(str(event.address) for event in cloud.events if isinstance(event, Started))
    finished = {str(event.address): event.failed for event in cloud.events if isinstance(event, Finished)}
    assert (started, finished) == (
        ["fake_thing.a", "fake_thing.b"],
        {"fake_thing.a": False, "fake_thing.b": True},
    )


def test_a_provider_configured_from_a_replaced_resource_can_still_delete(cloud):
    provider = 'provider "fake" {\nalias = "inner"\nendpoint = fake_thing.a.id\n}\n'
    cloud.run(provider + thing("a") + thing("b", "provider = fake.inner"))
    cloud.run(provider + thing("a", "zone = 2"))
    assert cloud.log == [("delete", "a"), ("create", "a"), ("delete", "b")]


def rewrite(cloud, change, version=0):
    ((address, stored),) = cloud.state.objects.items()
    attributes = json.dumps(change(json.loads(stored.attributes))).encode()
    cloud.state.objects[address] = stored._replace(attributes=attributes, schema_version=version)


def test_an_older_schema_is_upgraded_and_a_newer_one_refused(cloud):
    cloud.run(thing("a", "size = 1"))
    rewrite(cloud, lambda data: {"old_size" if key == "size" else key: item for key, item in data.items()})
    cloud.version = 1
    assert not cloud.run(thing("a", "size = 1")).has_changes
    assert [each.schema_version for each in cloud.state.objects.values()] == [1]
    cloud.version = 0
    with pytest.raises(TrueupError, match="newer provider version"):
        cloud.plan_only(thing("a", "size = 1"))


def test_an_attribute_that_the_schema_dropped_is_ignored(cloud):
    cloud.run(thing("a"))
    rewrite(cloud, lambda data: data | {"retired": 1})
    assert [change.action for change in cloud.plan_only(thing("a")).changes] == [Action.NOOP]


def test_a_provider_cannot_repeat_a_secret_in_its_error(cloud):
    with pytest.raises(TrueupError, match=r"main.tf:1.*\(sensitive value\) is no size"):
        cloud.plan_only(thing("a", 'size = sensitive("refuse-this")'))


@pytest.mark.parametrize("spell", [json.dumps, str.upper, lambda text: text.splitlines()[1]])
def test_nor_can_it_repeat_one_quoted_or_in_part(cloud, spell):
    async def refuse(mode, type, config):
        raise error("Bad size", f"{spell(config.data['size'].data)} is no size.")

    cloud.validate = refuse
    with pytest.raises(TrueupError, match="is no size") as refusal:
        cloud.plan_only(thing("a", r'size = sensitive("first \"line\"\nhunter22")'))
    assert "hunter22" not in str(refusal.value).lower()


@pytest.mark.slow
def test_a_long_chain_needs_no_recursion(cloud):
    chain = "".join(f"l{index + 1} = local.l{index} + 1\n" for index in range(3000))
    cloud.run(f"locals {{\nl0 = 0\n{chain}}}\n" + thing("a", "size = local.l3000"))
    assert cloud.stored()["fake_thing.a"]["size"] == "3000"


def test_too_many_instances_are_refused(cloud):
    with pytest.raises(TrueupError, match="whole number from 0 to 1,000,000"):
        cloud.plan_only(thing("a", "count = 1e12"))
