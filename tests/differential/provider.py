"""The scripted provider. Its cloud is a folder, which a shell command can change by hand.

objects/ID   an object's settings, as JSON
made         the name of every object ever created, from which IDs are numbered
refuse       lines such as "delete *b3*", for the calls that fail
calls        a line as each call begins, and one as it ends
slow         the least number of seconds that a call takes, so that those which may overlap do
"""

import asyncio
import json
import os
import subprocess
import sys
import zlib
from contextlib import asynccontextmanager, contextmanager
from fnmatch import fnmatchcase
from pathlib import Path

from trueup.providers import sdk
from trueup.providers.plugin.endpoint import COOKIE, COOKIE_NAME

SOURCE = "example.com/trueup/sim"


class Sim(sdk.Provider):
    cloud: str

    def path(self, *names):
        return Path(self.cloud, *names)

    def lines(self, name):
        return self.path(name).read_text().splitlines() if self.path(name).exists() else []

    def note(self, name, line):
        with self.path(name).open("a") as file:
            print(line, file=file)

    def refuse_if_told(self, call):
        if any(fnmatchcase(call, pattern) for pattern in self.lines("refuse")):
            raise sdk.Error("The cloud refused", f"It will not {call}.")

    @asynccontextmanager
    async def call(self, call):
        self.note("calls", f"begin {call}")
        try:
            for seconds in self.lines("slow"):
                await asyncio.sleep(float(seconds) * (1 + zlib.crc32(call.encode()) % 30 / 10))
            self.refuse_if_told(call)
            yield
        finally:
            self.note("calls", f"end {call}")


class Rule(sdk.Object):
    port: int
    peer: str | None


class Disk(sdk.Object):
    size: int
    kind: str = "standard"


@Sim.register("sim_box")
class Box(sdk.Resource[Sim]):
    name: str
    image: str | None = sdk.argument(replace=True)
    size: int = 1
    note: str | None
    secret: str | None = sdk.argument(sensitive=True)
    tags: dict[str, str] | None
    rule: set[Rule] = sdk.argument(block=True)
    disk: list[Disk] = sdk.argument(block=True)
    id: str = sdk.computed(stable=True)
    revision: int = sdk.computed()

    async def create(self):
        async with self.provider.call(f"create {self.name}"):
            self.id, self.revision = f"{self.name}.{self.provider.lines('made').count(self.name)}", 1
            self.provider.note("made", self.name)
            self._store()
            self.provider.refuse_if_told(f"finish {self.name}")

    async def read(self):
        async with self.provider.call(f"read {self.id}"):
            if not self._file().exists():
                raise sdk.NotFound
            settings = json.loads(self._file().read_text())
            self.rule = {Rule(**rule) for rule in settings.pop("rule")}
            self.disk = [Disk(**disk) for disk in settings.pop("disk")]
            for name, value in settings.items():
                setattr(self, name, value)

    async def update(self, prior):
        async with self.provider.call(f"update {self.id}"):
            self.revision = prior.revision + 1
            self._store()

    async def delete(self):
        async with self.provider.call(f"delete {self.id}"):
            self._file().unlink(missing_ok=True)

    def import_(self, id):
        self.id = id

    def _file(self):
        return self.provider.path("objects", self.id)

    def _store(self):
        names = "name", "image", "size", "note", "secret", "revision"
        settings = {name: getattr(self, name) for name in names}
        settings["tags"] = self.tags and dict(sorted(self.tags.items()))
        settings["rule"] = sorted(({"port": rule.port, "peer": rule.peer} for rule in self.rule), key=repr)
        settings["disk"] = [{"size": disk.size, "kind": disk.kind} for disk in self.disk]
        self._file().write_text(json.dumps(settings))


@Sim.register("sim_lookup")
class Lookup(sdk.DataSource[Sim]):
    name: str
    note: str | None
    id: str = sdk.computed()

    async def read(self):
        async with self.provider.call(f"lookup {self.name}"):
            self.id = f"found-{self.name}"


@contextmanager
def scripted_provider():
    """Serve the provider, and give the variables with which any tool uses it. It serves one at a time."""
    with subprocess.Popen(
        [sys.executable, "-P", __file__], env=os.environ | {COOKIE_NAME: COOKIE}, stdout=subprocess.PIPE
    ) as server:
        try:
            address = {"Network": "unix", "String": server.stdout.readline().decode().split("|")[3]}
            entry = {"Protocol": "grpc", "ProtocolVersion": 6, "Pid": server.pid, "Test": True}
            yield {"TF_REATTACH_PROVIDERS": json.dumps({SOURCE: entry | {"Addr": address}})}
        finally:
            server.terminate()


if __name__ == "__main__":
    Sim.serve()
