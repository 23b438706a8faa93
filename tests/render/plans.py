"""Small plans, made by hand, for what no real provider at hand can show."""

from datetime import UTC, datetime

from trueup.base.addresses import Instance, Mode, ProviderConfig, ProviderSource
from trueup.engine.changes import Action, Change, Plan, PlanMode, PlanOptions
from trueup.schema import Attribute, Block, ProviderSchema, ResourceSchema
from trueup.state.format.model import State
from trueup.values.json import from_plain
from trueup.values.types import DYNAMIC, STRING
from trueup.values.value import Value, null, object_of

PROVIDER = ProviderConfig((), ProviderSource.parse("acme/demo"))
THING = Block({"id": Attribute(STRING), "data": Attribute(DYNAMIC)})


def thing(data, id="t-1"):
    return object_of({"id": from_plain(id), "data": data if isinstance(data, Value) else from_plain(data)})


def change(action, before=None, after=None, address="demo_thing.a", **more):
    return Change(Instance.parse(address), PROVIDER, action, before or null(), after or null(), **more)


def update(before, after, **more):
    return change(Action.UPDATE, thing(before), thing(after), **more)


def plan_of(*changes, block=THING, mode=PlanMode.NORMAL, **more):
    schemas = {
        PROVIDER.source: ProviderSchema(Block(), {m: {"demo_thing": ResourceSchema(block)} for m in Mode})
    }
    when = datetime(2026, 1, 2, tzinfo=UTC)
    return Plan(PlanOptions(mode), when, {}, State(), State(), schemas, list(changes), **more)
