"""What a command was told about the root that it runs in."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from trueup.base.addresses import Target
from trueup.config.loading.inputs import VariableFlag
from trueup.state.backends.choice import BackendChoice
from trueup.state.backends.local import LocalPaths
from trueup.values.value import Value


@dataclass(frozen=True)
class RunRequest:
    """The flags of one command, as plain data."""

    variable_flags: Sequence[VariableFlag] = ()
    values: Mapping[str, Value] = field(default_factory=dict)
    """Variables' values that win over all others."""
    chosen_workspace: str | None = None
    """A workspace for this command alone, in place of the selected one."""
    chosen_environment: str | None = None
    """One that the settings state, which then gives the workspace, variables files and backend."""
    may_create_workspace: bool = False
    """Whether the chosen one need not exist yet, as when the settings list it."""
    confirmed_workspace: str | None = None
    """The workspace that the user named for this very command, as a protected one requires."""
    chosen_backend: BackendChoice | None = None
    """A backend for this command alone, in place of the one that `init` recorded."""
    allow_destroy: tuple[Target, ...] = ()
    """What may be deleted though its type is protected."""
    code_folder: str = "."
    """Where the root module's files are, from the folder that the run is in, as `import -config` says."""
    queries: bool = False
    """Whether `.tfquery.hcl` files are part of the configuration."""
    test_directory: str = "tests"
    local_paths: LocalPaths | None = None
    lock: bool = True
    lock_timeout: float = 0.0
    fresh_state: bool = False
    parallelism: int | None = None
    """The most calls at once. If none is given it is 10, and refreshes may go beyond that."""
    roots_at_once: int = 1
    """How many roots of a stack may be running, with this one."""
    may_widen: bool = True
    """If not, refreshes stay at 10 though no `parallelism` is given."""
