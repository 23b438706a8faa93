"""An instance of a provider class, behind the protocol that the engine speaks."""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from inspect import isawaitable, iscoroutinefunction
from typing import Any

from trueup.base.addresses import Mode, ProviderSource
from trueup.base.diagnostics import Diagnostic, Severity, TrueupError, error, warning
from trueup.base.workdir import Workdir
from trueup.hcl.evaluation.scope import FunctionError
from trueup.providers.protocol import Applied, Lease, Listed, Planned, RawObject, Remote
from trueup.providers.sdk.describe import describe, functions_of
from trueup.providers.sdk.errors import Error, NotFound, NotKnownYet, diagnose
from trueup.providers.sdk.kinds import Configurable, Ephemeral, ProviderBase, Resource
from trueup.providers.sdk.objects import Field, Model
from trueup.providers.sdk.planning import check_attributes, plan_value, replacing_attributes
from trueup.providers.stored import prepare_upgrade, prune
from trueup.schema import FunctionSchema
from trueup.values import json
from trueup.values.paths import unknown_as_null
from trueup.values.value import Value, null, object_of, unknown

_MOST_THREADS = 1024  # threads start on demand, so -parallelism is the real limit


class PythonProvider:
    def __init__(self, cls: type[ProviderBase], workdir: Workdir) -> None:
        self.schema = describe(cls)
        self._functions = functions_of(cls)
        self.provider = cls()
        self.provider.workdir = workdir
        self.provider.stopping = asyncio.Event()
        self._threads = ThreadPoolExecutor(_MOST_THREADS, "provider")
        self._leases: dict[bytes, Ephemeral[Any]] = {}

    async def validate_provider(self, config: Value) -> Sequence[Diagnostic]:
        model = self.provider._model()
        with self._guard("Validating the provider", model, config):
            return self._validate(model, config)

    async def configure(self, config: Value) -> Sequence[Diagnostic]:
        model = self.provider._model()
        with self._guard("Configuring the provider", model, config):
            for field in model.fields:
                delattr(self.provider, field.member)
            model.fill(self.provider, _with_defaults(model, config))
            await self._run(self.provider.configure)
        return self.provider._warnings

    async def validate(self, mode: Mode, type: str, config: Value) -> Sequence[Diagnostic]:
        model, deprecated = self._model(mode, type), self.provider._offered[mode, type].deprecated
        with self._guard(f"Validating {type}", model, config):
            return [
                *self._validate(model, config),
                *([warning("Deprecated", deprecated)] if deprecated else []),
            ]

    async def upgrade(self, type: str, stored: RawObject) -> Remote:
        schema, model = self.schema.types[Mode.MANAGED][type], self._model(Mode.MANAGED, type)
        with self._guard(f"Upgrading {type}", model):
            data = _stored_json(prepare_upgrade(type, stored, schema))
            if stored.version < schema.version:
                cls: Any = model.cls
                cls.upgrade(stored.version, data)
                prune(data, schema.block.type)
            return self._remote(type, json.decode(json.dumps(data), schema.block.type), stored.private)

    async def move(self, source: ProviderSource, source_type: str, stored: RawObject, type: str) -> Remote:
        model = self._model(Mode.MANAGED, type)
        with self._guard(f"Moving to {type}", model):
            resource = self._load(model)
            resource.move_from(str(source), source_type, _stored_json(stored))
            return self._remote(type, _state(model, resource), warnings=resource._warnings)

    async def read(self, type: str, current: Remote, meta: Value | None) -> Remote:
        model = self._model(Mode.MANAGED, type)
        if not _overrides(model, "read"):
            return self._remote(type, current.value, current.private)
        with self._guard(f"Reading {type}", model, current.value):
            resource = self._load(model, current.value)
            try:
                await self._run(resource.read)
            except NotFound:
                return Remote(null(model.block.type), warnings=resource._warnings)
            return self._remote(type, _state(model, resource), current.private, resource._warnings)

    async def plan(
        self, type: str, prior: Remote, proposed: Value, config: Value, meta: Value | None
    ) -> Planned:
        model = self._model(Mode.MANAGED, type)
        if proposed.is_null:
            return Planned(null(model.block.type), private=prior.private, identity=prior.identity)
        with self._guard(f"Planning {type}", model, config, prior.value):
            planned = plan_value(model, config, prior.value)
            replacing: list[str] = []
            warnings: Sequence[Diagnostic] = ()
            if _overrides(model, "plan"):
                resource = self._load(model, planned)
                with suppress(NotKnownYet):
                    before = None if prior.value.is_null else self._load(model, prior.value)
                    resource.plan(before, self._load(model, config))
                planned, warnings = model.to_value(resource), resource._warnings
                replacing += [model.by_member[member].name for member in resource._replacing]
            if prior.value.is_present and planned is not prior.value:
                replacing += replacing_attributes(model, prior.value, planned, _overrides(model, "update"))
        paths = [(name,) for name in sorted(set(replacing))]
        return Planned(planned, paths, prior.private, prior.identity, warnings=warnings)

    async def apply(
        self, type: str, prior: Value, planned: Planned, config: Value, meta: Value | None
    ) -> Applied:
        model = self._model(Mode.MANAGED, type)
        verb = "Creating" if prior.is_null else "Deleting" if planned.value.is_null else "Updating"
        value, resource = prior, None
        diagnostics: Sequence[Diagnostic] = ()
        try:
            with self._guard(f"{verb} {type}", model, config, prior):
                if planned.value.is_null:
                    resource = self._load(model, prior)
                    with suppress(NotFound):
                        await self._run(resource.delete)
                    value = planned.value
                else:
                    resource = self._load(model, _starting_point(model, prior, planned.value, config))
                    await (
                        self._run(resource.create)
                        if prior.is_null
                        else self._run(resource.update, self._load(model, prior))
                    )
                    value = _state(model, resource)
        except TrueupError as problem:
            diagnostics = problem.diagnostics
            if prior.is_null and resource:
                value = _half_created(model, resource)
        warnings = resource._warnings if resource else ()
        return Applied(value, planned.private, self._identity(type, value), False, [*warnings, *diagnostics])

    async def import_object(self, type: str, id: str | Value) -> Sequence[Remote]:
        model = self._model(Mode.MANAGED, type)
        with self._guard(f"Importing {type}", model):
            resource = self._load(model)
            if isinstance(id, Value):
                return [self._remote(type, object_of(_state(model, resource).data | id.data))]
            try:
                await self._run(resource.import_, id)
            except NotFound:
                return []
            return [self._remote(type, _state(model, resource), warnings=resource._warnings)]

    async def generate_config(self, type: str, value: Value) -> Remote:
        return Remote(value)

    async def read_data(self, type: str, config: Value, meta: Value | None) -> Remote:
        model = self._model(Mode.DATA, type)
        with self._guard(f"Reading {type}", model, config):
            source = self._load(model, _with_defaults(model, config))
            await self._run(source.read)
            return Remote(model.to_value(source), warnings=source._warnings)

    async def open_ephemeral(self, type: str, config: Value) -> Lease:
        model = self._model(Mode.EPHEMERAL, type)
        with self._guard(f"Opening {type}", model, config):
            opened = self._load(model, _with_defaults(model, config))
            await self._run(opened.open)
            token = os.urandom(8).hex().encode()
            self._leases[token] = opened
            return Lease(model.to_value(opened), token, opened.renew_at, opened._warnings)

    async def renew_ephemeral(self, type: str, private: bytes) -> Lease:
        opened = self._leases[private]
        await self._continue_lease(f"Renewing {type}", opened, opened.renew)
        return Lease(null(), private, opened.renew_at, opened._warnings)

    async def close_ephemeral(self, type: str, private: bytes) -> Sequence[Diagnostic]:
        opened = self._leases.pop(private)
        await self._continue_lease(f"Closing {type}", opened, opened.close)
        return opened._warnings

    async def plan_action(self, type: str, config: Value) -> Sequence[Diagnostic]:
        model = self._model(Mode.ACTION, type)
        with self._guard(f"Planning {type}", model, config):
            action = self._load(model, _with_defaults(model, config))
            with suppress(NotKnownYet):
                action.plan()
            return list(action._warnings)

    async def invoke_action(
        self, type: str, config: Value, progress: Callable[[str], None]
    ) -> Sequence[Diagnostic]:
        model = self._model(Mode.ACTION, type)
        with self._guard(f"Invoking {type}", model, config):
            action = self._load(model, _with_defaults(model, config))
            loop = asyncio.get_running_loop()
            action.progress = lambda message: loop.call_soon_threadsafe(progress, message)
            try:
                await self._run(action.invoke)
            finally:
                await asyncio.sleep(0)  # the last messages come before the outcome
            return list(action._warnings)

    def list_objects(self, type: str, config: Value, with_values: bool, limit: int) -> AsyncIterator[Listed]:
        raise error("Unsupported list resource", f"Providers written in Python can't list {type} objects.")

    async def functions(self) -> Mapping[str, FunctionSchema]:
        return self.schema.functions

    def call_function(self, name: str, arguments: Sequence[Value]) -> Value:
        function = self._functions[name]
        if not all(argument.is_wholly_known for argument in arguments):
            return unknown(function.returns.type)
        data = []
        for at, argument in enumerate(arguments):
            try:
                data.append(function.parameters[min(at, len(function.parameters) - 1)].to_python(argument))
            except (ValueError, Error) as problem:
                raise FunctionError(str(problem), at) from None
        try:
            return function.returns.to_value(getattr(self.provider, name)(*data))
        except (ValueError, Error, TrueupError) as problem:
            raise FunctionError(str(problem), 0 if len(arguments) == 1 else None) from None
        except (Exception, SystemExit) as problem:
            raise FunctionError(diagnose(problem, name).diagnostics[0].detail) from None

    async def stop(self) -> None:
        self.provider.stopping.set()

    def close(self) -> None:
        self._threads.shutdown(wait=False)

    def _model(self, mode: Mode, type: str) -> Model:
        return self.provider._offered[mode, type].cls._model()

    def _load(self, model: Model, value: Value | None = None) -> Any:
        offering: Any = model.to_python(value) if value else model.cls()
        offering.provider = self.provider
        return offering

    def _validate(self, model: Model, config: Value) -> Sequence[Diagnostic]:
        found = list(check_attributes(model, config))
        if any(diagnostic.severity is Severity.ERROR for diagnostic in found):
            raise TrueupError(found)
        if _overrides(model, "validate"):
            checked: Configurable = self._load(model, config)
            with suppress(NotKnownYet):
                checked.validate()
            found += checked._warnings
        return found

    async def _continue_lease(self, doing: str, opened: Ephemeral[Any], method: Callable[[], object]) -> None:
        model = opened._model()
        opened.renew_at, opened._warnings = None, ()
        with self._guard(doing, model, model.to_value(opened)):
            await self._run(method)

    async def _run(self, method: Callable[..., object], *arguments: object) -> None:
        inherited = method.__module__ == Resource.__module__
        if inherited or iscoroutinefunction(method):
            outcome = method(*arguments)
        else:
            outcome = await asyncio.get_running_loop().run_in_executor(
                self._threads, _shielded, method, arguments
            )
        if isawaitable(outcome):
            await outcome

    @contextmanager
    def _guard(self, doing: str, model: Model, *values: Value) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as problem:
            secrets = [secret for value in values for secret in model.secrets(value)]
            if self.provider._origin:
                secrets += self.provider._model().secrets(self.provider._origin)
            raise diagnose(problem, doing, secrets) from None

    def _identity(self, type: str, value: Value) -> Value | None:
        block = self.schema.types[Mode.MANAGED][type].identity
        return (
            object_of({name: value.data[name] for name in block.attributes})
            if block and value.is_present
            else None
        )

    def _remote(
        self, type: str, value: Value, private: bytes = b"", warnings: Sequence[Diagnostic] = ()
    ) -> Remote:
        return Remote(value, private, self._identity(type, value), warnings)


