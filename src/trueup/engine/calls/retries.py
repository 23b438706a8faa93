"""Calling again: reads that fail for a passing reason, and objects that a cloud doesn't show yet."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Protocol, TypeVar

from trueup.base.backoff import pauses
from trueup.base.diagnostics import Diagnostic, Severity, TrueupError
from trueup.engine.events import Listener, Notice
from trueup.knowledge.errors import (
    BAD_REQUEST,
    GAVE_UP,
    LATER_STEP,
    MAY_HAVE_LANDED,
    NOT_YET_VISIBLE,
    PASSING,
    REFUSED_IN_WORDS,
    REFUSED_STATUS,
    ROLE_TOO_NEW,
    THROTTLED,
)

if TYPE_CHECKING:
    from trueup.base.addresses import ObjectAddress, ProviderConfig, ProviderSource
    from trueup.config.settings.file import Retry
    from trueup.engine.calls.pacing import Pacing
    from trueup.providers.protocol import Applied, Remote

T = TypeVar("T")

_FIRST_DELAY, _LONGEST_DELAY = 0.5, 10.0
_READ_SECONDS = 15.0
_QUOTA_SECONDS = 60.0
"""Many quotas are for a minute, and a wide run can use one up that a narrow run would have kept within."""
_CREATE_SECONDS = 120.0
_MISSING_SECONDS = 3.0
_IN_STATE_ONLY = ("null", "random", "terraform", "time", "tls")
_LOCAL_PROVIDERS = ("local", *_IN_STATE_ONLY)
"""With no cloud behind them, these can't be behind the times."""


def keeps_objects_in_state_only(source: ProviderSource) -> bool:
    """Whether a provider's objects exist nowhere else, so that a lost create leaves nothing behind."""
    return source.namespace in ("builtin", "hashicorp", "opentofu") and source.type in _IN_STATE_ONLY


def makes_local_files(source: ProviderSource) -> bool:
    """Whether a provider's objects are files at paths that the code gives, so that none is made twice."""
    return source.short in ("hashicorp/local", "opentofu/local")


def was_refused(type: str, diagnostics: Iterable[Diagnostic], repeated: bool = False) -> bool:
    """Whether the errors of a create that gave no object show that it made none.

    Words alone don't clear an attempt that is `repeated`, since nobody gets to read its error.
    """
    errors = [problem for problem in diagnostics if problem.severity is Severity.ERROR]
    for problem, text in zip(errors, _errors(errors), strict=True):
        in_words = not repeated and (problem.path or _refuses_in_words(text))
        if _may_have_landed(text) or not (
            in_words or re.search(REFUSED_STATUS, text) or _is_not_yet_visible(type, text)
        ):
            return False
    return bool(errors)


class RetriedRun(Protocol):
    """The part of a run that a retry reports to and waits on."""

    @property
    def emit(self) -> Listener: ...

    @property
    def stop(self) -> asyncio.Event: ...

    @property
    def pacing(self) -> Pacing: ...


