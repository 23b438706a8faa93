"""`trueup.Project`: a root module, for Python code to plan, apply and check for drift."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Awaitable, Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from json import JSONEncoder
from pathlib import Path
from typing import Any, TypedDict, TypeVar, Unpack

from trueup.api.findings import Finding, public_finding
from trueup.api.results import Event, Plan, plain, public_event
from trueup.base.addresses import Instance, Target
from trueup.base.diagnostics import Diagnostic, TrueupError, error
from trueup.base.workdir import Workdir, path_as_named
from trueup.config.loading.inputs import VariableFlag
from trueup.engine import events
from trueup.engine.changes import PlanMode, PlanOptions
from trueup.run.planfile import SavedPlan, write_plan
from trueup.run.request import RunRequest
from trueup.run.root import Root
from trueup.run.session import open_session
from trueup.secrets.known import Secrets, own_secrets
from trueup.secrets.marking import hidden_diagnostic, traced
from trueup.values import json
from trueup.values.value import Value

T = TypeVar("T")


class PlanRequest(TypedDict, total=False):
    """Each means what the flag of that name does."""

    destroy: bool
    refresh_only: bool
    refresh: bool
    minimal_refresh: bool
    targets: Iterable[str]
    excludes: Iterable[str]
    replace: Iterable[str]


class DriftRequest(TypedDict, total=False):
    targets: Iterable[str]
    excludes: Iterable[str]
    unmanaged: bool
    unmanaged_types: Iterable[str]


class Project:
    """Each call reads the files and the state afresh, and holds the lock only while it runs."""

    def __init__(
        self,
        folder: str | os.PathLike[str] = ".",
        *,
        variables: Mapping[str, Any] | None = None,
        var_files: Iterable[str | os.PathLike[str]] = (),
        workspace: str | None = None,
        allow_destroy: Iterable[str] = (),
        env: Mapping[str, str] | None = None,
        parallelism: int | None = None,
        lock_timeout: float = 0.0,
        on_event: Callable[[Event], None] | None = None,
    ) -> None:
        if parallelism is not None and parallelism < 1:
            raise ValueError("parallelism must be at least 1")
        _refuse_strings(var_files=var_files, allow_destroy=allow_destroy)
        self.folder = Path(folder).resolve()
        self._on_event = on_event
        named = path_as_named(folder, self.folder if os.path.isabs(folder) else Path.cwd(), os.environ)
        self._workdir = Workdir(self.folder, dict(os.environ if env is None else env), self.folder, named)
        self._request = RunRequest(
            variable_flags=[VariableFlag("var-file", os.fspath(name)) for name in var_files],
            values={name: _value(data) for name, data in (variables or {}).items()},
            chosen_workspace=workspace,
            confirmed_workspace=workspace,
            allow_destroy=tuple(map(Target.parse, allow_destroy)),
            parallelism=parallelism,
            lock_timeout=lock_timeout,
        )

    def init(self, *, upgrade: bool = False, backend_config: Iterable[str] = ()) -> None:
        from trueup.install.providers.installer import InstallOptions
        from trueup.run.initialize import InitOptions, initialize
        from trueup.state.setup.init import BackendOptions

        def report(news: object) -> None:
            if isinstance(news, Diagnostic):
                relay(events.Warned(news))
            elif isinstance(news, str):
                relay(events.Notice(news.strip()))

        _refuse_strings(backend_config=backend_config)
        options = InitOptions(BackendOptions(tuple(backend_config)), InstallOptions(upgrade))
        with _Relay(self._on_event) as relay:
            initialize(Root(self._workdir, self._request, relay), options, report)

    def plan(self, **request: Unpack[PlanRequest]) -> Plan:
        return asyncio.run(self.plan_async(**request))

    async def plan_async(self, **request: Unpack[PlanRequest]) -> Plan:
        options = _plan_options(request)

        async def work(root: Root, stop: asyncio.Event) -> SavedPlan:
            _refuse_undeclared(root)
            async with open_session(root, "plan", stop) as session:
                plan = await session.plan(options)
                await session.forewarn(plan)
                if plan.unread:
                    from trueup.drift.watch.unread import unread_drift

                    for drift in unread_drift(root, plan):
                        root.warn(drift)
                return SavedPlan.of(plan, session)

        return Plan(*await self._run(work))

    def apply(self, plan: Plan) -> dict[str, Any]:
        """Carry out exactly this plan, and return the outputs."""
        return asyncio.run(self.apply_async(plan))

    async def apply_async(self, plan: Plan) -> dict[str, Any]:
        async def work(current: Root, stop: asyncio.Event) -> dict[str, Any]:
            with plan._saved.root(current) as root:
                async with open_session(root, "apply", stop) as session:
                    state = await session.apply(await plan._saved.to_apply(session, current))
                    return {name: plain(traced(value)) for name, value in state.outputs.items()}

        outputs, *_ = await self._run(work)
        return outputs

    def drift(self, **request: Unpack[DriftRequest]) -> tuple[Finding, ...]:
        """The findings of every kind, the riskiest drift first. It takes no lock and writes nothing."""
        return asyncio.run(self.drift_async(**request))

    async def drift_async(self, **request: Unpack[DriftRequest]) -> tuple[Finding, ...]:
        from trueup.drift.advising import check_drift
        from trueup.drift.survey import SurveyOptions
        from trueup.stacks.neighbours import roots_elsewhere

        _check_request("drift", request, DriftRequest)
        types = tuple(request.get("unmanaged_types", ()))
        options = SurveyOptions(
            tuple(map(Target.parse, request.get("targets", ()))),
            tuple(map(Target.parse, request.get("excludes", ()))),
            request.get("unmanaged", False) or bool(types),
            read_elsewhere=roots_elsewhere,
            types=types,
        )

        async def work(root: Root, stop: asyncio.Event) -> tuple[Finding, ...]:
            _refuse_undeclared(root)
            async with open_session(root, "drift", stop, read_only=True) as session:
                return tuple(map(public_finding, (await check_drift(session, options)).findings))

        findings, *_ = await self._run(work)
        return findings

    def save(self, plan: Plan, file: str | os.PathLike[str]) -> None:
        """Write a plan for `trueup show` and `trueup apply`."""
        write_plan(Root(self._workdir, self._request), os.fspath(file), plan._saved)

    def outputs(self, *, reveal: bool = False) -> dict[str, Any]:
        """The outputs in the state, with `SENSITIVE` for each secret unless they are to be revealed."""
        from trueup.run.sensitivity import learn_stored

        async def read() -> dict[str, Any]:
            with own_secrets(), Root(self._workdir, self._request) as root:
                state = root.store.read()
                if not reveal:
                    await learn_stored(root, state)
                shown = Value.deeply_unmarked if reveal else traced
                return {name: plain(shown(value)) for name, value in state.outputs.items()}

        # The caller's thread may be running a loop already.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, read()).result()

    async def _run(
        self, work: Callable[[Root, asyncio.Event], Awaitable[T]]
    ) -> tuple[T, tuple[Diagnostic, ...], Secrets]:
        stop = asyncio.Event()
        with (
            own_secrets() as secrets,
            _Relay(self._on_event, stop) as relay,
            Root(self._workdir, self._request, relay) as root,
        ):
            task = asyncio.ensure_future(work(root, stop))
            try:
                return await asyncio.shield(task), tuple(dict.fromkeys(relay.warnings)), secrets
            except TrueupError as problem:
                problem.diagnostics = tuple(map(hidden_diagnostic, problem.diagnostics))
                problem.args = (problem.diagnostics,)
                raise problem from None
            except asyncio.CancelledError:
                # A provider's reply is the only copy of a new object's ID, so calls in flight must finish.
                stop.set()
                await asyncio.shield(asyncio.gather(task, return_exceptions=True))
                raise


class _Relay:
    """Passes events on. If the caller's function raises, the run drains first, and then that is raised."""

    def __init__(self, on_event: Callable[[Event], None] | None, stop: asyncio.Event | None = None) -> None:
        self._on_event = on_event
        self._stop = stop
        self._failure: Exception | None = None
        self.warnings: list[Diagnostic] = []

    def __enter__(self) -> _Relay:
        return self

    def __exit__(self, *_: object) -> None:
        if self._failure:
            raise self._failure

    def __call__(self, event: events.Event) -> None:
        if isinstance(event, events.Warned):
            event = events.Warned(hidden_diagnostic(event.diagnostic))
            self.warnings.append(event.diagnostic)
        try:
            if self._on_event and not self._failure:
                self._on_event(public_event(event))
        except Exception as problem:
            self._failure = problem
            if self._stop:
                self._stop.set()


