"""The SDK, both in trueup's own process and served as a plugin to the protocol 6 client."""

import asyncio
import json
import os
from typing import Any

import pytest

from tests.providers.driver import SAMPLE, SAMPLE_CLASS, driving, plain, serving_script
from trueup.base.addresses import Mode, ProviderSource
from trueup.base.diagnostics import Severity, TrueupError
from trueup.base.workdir import Workdir
from trueup.hcl.evaluation.scope import FunctionError
from trueup.providers import sdk
from trueup.providers.package import Package
from trueup.providers.protocol import RawObject
from trueup.providers.python import load_class
from trueup.providers.sdk.describe import describe
from trueup.schema import Nesting
from trueup.values.json import from_plain
from trueup.values.numbers import divide, number
from trueup.values.value import null, object_of, unknown

THING = "sample_thing"


@pytest.fixture(scope="module", params=["in process", "served"])
def sample(request, tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    executable = serving_script(root / "plugin") if request.param == "served" else None
    workdir = Workdir(root, {**os.environ, "XDG_CACHE_HOME": str(root / "cache")}, root)
    with driving(workdir, Package(SAMPLE, "1.0.0", executable, SAMPLE_CLASS), {"token": "t0ken"}) as driver:
        driver.things = root / "things"
        yield driver


def test_annotations_become_a_schema(sample):
    thing = sample.schema.types[Mode.MANAGED][THING]
    attributes = thing.block.attributes
    assert {
        name: (a.required, a.optional, a.computed)
        for name, a in thing.block.blocks["rule"].block.attributes.items()
    } == {
        "port": (True, False, False),
        "protocol": (False, True, True),
        "id": (False, False, True),
    }
    assert [child.nesting for child in thing.block.children.values()] == [
        Nesting.SINGLE,
        Nesting.MAP,
        Nesting.SET,
    ]
    assert attributes["disk"].nested.block.attributes["key"].sensitive
    assert attributes["password"].write_only and "from" in attributes
    assert (thing.version, list(thing.identity.attributes)) == (1, ["name"])
    assert "sample_other" not in sample.schema.types[Mode.MANAGED]


def test_a_whole_life(sample):
    config = {"name": "life", "password": "hunter2", "rule": [{"port": 80}]}
    assert plain(sample.plan(THING, config).value)["rule"] == [{"id": ..., "port": 80, "protocol": "tcp"}]
    made = sample.apply(THING, config)
    assert plain(made.value)["password"] is None
    assert json.loads((sample.things / "life").read_text())["password"] == "hunter2"
    assert plain(made.identity) == {"name": "life"}
    assert sample.plan(THING, config, sample.take_over(THING, made)).value == made.value

    config["rule"].append({"port": 53, "protocol": "udp"})
    assert plain(sample.plan(THING, config, made).value)["revision"] is ...
    updated = plain(sample.apply(THING, config, made).value)
    assert (updated["revision"], {rule["id"] for rule in updated["rule"]}) == (2, {"tcp80@1", "udp53@2"})

    assert sample.import_(THING, "life").value == sample.import_(THING, made.identity).value
    assert plain(sample.import_(THING, "life").value)["revision"] == 2
    assert sample.destroy(THING, made).value.is_null
    assert sample.read(THING, made).value.is_null


@pytest.mark.parametrize(
    ("edit", "replaced"),
    [
        ({"note": "n"}, []),
        ({"name": "other"}, ["name"]),
        ({"name": ...}, ["name"]),
        ({"disk": {"kind": "ssd", "size": 2}}, []),
        ({"disk": {"kind": "hdd"}}, ["disk"]),
        ({"disk": None}, ["disk"]),
        ({"disk": ...}, ["disk"]),
        ({"spares": {"a": {"size": 1}}}, []),
        ({"spares": {"a": {"kind": "ssd"}}}, ["spares"]),
    ],
)
def test_what_replaces(sample, edit, replaced):
    config = {"name": "fixed", "disk": {"kind": "ssd"}}
    plan = sample.plan(THING, config | edit, sample.apply(THING, config))
    assert plan.requires_replace == [(name,) for name in replaced]


def test_an_untouched_number_keeps_its_precision(sample):
    disk = sample.config(THING, {"disk": {}}).data["disk"]
    disk = object_of(disk.data | {"size": number(divide(1, 3))})
    assert sample.apply(THING, {"name": "third", "disk": disk}).value.data["disk"] == disk


def test_a_check_blames_its_attribute(sample):
    with pytest.raises(TrueupError, match="port: it must be positive") as caught:
        sample.validate(THING, {"name": ..., "rule": [{"port": 0}]})
    assert caught.value.diagnostics[0].path[0] == "rule"


@pytest.mark.parametrize(
    ("note", "exists", "detail"),
    [
        ("fail early", False, "Creating sample_thing raised KeyError at sample.py:"),
        ("fail late", True, "'(sensitive value) and (sensitive value) were refused'"),
        ("exit early", False, "raised SystemExit"),
        ("exhaust early", False, "an iterator had no next item"),
        ("mistype late", True, "revision: int expected, not str"),
    ],
)
def test_an_exception_is_a_diagnostic_and_what_was_made_is_kept(sample, note, exists, detail):
    applied = sample.attempt(THING, {"name": "failing", "note": note, "password": "hunter2"})
    (problem,) = applied.diagnostics
    assert problem.severity is Severity.ERROR and detail in problem.detail
    assert applied.value.is_present == exists and applied.value.is_wholly_known


def test_a_failed_update_keeps_the_prior_object(sample):
    made = sample.apply(THING, {"name": "kept"})
    applied = sample.attempt(THING, {"name": "kept", "note": "fail early"}, made)
    assert applied.diagnostics and applied.value == made.value


def test_warnings_come_with_the_result(sample):
    applied = sample.attempt(THING, {"name": "warned", "note": "warn late"})
    assert [(found.severity, found.summary) for found in applied.diagnostics] == [
        (Severity.WARNING, "Mind this")
    ]


def test_upgrade_and_move(sample):
    assert plain(sample.upgrade(THING, 0, {"name": "a", "comment": "old"}).value)["note"] == "old"
    with pytest.raises(TrueupError, match="newer provider version"):
        sample.upgrade(THING, 2, {})
    stored = RawObject(1, b'{"name":"a","disk":{"gone":1}}', identity=b'{"name":"a"}')
    assert plain(sample.run(sample.provider.upgrade(THING, stored)).identity) == {"name": "a"}
    moving = sample.provider.move(
        ProviderSource.implied("null"), "null_resource", RawObject(0, b'{"id":"7"}'), THING
    )
    assert plain(sample.run(moving).value)["name"] == "null_resource-7"


def test_an_ephemeral_is_one_object_throughout(sample):
    lease = sample.open("sample_ticket", {})
    assert (plain(lease.value), lease.renew_at) == ({"secret": "opened"}, 4_000_000_000.5)
    renewed = sample.run(sample.provider.renew_ephemeral("sample_ticket", lease.private))
    assert renewed.renew_at is None
    sample.run(sample.provider.close_ephemeral("sample_ticket", renewed.private))
    assert (sample.things / "ticket").read_text() == "opened, renewed, closed"


def test_actions_report_progress_then_their_outcome(sample):
    assert sample.invoke("sample_count", {"to": 300}) == [str(number) for number in range(300)]
    with pytest.raises(TrueupError, match="Too few") as caught:
        sample.invoke("sample_count", {"to": 1})
    assert caught.value.diagnostics[0].path == ("to",)


def test_functions(sample):
    assert plain(sample.call("join", "-", 1, 2)) == "1-2"
    assert plain(sample.call("join", null(), 1, 2)) == "12"
    assert sample.call("echo", {"a": [1, "é", None]}) == from_plain({"a": [1, "é", None]})
    assert not sample.call("join", "-", unknown()).is_known
    for arguments, blamed in [(("-",), 0), (("-", 1, 1.5), 2)]:
        with pytest.raises(FunctionError) as caught:
            sample.call("join", *arguments)
        assert caught.value.argument == blamed


def test_more_calls_than_the_server_takes_at_once(sample):
    async def read_many():
        config = sample.config("sample_process", {}, Mode.DATA)
        calls = [
            asyncio.create_task(sample.provider.read_data("sample_process", config, None)) for _ in range(250)
        ]
        await asyncio.sleep(0)
        calls.pop(200).cancel()
        return await asyncio.gather(*calls)

    assert {plain(read.value)["folder"] for read in sample.run(read_many())} == {"things"}


def test_stop_ends_calls_that_still_reply(sample):
    config = {"name": "slow", "note": "hang late"}
    planned = sample.plan(THING, config)

    async def interrupt():
        calls = [
            sample.provider.apply(THING, null(), planned, sample.config(THING, config), None)
            for _ in range(20)
        ]
        return await asyncio.gather(*calls, sample.provider.stop())

    assert all(applied.value.is_present for applied in sample.run(interrupt())[:-1])


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"a": (bytes, None)}, "Bad.a: <class 'bytes'> can't be an attribute's type"),
        ({"a": (list[Any], None)}, "one fixed type"),
        ({"a": (str, sdk.argument(block=True))}, "A block must be"),
        ({"a": (str, sdk.argument(write_only=True, default="x"))}, "write-only"),
        ({"a": (sdk.Object, sdk.argument(block=True, sensitive=True))}, "A block can't be sensitive"),
        ({"plan": (str, None)}, r'Write plan_ = sdk.argument\(name="plan"\)'),
        ({"provider": (str, None)}, "is taken"),
    ],
)
def test_bad_declarations_are_named(attributes, message):
    class Host(sdk.Provider):
        pass

    body = {name: value for name, (_, value) in attributes.items()}
    body |= {"__annotations__": {name: kind for name, (kind, _) in attributes.items()}}
    with pytest.raises(TypeError, match=message):
        Host.register("host_bad")(type("Bad", (sdk.Resource,), body))
        describe(Host)


@pytest.mark.parametrize(
    ("module", "text", "message"),
    [
        (
            "beside_raising",
            "\n1 / 0",
            "Loading beside_raising:It raised ZeroDivisionError at beside_raising.py:2",
        ),
        ("beside_plain", "It = 1", "not a subclass of sdk.Provider"),
        ("beside_broken", "def (", "SyntaxError"),
        ("json", "", "has the name of another module"),
    ],
)
def test_a_module_that_is_no_provider(workdir, module, text, message):
    (workdir.root / f"{module}.py").write_text(text)
    with pytest.raises(TrueupError, match=message):
        load_class(workdir, f"{module}:It")
