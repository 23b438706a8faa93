"""Computed blocks, generated configuration and added functions, from the bytes that a plugin sends."""

import asyncio

import pytest
from msgspec.structs import replace

from tests.engine import cloud as engine
from trueup.base.addresses import Mode, ProviderSource
from trueup.base.diagnostics import TrueupError
from trueup.engine.contract import plan_breaches
from trueup.engine.planning.proposal import propose
from trueup.engine.shapes import empty_value
from trueup.providers.plugin import wire_pb2 as wire
from trueup.providers.plugin.client import PluginProvider
from trueup.providers.plugin.messages import encode_value
from trueup.providers.plugin.schemas import read_schema
from trueup.providers.protocol import Remote
from trueup.values.types import STRING
from trueup.values.value import list_of, null, object_of, string, unknown


def schema_with(computed):
    port = wire.Attribute(name="port", type=b'"string"', optional=True).SerializeToString()
    rule = wire.NestedBlock(name="rule", nesting=wire.LIST, block=wire.Block(attributes=[port]))
    # The flag is field 6 of a nested block, and generating is field 4 of the abilities.
    rule = wire.NestedBlock.FromString(rule.SerializeToString() + b"\x30\x01" * computed)
    thing = wire.Schema(block=wire.Block(attributes=[port], blocks=[rule])).SerializeToString()
    abilities = wire.ServerAbilities.FromString(b"\x20\x01")
    reply = wire.SchemaReply(resources={"thing": thing}, abilities=abilities)
    return read_schema(wire.Description(protocol=6, schema=reply))


def thing(*ports, port=None):
    rules = [object_of({"port": string(each)}) for each in ports]
    return object_of({"port": string(port) if port else null(STRING), "rule": list_of(rules[0].type, rules)})


@pytest.mark.parametrize("computed", [True, False])
def test_blocks_that_the_code_leaves_out_are_the_providers_only_if_computed(computed):
    shape = schema_with(computed).types[Mode.MANAGED]["thing"].block
    unset, prior = empty_value(shape), thing("80")
    undecided = object_of(unset.data | {"rule": unknown(shape.blocks["rule"].block_type)})
    assert propose(shape, prior, unset) == (prior if computed else unset)
    for planned in prior, undecided:
        assert any(plan_breaches(shape, prior, unset, planned)) is not computed
    assert propose(shape, prior, thing("443")) == thing("443")
    assert any(plan_breaches(shape, prior, thing("443"), thing("443", "80")))


class Replies:
    """A link to a plugin that gives one reply."""

    source = ProviderSource.implied("newer")

    def __init__(self, reply):
        self.reply, self.calls = reply, []

    async def call(self, name, request, reply):
        self.calls.append(name)
        return self.reply


def test_a_plugin_is_asked_for_the_arguments_of_an_object():
    schema = schema_with(False)
    shape = schema.types[Mode.MANAGED]["thing"].block
    link = Replies(wire.GenerateReply(config=encode_value(thing("80"), shape.type)))
    provider = PluginProvider(link, schema)
    assert schema.generates_config
    assert asyncio.run(provider.generate_config("thing", thing("80", port="1"))).value == thing("80")
    assert link.calls == ["GenerateResourceConfig"]

    link.reply = wire.GenerateReply(problems=[wire.Problem(severity=wire.Problem.ERROR, summary="No way")])
    with pytest.raises(TrueupError, match="No way"):
        asyncio.run(provider.generate_config("thing", thing("80")))


def test_a_configured_plugin_can_add_functions():
    added = wire.Function(returns=wire.Returns(type=b'"string"'))
    provider = PluginProvider(Replies(wire.FunctionsReply(functions={"run": added})), schema_with(False))
    assert asyncio.run(provider.functions())["run"].returns is STRING


@pytest.mark.parametrize("generates", [True, False])
def test_an_import_is_written_as_its_provider_says(workdir, monkeypatch, generates):
    class Generating(engine.Cloud):
        async def import_object(self, type, id):
            return [Remote(self.objects[id])]

        async def generate_config(self, type, value):
            return Remote(engine.changed(value, size=null(STRING)))

    async def schema(pool, source, usual=engine._Pool.schema):
        return replace(await usual(pool, source), generates_config=generates)

    monkeypatch.setattr(engine._Pool, "schema", schema)
    cloud, made = Generating(workdir), engine.thing("a", 'size = "default"')
    cloud.run(made)
    plan = cloud.plan_only(made + 'import {\n to = fake_thing.b\n id = "id-0"\n}', generate_config=True)
    (text,) = plan.generated.values()
    assert ('"default"' in text) is not generates
