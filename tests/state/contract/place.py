"""A backend under test, and runs on it whose requests can be made to fail."""

import itertools
import threading
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from tests.state.samples import FakeClock, apply, state_of
from trueup.base.diagnostics import TrueupError
from trueup.state.backend import BackendError, Locking
from trueup.state.backends.choice import BackendChoice
from trueup.state.encryption.cipher import NO_CIPHER
from trueup.state.locks.lease import LockOptions
from trueup.state.session.store import StateStore
from trueup.state.setup.storage import OpenBackend

WRITES = {"write", "back_up", "lock", "unlock", "put", "append", "delete"}


class Place:
    """`workdir.env` has what the backend needs. `block` is its HCL, if not a plain `backend` block.

    Where the server's conditional writes aren't `atomic`, requests are made one at a time.
    """

    def __init__(self, workdir, type, settings, *, workspace="default", block=None, atomic=True):
        self.workdir = workdir
        self.choice = BackendChoice(type, settings)
        self.workspace = workspace
        self.block = block
        self.turn = nullcontext() if atomic else threading.Lock()
        self._storage = None
        self._hosts = itertools.count()

    def storage(self, fresh=False):
        if fresh or self._storage is None:
            self._storage = OpenBackend(self.workdir, self.choice, clock=FakeClock())
        return self._storage

    def run(self, host=None, **options):
        """Another process: on a machine of its own, unless it is given the `host` of an earlier one."""
        return Run(self, next(self._hosts) if host is None else host, **options)

    def seed(self, *names):
        with self.run().session() as session:
            return session.save(state_of(*names))

    def overwrite(self, data):
        """Replace the stored bytes, as a peer or an accident would."""
        state_file = self.run().state_file
        found = state_file.read()
        state_file.write(data, found and found.version)


class Run:
    def __init__(self, place, host, cipher=NO_CIPHER, keep=None, clock=None):
        self.host = host
        self.clock = clock or FakeClock()
        self.warnings = []
        self.requests = []
        self.before = self.after = lambda request, *arguments: None
        """Hooks around each request, which may raise."""
        temporary = place.workdir.root / f"host-{host}"
        temporary.mkdir(exist_ok=True)
        self.workdir = replace(place.workdir, env={**place.workdir.env, "TMPDIR": str(temporary)})
        self._turn = place.turn
        self._dead = False
        self._real = place.storage().backend.state_file(place.workspace)
        self.state_file = _Watched(self._real, self)
        self.state_file.sidecar = self._real.sidecar and _Watched(self._real.sidecar, self)
        self.store = StateStore(self.state_file, self.workdir, cipher, keep, self.clock)

    @property
    def said(self):
        """Its warnings, but for the one that every run on this backend gives."""
        return "\n".join(
            str(warning) for warning in self.warnings if warning.detail != self.state_file.caveat
        )

    def session(self, command="apply", timeout=0.0, lock=True, fresh=False):
        return self.store.session(command, self.warnings.append, LockOptions(lock, timeout), fresh)

    def apply(self, steps, start=None, **options):
        with self.session(**options) as session:
            apply(session, steps, start)
        return session.state

    def move_away(self):
        """Hide the file by which runs on one machine know of each other: all hosts share the tests' disk."""
        for path in Path(self.workdir.env["TMPDIR"]).glob("trueup-lock-*"):
            path.unlink()

    def die(self):
        """Nothing more reaches the backend, which is all that it sees of a kill."""
        self._dead = True

    @contextmanager
    def mortal(self):
        with suppress(TrueupError):
            yield
        (self.workdir.root / "errored.tfstate").unlink(missing_ok=True)
        if self._real.locking is Locking.SESSION and (holder := self._real.holder()):
            self._real.unlock(holder)

    def apply_and_die(self, steps, start=None):
        async def fatal(recorder):
            await steps(recorder)
            self.die()

        with self.mortal():
            self.apply(fatal, start)
        assert self._dead

    def request(self, name, call, *arguments):
        if not self._dead:
            self.before(name, *arguments)
        if self._dead:
            raise BackendError("killed")
        self.requests.append((name, *arguments))
        with self._turn:
            result = call(*arguments)
        self.after(name, *arguments)
        return result


class _Watched:
    def __init__(self, real, run):
        self._real, self._run = real, run

    def __getattr__(self, name):
        found = getattr(self._real, name)
        return (lambda *arguments: self._run.request(name, found, *arguments)) if callable(found) else found
