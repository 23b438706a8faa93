"""Keeps a run away from the journal of another that is still going, where the lock has not.

A journal is replayed, and then deleted, because its author is taken for dead. The lock is no proof of that:
a backend may have none, either run may have been given -lock=false, and some S3-compatible servers grant a
lock that is already held. So a journal names its run, and that run's own signs of life decide.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import suppress

from trueup.base.diagnostics import TrueupError
from trueup.state.backend import BackendError, Conflict, Denied, Locking, Unavailable
from trueup.state.journal.records import Author
from trueup.state.locks.lease import LockOptions
from trueup.state.locks.liveness import BEAT_SECONDS, HolderWatch, Liveness, Pulse
from trueup.state.session.bundle import StateBundle

# A run takes its heartbeat with it when it ends.
_ENDED = (Liveness.DEAD, Liveness.NO_HEARTBEAT)


def wait_for_author(bundle: StateBundle, options: LockOptions, has_lock: bool) -> None:
    """Return once there is no journal, or its author has ended. Raise `Conflict` if that is still going."""
    clock, watch = bundle.clock, HolderWatch(bundle.state_file, bundle.workdir, bundle.clock)
    deadline, waiting = clock.now() + options.timeout, False
    while author := _author(bundle):
        liveness = _liveness(bundle, watch, author, has_lock)
        if liveness is Liveness.DEAD:
            watch.forget(author.run)
        if liveness in _ENDED:
            return
        if liveness is Liveness.ALIVE and clock.now() >= deadline:
            patience = ", or let trueup wait with -lock-timeout=10m" if options.enabled else ""
            raise Conflict(
                f"{bundle.location} is being changed by {author}, which was alive moments ago. No lock "
                "kept the two runs apart: one of them takes none, or the server does not enforce it.\n\n"
                f"Wait for that run to finish{patience}."
            )
        if not waiting:
            waiting = True
            options.on_wait(f"The state has a journal of {author}. Waiting to see that run end...")
        clock.sleep(2.0)


class Unlocked:
    """Stands in for the lease of a run that takes no lock. It costs nothing until that run first writes."""

    def __init__(self, bundle: StateBundle, options: LockOptions) -> None:
        self._bundle = bundle
        self._options = options
        self._pulse = Pulse(bundle.state_file.sidecar, bundle.workdir, bundle.run_id, bundle.clock)
        if options.enabled and options.timeout:
            wait_for_author(bundle, options, has_lock=False)
        self._author = _author(bundle)
        self._stop_beating: Callable[[], None] | None = None
        self._checking = threading.Lock()

    def rival(self) -> Author | None:
        """The author of the journal, unless that is known to have ended."""
        bundle, author = self._bundle, self._author
        watch = HolderWatch(bundle.state_file, bundle.workdir, bundle.clock)
        return None if author is None or _liveness(bundle, watch, author, False) in _ENDED else author

    def check(self) -> None:
        """Before the first write, show that this run is alive, and raise `Conflict` if another is."""
        with self._checking:
            if not self._stop_beating:
                self._begin()

    def _begin(self) -> None:
        bundle = self._bundle
        wait_for_author(bundle, self._options._replace(timeout=0.0), has_lock=False)
        if _author(bundle) != self._author:
            raise Conflict(f"{bundle.location} has been changed by something else during this run.")
        self._pulse.presence.announce()
        try:
            bundle.clock.retry(self._pulse.beat)
        except Denied:
            self._pulse.sidecar = None
        self._stop_beating = bundle.clock.every(BEAT_SECONDS, self._beat)

    def close(self) -> None:
        if self._stop_beating:
            self._stop_beating()
            self._pulse.erase()
        self._pulse.presence.leave()

    def _beat(self) -> None:
        with suppress(BackendError):
            self._pulse.beat()


def _author(bundle: StateBundle) -> Author | None:
    try:
        return bundle.journal.author()
    except Unavailable:
        raise
    except TrueupError:
        # A journal that can't be read is reported by whoever needs its content.
        return None


def _liveness(bundle: StateBundle, watch: HolderWatch, author: Author, has_lock: bool) -> Liveness:
    state_file = bundle.state_file
    if not has_lock and state_file.locking is Locking.SESSION and bundle.clock.retry(state_file.holder):
        # The holder of such a lock has no heartbeat, and needs none.
        return Liveness.ALIVE
    return watch.look_at_run(author.run)
