"""A trial: the plan that edited code would have, made to be judged and never to be applied.

Adopting drift, finding renames and splitting a root each try edits before they write any. A search makes many
trials that differ in a line or two, so they share a `Memory`, and a provider is asked only what is new.
What makes a trial acceptable is the caller's business.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Container, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from trueup.base.addresses import Instance, Mode, ModuleInstance, ObjectAddress, ProviderConfig
from trueup.base.diagnostics import TrueupError, error
from trueup.config.loading.inputs import Input
from trueup.engine.calls.gate import Connection
from trueup.engine.changes import Change, Plan, PlanOptions, Reason
from trueup.engine.evaluation.expansion import for_each_items, key_names
from trueup.engine.evaluation.frame import Frame
from trueup.engine.evaluation.run import Run
from trueup.engine.evaluation.subject import Subject
from trueup.engine.graph.loading import Graph, load_graph
from trueup.engine.graph.nodes import ProviderNode
from trueup.engine.plan import PlanFailed, plan_with
from trueup.engine.planning.diff import Diff
from trueup.engine.planning.hooks import Hooks, Planning
from trueup.engine.planning.planner import Planner
from trueup.engine.validate import validate
from trueup.providers.protocol import Remote
from trueup.state.format.model import State
from trueup.values.value import Value, tuple_of


@dataclass
class Memory:
    """What providers have answered, for any number of trials to use and add to."""

    time: datetime | None = None
    """What `plantimestamp` gives in every trial. If it is None, the first one sets it."""
    objects: dict[ObjectAddress, Remote] = field(default_factory=dict)
    """Stored objects as they have been read already."""
    imports: dict[Instance, tuple[Remote, str | Value]] = field(default_factory=dict)
    """What an `import` block to each address would find, and its ID."""
    differences: dict[object, Diff] = field(default_factory=dict)
    """By `plan_question`."""
    reads: dict[tuple[Instance, Connection, Value], Value] = field(default_factory=dict)
    """Of data sources, by their configurations."""
    settings: dict[ProviderConfig, Value] = field(default_factory=dict)
    """Of each provider, as the first trial with `Terms.alters` found them."""
    deleted: Container[Instance] = ()
    """Stored objects that were read as gone, and so are not in the state that the trials are given."""


class Fence(NamedTuple):
    """Only `free` instances may be configured otherwise than in an earlier trial.

    Any other that is keeps its earlier result, and no provider sees the edited value.
    """

    earlier: Trial
    free: Container[Instance]


@dataclass(frozen=True)
class Terms:
    """How a trial departs from an ordinary plan."""

    refresh: bool = False
    validates: bool = True
    protects: bool = True
    """Whether `prevent_destroy` stops it."""
    conditions_stop: bool = True
    alters: Callable[[Value, Value], object] | None = None
    """Whether a configuration differs from an earlier one. Given this, no provider's settings may."""
    fence: Fence | None = None
    """It needs `alters`."""


class Reconfigured(NamedTuple):
    """A provider whose own settings an edit would change."""

    address: ProviderConfig
    before: Value
    after: Value


@dataclass(eq=False)
class Trial:
    """The outcome. If there is a `failure`, the rest is as far as the plan got."""

    run: Run
    graph: Graph
    plan: Plan
    root: Frame = field(init=False)
    failure: PlanFailed | None = None
    subjects: dict[Instance, Subject] = field(default_factory=dict)
    changes: dict[ObjectAddress, Change] = field(default_factory=dict)
    """Of managed objects."""
    differences: dict[Instance, Diff] = field(default_factory=dict)
    values: dict[Instance, Value] = field(default_factory=dict)
    reconfigured: list[Reconfigured] = field(default_factory=list)

    def frame_of(self, module: ModuleInstance) -> Frame:
        frame = self.root
        for name, key in module:
            frame = frame.children[name][key]
        return frame


