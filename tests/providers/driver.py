"""Drives one provider through the calls that the engine makes, with plain data in and out."""

import asyncio
import sys
from contextlib import contextmanager
from pathlib import Path

from trueup.base.addresses import Mode, ProviderSource
from trueup.base.diagnostics import Severity, TrueupError
from trueup.providers.package import Package
from trueup.providers.pool import ProviderPool
from trueup.providers.protocol import RawObject, Remote
from trueup.values import json
from trueup.values.paths import child
from trueup.values.value import Value, null, object_of, unknown

SAMPLE = ProviderSource("example.com", "test", "sample")
SAMPLE_CLASS = "tests.providers.sample:Sample"
REPOSITORY = Path(__file__).parents[2]


def plugin(mirror, name):
    (executable,) = mirror.glob(f"registry.terraform.io/hashicorp/{name}/*/*/terraform-provider-*")
    return Package(ProviderSource.implied(name), executable.parent.parent.name, executable)


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def serving_script(path):
    lines = [f"#!{sys.executable}", "import sys", f"sys.path.append({str(REPOSITORY)!r})"]
    return script(path, "\n".join([*lines, "from tests.providers.sample import Sample", "Sample.serve()"]))


def value_for(block, data):
    """`...` stands for an unknown attribute, and a `Value` for itself."""
    exact = {name: part for name, part in data.items() if part is ... or isinstance(part, Value)}
    empty = {
        name: {} if b.nesting.name == "MAP" else []
        for name, b in block.blocks.items()
        if b.nesting.name != "SINGLE"
    }
    value = json.from_plain(empty | {k: v for k, v in data.items() if k not in exact}, block.type)
    return object_of(
        value.data | {k: unknown(block.type.attributes[k]) if v is ... else v for k, v in exact.items()}
    )


def plain(value):
    if not value.is_known:
        return ...
    if value.is_null or value.type.is_primitive:
        return value.data
    return (
        {k: plain(v) for k, v in value.data.items()} if value.type.is_keyed else list(map(plain, value.data))
    )


@contextmanager
def driving(workdir, package, config=None, read_remote_state=None):
    with asyncio.Runner() as runner:
        pool = ProviderPool(workdir, {package.source: package}, read_remote_state)
        try:
            yield Driver(runner.run, pool, package.source, config or {})
        finally:
            runner.run(pool.__aexit__())


class Driver:
    def __init__(self, run, pool, source, config):
        self.run, self.pool = run, pool
        self.schema = run(pool.schema(source))
        self.provider = run(pool.instance(source, "default"))
        run(self.provider.validate_provider(value_for(self.schema.provider, config)))
        run(self.provider.configure(value_for(self.schema.provider, config)))

    def block(self, type, mode=Mode.MANAGED):
        return self.schema.types[mode][type].block

    def config(self, type, data, mode=Mode.MANAGED):
        return value_for(self.block(type, mode), data)

    def validate(self, type, data, mode=Mode.MANAGED):
        return self.run(self.provider.validate(mode, type, self.config(type, data, mode)))

    def plan(self, type, data, prior=None):
        block, config = self.block(type), self.config(type, data)
        prior = prior or Remote(null(block.type))
        kept = {
            name: prior.value.data[name]
            for name, attribute in block.attributes.items()
            if prior.value.is_present and attribute.computed and config.data[name].is_null
        }
        planned = self.run(self.provider.plan(type, prior, object_of(config.data | kept), config, None))
        changed = [
            p for p in planned.requires_replace if child(prior.value, p[0]) != child(planned.value, p[0])
        ]
        return planned._replace(requires_replace=sorted(changed) if prior.value.is_present else [])

    def attempt(self, type, data, prior=None):
        planned = self.plan(type, data, prior)
        before = prior.value if prior else null(planned.value.type)
        return self.run(self.provider.apply(type, before, planned, self.config(type, data), None))

    def apply(self, type, data, prior=None):
        return _succeeded(self.attempt(type, data, prior))

    def destroy(self, type, prior):
        nothing = null(self.block(type).type)
        planned = self.run(self.provider.plan(type, prior, nothing, nothing, None))
        return _succeeded(self.run(self.provider.apply(type, prior.value, planned, nothing, None)))

    def read(self, type, remote):
        return self.run(self.provider.read(type, remote, None))

    def take_over(self, type, remote):
        schema = self.schema.types[Mode.MANAGED][type]
        stored = RawObject(
            schema.version, json.encode(remote.value, schema.block.type), private=remote.private
        )
        return self.read(type, self.run(self.provider.upgrade(type, stored)))

    def upgrade(self, type, version, data):
        return self.run(self.provider.upgrade(type, RawObject(version, json.dumps(data))))

    def import_(self, type, id):
        (stub,) = self.run(self.provider.import_object(type, id))
        return self.read(type, stub)

    def read_data(self, type, data):
        return self.run(self.provider.read_data(type, self.config(type, data, Mode.DATA), None))

    def open(self, type, data):
        return self.run(self.provider.open_ephemeral(type, self.config(type, data, Mode.EPHEMERAL)))

    def invoke(self, type, data):
        config, messages = self.config(type, data, Mode.ACTION), []
        self.run(self.provider.plan_action(type, config))
        self.run(self.provider.invoke_action(type, config, messages.append))
        return messages

    def call(self, name, *arguments):
        values = [part if isinstance(part, Value) else json.from_plain(part) for part in arguments]
        return self.provider.call_function(name, values)


def _succeeded(applied):
    if any(found.severity is Severity.ERROR for found in applied.diagnostics):
        raise TrueupError(applied.diagnostics)
    return Remote(applied.value, applied.private, applied.identity)
