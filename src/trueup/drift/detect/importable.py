"""Objects that no state has: naming them, and reading them."""

from __future__ import annotations

import re
from itertools import count

from trueup.base.addresses import ConfigResource, Instance, Mode, ModuleInstance, Resource, module_path
from trueup.base.diagnostics import error
from trueup.drift.findings import Importable
from trueup.drift.survey import Observation, Survey
from trueup.engine.calls.gate import Connection, Gate, Turn
from trueup.engine.shapes import mark_sensitive, normalize_blocks
from trueup.providers.protocol import Remote
from trueup.values.paths import find
from trueup.values.value import Value

_LONGEST_NAME = 60


class Addresses:
    """Hands out addresses that neither the code nor the state uses."""

    def __init__(self, taken: set[ConfigResource]) -> None:
        self._taken = taken
        self._given: dict[tuple[str, object], Instance] = {}

    def beside(self, parent: Instance, type: str, label: str, id: object) -> Instance:
        key = "" if parent.key in (None, 0) else parent.key
        return self.free(parent.module, type, f"{parent.resource.name}_{key}_{label}", id)

    def free(self, module: ModuleInstance, type: str, label: str, id: object) -> Instance:
        """The same object always gets the same address. `id` must tell it from those in other accounts."""
        if (type, id) not in self._given:
            stem = "_".join(re.findall("[a-z0-9]+", label.lower()))[:_LONGEST_NAME]
            stem = stem if stem[:1].isalpha() else f"imported_{stem}".rstrip("_")
            names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
            blocks = (
                ConfigResource(module_path(module), Resource(Mode.MANAGED, type, name)) for name in names
            )
            block = next(each for each in blocks if each not in self._taken)
            self._taken.add(block)
            self._given[type, id] = Instance(module, block.resource)
        return self._given[type, id]


def own_region(seen: Observation) -> str | None:
    """The object's region, unless that is the one in which its provider would look."""
    path = ("region",)
    is_usual = seen.code_at(path).is_null and find(seen.from_live, path) == find(seen.live, path)
    return None if is_usual else seen.place(seen.live).get("region")


async def read_importable(survey: Survey, importable: Importable) -> Remote:
    """The object with its marks, as an import would take it. Raises if it is not there."""
    connection, type = survey.connections[importable.provider], importable.address.resource.type
    if found := importable.remote or await read_object(survey.gate, connection, type, importable.id):
        return found
    raise error("Object not found", f"The provider finds no object to import as {importable.address}.")


async def read_object(gate: Gate, connection: Connection, type: str, id: str | Value) -> Remote | None:
    async with gate.turn(connection, type, "import") as turn:
        for stub in await turn.import_object(id):
            if not stub.value.is_null and (remote := await read_stub(turn, stub)):
                return remote
    return None


async def read_stub(turn: Turn, stub: Remote) -> Remote | None:
    """The whole object, with its marks, for one that has little but its ID."""
    shape = turn.connection.schema.types[Mode.MANAGED][turn.type].block
    remote = await turn.read(stub)
    if remote.value.is_null:
        return None
    return remote._replace(value=mark_sensitive(shape, normalize_blocks(shape, remote.value)))
