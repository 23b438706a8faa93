"""What every operation of the engine is given."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from trueup.base.workdir import Workdir
from trueup.config.model import Config
from trueup.engine.calls.pacing import Pacing
from trueup.engine.calls.retries import Retries
from trueup.engine.events import Listener
from trueup.providers.protocol import Providers

if TYPE_CHECKING:
    from trueup.base.addresses import Instance, ModuleInstance, ProviderConfig
    from trueup.engine.calls.gate import Connection
    from trueup.engine.evaluation.frame import Frame
    from trueup.values.value import Value


class Harness(Protocol):
    """A test's hold on a run: it may stand in for providers and modules, and it sees every value."""

    async def connection(self, run: Run, address: ProviderConfig, user: Instance) -> Connection | None:
        """The provider for one instance, if not the one that the configuration gives it."""

    def outputs(self, module: ModuleInstance) -> Mapping[str, Value] | None:
        """The outputs of a module, if nothing in it is to be evaluated."""

    def watch(self, root: Frame) -> None:
        """Given each walk's root module, which fills with values as the walk goes."""


@dataclass(frozen=True)
class Run:
    config: Config
    workdir: Workdir
    providers: Providers
    emit: Listener = lambda event: None
    workspace: str = "default"
    parallelism: int = 10
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    """Once set, nothing new starts, providers are asked to stop, and calls in flight are waited for."""
    harness: Harness | None = None
    pacing: Pacing = field(default_factory=Pacing)
    retries: Retries = field(default_factory=Retries)
    edited_files: Mapping[str, str] = field(default_factory=dict)
    """For the trial of an edit: the text that functions read in place of a file's own, by its real path."""

    @property
    def most_refreshes(self) -> int:
        """How many may be under way at once, at the widest."""
        return self.parallelism + (self.pacing.spare.count if self.pacing.spare else 0)
