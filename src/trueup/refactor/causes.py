"""Why each object in a plan is deleted or replaced.

A cause names places and attributes, and never a value.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from trueup.base.addresses import ConfigResource, Mode, ObjectAddress, ProviderSource
from trueup.base.diagnostics import Span
from trueup.engine.changes import Action, Change, Plan, Reason
from trueup.engine.graph.loading import Graph
from trueup.engine.graph.nodes import ResourceNode
from trueup.engine.planning.removals import Removals
from trueup.refactor.sources import Source, SourceFinder
from trueup.refactor.suspects import Suspects
from trueup.state.format.model import State
from trueup.values import json
from trueup.values.equality import same
from trueup.values.paths import Path, child, find, path_text
from trueup.values.types import Kind
from trueup.values.value import NULL, Value

_FIXED = {
    Reason.TAINTED: "it is tainted",
    Reason.REQUESTED: "-replace asks for it",
    Reason.NO_BLOCK: "its block is no longer in the code",
    Reason.NO_MODULE: "its module instance is no longer in the code",
    Reason.NO_MOVE_TARGET: "a moved block sends it to an address that is not in the code",
}
_REPETITION = {
    Reason.COUNT_INDEX: "its index is past the count",
    Reason.EACH_KEY: "its key is no longer in the for_each",
    Reason.NOT_ENABLED: "it is no longer enabled",
    Reason.WRONG_REPETITION: "count or for_each was added or removed",
}


class Cause(NamedTuple):
    text: str
    upstream: Change | None = None
    """The change that this one follows from."""


class Versions(NamedTuple):
    applied: Mapping[ProviderSource, str]
    """The providers' versions in the last whole apply."""
    current: Mapping[ProviderSource, str]