def _shielded(method: Callable[..., object], arguments: Sequence[object]) -> object:
    try:
        return method(*arguments)
    except StopIteration as problem:  # a future can't carry this one, and would never finish
        raise RuntimeError("an iterator had no next item").with_traceback(problem.__traceback__) from None


def _overrides(model: Model, method: str) -> bool:
    return bool(getattr(model.cls, method).__module__ != Resource.__module__)


def _stored_json(stored: RawObject) -> dict[str, Any]:
    data = json.loads(stored.attributes) if stored.attributes else None
    if not isinstance(data, dict):
        raise Error(
            "Unable to Read Previously Saved State",
            "The object's attributes aren't a JSON object. If Terraform 0.11 or older saved it, apply once "
            "with the provider's plugin to bring it up to date.",
        )
    return data


def _with_defaults(model: Model, config: Value) -> Value:
    """Computed attributes are null, for the provider to set. Only what the user wrote can be unknown."""
    filled = unknown_as_null(plan_value(model, config, null()))
    return object_of(
        {name: filled.data[name] if part.is_wholly_known else part for name, part in config.data.items()}
    )


def _starting_point(model: Model, prior: Value, planned: Value, config: Value) -> Value:
    """What `create` or `update` starts from: where the plan doesn't know, the prior value or else null."""
    parts = dict(planned.data)
    for field in model.fields:
        if field.options.write_only:
            parts[field.name] = config.data[field.name]
        elif (hidden := _write_only_inside(field)) and (written := config.data[field.name]).is_present:
            parts[field.name] = object_of(
                parts[field.name].data | {name: written.data[name] for name in hidden}
            )
        elif prior.is_present and not parts[field.name].is_known:
            parts[field.name] = prior.data[field.name]
    return unknown_as_null(object_of(parts))


def _state(model: Model, resource: Resource[Any]) -> Value:
    for field in model.fields:
        if field.options.write_only:
            setattr(resource, field.member, None)
    parts = dict(model.to_value(resource).data)
    for field in model.fields:
        if (hidden := _write_only_inside(field)) and parts[field.name].is_present:
            parts[field.name] = object_of(parts[field.name].data | hidden)
    return object_of(parts)


def _write_only_inside(field: Field) -> dict[str, Value]:
    """The write-only attributes of a nested block, each as the null that a plan or a state holds."""
    inner = field.shape.model.fields if field.shape.model else ()
    return {each.name: null(each.shape.type) for each in inner if each.options.write_only}


def _half_created(model: Model, resource: Resource[Any]) -> Value:
    """What a failed `create` leaves. If it got so far as to set a computed attribute, an object exists."""
    began = resource._origin or null()
    progressed = False
    for field in model.fields:
        try:
            progressed |= field.options.computed and field.value_in(resource) != began.data[field.name]
        except TypeError:
            progressed = True
            setattr(resource, field.member, None)
    return unknown_as_null(_state(model, resource)) if progressed else null(model.block.type)
