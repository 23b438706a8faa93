"""A workload in one tool's folder, and what a command costs there. It reads `/proc`, so it needs Linux."""

import os
import re
import select
import shutil
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser, ArgumentTypeError
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

from benchmarks.workloads import WORKLOADS
from tests.support.servers import moto_server
from tests.support.vault import vault_variables

TOOLS = {"trueup": "trueup", "terraform": "Terraform", "tofu": "OpenTofu"}
_SAMPLE_SECONDS = 0.05


class Cost(NamedTuple):
    wall: float
    own_cpu: float
    plugins_cpu: float
    own_mib: float
    output: str

    @property
    def plugins_share(self):
        return self.plugins_cpu / (self.own_cpu + self.plugins_cpu)

    def __str__(self):
        cpu = f"CPU {self.own_cpu:.2f} s own, {self.plugins_cpu:.2f} s plugins"
        return f"{self.wall:7.2f} s  ({cpu}; {self.own_mib:.0f} MiB own)"


class Root:
    def __init__(self, tool, folder, env):
        self.tool, self.folder, self.env = tool, folder, env

    def apply(self):
        return self.run("apply", "-auto-approve")

    def plan(self, *flags, **env):
        """It must find nothing to change."""
        return self.run("plan", "-detailed-exitcode", *flags, **env)

    def take_state(self, other):
        """Start from what another tool applied, with the files that its resources wrote."""
        for file in other.folder.iterdir():
            if file.is_file() and not file.name.startswith("."):
                shutil.copy(file, self.folder)

    def run(self, *words, exits=0, **env):
        with tempfile.TemporaryFile("w+") as log:
            start = time.perf_counter()
            process = subprocess.Popen(
                [self.tool, *words],
                cwd=self.folder,
                env=self.env | env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
            mib = _peak_until_exit(process.pid)
            wall = time.perf_counter() - start
            own, plugins = _cpu_seconds(process.pid)
            code = process.wait()
            log.seek(0)
            output = log.read()
        if code != exits:
            sys.exit(f"{self.tool} {' '.join(words)} exited with {code}:\n{output[-2000:]}")
        return Cost(wall, own, plugins, mib, output)


def environment():
    """This process's, except that trueup keeps its bytecode, as an installed program does."""
    return {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


@contextmanager
def roots(workload, size, tools):
    """An initialised folder for each tool. They share one server, if the workload needs any."""
    with tempfile.TemporaryDirectory() as top, _server(workload, top) as variables:
        env = environment() | variables
        made = [Root(tool, Path(top, tool), env) for tool in tools]
        for root in made:
            for name, text in WORKLOADS[workload](size).items():
                (root.folder / name).parent.mkdir(parents=True, exist_ok=True)
                (root.folder / name).write_text(text)
            root.run("init")
        yield made


def _server(workload, folder):
    if workload in ("distant", "crowded"):
        return vault_variables(folder)
    return moto_server() if workload == "estate" else nullcontext({})


def parser(description):
    made = ArgumentParser(description=description)
    made.add_argument("--write", action="store_true", help="put the results in docs/performance.md")
    return made


def names_from(known):
    """An argument's type: some of these names, with commas between."""

    def read(text):
        if unknown := [name for name in text.split(",") if name not in known]:
            raise ArgumentTypeError(f"{unknown[0]} is not one of {', '.join(known)}")
        return [name for name in known if name in text.split(",")]

    return read


def hundreds(text):
    if int(text) <= 0 or int(text) % 100:
        raise ArgumentTypeError("give a multiple of 100")
    return int(text)


def _peak_until_exit(pid):
    """The peak memory of this process alone, which `wait` would mix up with its children's."""
    handle, mib = os.pidfd_open(pid), 0.0
    while not select.select([handle], [], [], _SAMPLE_SECONDS)[0]:
        if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            mib = int(peak[1]) / 1024
    os.close(handle)
    return mib


def _cpu_seconds(pid):
    """Of a process that has ended and is not yet waited for, and of its children."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    user, system, children_user, children_system = (int(n) / os.sysconf("SC_CLK_TCK") for n in fields[11:15])
    return user + system, children_user + children_system
