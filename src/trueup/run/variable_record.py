"""Which values of the root's variables each object was made with.

A revert of drift takes an object's arguments from the state, so it needs none of the `-var` flags that the
apply had. But the state says nothing of how the provider was configured, or of what the provisioners were
told. Those are evaluated afresh, and with other variables they would act on another environment.

So an apply records, beside the state, a digest of the variables that reach each object's provider, and one of
those that reached its provisioners. A digest is salted and slow to compute, since a value may be a password.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterable
from contextlib import suppress

import msgspec

from trueup.base.addresses import Instance, Mode
from trueup.base.diagnostics import TrueupError
from trueup.config.loading.inputs import prepare_variable
from trueup.config.model import Config, Variable
from trueup.engine.changes import Action, Plan
from trueup.engine.graph.digraph import reachable
from trueup.engine.graph.loading import Graph
from trueup.engine.graph.nodes import Node, ResourceNode, TriggerNode, ValidationNode, VariableNode
from trueup.hcl.syntax.references import references
from trueup.state.encryption.cipher import unsealed
from trueup.state.format.model import State, StoredObject
from trueup.state.session.bundle import StateBundle
from trueup.state.session.session import StateSession
from trueup.state.sidecars import FORMAT_VERSION, VARIABLES, decode_own
from trueup.values.json import to_plain

_NAME = "The record of variables"


class Digests(msgspec.Struct, array_like=True):
    id: str
    """Of the object's ID, so that nothing is claimed of one that another tool has put in its place."""
    provider: str
    provisioners: str
    """Empty if no variable reaches them, or if trueup did not create the object."""


class _Document(msgspec.Struct, omit_defaults=True):
    version: int
    objects: dict[str, Digests]
    salt: str = ""
    """The lineage of the state that this one was split from, whose digests it took. Empty for its own."""


class VariableRecord:
    """What the applies to one state recorded, beside the variables that one plan has."""

    def __init__(self, bundle: StateBundle, lineage: str, plan: Plan) -> None:
        self._bundle, self._lineage, self._plan = bundle, lineage, plan
        self._document, self._has_old_key = _read(bundle)
        self._objects = self._document.objects
        self._digests: dict[tuple[str, ...], str] = {(): ""}

    def recorded(self, address: Instance, stored: StoredObject | None) -> Digests | None:
        digests = self._objects.get(str(address))
        return digests if digests and stored and digests.id == _id_digest(stored) else None

    def digest(self, names: tuple[str, ...]) -> str:
        """Of the values that the plan has for these variables. An ephemeral value leaves no trace."""
        if names not in self._digests:
            assert self._plan.config
            declared = self._plan.config.module.variables
            values = {
                name: to_plain(prepare_variable(declared[name], self._plan.variables[name]).deeply_unmarked())
                for name in names
                if not declared[name].ephemeral
            }
            text = json.dumps(values, sort_keys=True, default=str).encode()
            salt = (self._document.salt or self._lineage).encode()
            self._digests[names] = hashlib.scrypt(text, salt=salt, n=1 << 13, r=8, p=1, dklen=12).hex()
        return self._digests[names]

    def note_apply(self, graph: Graph, applied: State, finished: bool) -> None:
        """Record the plan's variables for the objects that its apply wrote, or had no need to change."""
        # An object that was deleted by hand leaves the state with any refresh, and may yet be reverted.
        present = {str(address.instance) for address in applied.objects}
        ended = {str(address.instance) for address in self._plan.prior_state.objects} - present
        wanted = {
            name: digests
            for name, digests in self._objects.items()
            if name in present or (name not in ended and Instance.parse(name).block in graph.resources)
        }
        reaching: dict[ResourceNode, tuple[tuple[str, ...], tuple[str, ...]]] = {}
        for change in self._plan.changes:
            node, stored = graph.resources.get(change.address.block), applied.objects.get(change.object)
            if not (node and stored) or change.deposed or change.address.resource.mode is not Mode.MANAGED:
                continue
            before = self._plan.prior_state.objects.get(change.object)
            if not finished and stored == before and change.action is not Action.NOOP:
                continue
            if node not in reaching:
                users = graph.users(node)
                reaching[node] = provider_variables(node, users), provisioner_variables(node)
            provider, provisioners = reaching[node]
            earlier = self.recorded(change.moved_from or change.address, before)
            kept = earlier.provisioners if earlier else ""
            if provider or provisioners:
                made_with = self.digest(provisioners) if change.action.creates else kept
                wanted[str(change.address)] = Digests(_id_digest(stored), self.digest(provider), made_with)
        # Without the record a revert refuses, which is no reason for an apply to fail.
        with suppress(TrueupError):
            if wanted and (wanted != self._objects or self._has_old_key):
                _write(self._bundle, _Document(FORMAT_VERSION, wanted, self._document.salt))
            elif self._objects and not wanted:
                self._bundle.sidecar.delete(VARIABLES)


