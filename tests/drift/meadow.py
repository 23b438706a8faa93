"""The sky provider, with a box that also has a setting which the cloud chooses unless the code does."""

import asyncio
from contextlib import contextmanager

from tests.drift import sky
from tests.drift.world import SETTINGS, World
from trueup import Project
from trueup.base.workdir import Workdir
from trueup.drift.detect.detect import detect
from trueup.drift.survey import SurveyOptions
from trueup.drift.watch.watcher import Watcher, WatchOptions
from trueup.engine.changes import PlanOptions
from trueup.providers import sdk
from trueup.run.request import RunRequest
from trueup.run.root import Root


class Sky(sky.Sky):
    pass


@Sky.register("sky_tent")
class Tent(sky.Box):
    colour: str = sdk.argument(computed=True, stable=True)

    async def create(self):
        self.colour = self.colour or "green"
        await super().create()

    def plan(self, prior, config):
        if prior and prior.colour and config.colour and prior.colour.lower() == config.colour.lower():
            self.colour = prior.colour


@Sky.register("sky_flock")
class Flock(sky.Box):
    """Its `size` is that of all its `ports`. A read gives the first that differs from the size it is told."""

    async def read(self):
        told = self.size
        await super().read()
        self.size = next((size for size in self.ports or () if size != told), told)
        self.ports = None


class Meadow(World):
    """A world with tents, a watch, and a way to apply as Terraform would."""

    def start(self, files):
        self.write(files)
        (self.path / "trueup.hcl").write_text(SETTINGS.format("tests.drift.meadow"))
        Project(self.path, env=self.env).init()
        self.apply()

    def apply(self, **options):
        async def work(session):
            await session.apply(await session.plan(PlanOptions(**options)))

        self.run(work)
        self._forget_history()

    def drift(self):
        self._forget_history()
        return {finding.selector: finding.kind.value for finding in self.run(detect).drift}

    def watcher(self, record=None):
        def open_root():
            return Root(Workdir(self.path, self.env, self.path), RunRequest())

        def explain(problem):
            raise problem

        return Watcher(
            open_root, WatchOptions(SurveyOptions(), "meadow", record=record), asyncio.Event(), explain
        )

    @property
    def record(self):
        return self.path / ".trueup/terraform/baseline"

    def recorded(self):
        return self.record.read_bytes() if self.record.exists() else b""

    @contextmanager
    def as_a_peer(self):
        """What runs in the block changes the state, and leaves the record of hand changes as it was."""
        before = self.recorded()
        yield
        self.record.unlink(missing_ok=True)
        if before:
            self.record.write_bytes(before)

    def _forget_history(self):
        """With no history no object is new, so none that is gone is waited for."""
        for file in self.path.glob(".trueup/**/history*"):
            file.unlink()
