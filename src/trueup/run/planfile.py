"""Saved plans: a line that names the format and its version, then compressed msgpack, encrypted if asked."""

from __future__ import annotations

import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgpack

from trueup.base.addresses import ProviderSource
from trueup.base.atomic import PRIVATE, write_file
from trueup.base.diagnostics import TrueupError, disk_errors, error
from trueup.config.loading.inputs import prepare_variable
from trueup.engine.changes import Plan
from trueup.engine.events import Listener
from trueup.guards.rules import Guards
from trueup.run.plancodec import decode_plan, encode_plan
from trueup.run.root import Root
from trueup.state.backends.choice import BackendChoice
from trueup.state.encryption.cipher import NO_CIPHER, Cipher, is_encrypted
from trueup.values import json
from trueup.values.equality import same
from trueup.values.value import ANY_EPHEMERAL, EPHEMERAL, Value

if TYPE_CHECKING:
    from trueup.run.plugins import Plugins
    from trueup.run.session import Session

MAGIC = b"trueup plan "
STACK_MAGIC = b"trueup stack plan "
FORMAT_VERSION = 2
MAX_PLAN_BYTES = 2 << 30
_ZIP = b"PK\x03\x04"


@dataclass(frozen=True, eq=False)
class SavedPlan:
    """A plan, with all that an apply needs in order to do exactly that and nothing else."""

    plan: Plan
    snapshot: Any
    providers: dict[ProviderSource, str]
    """The version of each."""
    backend: BackendChoice
    workspace: str
    lineage: str
    serial: int
    ephemeral: tuple[str, ...]
    """The ephemeral variables that were given a value, which an apply must be given again."""
    guards: Guards

    @classmethod
    def of(cls, plan: Plan, session: Session) -> SavedPlan:
        root = session.root
        return cls(
            plan,
            root.files.snapshot(),
            session.plugins.versions,
            root.backend,
            root.workspace,
            session.state.lineage,
            session.state.serial,
            tuple(name for name in root.variables if root.config.module.variables[name].ephemeral),
            root.guards,
        )

    def root(self, current: Root, emit: Listener | None = None) -> Root:
        """The root as it was when the plan was made."""
        kept = {name: value for name, value in self.plan.variables.items() if not value.flags & ANY_EPHEMERAL}
        request = replace(
            current.request,
            values={**current.request.values, **kept},
            chosen_backend=self.backend,
            chosen_workspace=self.workspace,
            may_create_workspace=True,
        )
        code = replace(
            current.code, request=request, snapshot=self.snapshot, saved_guards=self.guards, ask=None
        )
        return current.with_code(code, emit)

    async def to_show(self, root: Root) -> Plan:
        """The plan with its schemas. `root` is from `self.root`."""
        from trueup.run.plugins import Plugins

        async with Plugins(root) as plugins:
            plugins.serve(self.plan.previous_state)
            return await self._with_schemas(root, plugins)

    async def _with_schemas(self, root: Root, plugins: Plugins) -> Plan:
        from trueup.run.sensitivity import learn_plan

        schemas = await plugins.schemas(self.providers)
        for source, version in self.providers.items():
            if (installed := plugins.packages[source].version) != version:
                raise error(
                    "Inconsistent dependency lock file",
                    f"The plan was made with {source.short} v{version}, but v{installed} is selected now. "
                    "Restore the lock file that it was made with, or plan again.",
                )
        plan = replace(self.plan, schemas=schemas)
        await learn_plan(root, plan)
        return plan

    async def to_apply(self, session: Session, current: Root) -> Plan:
        """The plan, checked against the state as it is now. `session` is open on `self.root(current)`."""
        if current.workspace != self.workspace:
            raise error(
                "Saved plan is for another workspace",
                f'The plan was made in "{self.workspace}", but "{current.workspace}" is selected. '
                f"Apply it with -workspace={self.workspace}.",
            )
        if self.lineage and session.state.lineage != self.lineage:
            raise error(
                "Saved plan does not match the given state",
                "The plan was made from a state of another lineage. Plan again.",
            )
        if (session.state.lineage, session.state.serial) != (self.lineage, self.serial):
            raise error("Saved plan is stale", "The state has changed since the plan was made. Plan again.")
        plan = await self._with_schemas(session.root, session.plugins)
        return replace(plan, config=session.root.config, variables=self._variables(session.root, current))

    def _variables(self, planned: Root, current: Root) -> dict[str, Value]:
        module, values = planned.config.module, dict(self.plan.variables)
        given = current.code.inputs.resolve(module, lambda warning: None)
        flagged = current.code.flagged_inputs.resolve(module, lambda warning: None)
        for name, variable in module.variables.items():
            if variable.ephemeral:
                value = given[name].value if name in given else None
                if value is None and name not in self.ephemeral:
                    value = variable.default
                if value is None:
                    raise error(
                        "No value for required variable",
                        f'"{name}" is ephemeral, so the plan lacks its value. Give it again, as with -var.',
                        variable.block.header,
                    )
                values[name] = value.marked(EPHEMERAL)
            elif name in flagged and not same(
                prepare_variable(variable, flagged[name].value), prepare_variable(variable, values.get(name))
            ):
                raise error(
                    "Can't change variable when applying a saved plan",
                    f'The plan was made with another value for "{name}". Leave it out, or plan again.',
                )
        return values