class Causes:
    def __init__(self, plan: Plan, graph: Graph, stored: State, versions: Versions) -> None:
        """`stored` is the state as it was before the providers upgraded it."""
        self._graph = graph
        self._plan = plan
        self._stored = stored
        self._versions = versions
        self._source_finder = SourceFinder(graph)
        self._suspects = Suspects(plan)
        self._removals = Removals(graph.modules[()].config)
        self._drift = {change.address: change for change in plan.drift}
        self._changing: defaultdict[ConfigResource, dict[object, Change]] = defaultdict(dict)
        """Each block's changes, by module instance and key, by module instance, and under None."""
        for change in plan.changes:
            if change.action not in (Action.NOOP, Action.DELETE, Action.FORGET):
                module, _, key = change.address
                for place in ((module, key), module, None):
                    self._changing[change.address.block].setdefault(place, change)
        self._causes: dict[Change, list[Cause]] = {}
        self._origins: dict[Change, Change] = {}

    def of(self, change: Change) -> list[Cause]:
        if change not in self._causes:
            self._causes[change] = list(dict.fromkeys(self._find(change)))
        return self._causes[change]

    def origin(self, change: Change) -> Change:
        """The change at the head of the chain that leads to this one."""
        chain = [change]
        while chain[-1] not in self._origins:
            upstream = next((cause.upstream for cause in self.of(chain[-1]) if cause.upstream), None)
            if upstream is None:
                self._origins[chain[-1]] = chain[-1]
            else:
                chain.append(upstream)
        self._origins.update(dict.fromkeys(chain, self._origins[chain[-1]]))
        return self._origins[change]

    def _find(self, change: Change) -> Iterator[Cause]:
        node = self._graph.resources.get(change.address.block)
        if change.action is Action.DELETE or node is None:
            yield Cause(self._why_deleted(change, node))
        elif change.action is Action.CREATE:
            is_gone = change.address in self._drift
            yield Cause(
                "it was deleted outside trueup"
                if is_gone
                else f"it is new at {_line(node.block.block.header)}"
            )
        elif change.action is Action.READ:
            upstream = self._upstream(change, self._source_finder.of_block(node), is_unknown=True)
            yield _follows("it", upstream) if upstream else Cause("it can be read only during the apply")
        elif change.reason in _FIXED:
            yield Cause(_FIXED[change.reason])
        elif change.reason is Reason.TRIGGERED:
            upstream = self._upstream(change, self._source_finder.of_triggers(node), is_unknown=True)
            name = f"replace_triggered_by at {_line(node.block.replace_triggered_by[0].span)}"
            yield _follows(name, upstream) if upstream else Cause(f"{name} calls for it")
        else:
            for path in change.replace_paths or _updated(change, node):
                yield self._why_changed(change, node, path)

    def _why_deleted(self, change: Change, node: ResourceNode | None) -> str:
        if change.deposed:
            return "an earlier replacement left it behind"
        if removed := self._removals.find(change.address):
            return f"the removed block at {_line(removed[1].block.header)} asks for it"
        if node and change.reason in _REPETITION:
            repetition = node.block.repetition
            expr = repetition.count or repetition.for_each or repetition.enabled
            return f"{_REPETITION[change.reason]} at {_line(expr.span if expr else node.block.block.header)}"
        # A generated block has no node, so a reason for replacing its object can come here too.
        return _FIXED.get(change.reason or Reason.NO_BLOCK, "its generated block differs from it")

    def _why_changed(self, change: Change, node: ResourceNode, path: Path) -> Cause:
        name, attribute = _shown(change, path), str(path[0]) if path else ""
        upgrade = self._upgrade(change)
        also = f" (or it comes of {upgrade})" if upgrade else ""
        drift = self._drift.get(change.address)
        if drift and _differs(drift, path):
            return Cause(f"{name} was changed outside trueup{also}")
        is_unknown = not (find(change.after, path) or NULL).is_wholly_known
        trace = self._source_finder.of_attribute(node, attribute)
        if upstream := self._upstream(change, trace.sources, is_unknown):
            return _follows(name, upstream)
        is_written = attribute in node.decoder.attributes or any(
            node.decoder.blocks.get(attribute, (0, ()))[1]
        )
        header = node.block.block.header
        if upgrade and not is_written:
            return Cause(f"{name} is not set at {_line(header)}, and changes with {upgrade}")
        if upgrade and self._was_rewritten(change, attribute):
            return Cause(f"{name} was rewritten in the state by {upgrade}")
        if not is_written:
            return Cause(f"{name} is no longer set at {_line(header)}")
        edited = self._suspects.among(trace.origins, change, attribute)
        through = f", from {', '.join(edited)}" if edited else ""
        return Cause(f"{name} is changed by {_line(node.decoder.span_of(path) or header)}{through}{also}")

    def _upstream(self, change: Change, sources: list[Source], is_unknown: bool) -> Change | None:
        """A change to something that the value reads. For a known value, that very attribute must change."""
        module, _, key = change.address
        for source in sources:
            changing = self._changing[source.node.address]
            depth = len(source.node.config.path)
            home = module[:depth] if source.node.config.path == change.address.block.module[:depth] else None
            places: list[object] = [(home, key), (home, None), home]
            if source.key is not None and home is not None:
                places = [(home, source.key)]
            for found in filter(None, map(changing.get, places)):
                if _differs(found, (source.attribute,)) if source.attribute else is_unknown:
                    return found
        return None

    def _upgrade(self, change: Change) -> str:
        source = change.provider.source
        old, new = (versions.get(source) for versions in self._versions)
        if old:
            return f"the upgrade of {source.short} from {old} to {new}" if old != new else ""
        # With no record, as after another tool's apply, an older schema is the only sign.
        stored = self._stored.objects.get(ObjectAddress(change.moved_from or change.address))
        is_older = (
            stored and stored.schema_version < self._plan.schema(change.provider, change.address).version
        )
        return f"the upgrade of {source.short} to {new}" if is_older else ""

    def _was_rewritten(self, change: Change, attribute: str) -> bool:
        stored = self._stored.objects.get(ObjectAddress(change.moved_from or change.address))
        upgraded = self._plan.previous_state.objects.get(change.object)
        if not stored or not upgraded:
            return False  # This very plan imports it.
        old, new = (json.loads(each.attributes or b"{}").get(attribute) for each in (stored, upgraded))
        return bool(old != new)


def fate(change: Change) -> str:
    if change.action.replaces:
        return "replaced"
    names = {Action.CREATE: "created", Action.UPDATE: "updated", Action.READ: "read again"}
    return names.get(change.action, "destroyed")


def _follows(name: str, upstream: Change) -> Cause:
    return Cause(f"{name} depends on {upstream.address.block}, which is {fate(upstream)}", upstream)


def _updated(change: Change, node: ResourceNode) -> list[Path]:
    """What an update changes, leaving out what the provider then works out."""
    if change.address.resource.mode is not Mode.MANAGED:
        return []
    paths: list[Path] = [(name,) for name in change.before.data if _differs(change, (name,))]
    return [path for path in paths if path[0] in node.decoder.attributes] or paths[:1]


def _differs(change: Change, path: Path) -> bool:
    return not same(find(change.before, path) or NULL, find(change.after, path) or NULL)


def _shown(change: Change, path: Path) -> str:
    """The path, short of any step that is itself a value: a set's element, or a key of a sensitive map."""
    sides: list[Value] = [change.before, change.after]
    for length, step in enumerate(path):
        if length and any(side.marks or side.type.kind is Kind.SET for side in sides):
            path = path[:length]
            break
        sides = [child(side, step) or NULL for side in sides]
    return path_text(path).removeprefix(".") or "its configuration"


def _line(span: Span) -> str:
    return f"{span.source.name}:{span.line}"
