"""Runs trueup commands in forks of one process that has already imported it, which saves most of their cost.

Each command still has a process of its own, with its own folder, environment, locks and signals.
"""

import gc
import json
import os
import pkgutil
import signal
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

SECONDS_ALLOWED = 300
# All but these are imported. Few commands need them, and their libraries would make every fork dearer.
COLD_MODULES = ("trueup.__main__", "trueup.provisioners.", "trueup.state.backends.azurerm.")


class WarmTrueup:
    def __init__(self):
        self._server = subprocess.Popen(
            [sys.executable, "-P", __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def __call__(self, words, cwd, env, stdin=b""):
        """Like `subprocess.run(["trueup", *words], capture_output=True)`."""
        with tempfile.TemporaryDirectory() as folder:
            streams = [Path(folder, name) for name in ("in", "out", "err")]
            streams[0].write_bytes(stdin)
            request = [list(words), str(cwd), dict(env), list(map(str, streams))]
            self._server.stdin.write(json.dumps(request) + "\n")
            self._server.stdin.flush()
            code = int(self._server.stdout.readline())
            return subprocess.CompletedProcess(words, code, streams[1].read_bytes(), streams[2].read_bytes())

    def close(self):
        self._server.communicate()


def _serve():
    _warm_up()
    gc.freeze()
    while line := sys.stdin.readline():
        child = os.fork()
        if not child:
            _become_trueup(*json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


def _warm_up():
    """Import trueup, and work out what depends on nothing but its own source."""
    from trueup.providers.sdk import Provider
    from trueup.providers.sdk.describe import describe
    from trueup.secrets.matching import _own_words

    for module in pkgutil.walk_packages(import_module("trueup").__path__, "trueup."):
        if not module.name.startswith(COLD_MODULES):
            import_module(module.name)
    for built_in in Provider.__subclasses__():
        describe(built_in)
    _own_words()


def _become_trueup(words, cwd, env, streams):
    from trueup.cli.main import run

    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT if number else os.O_RDONLY), number)
    sys.stdin = os.fdopen(0, closefd=False)
    sys.argv[1:] = words
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    signal.alarm(SECONDS_ALLOWED)
    run()


if __name__ == "__main__":
    _serve()
