"""Where a run happens. Nothing below the CLI reads the process's own folder or environment."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Workdir:
    root: Path
    """The root module's folder, absolute. Relative paths start here, and child processes run here."""
    env: Mapping[str, str]
    cwd: Path
    """The folder that the user was in before `-chdir`: the value of `path.cwd`."""
    named: Path | None = None
    """The root through the links that the user followed to it, from `path_as_named`."""

    @property
    def data_dir(self) -> Path:
        """Where installed providers and modules, and the backend's settings, are kept."""
        return self.root / (self.env.get("TF_DATA_DIR") or ".terraform")

    @property
    def home(self) -> Path:
        return Path(self.env.get("HOME") or Path.home())

    @property
    def cache_dir(self) -> Path:
        """The user's own cache, shared by all roots. Anything in it can be made again."""
        return Path(self.env.get("XDG_CACHE_HOME") or self.home / ".cache") / "trueup"


def path_as_named(name: str | os.PathLike[str], cwd: Path, env: Mapping[str, str]) -> Path:
    """An absolute path with its links kept, also those that the shell followed to `cwd`."""
    shell = env.get("PWD", "")
    start = shell if os.path.isabs(shell) and os.path.realpath(shell) == str(cwd) else cwd
    return Path(os.path.normpath(os.path.join(start, name)))