class Retries:
    def __init__(
        self, rules: Sequence[Retry] = (), is_new: Callable[[ObjectAddress], bool] = lambda address: False
    ) -> None:
        """`is_new` tells whether an object in state was written a moment ago."""
        self._rules = rules
        self._is_new = is_new
        self._missing_until: float | None = None

    async def read(
        self,
        run: RetriedRun,
        provider: ProviderConfig,
        type: str,
        about: object,
        call: Callable[[], Awaitable[T]],
    ) -> T:
        """Make a call that only looks, and repeat it while its errors may pass. The notice names `about`."""
        backoff, now = None, asyncio.get_running_loop().time
        start = now()
        while True:
            try:
                return await call()
            except TrueupError as problem:
                errors = _errors(problem.diagnostics)
                if refusal := re.search(THROTTLED, "\n".join(errors)):
                    run.pacing.pace(provider).refuse(f'its API ("{refusal[0]}")')
                slow = now() - start > _READ_SECONDS
                spare = run.pacing.spare
                was_wide = bool(spare and spare.was_used and spare.settled_at > start - _QUOTA_SECONDS)
                patience = (self._read_patience(type, text, slow, was_wide) for text in errors)
                seconds = min(patience, default=0.0)
                backoff = backoff or _Backoff(run, f"{about}: Reading failed. Trying again")
                if not await backoff.wait(seconds):
                    raise

    async def refresh(
        self,
        run: RetriedRun,
        provider: ProviderConfig,
        address: ObjectAddress,
        call: Callable[[], Awaitable[Remote]],
    ) -> Remote:
        """Like `read`, but a new object that reads as missing is given a moment to appear."""
        type = address.instance.resource.type
        found = await self.read(run, provider, type, address, call)
        if not found.value.is_null or provider.source.type in _LOCAL_PROVIDERS or not self._is_new(address):
            return found
        # All objects share the one moment, so that a thousand that are really gone don't each wait.
        now = asyncio.get_running_loop().time
        until = self._missing_until = self._missing_until or now() + _MISSING_SECONDS
        for delay in _delays():
            left = until - now()
            if not await pause(min(delay, left), run.stop):
                break
            found = await self.read(run, provider, type, address, call)
            if not found.value.is_null or left <= delay:
                break
        return found

    async def create(
        self, run: RetriedRun, type: str, about: object, call: Callable[[], Awaitable[Applied]]
    ) -> Applied:
        """Make a create, and repeat it while it gives no object and only errors that are known to pass."""
        backoff = None
        while (result := await call()).value.is_null and result.identity is None:
            errors = _errors(result.diagnostics)
            seconds = min((self._create_patience(type, text) for text in errors), default=0.0)
            backoff = backoff or _Backoff(
                run, f"{about}: Something it needs is not visible yet. Trying again"
            )
            if not await backoff.wait(seconds):
                break
        return result

    def _read_patience(self, type: str, text: str, slow: bool, was_wide: bool) -> float:
        """A provider that has itself spent longer on retries than this would is taken at its word."""
        if was_wide and re.search(THROTTLED, text):
            return self._patience(type, text, _QUOTA_SECONDS + _READ_SECONDS)
        passes = re.search(THROTTLED, text) or re.search(PASSING, text)
        return self._patience(
            type, text, _READ_SECONDS if passes and not (slow and re.search(GAVE_UP, text)) else 0.0
        )

    def _create_patience(self, type: str, text: str) -> float:
        if _may_have_landed(text):
            return 0.0  # whatever the user's rules say, since those serve reads too
        known = _is_not_yet_visible(type, text) or (
            re.search(ROLE_TOO_NEW, text)
            and (re.search(REFUSED_STATUS, text) or re.search(REFUSED_IN_WORDS, text))
        )
        return self._patience(type, text, _CREATE_SECONDS if known else 0.0)

    def _patience(self, type: str, text: str, built_in: float) -> float:
        """The first of the user's rules that matches wins, so a timeout of zero turns a built-in one off."""
        for rule in self._rules:
            if fnmatchcase(type, rule.type or "*") and rule.match.search(text):
                return _CREATE_SECONDS if rule.timeout is None else rule.timeout.total_seconds()
        return built_in


class _Backoff:
    """The waits after one call's failures. The user hears of the first, but not of its error's text, which
    may repeat a secret."""

    def __init__(self, run: RetriedRun, notice: str) -> None:
        self._run = run
        self._notice = notice
        self._now = asyncio.get_running_loop().time
        self._start = self._now()
        self._delays = _delays()

    async def wait(self, patience: float) -> bool:
        """Whether to call again, given how long after the first failure that is still worth it."""
        left = self._start + patience - self._now()
        if left <= 0:
            return False
        if self._notice:
            self._run.emit(Notice(f"{self._notice} for up to {patience:g}s."))
            self._notice = ""
        return await pause(min(next(self._delays), left), self._run.stop)


def _may_have_landed(text: str) -> bool:
    return bool(re.search(PASSING, text) or re.search(MAY_HAVE_LANDED, text))


def _refuses_in_words(text: str) -> bool:
    is_bad_request = re.search(BAD_REQUEST, text) and not re.search(LATER_STEP, text)
    return bool(is_bad_request or re.search(REFUSED_IN_WORDS, text))


def _is_not_yet_visible(type: str, text: str) -> bool:
    return any(fnmatchcase(type, types) and re.search(match, text) for types, match in NOT_YET_VISIBLE)


def _delays() -> Iterator[float]:
    return pauses(_FIRST_DELAY, _LONGEST_DELAY, jitter=True)


async def pause(seconds: float, stop: asyncio.Event) -> bool:
    """Sleep. False if the run is asked to stop first."""
    with suppress(TimeoutError):
        async with asyncio.timeout(max(seconds, 0)):
            await stop.wait()
    return not stop.is_set()


def _errors(diagnostics: Iterable[Diagnostic]) -> list[str]:
    return [f"{each.summary}: {each.detail}" for each in diagnostics if each.severity is Severity.ERROR]
