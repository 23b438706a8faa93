"""What the engine asks of a provider, whatever it is made of.

Values cross this line without marks, and conform to the schema's type. A refusal raises `TrueupError`,
whose diagnostics carry the attribute's `path` where the provider gave one. Warnings come with the reply.
"""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from typing import NamedTuple, Protocol, TypeAlias, runtime_checkable

from trueup.base.addresses import Instance, Mode, ProviderConfig, ProviderSource
from trueup.base.diagnostics import Diagnostic
from trueup.schema import FunctionSchema, ProviderSchema
from trueup.values.paths import Path
from trueup.values.value import Value

DATA_SOURCE: ContextVar[Instance] = ContextVar("data source")
"""The one that `read_data` is reading. No plugin is told, but a remote state's key depends on it."""

ReadRemoteState: TypeAlias = Callable[[Value], Awaitable[Mapping[str, Value]]]
"""From the configuration of a `terraform_remote_state` to that state's outputs."""


class RawObject(NamedTuple):
    """An object as state holds it, in whichever schema version wrote it."""

    version: int
    attributes: bytes
    """JSON. Empty if `flat` is set."""
    flat: dict[str, str] | None = None
    private: bytes = b""
    identity: bytes | None = None
    identity_version: int = 0


class Remote(NamedTuple):
    """An object as a provider reports it. A null value means that there is none."""

    value: Value
    private: bytes = b""
    identity: Value | None = None
    warnings: Sequence[Diagnostic] = ()


class Planned(NamedTuple):
    value: Value
    requires_replace: Sequence[Path] = ()
    private: bytes = b""
    identity: Value | None = None
    legacy: bool = False
    """The provider is built on the old SDK, which can't keep the protocol's promises exactly."""
    warnings: Sequence[Diagnostic] = ()


class Applied(NamedTuple):
    """A failed apply may still have made an object, so its errors come with the value."""

    value: Value
    private: bytes = b""
    identity: Value | None = None
    legacy: bool = False
    diagnostics: Sequence[Diagnostic] = ()


class Lease(NamedTuple):
    """An open ephemeral resource. A renewal's value is null."""

    value: Value
    private: bytes = b""
    renew_at: float | None = None
    """Seconds since the epoch."""
    warnings: Sequence[Diagnostic] = ()


class Listed(NamedTuple):
    display_name: str
    identity: Value
    value: Value | None = None
    warnings: Sequence[Diagnostic] = ()
    config: Value | None = None
    """The arguments that describe it, once the engine has asked."""


class Provider(Protocol):
    """One instance, to be configured at most once. Validation and functions work before that."""

    async def validate_provider(self, config: Value) -> Sequence[Diagnostic]: ...

    async def configure(self, config: Value) -> Sequence[Diagnostic]: ...

    async def validate(self, mode: Mode, type: str, config: Value) -> Sequence[Diagnostic]: ...

    async def upgrade(self, type: str, stored: RawObject) -> Remote:
        """The stored object, and its identity, in the current schemas."""

    async def move(self, source: ProviderSource, source_type: str, stored: RawObject, type: str) -> Remote:
        """An object of another type, as one of this type."""

    async def read(self, type: str, current: Remote, meta: Value | None) -> Remote: ...

    async def plan(
        self, type: str, prior: Remote, proposed: Value, config: Value, meta: Value | None
    ) -> Planned:
        """A null `proposed` plans a delete, without a call if the provider doesn't plan those."""

    async def apply(
        self, type: str, prior: Value, planned: Planned, config: Value, meta: Value | None
    ) -> Applied:
        """Raises only when no reply came, so that nothing is known of the outcome."""

    async def import_object(self, type: str, id: str | Value) -> Sequence[Remote]:
        """Stubs of this type to be read, for an ID or an identity."""

    async def generate_config(self, type: str, value: Value) -> Remote:
        """The arguments that describe an object. Only asked where the schema says `generates_config`."""

    async def read_data(self, type: str, config: Value, meta: Value | None) -> Remote: ...

    async def open_ephemeral(self, type: str, config: Value) -> Lease: ...

    async def renew_ephemeral(self, type: str, private: bytes) -> Lease: ...

    async def close_ephemeral(self, type: str, private: bytes) -> Sequence[Diagnostic]: ...

    async def plan_action(self, type: str, config: Value) -> Sequence[Diagnostic]: ...

    async def invoke_action(
        self, type: str, config: Value, progress: Callable[[str], None]
    ) -> Sequence[Diagnostic]: ...

    def list_objects(
        self, type: str, config: Value, with_values: bool, limit: int
    ) -> AsyncIterator[Listed]: ...

    async def functions(self) -> Mapping[str, FunctionSchema]:
        """Those of the schema, and any that its configuration has added."""

    def call_function(self, name: str, arguments: Sequence[Value]) -> Value:
        """Blocks, since evaluation doesn't await. Raises `FunctionError`."""

    async def stop(self) -> None:
        """Ask calls in flight to end early. They still reply."""


class Traffic(Protocol):
    """Hears, on any thread, of the requests that a provider sends to its cloud."""

    rate: float | None
    """How many requests a second may be sent. None is any number."""

    def request(self) -> float:
        """One is being sent. Gives the seconds that should pass before the next."""

    def refuse(self, cause: str) -> float:
        """One was throttled, by this. Gives the seconds that should pass before the next."""


@runtime_checkable
class Watched(Protocol):
    """A provider that may be able to report its requests."""

    def watch(self, traffic: Traffic) -> bool:
        """Whether it will."""


class Providers(Protocol):
    """The providers of one command. Their owner ends them all when the command ends."""

    async def schema(self, source: ProviderSource) -> ProviderSchema: ...

    async def instance(self, source: ProviderSource, key: object = None) -> Provider:
        """The instance for this key, started on first use.

        The key None asks for any instance, configured or not, to validate or to call functions with.
        The first other key takes that one over, so that one configuration costs one process.
        """

    async def retire(self, expected: Iterable[ProviderConfig] = ()) -> None:
        """End each instance that was given out for a key, and launch plugins for the `expected` next ones."""
