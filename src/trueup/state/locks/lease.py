"""The peers' lock, held as a lease: kept alive by a heartbeat, and taken over from a holder that has died."""

from __future__ import annotations

import os
import pwd
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from trueup.base.backoff import pauses
from trueup.base.diagnostics import Diagnostic, TrueupError, error, warning
from trueup.base.workdir import Workdir
from trueup.state.access.clock import Clock
from trueup.state.backend import BackendError, Conflict, Denied, Locked, LockInfo, Locking, StateFile
from trueup.state.locks.liveness import (
    BEAT_SECONDS,
    LEASE_SECONDS,
    HolderWatch,
    Liveness,
    Pulse,
    heartbeat_name,
)
from trueup.version import TERRAFORM_VERSION

# A holder trusts its lease for less time than a contender waits, so their clocks may run at different rates.
_TRUSTED_SECONDS = LEASE_SECONDS * 2 / 3

_OPERATIONS = {"plan": "Plan", "apply": "Apply", "destroy": "Apply", "refresh": "Refresh"}


class LockOptions(NamedTuple):
    enabled: bool = True
    timeout: float = 0.0
    on_wait: Callable[[str], None] = lambda message: None
    """Told once why the run is waiting."""


def who(workdir: Workdir) -> str:
    try:
        user = pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        user = workdir.env.get("USER", "")
    return f"{user}@{os.uname().nodename}"


def lock_text(holder: LockInfo) -> str:
    """The record, as the peers print it."""
    rows = {
        "ID": holder.handle or holder.id,
        "Path": holder.path,
        "Operation": holder.operation,
        "Who": holder.who,
        "Version": holder.version,
        "Created": holder.created,
        "Info": holder.info,
    }
    lines = [f"  {name + ':':<11}{''.join(filter(str.isprintable, text))}" for name, text in rows.items()]
    return "\n".join(["Lock Info:", *map(str.rstrip, lines)])


