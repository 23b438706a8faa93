"""A provider that only pretends, for one instance of a resource."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass

from trueup.base.addresses import Mode, ProviderSource
from trueup.base.diagnostics import Diagnostic, TrueupError, error
from trueup.engine.objects import without_unknown_attributes
from trueup.engine.shapes import empty_value, without_write_only
from trueup.providers.protocol import Applied, Lease, Listed, Planned, Provider, RawObject, Remote
from trueup.schema import Block, FunctionSchema, ProviderSchema
from trueup.testing.invented import filled, left_unknown
from trueup.values import json
from trueup.values.value import NULL, Value, object_of, string


@dataclass(frozen=True)
class MockProvider:
    """It asks the real provider only what needs no configuration: validation, and functions."""

    real: Provider
    schema: ProviderSchema
    given: Value
    seed: str
    known_early: bool
    """Whether a plan already shows the computed values of a new object."""

    async def validate_provider(self, config: Value) -> Sequence[Diagnostic]:
        return ()

    async def configure(self, config: Value) -> Sequence[Diagnostic]:
        return ()

    async def validate(self, mode: Mode, type: str, config: Value) -> Sequence[Diagnostic]:
        return await self.real.validate(mode, type, config)

    async def upgrade(self, type: str, stored: RawObject) -> Remote:
        wanted = self._shape(type).type
        return Remote(json.decode(without_unknown_attributes(stored.attributes, wanted), wanted))

    async def move(self, source: ProviderSource, source_type: str, stored: RawObject, type: str) -> Remote:
        raise _unsupported(f"turn a {source_type} into a {type}")

    async def read(self, type: str, current: Remote, meta: Value | None) -> Remote:
        return current

    async def plan(
        self, type: str, prior: Remote, proposed: Value, config: Value, meta: Value | None
    ) -> Planned:
        shape = self._shape(type)
        value = without_write_only(shape, proposed)
        if prior.value.is_null:
            # Filled either way, so that a value that doesn't fit is refused before anything is applied.
            known = filled(shape, value, self.given, self.seed)
            value = known if self.known_early else left_unknown(shape, value)
        return Planned(value)

    async def apply(
        self, type: str, prior: Value, planned: Planned, config: Value, meta: Value | None
    ) -> Applied:
        return Applied(filled(self._shape(type), planned.value, self.given, self.seed, unknowns=True))

    async def import_object(self, type: str, id: str | Value) -> Sequence[Remote]:
        shape = self._shape(type)
        known = {"id": string(id)} if isinstance(id, str) else id.data
        given = object_of(known | (self.given.data or {}))
        return [Remote(filled(shape, empty_value(shape), given, self.seed))]

    async def generate_config(self, type: str, value: Value) -> Remote:
        return Remote(value)

    async def read_data(self, type: str, config: Value, meta: Value | None) -> Remote:
        return Remote(filled(self._shape(type, Mode.DATA), config, self.given, self.seed))

    async def open_ephemeral(self, type: str, config: Value) -> Lease:
        return Lease(filled(self._shape(type, Mode.EPHEMERAL), config, self.given, self.seed))

    async def renew_ephemeral(self, type: str, private: bytes) -> Lease:
        return Lease(NULL)

    async def close_ephemeral(self, type: str, private: bytes) -> Sequence[Diagnostic]:
        return ()

    async def plan_action(self, type: str, config: Value) -> Sequence[Diagnostic]:
        return ()

    async def invoke_action(
        self, type: str, config: Value, progress: Callable[[str], None]
    ) -> Sequence[Diagnostic]:
        return ()

    def list_objects(self, type: str, config: Value, with_values: bool, limit: int) -> AsyncIterator[Listed]:
        raise _unsupported(f"list objects of type {type}")

    async def functions(self) -> Mapping[str, FunctionSchema]:
        return self.schema.functions

    def call_function(self, name: str, arguments: Sequence[Value]) -> Value:
        return self.real.call_function(name, arguments)

    async def stop(self) -> None:
        """Nothing is ever in flight."""

    def _shape(self, type: str, mode: Mode = Mode.MANAGED) -> Block:
        return self.schema.types[mode][type].block


def _unsupported(task: str) -> TrueupError:
    return error("Unsupported operation in a mock", f"A mock can't {task}. Test this with the real provider.")