def _value(data: object) -> Value:
    # This raises ValueError for a NaN or an infinity, which would otherwise be written as null.
    JSONEncoder(allow_nan=False, skipkeys=True, default=str).encode(data)
    return json.from_plain(json.loads(json.dumps(data)))


def _refuse_undeclared(root: Root) -> None:
    for name in root.request.values.keys() - root.config.module.variables.keys():
        raise error("Value for undeclared variable", f'The root module has no variable "{name}".')


def _refuse_strings(**lists: object) -> None:
    """One would be taken apart into its letters."""
    for name, value in lists.items():
        if isinstance(value, str):
            raise TypeError(f"{name} takes a list, and not one string")


def _check_request(method: str, request: Mapping[str, object], shape: type) -> None:
    for name, value in request.items():
        if name not in shape.__annotations__ or isinstance(value, str):
            raise TypeError(f"{method}() takes no {type(value).__name__} named {name!r}")


def _plan_options(request: PlanRequest) -> PlanOptions:
    _check_request("plan", request, PlanRequest)
    if request.get("destroy") and request.get("refresh_only"):
        raise ValueError("destroy and refresh_only can't be used together")
    usual = PlanMode.REFRESH_ONLY if request.get("refresh_only") else PlanMode.NORMAL
    return PlanOptions(
        mode=PlanMode.DESTROY if request.get("destroy") else usual,
        refresh=request.get("refresh", True),
        minimal_refresh=request.get("minimal_refresh", False),
        targets=tuple(map(Target.parse, request.get("targets", ()))),
        excludes=tuple(map(Target.parse, request.get("excludes", ()))),
        replace=tuple(map(Instance.parse, request.get("replace", ()))),
    )
