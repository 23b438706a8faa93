"""What a worker is asked to do with one unit, and what it answers. All of it is plain data."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from trueup.base.diagnostics import Diagnostic, Severity, TrueupError
from trueup.render.style import PLAIN, Style
from trueup.render.tally import Tally
from trueup.run.request import RunRequest

if TYPE_CHECKING:
    import asyncio

    from trueup.render.markdown import Review
    from trueup.repository.environments import Environment
    from trueup.repository.project import Checkout
    from trueup.run.root import Root
    from trueup.stacks.draft import Proposal


class Step(StrEnum):
    INSPECT = "inspect"
    PLAN = "plan"
    APPLY = "apply"
    DRIFT = "drift"
    ERRAND = "errand"
    COMPARE = "compare"
    """An errand for which no provider is installed, since that could change the lock file."""
    WATCH = "watch"
    """An errand that is run even if the root's modules or providers can't be installed."""


@dataclass(frozen=True)
class Request:
    """What the command line says, which holds for every unit."""

    for_roots: RunRequest = field(default_factory=RunRequest)
    """The part that `environment_root` passes on to each root. Its files are named from the stack's top."""
    backend_config: tuple[str, ...] = ()
    destroy: bool = False
    refresh: bool = True
    minimal_refresh: bool = False
    will_apply: bool = False
    """Whether what would stop an apply is an error in a plan, and not a warning."""
    saves: bool = False
    markdown: bool = False
    unmanaged: bool = False
    unmanaged_types: tuple[str, ...] = ()
    everything: bool = False
    style: Style = PLAIN

    @property
    def workspace(self) -> str | None:
        return self.for_roots.confirmed_workspace

    @property
    def commands(self) -> tuple[str, ...]:
        """Those that Terragrunt is told to run in its units."""
        return ("plan", "destroy" if self.destroy else "apply") if self.will_apply else ("plan",)

    @property
    def var_files(self) -> list[str]:
        return [text for kind, text in self.for_roots.variable_flags if kind == "var-file"]


class Outputs(NamedTuple):
    """What a unit's outputs will be once its plan is applied."""

    type: bytes
    data: bytes
    secrets: frozenset[str]
    public: frozenset[str]
    """The names of those that are not sensitive."""


@dataclass(frozen=True)
class Job:
    step: Step
    unit: Environment
    request: Request
    identity: str | None = None
    """That of the unit's state, as it was inspected."""
    upstream: Mapping[str, Outputs] = field(default_factory=dict)
    """By the identity of each state."""
    approved: bytes = b""
    elsewhere: tuple[bytes, ...] = ()
    awaited: tuple[str, ...] = ()
    """The roots before it whose outputs will change, which Terragrunt can read only once they have."""
    resumed: bool = False
    """Whether a worker began this job before, and was lost."""
    errand: Errand | None = None
    command: str | None = None
    """The ID of the command, if the job may take the repository's files as its earlier jobs read them."""


@dataclass
class Outcome:
    """Each step fills in its own part, as far as it got."""

    diagnostics: list[Diagnostic] = field(default_factory=list)
    identity: str | None = None
    location: str = ""
    backend: str = ""
    reads: set[str] | None = None
    """The identities of the states that it reads. None if that could not be told."""
    modules: tuple[str, ...] = ()
    variables: frozenset[str] = frozenset()
    states: Mapping[str, bytes] = field(default_factory=dict)
    """Those of all its folder's workspaces, by identity, for a search for unmanaged objects."""
    text: str = ""
    tally: Tally | None = None
    has_changes: bool = False
    changes_outputs: bool = False
    is_terragrunt: bool = False
    changes: list[dict[str, Any]] = field(default_factory=list)
    unread: int = 0
    """How many objects `-minimal-refresh` left unread."""
    outputs: Outputs | None = None
    saved: bytes = b""
    review: Review | None = None
    file_hashes: Mapping[str, str] = field(default_factory=dict)
    report: dict[str, Any] | None = None
    drifted: int = 0
    unmanaged: dict[str, tuple[bytes, str]] = field(default_factory=dict)
    """By each finding's key, a digest of the object, and the text that `text` leaves out."""
    proposal: Proposal | None = None
    product: Any = None
    """What an errand hands back to the code that sent it. It may hold secrets, and is never shown."""

    @classmethod
    def of(cls, problem: TrueupError) -> Outcome:
        return cls(list(problem.diagnostics))

    @property
    def errors(self) -> list[Diagnostic]:
        return [each for each in self.diagnostics if each.severity is Severity.ERROR]


class Site(NamedTuple):
    """Where an errand runs."""

    root: Root
    job: Job
    checkout: Checkout
    stop: asyncio.Event
    outcome: Outcome


class Errand(Protocol):
    """Work in one root that a command defines for itself. Its fields are plain data."""

    async def run(self, site: Site) -> None: ...


class Workers(Protocol):
    capacity: int | None
    """How many jobs may be handed over at once, if there is a limit."""

    async def run(self, job: Job, say: Callable[[str], None], stop: asyncio.Event) -> Outcome:
        """`say` gets whole lines of progress. Once `stop` is set, the job drains."""
