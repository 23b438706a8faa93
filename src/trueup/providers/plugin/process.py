"""A plugin's process, from launch and handshake to an end that comes however trueup ends."""

from __future__ import annotations

import asyncio
import os
import shutil
import signal
import subprocess
import threading
from contextlib import ExitStack, suppress
from io import BufferedReader
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, cast

from trueup.base.addresses import ProviderSource
from trueup.base.diagnostics import TrueupError, error
from trueup.base.process_group import ProcessGroup
from trueup.base.workdir import Workdir
from trueup.providers.plugin.endpoint import COOKIE, COOKIE_NAME, PROTOCOLS, Endpoint, socket_folder
from trueup.providers.plugin.log import PluginLog

if TYPE_CHECKING:
    from trueup.providers.plugin.tls import ClientIdentity

_T = TypeVar("_T")

START_SECONDS = 60.0
_EXIT_SECONDS = 2.0

# Go collects garbage whenever a heap doubles, which for a small heap is all the time. Letting it grow
# further saves about a seventh of a plugin's CPU. A large plugin gains that sooner, and pays more memory.
_LARGE_PLUGIN_BYTES = 100 << 20
_GOGC_SMALL, _GOGC_LARGE, _GOGC_FRUGAL = "400", "200", "100"


class PluginProcess:
    """Launched at once, in a process group of its own, which misses the signals that interrupt trueup."""

    def __init__(
        self,
        workdir: Workdir,
        source: ProviderSource,
        executable: Path,
        is_frugal: bool = False,
        uses_tls: bool = False,
    ) -> None:
        """One that `is_frugal` collects its garbage as often as Go does by default."""
        self._is_frugal = is_frugal
        self.uses_tls = uses_tls
        self._identity: ClientIdentity | None = None
        self.log = PluginLog(workdir, source, asyncio.get_running_loop().call_soon_threadsafe)
        self.was_interrupted = False
        """Whether it was asked to stop, or left with a call unanswered."""
        self._has_left_in_order = False
        self._source = source
        self._loop = asyncio.get_running_loop()
        self._first_line: asyncio.Future[bytes] = self._loop.create_future()
        self._exited: asyncio.Future[int] = self._loop.create_future()
        try:
            self._launch(workdir, executable)
        except OSError as problem:
            raise error(
                "Failed to start provider plugin",
                f"The plugin for {source.short} can't be run: {problem}. Check that {executable} is a "
                'program for this platform, or run "trueup init" to install it again.',
            ) from None
        self._log_reader = threading.Thread(target=self._read_log, daemon=True)
        self._log_reader.start()
        threading.Thread(target=self._read_output, daemon=True).start()
        threading.Thread(target=lambda: self._report(self._exited, self._plugin.wait()), daemon=True).start()

    def _launch(self, workdir: Workdir, executable: Path) -> None:
        large = executable.stat().st_size > _LARGE_PLUGIN_BYTES
        self._folder = str(socket_folder())
        env = {
            "GOGC": _GOGC_FRUGAL if self._is_frugal else _GOGC_LARGE if large else _GOGC_SMALL,
            **self.log.environment(),
            **workdir.env,
            COOKIE_NAME: COOKIE,
            "PLUGIN_PROTOCOL_VERSIONS": ",".join(map(str, PROTOCOLS)),
            "PLUGIN_UNIX_SOCKET_DIR": self._folder,
            "PLUGIN_MIN_PORT": "10000",
            "PLUGIN_MAX_PORT": "25000",
        }
        env.pop("PLUGIN_CLIENT_CERT", None)
        with ExitStack() as undo:
            undo.callback(os.rmdir, self._folder)
            if self.uses_tls:
                from trueup.providers.plugin.tls import ClientIdentity

                self._identity = ClientIdentity(Path(self._folder))
                env["PLUGIN_CLIENT_CERT"] = self._identity.certificate
            self.group = ProcessGroup(self._folder)
            undo.callback(self.group.kill)
            self._plugin = subprocess.Popen(
                [executable],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=workdir.root,
                env=env,
                process_group=self.group.id,
                preexec_fn=_ignore_hang_up if self.group.has_terminal else None,
            )
            self.group.follow(self._plugin.pid)
            undo.pop_all()

    async def may_need_tls(self) -> bool:
        """Whether it was offered none, and either shows a certificate all the same or gives up at once."""
        line = await self._handshake()
        with suppress(ValueError):
            return not self.uses_tls and (not line or bool(Endpoint.from_handshake(line).certificate))
        return False

    async def _handshake(self) -> str:
        if not self._first_line.done():
            await asyncio.wait([self._first_line], timeout=START_SECONDS)
        if not self._first_line.done():
            raise self.start_failure(f"it gave no handshake in {START_SECONDS:g} seconds")
        return self._first_line.result().decode(errors="replace")

    async def endpoint(self) -> Endpoint:
        if not (line := await self._handshake()):
            raise self.start_failure(f"it {self.fate()} before its handshake")
        try:
            endpoint = Endpoint.from_handshake(line)
            if endpoint.certificate and self._identity:
                endpoint = endpoint._replace(tls=self._identity.trusting(endpoint.certificate))
            if endpoint.network == "unix":
                os.chmod(endpoint.address, 0o600)  # old plugins put their socket outside the private folder
        except (ValueError, OSError) as problem:
            raise self.start_failure(str(problem)) from None
        return endpoint

    def start_failure(self, reason: str) -> TrueupError:
        return error(
            "Failed to start provider plugin",
            f"The plugin for {self._source.short} did not start: {reason}. Run again with TF_LOG=debug to "
            f"see more. {self.log.ending()}",
        )

    def fate(self) -> str:
        """How a plugin that went silent ended. This waits a moment for it to die and its log to arrive."""
        self._log_reader.join(_EXIT_SECONDS)
        try:
            status = self._plugin.wait(_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            return "stopped answering"
        return f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"

    async def wait(self) -> None:
        """Give a plugin that was asked to exit the time to do so."""
        await asyncio.wait([self._exited], timeout=_EXIT_SECONDS)
        self._has_left_in_order = self._exited.done() and not self.was_interrupted

    def kill(self) -> None:
        """End the plugin, the guard, and whatever the plugin started for work that it did not finish.

        What a finished call left in the background goes on, as with the peers: a saved plan's apply may need
        the tunnel that one of its data sources opened.
        """
        if self._has_left_in_order:
            self.group.release()
        else:
            self.group.kill()
        self._plugin.wait()
        shutil.rmtree(self._folder, ignore_errors=True)

    # Threads do the reading, so that a plugin never stalls on a full pipe while the event loop is busy.

    def _read_output(self) -> None:
        output = cast(BufferedReader, self._plugin.stdout)
        self._report(self._first_line, output.readline(1 << 16))
        with output:
            while printed := output.read1():
                self.log.add(printed)

    def _read_log(self) -> None:
        self.log.follow(cast(BufferedReader, self._plugin.stderr))

    def _report(self, future: asyncio.Future[_T], result: _T) -> None:
        with suppress(RuntimeError):  # the loop has closed, so nobody is waiting
            self._loop.call_soon_threadsafe(future.set_result, result)


def _ignore_hang_up() -> None:
    """A terminal that closes while the plugin has it on loan would end the plugin."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