async def try_plan(
    run: Run, state: State, variables: Mapping[str, Input], terms: Terms, memory: Memory
) -> Trial:
    """Plan the whole configuration. It raises only if the code is not valid, or the run is stopped."""
    graph = await load_graph(run, state)
    if terms.validates:
        await validate(run, graph)
    hooks = _TrialHooks(terms, memory)
    planner = Planner(run, graph, variables, state, PlanOptions(refresh=terms.refresh), hooks)
    try:
        await plan_with(planner)
    except PlanFailed as failure:
        # It has no root module if the failure came before anything was evaluated.
        if run.stop.is_set() or not hasattr(planner, "root"):
            raise
        hooks.trial.failure = failure
    hooks.trial.root = planner.root
    return hooks.trial


def plan_question(subject: Subject, connection: Connection, prior: Value, force: Reason | None) -> object:
    """All that can differ between two plans of an instance."""
    block = subject.node.block
    ignored = block.ignore_all, *(path for path, _ in block.ignore_changes)
    return (
        subject.address,
        connection,
        subject.config,
        None if prior.is_null else prior,
        ignored,
        force,
        block.destroy,
    )


class _TrialHooks(Hooks):
    trial: Trial

    def __init__(self, terms: Terms, memory: Memory) -> None:
        self.protects, self.conditions_stop, self.time = terms.protects, terms.conditions_stop, memory.time
        self._terms = terms
        self._memory = memory

    def start(self, planning: Planning) -> None:
        super().start(planning)
        planning.refresher.assume(self._memory.objects)
        self._memory.time = planning.plan.timestamp
        self.trial = Trial(planning.run, planning.graph, planning.plan)

    def note_change(self, change: Change) -> bool:
        if change.address.resource.mode is Mode.MANAGED:
            self.trial.changes[change.object] = change
        return True

    async def instance(self, subject: Subject, usual: Callable[[], Awaitable[Value]]) -> Value:
        address = subject.address
        self.trial.subjects[address] = subject
        if self._terms.fence and address.resource.mode is not Mode.MANAGED:
            with suppress(TrueupError):  # A precondition may explain it better, in a moment.
                subject.configure(stored=False)
            if earlier := self._fenced_off(subject):
                return earlier.values[address]
        self.trial.values[address] = await usual()
        return self.trial.values[address]

    def _fenced_off(self, subject: Subject) -> Trial | None:
        fence, alters = self._terms.fence, self._terms.alters
        if fence and alters and subject.address not in fence.free and not subject.config.is_null:
            old = fence.earlier.subjects.get(subject.address)
            if old and alters(old.config, subject.config):
                return fence.earlier
        return None

    def was_stored(self, address: Instance) -> bool:
        return address in self._memory.deleted

    def known_import(self, address: Instance) -> tuple[Remote, str | Value] | None:
        return self._memory.imports.get(address)

    async def difference(
        self,
        subject: Subject,
        connection: Connection,
        prior: Remote,
        force: Reason | None,
        usual: Callable[[], Awaitable[Diff]],
    ) -> Diff:
        if earlier := self._fenced_off(subject):
            return earlier.differences[subject.address]
        question, known = plan_question(subject, connection, prior.value, force), self._memory.differences
        if question not in known:
            known[question] = await usual()
        self.trial.differences[subject.address] = known[question]
        return known[question]

    async def read_data(
        self, subject: Subject, connection: Connection, usual: Callable[[], Awaitable[Value]]
    ) -> Value:
        question, known = (subject.address, connection, subject.config), self._memory.reads
        if question not in known:
            known[question] = await usual()
        return known[question]

    def check_provider(self, frame: Frame, node: ProviderNode) -> None:
        """An edit may hold a value from a live object, with which no provider must ever be started."""
        if not self._terms.alters or node.decoder is None or node.block is None:
            return
        if node.block.for_each:
            items = for_each_items(node.block.for_each, frame).items()
            settings = tuple_of([node.decoder.decode(frame.child(key_names(*item))) for item in items])
        else:
            settings = node.decoder.decode(frame)
        before = self._memory.settings.setdefault(node.address, settings)
        if self._terms.alters(before, settings):
            self.trial.reconfigured.append(Reconfigured(node.address, before, settings))
            raise error(f"It would change the settings of {node.address}")
