"""One running command: the provider calls that it makes, what it prints, and how it ends."""

import json
import os
import select
import signal
import socket
import time
from contextlib import suppress

from tests.model.configuration import SOURCE
from trueup.providers.plugin.endpoint import COOKIE, COOKIE_NAME

_SECONDS_ALLOWED = 120


class Call(dict):
    """A provider's call, which waits until it is answered."""

    def __init__(self, link):
        self.link = link
        self.lines = link.makefile("rb")
        line = self.lines.readline()
        super().__init__(json.loads(line) if line.endswith(b"\n") else {})

    def send(self, answer):
        with suppress(OSError):  # The caller may have been killed.
            self.link.sendall(json.dumps(answer).encode() + b"\n")

    def close(self):
        self.lines.close()
        self.link.close()


class Process:
    """A context manager. `scratch` is an empty folder with a short path, which sockets need."""

    def __init__(self, launcher, words, cwd, env, scratch, as_plugin):
        self.code = None
        self._launcher = launcher
        self._output = scratch / "output"
        self._output.touch()
        self._calls = []
        self._listener = socket.create_server(str(scratch / "cloud"), family=socket.AF_UNIX)
        env = env | {"MODEL_CLOUD": str(scratch / "cloud")}
        self._plugin = None
        if as_plugin:
            env["TF_REATTACH_PROVIDERS"] = self._start_plugin(scratch, env)
        self.pid = launcher.start(words, cwd, env, self._output)
        launcher.watch(self.pid)

    def __enter__(self):
        return self

    def __exit__(self, *problem):
        self.kill()
        if self._plugin:
            self.kill_plugin()
            self._launcher.watch(self._plugin)
            self._launcher.answer()
        for link in [self._listener, *self._calls]:
            link.close()

    def next_call(self, seconds=None):
        """None once the process has ended, or after that long without a call."""
        while self._wait_for([self._listener], seconds):
            self._calls.append(Call(self._listener.accept()[0]))
            if self._calls[-1]:
                return self._calls[-1]
        return None

    def wait_until_stopped(self, call):
        """Whether the provider was asked to stop, rather than ended along with the process."""
        call.send({"tell_when_stopped": True})
        with suppress(ConnectionError):
            return self._wait_for([call.link]) and bool(call.lines.readline())
        return False

    def has_ended(self, within):
        self._wait_for([], within)
        return self.code is not None

    def signal(self, number, to_group=False):
        if self.code is None:
            with suppress(ProcessLookupError):
                (os.killpg if to_group else os.kill)(self.pid, number)

    def kill(self):
        self.signal(signal.SIGKILL)
        if self.code is None:
            self.code = self._launcher.answer()

    def kill_plugin(self):
        os.kill(self._plugin, signal.SIGKILL)

    def text(self):
        return self._output.read_text()

    def messages(self, type):
        """Those of one type that `-json` has printed so far."""
        lines = [line for line in self.text().split("\n")[:-1] if line.startswith('{"@')]
        return [message for message in map(json.loads, lines) if message["type"] == type]

    def diagnostics(self):
        return [message["diagnostic"] for message in self.messages("diagnostic")]

    def _wait_for(self, sockets, seconds=None):
        if self.code is not None:
            return False
        ready = select.select([self._launcher, *sockets], [], [], seconds or _SECONDS_ALLOWED)[0]
        assert ready or seconds, "The command hangs."
        if self._launcher in ready:
            self.code = self._launcher.answer()
        return bool(ready) and self.code is None

    def _start_plugin(self, scratch, env):
        env = env | {COOKIE_NAME: COOKIE, "PLUGIN_UNIX_SOCKET_DIR": str(scratch)}
        log, deadline = scratch / "plugin", time.monotonic() + _SECONDS_ALLOWED
        log.touch()
        self._plugin = self._launcher.start(["plugin"], scratch, env, log)
        while not (handshake := log.read_text()).endswith("\n") and time.monotonic() < deadline:
            time.sleep(0.005)
        assert handshake.startswith("1|6|unix|"), handshake
        address = {"Network": "unix", "String": handshake.split("|")[3]}
        entry = {"Protocol": "grpc", "ProtocolVersion": 6, "Pid": self._plugin, "Test": True, "Addr": address}
        return json.dumps({SOURCE: entry})
