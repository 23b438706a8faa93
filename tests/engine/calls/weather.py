"""A cloud that is slow, throttles and fails on request, and whole runs against it on a fake clock."""

import asyncio
import random
import selectors
from dataclasses import replace

from tests.engine.cloud import Cloud
from trueup.base.diagnostics import error
from trueup.config.settings.file import load_settings
from trueup.engine.apply import apply
from trueup.engine.calls.pacing import Pacing
from trueup.engine.calls.retries import Retries
from trueup.engine.calls.timings import Timings
from trueup.engine.calls.widening import SparePlaces
from trueup.engine.changes import PlanOptions
from trueup.engine.events import Notice
from trueup.engine.plan import plan
from trueup.state.journal.recorder import Recorder


class _Skipping(selectors.SelectSelector):
    now = 1000.0

    def select(self, timeout):
        assert timeout is not None, "everything is waiting, and no timer is set"
        self.now += timeout and timeout + 1e-9
        return []


class FakeClockLoop(asyncio.SelectorEventLoop):
    """Where it would sleep, its clock jumps."""

    def __init__(self):
        self._skipping = _Skipping()
        super().__init__(self._skipping)

    def time(self):
        return self._skipping.now


def on_fake_clock(work):
    with asyncio.Runner(loop_factory=FakeClockLoop) as runner:
        return runner.run(work)


def now():
    return asyncio.get_running_loop().time() - _Skipping.now


class Bucket:
    """Serves a rate of requests, and a burst of one second's worth."""

    def __init__(self, rate, until=float("inf")):
        self.rate = self._tokens = rate
        self.refused = 0
        self._filled, self._until = 0.0, until

    def serves(self):
        self._tokens = min(self.rate, self._tokens + (now() - self._filled) * self.rate)
        self._filled = now()
        if self._tokens < 1 and now() < self._until:
            self.refused += 1
            return False
        self._tokens = max(self._tokens - 1, 0)
        return True


class Weather(Cloud):
    """Each read and apply takes `latency`. `reads` and `applies` hold, by name, what the next calls give in
    place of the truth: a reply, or an error's text."""

    def __init__(self, workdir):
        super().__init__(workdir)
        self.latency = lambda name: 0.05
        self.reads, self.applies = {}, {}
        self.calls = []
        """The verb, name and time of each."""
        self.running = self.most_running = 0
        self.is_new = lambda address: False
        self.timed = False

    def go(self, text, settings="", applying=True, parallelism=10, recorder=Recorder, roots=1):
        """With a `parallelism` of None, refreshes widen."""
        (self.workdir.root / "trueup.hcl").write_text(settings)
        loaded = load_settings(self.workdir)
        self.calls, self.events, self.most_running = [], [], 0

        async def both():
            self.pacing = Pacing(
                loaded.limits, self.events.append, None if parallelism else SparePlaces(roots)
            )
            self.pacing.timings = Timings(asyncio.get_running_loop().time) if self.timed else None
            retries = Retries(loaded.retries, self.is_new)
            run = replace(self._run(text, parallelism or 10), pacing=self.pacing, retries=retries)
            try:
                with self.pacing.phase("plan"):
                    found = await plan(run, self.state, {}, PlanOptions())
                if applying:
                    kept = recorder(found.prior_state.copy())
                    self.state = kept.state
                    with self.pacing.phase("apply"):
                        await apply(run, found, kept)
                return found
            finally:
                self.seconds = now()

        return on_fake_clock(both())

    @property
    def notices(self):
        return [event.message for event in self.events if isinstance(event, Notice)]

    def times(self, verb, name=None):
        return [time for done, called, time in self.calls if done == verb and name in (None, called)]

    async def read(self, type, current, meta):
        scripted = await self._call("read", current.value, self.reads)
        if isinstance(scripted, str):
            raise error(scripted)
        return scripted or await super().read(type, current, meta)

    async def apply(self, type, prior, planned, config, meta):
        scripted = await self._call("apply", prior if planned.value.is_null else planned.value, self.applies)
        return scripted or await super().apply(type, prior, planned, config, meta)

    async def request(self, name):
        await asyncio.sleep(self.latency(name))

    async def _call(self, verb, value, script):
        name = value.data["name"].data
        self.calls.append((verb, name, now()))
        self.running += 1
        self.most_running = max(self.most_running, self.running)
        try:
            await self.request(name)
        finally:
            self.running -= 1
        return next(script.get(name, iter(())), None)


class Retrying(Weather):
    """Like the AWS plugin: a call makes several requests and retries them, and its log reports them."""

    def __init__(self, workdir, seed=0):
        super().__init__(workdir)
        self.bucket = None
        self.reports = True
        self.requests = lambda name: 3
        self._random = random.Random(seed)

    def go(self, *arguments, **options):
        self._traffic, self._log, self._held_until = None, asyncio.Lock(), 0.0
        return super().go(*arguments, **options)

    def watch(self, traffic):
        self._traffic = traffic if self.reports else None
        return self.reports

    async def request(self, name):
        for _ in range(self.requests(name)):
            attempt = 0
            while not await self._send():
                attempt += 1
                await asyncio.sleep(min(2**attempt * self._random.uniform(0.5, 1), 30))

    async def _send(self):
        async with self._log:
            await asyncio.sleep(self._held_until - now())
            if self._traffic:
                self._held_until = now() + self._traffic.request()
        served = not self.bucket or self.bucket.serves()
        await asyncio.sleep(self._random.uniform(0.02, 0.08) if served else 0.01)
        if self._traffic and not served:
            self._held_until = now() + self._traffic.refuse("the cloud")
        return served


def things(count, name="many"):
    return f'resource "fake_thing" "{name}" {{\n  count = {count}\n  name = "{name}-${{count.index}}"\n}}\n'