class Lease:
    def __init__(
        self,
        state_file: StateFile,
        workdir: Workdir,
        run_id: str,
        command: str,
        warn: Callable[[Diagnostic], None],
        clock: Clock,
    ) -> None:
        operation = _OPERATIONS.get(command)
        self.info = LockInfo(
            id=run_id,
            operation=f"OperationType{operation}" if operation else command.replace(" ", "-"),
            info=f"trueup {command}",
            who=who(workdir),
            version=TERRAFORM_VERSION,
            created=clock.timestamp(),
            path=state_file.location,
        )
        self._state_file = state_file
        self._warn = warn
        self._clock = clock
        self._watch = HolderWatch(state_file, workdir, clock)
        self._pulse = Pulse(
            state_file.sidecar if state_file.locking is Locking.RECORD else None, workdir, run_id, clock
        )
        self._renewed = clock.now()
        self._doubted_until = float("-inf")
        self._lost = False
        self._stop_renewing: Callable[[], None] | None = None

    @property
    def heartbeat(self) -> str | None:
        """Its name in the sidecar, if this run could write one."""
        return heartbeat_name(self.info.id) if self._pulse.sidecar else None

    def acquire(self, options: LockOptions) -> None:
        if self._state_file.locking is Locking.RECORD:
            self._pulse.presence.announce()
        try:
            self._contend(options)
        except BaseException as problem:
            # A request that failed or was interrupted may have got through all the same.
            with suppress(BackendError):
                self._let_go()
            self._pulse.presence.leave()
            if isinstance(problem, BackendError):
                raise error("Error acquiring the state lock", problem.detail) from None
            raise
        self._doubted_until = float("-inf")
        self._stop_renewing = self._clock.every(BEAT_SECONDS, self._renew)

    def check(self) -> None:
        """Raise `Conflict` if the lease is gone. The server is asked only if it may have run out."""
        now = self._clock.now()
        if self._lost or now < self._doubted_until or now - self._renewed > _TRUSTED_SECONDS:
            self.confirm()

    def confirm(self) -> None:
        if not self._lost:
            holder = self._clock.retry(self._state_file.holder)
            if holder is not None and holder.id == self.info.id:
                return
            self._lost = True
        raise Conflict(
            f"This run no longer holds the lock on {self._state_file.location}: it was forced open, or "
            "taken over "
            f"after {LEASE_SECONDS:.0f} seconds without a heartbeat. Another run may be using the state."
        )

    def release(self) -> None:
        if self._stop_renewing:
            self._stop_renewing()
        try:
            self._clock.retry(self._let_go)
        except BackendError as problem:
            advice = f"trueup will take it over. For other tools, run: trueup force-unlock {self.info.id}"
            self._warn(warning("Error releasing the state lock", f"{problem.detail}\n\n{advice}"))
        finally:
            # Any sooner, and a run that is waiting on this machine would take this one for dead.
            self._pulse.presence.leave()

    def _contend(self, options: LockOptions) -> None:
        deadline = self._clock.now() + options.timeout
        delays, waiting, seen_alive = pauses(0.25, 4), False, False
        looked_twice = False
        while holder := self._try():
            liveness = self._watch.look(holder)
            if liveness is Liveness.DEAD:
                self._evict(holder)
                continue
            seen_alive = seen_alive or liveness is Liveness.ALIVE
            left = deadline - self._clock.now()
            if left <= 0 and liveness is Liveness.NO_HEARTBEAT and not looked_twice:
                # A holder that has let go this instant has no record or heartbeat either.
                looked_twice = True
                continue
            if left <= 0 and (seen_alive or liveness is Liveness.NO_HEARTBEAT):
                raise self._refusal(holder, liveness)
            if not waiting:
                waiting = True
                why = "to see whether its holder is alive" if left <= 0 else "for it to be released"
                options.on_wait(f"The state is locked by {holder.who or 'another run'}. Waiting {why}...")
            delay = next(delays)
            self._clock.sleep(min(delay, left) if left > 0 else delay)

    def _try(self) -> LockInfo | None:
        """Take the lock, or say who has it."""
        # Beating first means that a lock of ours is never without a heartbeat.
        try:
            self._clock.retry(self._beat)
        except Denied:
            self._pulse.sidecar = None
        try:
            self._clock.retry(lambda: self._state_file.lock(self.info))
        except Locked as refusal:
            return None if refusal.holder.id == self.info.id else refusal.holder
        return None

    def _evict(self, holder: LockInfo) -> None:
        self._clock.retry(lambda: self._state_file.unlock(holder))
        remaining = self._clock.retry(self._state_file.holder)
        if remaining is not None and remaining.id == holder.id:
            raise self._refusal(holder, Liveness.DEAD)
        self._watch.forget(holder.id)
        self._warn(
            warning(
                "Took over an abandoned state lock",
                f"The run that {holder.who} started at {holder.created} died without releasing the lock.",
            )
        )

    def _beat(self) -> None:
        started = self._clock.now()
        self._pulse.beat()
        if self._clock.now() - self._renewed > _TRUSTED_SECONDS:
            # A contender may have given this run up already, and be about to act on it.
            self._doubted_until = self._clock.now() + LEASE_SECONDS
        self._renewed = started

    def _renew(self) -> None:
        # A failure needs no report here: once the lease may have run out, `check` asks for itself.
        with suppress(BackendError):
            self.confirm()
            self._beat()

    def _let_go(self) -> None:
        self._state_file.unlock(self.info)
        self._pulse.erase()

    def _refusal(self, holder: LockInfo, liveness: Liveness) -> TrueupError:
        wait = "Wait for it to finish, or let trueup wait with -lock-timeout=10m."
        force = f"trueup force-unlock {holder.handle or holder.id}"
        if self._state_file.locking is Locking.SESSION:
            advice = f"Its holder is still running. {wait}"
        elif self._watch.is_here:
            advice = (
                f'Its holder is a process on this machine. If it is suspended, resume it with "fg". {wait}'
            )
        elif liveness is Liveness.NO_HEARTBEAT:
            advice = (
                f"Its holder has no heartbeat to show whether it is alive. {wait} "
                f"If you are sure that it has ended, run:\n  {force}"
            )
        elif liveness is Liveness.DEAD:
            advice = f"Its holder has died, but the server would not release the lock. Run:\n  {force}"
        else:
            advice = (
                f"Its holder was alive moments ago. {wait} "
                f"The lock is taken over once its heartbeat has stopped for {LEASE_SECONDS:.0f} seconds."
            )
        return error(
            "Error acquiring the state lock",
            f"Another run has locked {self._state_file.location}.\n\n{lock_text(holder)}\n\n{advice}",
        )
