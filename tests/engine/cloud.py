"""A provider whose cloud is a dictionary, and which misbehaves on request, with whole runs against it."""

import asyncio
import itertools
import json

from trueup.base.addresses import Mode
from trueup.base.diagnostics import error
from trueup.config.files import Files
from trueup.config.loading.inputs import Inputs
from trueup.config.loading.load import load_config
from trueup.engine.apply import apply
from trueup.engine.changes import PlanOptions
from trueup.engine.evaluation.run import Run
from trueup.engine.plan import plan
from trueup.providers.protocol import Applied, Planned, Remote
from trueup.schema import Attribute, Block, Nested, Nesting, ProviderSchema, ResourceSchema
from trueup.state.format.model import State
from trueup.state.journal.recorder import Recorder
from trueup.values import json as typed
from trueup.values.equality import same
from trueup.values.types import STRING, list_type
from trueup.values.value import null, object_of, string, unknown

RULE = Block({"port": Attribute(STRING, required=True), "id": Attribute(STRING, computed=True)})
THING = Block(
    {
        "id": Attribute(STRING, computed=True),
        "name": Attribute(STRING, required=True),
        "size": Attribute(STRING, optional=True),
        "zone": Attribute(STRING, optional=True),
        "uses": Attribute(list_type(STRING), optional=True),
        "token": Attribute(STRING, optional=True, write_only=True),
    },
    {"rule": Nested(Nesting.SET, RULE)},
)


def changed(value, **attributes):
    return object_of(value.data | {k: string(v) if isinstance(v, str) else v for k, v in attributes.items()})


class Cloud:
    """Both the `Providers` and the `Provider`. Changing a thing's `zone` replaces it."""

    def __init__(self, workdir):
        self.workdir = workdir
        self.state = State()
        self.objects = {}
        self.log = []
        self.events = []
        self.version = 0
        self.fails = set()
        """Pairs of a verb and a name."""
        self.after_plan = self.after_apply = lambda reply: reply
        self.on_call = lambda verb, name: None
        self.busy = self.busiest = 0
        self.interrupt = None
        self._ids = itertools.count()

    def plan_only(self, text, **options):
        return asyncio.run(plan(self._run(text, 10), self.state, {}, PlanOptions(**options)))

    def run(self, text, parallelism=10, recorder=Recorder, **options):
        async def both():
            run = self._run(text, parallelism)
            found = await plan(run, self.state, {}, PlanOptions(**options))
            kept = recorder(found.prior_state.copy())
            try:
                await apply(run, found, kept)
            finally:
                self.state = kept.state
            return found

        self.log = []
        return asyncio.run(asyncio.wait_for(both(), 60))

    def stored(self):
        return {str(address): json.loads(each.attributes) for address, each in self.state.objects.items()}

    def _run(self, text, parallelism):
        files = Files(self.workdir, {"main.tf": text})
        config = load_config(files, Inputs(), lambda request: request.source, lambda warning: None)
        run = Run(config, self.workdir, _Pool(self), self.events.append, parallelism=parallelism)
        self.interrupt = run.stop.set
        return run

    async def validate_provider(self, config):
        return []

    async def configure(self, config):
        return []

    async def validate(self, mode, type, config):
        if config.data["size"].data == "refuse-this":
            raise error("Bad size", f"{config.data['size'].data} is no size.")
        return []

    async def upgrade(self, type, stored):
        data = json.loads(stored.attributes)
        if stored.version < self.version:
            data["size"] = data.pop("old_size")
        try:
            return Remote(typed.decode(json.dumps(data).encode(), THING.type))
        except ValueError as problem:
            raise error("Unreadable", str(problem)) from None

    async def read(self, type, current, meta):
        return Remote(self.objects.get(current.value.data["id"].data, null(THING.type)))

    async def plan(self, type, prior, proposed, config, meta):
        if proposed.is_null:
            return Planned(proposed)
        value = changed(proposed, token=null(STRING))
        if prior.value.is_null:
            value = changed(value, id=unknown(STRING))
        return self.after_plan(Planned(value, [("zone",)]))

    async def apply(self, type, prior, planned, config, meta):
        value = planned.value
        verb = "delete" if value.is_null else "create" if prior.is_null else "update"
        name = (prior if value.is_null else value).data["name"].data
        self.on_call(verb, name)
        self.busy += 1
        self.busiest = max(self.busiest, self.busy)
        for _ in range(sum(name.encode()) % 7):
            await asyncio.sleep(0)
        self.busy -= 1
        if (verb, name) in self.fails:
            return Applied(null(THING.type), diagnostics=error("Refused").diagnostics)
        self.log.append((verb, name))
        if value.is_null:
            del self.objects[prior.data["id"].data]
            return Applied(value)
        if prior.is_null:
            value = changed(value, id=f"id-{next(self._ids)}")
        assert not same(prior, value), "an update that changes nothing"
        self.objects[value.data["id"].data] = value
        return self.after_apply(Applied(value))

    async def stop(self):
        self.log.append(("stop", ""))


class _Pool:
    def __init__(self, cloud):
        self.cloud = cloud

    async def schema(self, source):
        types = {mode: {} for mode in Mode} | {
            Mode.MANAGED: {"fake_thing": ResourceSchema(THING, self.cloud.version)}
        }
        return ProviderSchema(Block({"endpoint": Attribute(STRING, optional=True)}), types)

    async def instance(self, source, key=None):
        return self.cloud

    async def retire(self, expected=()):
        pass


def thing(name, body=""):
    return f'resource "fake_thing" "{name}" {{\n  name = "{name}"\n  {body}\n}}\n'
