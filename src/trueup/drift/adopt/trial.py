"""Plans edited code against the objects as a survey read them, asking providers only what is new."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from trueup.addresses import Instance, Mode, ModuleInstance, ObjectAddress, ProviderConfig
from trueup.diagnostics import TrueupError, error
from trueup.drift.origins.likeness import altered_places
from trueup.drift.survey import Survey
from trueup.engine.changes import Change, PlanOptions, Reason
from trueup.engine.evaluation.connections import Connection
from trueup.engine.evaluation.expansion import for_each_items, key_names
from trueup.engine.evaluation.frame import Frame
from trueup.engine.evaluation.subject import Subject
from trueup.engine.graph import Graph, load_graph
from trueup.engine.objects import decode_object
from trueup.engine.plan import plan_with
from trueup.engine.planning.diff import Diff
from trueup.engine.planning.planner import Planner
from trueup.engine.run import Run
from trueup.engine.static.nodes import ProviderNode
from trueup.project.code import Code
from trueup.project.session import Session
from trueup.providers.protocol import Planned, Remote
from trueup.values.value import Value, tuple_of


class Reconfigured(NamedTuple):
    """A provider whose own settings an edit would change."""

    address: ProviderConfig
    before: Value
    after: Value


class Fence(NamedTuple):
    """Only `free` instances may be configured otherwise than in an earlier trial.

    Any other that is keeps its earlier result, and no provider sees the edited value. The verdict faults it.
    """

    earlier: Trial
    free: Container[Instance]


class Bench:
    """What all the trials of one survey share."""

    def __init__(self, session: Session, survey: Survey) -> None:
        self.session = session
        self.survey = survey
        self.strays: dict[Instance, tuple[Remote, str | Value]] = {}
        """What an `import` block to each address would find."""
        self.objects = {
            ObjectAddress(address): Remote(seen.live, stored.private, seen.identity)
            for address, seen in survey.observations.items()
            if (stored := survey.refreshed.objects.get(ObjectAddress(address)))
        }
        self.differences = dict(self._surveyed_differences())
        self.reads = dict(self._surveyed_reads(survey.frame))
        self.settings: dict[ProviderConfig, Value] = {}
        """Of each provider, as the first trial found them."""

    async def prepare(self, code: Code, fence: Fence | None = None) -> Trial:
        run = self.session.run(code)
        if fence and code.module.backend:
            _ = code.backend  # It raises if the edit would choose another state.
        return Trial(self, run, await load_graph(run, self.survey.refreshed), code, fence)

    def _surveyed_differences(self) -> Iterator[tuple[object, Diff]]:
        for change in self.survey.plan.changes:
            seen = self.survey.observations.get(change.address)
            if seen and seen.subject and not seen.edited and change.reason in (None, Reason.CANNOT_UPDATE):
                key = _question(seen.subject, self.survey.connections[change.provider], None)
                planned = Planned(change.after, private=change.private, identity=change.after_identity)
                yield key, Diff(change.action, planned, change.after, change.replace_paths, change.reason)

    def _surveyed_reads(self, frame: Frame) -> Iterator[tuple[object, Value]]:
        for resource, node in frame.module.resources.items():
            expansion = frame.expansions.get(node)
            for key in expansion.items if expansion and resource.mode is Mode.DATA else ():
                address = Instance(frame.address, resource, key)
                stored = self.survey.refreshed.objects.get(ObjectAddress(address))
                if expansion and stored and node in frame.values:
                    config = node.decoder.decode(frame.child(expansion.names(key)))
                    yield (address, config), decode_object(stored, node.schema)
        for call in frame.children.values():
            for child in call.values():
                yield from self._surveyed_reads(child)


class Trial(Planner):
    """It covers the whole configuration whatever was targeted, since an edit may reach anywhere."""

    protects = False

    def __init__(self, bench: Bench, run: Run, graph: Graph, code: Code, fence: Fence | None) -> None:
        super().__init__(run, graph, code.variables, bench.survey.refreshed, PlanOptions(refresh=False))
        self.refresher.assume(bench.objects)
        self._context.plan_time = bench.survey.plan.timestamp
        # Drift that is not being answered may break a condition too. The verdict compares them instead.
        self.conditions_stop = False
        self.subjects: dict[Instance, Subject] = {}
        self.changes: dict[ObjectAddress, Change] = {}
        """Of managed objects."""
        self.reconfigured: list[Reconfigured] = []
        self._bench = bench
        self._fence = fence
        self._diffs: dict[Instance, Diff] = {}
        self._results: dict[Instance, Value] = {}

    async def carry_out(self) -> None:
        await plan_with(self)

    def frame_of(self, module: ModuleInstance) -> Frame:
        frame = self.root
        for name, key in module:
            frame = frame.children[name][key]
        return frame

    def add(self, change: Change) -> None:
        super().add(change)
        if change.address.resource.mode is Mode.MANAGED:
            self.changes[change.object] = change

    async def instance(self, subject: Subject) -> Value:
        address = subject.address
        self.subjects[address] = subject
        if self._fence and address.resource.mode is not Mode.MANAGED:
            with suppress(TrueupError):  # A precondition may explain it better, in a moment.
                subject.configure(stored=False)
            if earlier := self._fenced_off(subject):
                return earlier._results[address]
        self._results[address] = await super().instance(subject)
        return self._results[address]

    def _fenced_off(self, subject: Subject) -> Trial | None:
        if self._fence and subject.address not in self._fence.free and not subject.config.is_null:
            old = self._fence.earlier.subjects.get(subject.address)
            if old and altered_places(old.config, subject.config):
                return self._fence.earlier
        return None

    async def managed(self, subject: Subject, imported: tuple[Remote, str | Value] | None = None) -> Value:
        if subject.address in self.imports:
            imported = imported or self._bench.strays.get(subject.address)
        return await super().managed(subject, imported)

    async def difference(
        self, subject: Subject, connection: Connection, prior: Remote, force: Reason | None, tainted: bool
    ) -> Diff:
        if earlier := self._fenced_off(subject):
            return earlier._diffs[subject.address]
        key, known = _question(subject, connection, force), self._bench.differences
        if key not in known:
            known[key] = await super().difference(subject, connection, prior, force, tainted)
        self._diffs[subject.address] = known[key]
        return known[key]

    async def read(self, subject: Subject, connection: Connection) -> Value:
        key, known = (subject.address, subject.config), self._bench.reads
        if key not in known:
            known[key] = await super().read(subject, connection)
        return known[key]

    async def provider(self, frame: Frame, node: ProviderNode) -> None:
        """No provider is ever started with settings that came from a live value."""
        if node.decoder is None or node.block is None:
            return
        each: Mapping[object, Value] = {}
        if node.block.for_each:
            items = for_each_items(node.block.for_each, frame)
            each = {k: node.decoder.decode(frame.child(key_names(k, v))) for k, v in items.items()}
        settings = tuple_of(each.values()) if node.block.for_each else node.decoder.decode(frame)
        before = self._bench.settings.setdefault(node.address, settings)
        if altered_places(before, settings):
            self.reconfigured.append(Reconfigured(node.address, before, settings))
            raise error(f"It would change the settings of {node.address}")


def _question(subject: Subject, connection: Connection, force: Reason | None) -> object:
    """All that can differ between two plans of an instance."""
    block = subject.node.block
    ignored = block.ignore_all, *(path for path, _ in block.ignore_changes)
    return subject.address, connection, subject.config, ignored, force
