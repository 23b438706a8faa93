"""The calls that drift makes after its plan keep to `limit` and `retry`, like those of the plan."""

import asyncio

import pytest

from tests.drift.sky import Box
from tests.drift.world import World, box
from trueup.base.addresses import Mode
from trueup.base.diagnostics import Problems, error
from trueup.drift.adopt.describing import describe
from trueup.drift.detect.detect import detect
from trueup.drift.detect.importable import Addresses, read_object
from trueup.drift.detect.lookups import Lookups
from trueup.drift.detect.parts import PartSearch
from trueup.drift.detect.unmanaged import find_unmanaged
from trueup.drift.survey import SurveyOptions
from trueup.providers import sdk
from trueup.providers.protocol import Listed
from trueup.schema import Block, ResourceSchema
from trueup.values.value import object_of, string

STRAYS = ["b", "c", "d"]
SETTINGS = """
limit {
  type        = "sky_box"
  concurrency = 2
}
retry {
  match = "warming up"
}
"""


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path)
    world.start(box("a"))
    for name in STRAYS:
        text = (tmp_path / ".sky" / "a.json").read_text().replace('"a"', f'"{name}"')
        (tmp_path / ".sky" / f"{name}.json").write_text(text.replace("box-a", f"box-{name}"))
    with (tmp_path / "trueup.hcl").open("a") as settings:
        settings.write(SETTINGS)
    return world


class Crowd:
    """Counts how many calls of a provider's method are under way at once."""

    def __init__(self, monkeypatch, connection, method):
        self.now = self.most = 0
        real = getattr(connection._provider, method)

        async def counted(*arguments):
            self.now += 1
            self.most = max(self.most, self.now)
            try:
                await asyncio.sleep(0)
                return await real(*arguments)
            finally:
                self.now -= 1

        monkeypatch.setattr(connection._provider, method, counted)


def test_the_search_for_unmanaged_objects_is_limited_and_retried(world, monkeypatch):
    failures, real_read = ["list", "c"], Box.read

    async def list_objects(*_):
        for name in STRAYS:
            yield Listed(name, object_of({"name": string(name)}))
        if "list" in failures:
            failures.remove("list")
            raise error("Still warming up")

    async def read(self):
        if self.name in failures:
            failures.remove(self.name)
            raise sdk.Error("Still warming up")
        await real_read(self)

    async def work(session):
        survey, problems = await detect(session), Problems()
        survey.options = SurveyOptions(unmanaged=True)
        (connection,) = survey.connections.values()
        # A provider in Python can't list, so this one is taught to.
        monkeypatch.setitem(connection.schema.types[Mode.LIST], "sky_box", ResourceSchema(block=Block()))
        monkeypatch.setattr(connection._provider, "list_objects", list_objects)
        monkeypatch.setattr(Box, "read", read)
        crowd = Crowd(monkeypatch, connection, "import_object")
        findings = await find_unmanaged(
            survey, PartSearch(survey, Lookups(survey.gate)), Addresses(set()), problems
        )
        assert problems.diagnostics == []
        assert [finding.address.resource.name for finding in findings] == STRAYS
        assert (crowd.most, failures) == (2, [])

    world.run(work)


def test_describing_objects_is_limited(world, monkeypatch):
    async def work(session):
        survey = await detect(session)
        (connection,) = survey.connections.values()
        remotes = [await read_object(survey.gate, connection, "sky_box", name) for name in STRAYS]
        crowd = Crowd(monkeypatch, connection, "plan")
        blocks = await asyncio.gather(
            *(describe(survey.gate, connection, "sky_box", remote, survey.frame) for remote in remotes)
        )
        assert [block.data["name"].data for block in blocks] == STRAYS
        assert crowd.most == 2

    world.run(work)


def test_a_turn_makes_no_call_unless_it_is_held(world):
    async def work(session):
        survey = await detect(session)
        (connection,) = survey.connections.values()
        async with survey.gate.turn(connection, "sky_box", "import") as turn:
            assert await turn.import_object("b")
        with pytest.raises(RuntimeError, match="outside its turn"):
            await turn.import_object("b")

    world.run(work)
