"""Starts trueup, the provider's plugin and the peers, without waiting for them.

Starting Python costs more than most commands do, so each is a fork of one process that has imported all it
needs. Run as a script, this file is that process. Another build's Python can run it, to test that build.
"""

import gc
import json
import os
import pkgutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path


class Launcher:
    def __init__(self, python=sys.executable):
        self._server = subprocess.Popen(
            [python, "-P", __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )
        self.fileno = self._server.stdout.fileno

    def start(self, words, cwd, env, output):
        """Gives the process's ID. It leads its own group. `words[0]` is `trueup`, `plugin` or a program."""
        self._send(["start", words, str(cwd), env, str(output)])
        return self.answer()

    def watch(self, pid):
        """Once the process ends, this object becomes readable, and `answer` gives the exit code."""
        self._send(["wait", pid])

    def answer(self):
        return int(self._server.stdout.readline())

    def close(self):
        self._server.communicate()

    def _send(self, request):
        self._server.stdin.write(json.dumps(request).encode() + b"\n")


def _serve():
    _warm_up()
    while line := sys.stdin.readline():
        match json.loads(line):
            case ["wait", pid]:
                answer = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            case ["start", *request]:
                if not (answer := os.fork()):
                    try:
                        _become(*request)
                    finally:
                        sys.excepthook(*sys.exc_info())
                        os._exit(70)
        print(answer, flush=True)


def _warm_up():
    import trueup
    from trueup.base.workdir import Workdir
    from trueup.clouds.aws import Aws

    for module in pkgutil.walk_packages(trueup.__path__, "trueup."):
        if not {"__main__", "stacks", "drift", "lint", "provisioners"} & set(module.name.split(".")):
            import_module(module.name)
    here = Path(__file__).parent
    sys.path.append(str(here))
    import_module("scripted_provider")
    sys.path.pop()
    import_module("httpcore")
    # Making a client sends nothing, and loads the service's model.
    env = {"HOME": str(here), "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test"}
    Aws({"endpoints": {"s3": "http://127.0.0.1"}}, Workdir(here, env, here), "s3", "us-east-1").client("s3")
    gc.freeze()


def _become(words, cwd, env, output):
    os.setsid()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(output, os.O_WRONLY | os.O_CREAT | os.O_APPEND), 1)
    os.dup2(1, 2)
    sys.stdin = os.fdopen(0, closefd=False)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv[:] = words
    if words[0] == "trueup":
        import_module("trueup.cli.main").run()
    elif words[0] == "plugin":
        import_module("scripted_provider").Cloud.serve()
    else:
        os.execvp(words[0], words)


if __name__ == "__main__":
    _serve()