def hand_over_variables(old: StateSession, new: StateSession, takes: Callable[[Instance], bool]) -> None:
    """Give a state that is split from another the record of the objects that it takes."""
    document, _ = _read(old.bundle)
    if taken := {name: own for name, own in document.objects.items() if takes(Instance.parse(name))}:
        _write(new.bundle, _Document(FORMAT_VERSION, taken, document.salt or old.state.lineage))


def _read(bundle: StateBundle) -> tuple[_Document, bool]:
    """The record, and whether it is due to be encrypted anew. One that can't be read shows nothing."""
    with suppress(TrueupError):
        if data := bundle.sidecar.get(VARIABLES):
            data, has_old_key = unsealed(bundle.cipher, data, _NAME)
            return decode_own(data, _Document, _NAME), has_old_key
    return _Document(FORMAT_VERSION, {}), False


def _write(bundle: StateBundle, document: _Document) -> None:
    bundle.sidecar.put(VARIABLES, bundle.cipher.encrypt(msgspec.json.encode(document)))


def may_need_record(config: Config) -> bool:
    """Whether the code has variables, and anything that they could reach unseen by the state."""
    return bool(config.module.variables) and any(
        call.module.providers
        or any(block.provisioners or block.action_triggers for block in call.module.resources.values())
        for call in config.walk()
    )


def provider_variables(node: ResourceNode, neighbours: Iterable[Node]) -> tuple[str, ...]:
    """The variables that reach a block's provider, or its actions, whose triggers are among `neighbours`.

    Ephemeral ones are left out: they are credentials, and are meant to differ from run to run.
    """
    triggers = [other for other in neighbours if isinstance(other, TriggerNode) and other.subject is node]
    variables = _root_variables([node.provider.node, *triggers])
    return tuple(sorted(variable.name for variable in variables if not variable.ephemeral))


def provisioner_variables(node: ResourceNode) -> tuple[str, ...]:
    """The variables that reach the provisioners that run when a block's instance is created."""
    written = [
        reference
        for call in node.provisioners
        if not call.block.on_destroy
        for decoder in filter(None, (call.decoder, call.connection))
        for reference in decoder.references()
    ]
    if (for_each := node.block.repetition.for_each) and any(each.root == "each" for each in written):
        written += references(for_each)
    spans = {reference.span for reference in written}
    read = [source for source, reference in node.uses if reference.span in spans]
    return tuple(sorted(variable.name for variable in _root_variables(read)))


def _root_variables(nodes: Iterable[Node]) -> list[Variable]:
    """The root's variables that these nodes need, short of managed objects, whose values the state gives."""

    def needs(node: Node) -> Iterable[Node]:
        is_managed = isinstance(node, ResourceNode) and node.address.resource.mode is Mode.MANAGED
        return () if is_managed or isinstance(node, ValidationNode) else node.needs

    reached = reachable(nodes, needs)
    return [node.variable for node in reached if isinstance(node, VariableNode) and not node.config.path]


def _id_digest(stored: StoredObject) -> str:
    identifier = json.loads(stored.attributes or b"{}").get("id")
    return hashlib.sha256(json.dumps(identifier).encode()).hexdigest()[:8]
