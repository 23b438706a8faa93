"""Which of the environments that `trueup.hcl` states for a root a command runs in."""

from __future__ import annotations

from collections.abc import Sequence

from trueup.base.diagnostics import error, suggestion
from trueup.base.workdir import Workdir
from trueup.config.settings.file import FILE_NAME, StatedEnvironment
from trueup.state.access.settings import read_flags
from trueup.state.backends.choice import backend_module
from trueup.state.setup.saved_backend import SavedBackend
from trueup.values.json import to_plain


def named_environment(
    stated: Sequence[StatedEnvironment], name: str, workspace: str | None
) -> StatedEnvironment:
    """`workspace` is one that was named as well."""
    by_name = {environment.name: environment for environment in stated}
    if name not in by_name:
        listed = (
            f"It has: {', '.join(by_name)}."
            if by_name
            else f"State it with an environment block in {FILE_NAME}."
        )
        raise error(f'This root has no environment "{name}"', f"{listed}{suggestion(name, by_name)}")
    if workspace not in (None, by_name[name].workspace):
        raise error(
            "The workspace is not the environment's",
            f'"{name}" is in the workspace "{by_name[name].workspace}", not in "{workspace}".',
        )
    return by_name[name]


def environment_in_use(
    stated: Sequence[StatedEnvironment], workspace: str, saved: SavedBackend | None, workdir: Workdir
) -> StatedEnvironment | None:
    """The one whose state the folder is set up for. Its variables must never meet another's state."""
    matching = [
        environment
        for environment in stated
        if environment.workspace == workspace
        and (not environment.backend_config or is_configured_by(saved, environment.backend_config, workdir))
    ]
    if len(matching) > 1:
        names = " and ".join(environment.name for environment in matching)
        raise error(
            "It is not clear which environment this is",
            f"{names} have this workspace and backend, and so would share one state. "
            "Give each a workspace or a backend_config of its own.",
        )
    return matching[0] if matching else None


def is_configured_by(saved: SavedBackend | None, config: Sequence[str], workdir: Workdir) -> bool:
    """Whether the backend that `init` recorded has all that these `-backend-config` flags say."""
    if saved is None:
        return False
    shape = backend_module(saved.type).SCHEMA
    given, recorded = read_flags(workdir, config, shape, None), saved.settings(shape).data
    return bool(given) and all(to_plain(recorded[name]) == to_plain(value) for name, value in given.items())
