"""The places where a caller may have a say in a plan, as a drift survey, a revert, a trial and a stack do."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from datetime import datetime
from typing import Protocol

from trueup.base.addresses import Instance, ObjectAddress
from trueup.config.loading.inputs import Input
from trueup.engine.calls.gate import Connection, Gate
from trueup.engine.changes import Change, Plan, Reason
from trueup.engine.evaluation.configuring import Configurations
from trueup.engine.evaluation.frame import Frame
from trueup.engine.evaluation.run import Run
from trueup.engine.evaluation.subject import Subject
from trueup.engine.graph.loading import Graph
from trueup.engine.graph.nodes import ProviderNode
from trueup.engine.planning.diff import Diff
from trueup.engine.planning.refresh import Refresher
from trueup.providers.protocol import Remote
from trueup.values.value import Value


class Planning(Protocol):
    """What hooks may use of the plan that is under way."""

    run: Run
    gate: Gate
    graph: Graph
    variables: Mapping[str, Input]
    root: Frame
    plan: Plan
    refresher: Refresher
    providers: Configurations

    def add(self, change: Change) -> None: ...

    async def diff_from(self, subject: Subject, prior: Remote) -> Diff: ...


class Hooks:
    """As it stands, it gives an ordinary plan. A subclass overrides what it needs, and serves one plan.

    A hook that is given `usual` may call it for what the planner would do, or answer in its place.
    """

    protects = True
    """Whether a delete that `prevent_destroy` forbids is an error."""
    conditions_stop = True
    """If not, a failed condition is only a warning."""
    skips_unknown = False
    """If so, a block whose `count` or `for_each` isn't known has no instances. Only a refresh may ask it."""
    plans_imports = True
    plans_actions = True
    time: datetime | None = None
    """What `plantimestamp()` gives, if not the present."""
    planning: Planning

    def start(self, planning: Planning) -> None:
        """Called before anything is evaluated."""
        self.planning = planning

    async def finish(self) -> None:
        """Called when every block is planned or has failed, while the gate still gives turns."""

    def instance(self, subject: Subject, usual: Callable[[], Awaitable[Value]]) -> Awaitable[Value]:
        """Plan a selected instance of any mode, and give the value that references to it see."""
        return usual()

    def surplus(self, address: ObjectAddress, usual: Callable[[], Awaitable[None]]) -> Awaitable[None]:
        """Plan for a stored object that the code no longer has."""
        return usual()

    def difference(
        self,
        subject: Subject,
        connection: Connection,
        prior: Remote,
        force: Reason | None,
        usual: Callable[[], Awaitable[Diff]],
    ) -> Awaitable[Diff]:
        """Ask the provider what a configuration would do to an object."""
        return usual()

    def read_data(
        self, subject: Subject, connection: Connection, usual: Callable[[], Awaitable[Value]]
    ) -> Awaitable[Value]:
        """Read a data source."""
        return usual()

    def was_stored(self, address: Instance) -> bool:
        """Whether the real state has an object that the one being planned lacks. It is not imported again."""
        return False

    def known_import(self, address: Instance) -> tuple[Remote, str | Value] | None:
        """What an `import` block to this address would find, and its ID, if no provider need be asked."""
        return None

    def note_change(self, change: Change) -> bool:
        """Hear of a change. Gives whether it may defer data sources and set off `replace_triggered_by`."""
        return True

    def check_provider(self, frame: Frame, node: ProviderNode) -> None:
        """Raise to keep a provider from being configured."""


class BareRefresh(Hooks):
    """For the `refresh` command, which works even where new code can't be planned before an apply."""

    skips_unknown = True