def read_plan(root: Root, name: str) -> SavedPlan:
    return decode_saved_plan(root, name, root.read_file(name))


def write_plan(root: Root, name: str, saved: SavedPlan) -> None:
    write_plan_file(root.workdir.root, name, encode_saved_plan(root, saved))


def encode_saved_plan(root: Root, saved: SavedPlan) -> bytes:
    document = {
        "plan": encode_plan(saved.plan),
        "configuration": saved.snapshot,
        "providers": {str(source): version for source, version in saved.providers.items()},
        "backend": json.dumps(saved.backend.to_json()),
        "workspace": saved.workspace,
        "lineage": saved.lineage,
        "serial": saved.serial,
        "ephemeral": saved.ephemeral,
        "guards": saved.guards.encode(root.workdir),
    }
    body = root.encryption.plan.encrypt(zlib.compress(msgpack.packb(document), 1))
    return b"%s%d\n%s" % (MAGIC, FORMAT_VERSION, body)


def write_plan_file(folder: Path, name: str, data: bytes) -> None:
    with disk_errors("Failed to write plan file"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_file(folder / name, data, PRIVATE)


def is_plan(data: bytes) -> bool:
    """Whether this is a saved plan, of trueup's or of a peer's."""
    return data.startswith((MAGIC, STACK_MAGIC, _ZIP))


def decode_saved_plan(root: Root, name: str, data: bytes) -> SavedPlan:
    if data.startswith(_ZIP):
        raise _unreadable(name, "is a plan that Terraform or OpenTofu saved, which only that tool can use")
    if data.startswith(STACK_MAGIC):
        raise _unreadable(name, 'is the plan of a stack, which "trueup stack apply" carries out')
    if not data.startswith(MAGIC):
        raise _unreadable(name, "is not a plan that trueup saved")
    version, _, body = data.removeprefix(MAGIC).partition(b"\n")
    if version not in [b"%d" % known for known in range(1, FORMAT_VERSION + 1)]:
        raise _unreadable(name, "was saved by a newer trueup, or was damaged on its way here")
    packed = _cipher(root, body).decrypt(body, name).data
    try:
        inflater = zlib.decompressobj()
        document = msgpack.unpackb(inflater.decompress(packed, MAX_PLAN_BYTES), use_list=False)
        if inflater.eof:  # Only then has the checksum been compared.
            return SavedPlan(
                decode_plan(document["plan"]),
                document["configuration"],
                {ProviderSource.parse(source): version for source, version in document["providers"].items()},
                BackendChoice.from_json(json.loads(document["backend"])),
                document["workspace"],
                document["lineage"],
                document["serial"],
                document["ephemeral"],
                Guards.decode(document["guards"], root.workdir) if "guards" in document else Guards(),
            )
    except (zlib.error, ValueError, LookupError, TypeError):
        pass
    raise _unreadable(name, "is damaged")


def _cipher(root: Root, body: bytes) -> Cipher:
    """A plan in the clear still works when the folder's files no longer load, since it has its own copy."""
    try:
        _ = root.module
    except TrueupError:
        if is_encrypted(body):
            raise
        return NO_CIPHER
    return root.encryption.plan


def _unreadable(name: str, fault: str) -> TrueupError:
    return error(
        f'Failed to load "{name}" as a plan file', f'It {fault}. Make one with "trueup plan -out=FILE".'
    )
