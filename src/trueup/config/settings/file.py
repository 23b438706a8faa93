"""`trueup.hcl`: the settings for what trueup adds to its peers.

Each block is a dataclass here, and each key is one of its fields: see `trueup.config.settings.records`.
Several files may hold for one root, and `Settings` says how they combine.
"""

import re
from dataclasses import dataclass, field, fields, replace
from datetime import timedelta
from os.path import normpath, realpath, relpath
from pathlib import Path
from typing import Annotated, Literal

from trueup.base.workdir import Workdir
from trueup.config.files import Files, parse_file
from trueup.config.settings.paths import settings_paths
from trueup.config.settings.records import Key, read_record

FILE_NAME = "trueup.hcl"


@dataclass(frozen=True)
class Protect:
    types: tuple[str, ...] = ()
    """Deleting a resource of these types needs `-allow-destroy`."""
    workspaces: tuple[str, ...] = ()
    """Applying in these needs the workspace to be named."""

    def __post_init__(self) -> None:
        for name in self.types:
            if not re.fullmatch(r"[\w-]+", name):
                raise ValueError(
                    f'"{name}" is not a resource type. Give whole types, such as "aws_s3_bucket".'
                )
        for name in self.workspaces:
            if re.search(r"[*?,\s]", name):
                raise ValueError(f'"{name}" is not the name of one workspace. List each name in full.')


@dataclass(frozen=True)
class Policy:
    paths: tuple[Path, ...] = ()
    """Rego files, or folders of them."""
    namespaces: tuple[str, ...] = ("main",)
    """The packages whose rules are run."""
    command: tuple[str, ...] = ()
    """A program that is handed the plan's JSON, and its arguments."""

    def __post_init__(self) -> None:
        if not self.paths and not self.command:
            raise ValueError('This block checks nothing. Set "paths" or "command", or remove it.')
        if not self.namespaces:
            raise ValueError('With no "namespaces", no rule would be run. Name a package, such as "main".')


@dataclass(frozen=True)
class DriftRule:
    match: str
    action: Literal["ignore", "revert", "adopt", "alert"]
    id: str | None = None
    """Narrows it to the one object that has this import ID."""


@dataclass(frozen=True)
class DriftRisk:
    match: str
    level: Literal["normal", "elevated", "high"]
    reason: str
    gains: re.Pattern[str] | None = None
    """If given, it counts only where this is found in something new in the live value."""


@dataclass(frozen=True)
class DriftIdentity:
    """The fields that tell apart the elements of the lists of one name."""

    provider: str
    list: str
    keys: tuple[str, ...]

    def __post_init__(self) -> None:
        if not self.keys:
            raise ValueError(
                'With no "keys", no element could be told from another. Name one, such as "name".'
            )


@dataclass(frozen=True)
class DriftPart:
    """Objects of `type`, whose `link` names a `parent`, fill that parent's `attribute`."""

    parent: str
    attribute: str
    type: str
    link: str
    member: str | None = None
    """The argument that holds the strings or map keys that one object adds. None if it fills it whole."""


@dataclass(frozen=True)
class DriftBlindSpot:
    type: str
    what: str


@dataclass(frozen=True)
class Drift:
    """The rules, and facts to add to what `trueup.knowledge` has."""

    rules: Annotated[tuple[DriftRule, ...], Key("rule")] = ()
    noise: tuple[str, ...] = ()
    risks: Annotated[tuple[DriftRisk, ...], Key("risk")] = ()
    identities: Annotated[tuple[DriftIdentity, ...], Key("identity")] = ()
    parts: Annotated[tuple[DriftPart, ...], Key("part")] = ()
    blind_spots: Annotated[tuple[DriftBlindSpot, ...], Key("blind_spot")] = ()


@dataclass(frozen=True)
class Stack:
    """A list that is None was not written, and so is left to the files above."""

    after: tuple[Path, ...] | None = None
    """The roots that go before this one."""
    workspaces: tuple[str, ...] | None = None
    var_files: tuple[Path, ...] | None = None
    """`{workspace}` in one stands for the workspace's name."""
    skip: bool = False
    """Whether the folder is no part of any stack."""


@dataclass(frozen=True)
class StatedEnvironment:
    """One way in which a root is run."""

    name: Annotated[str, Key(is_label=True)]
    root: Path | None = None
    """The root's folder, if it is not the folder of the settings file."""
    workspace: str = "default"
    var_files: tuple[Path, ...] = ()
    backend_config: tuple[str, ...] = ()
    """Each is a file or `KEY=VALUE`, as `-backend-config` takes them."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w./@-]*", self.name):
            raise ValueError("An environment's name may have only letters, digits, and any of _ . / @ -.")
        if not re.fullmatch(r"[\w.~-]+", self.workspace):
            raise ValueError(f'"{self.workspace}" is not the name of a workspace.')

    def placed(self, folder: Path) -> "StatedEnvironment":
        """With its root and its backend's files made absolute. `folder` is that of the settings file."""
        config = tuple(text if "=" in text else normpath(folder / text) for text in self.backend_config)
        return replace(self, root=Path(realpath(self.root or folder)), backend_config=config)


@dataclass(frozen=True)
class History:
    keep: Annotated[int | None, Key(minimum=1)] = None
    """How many versions of the state to keep."""


@dataclass(frozen=True)
class PythonProvider:
    name: Annotated[str, Key(is_label=True)]
    python: str
    """Where to find its code."""
    source: str | None = None


@dataclass(frozen=True)
class Limit:
    concurrency: Annotated[int, Key(minimum=1)]
    provider: str | None = None
    type: str | None = None

    def __post_init__(self) -> None:
        if (self.provider is None) == (self.type is None):
            raise ValueError('Set exactly one of "provider" and "type".')


@dataclass(frozen=True)
class Retry:
    match: re.Pattern[str]
    """Searched for in the provider's error."""
    type: str | None = None
    timeout: timedelta | None = None


@dataclass(frozen=True)
class SettingsFile:
    """What one file says."""

    path: Annotated[Path, Key(is_given=True)]
    """Absolute, like every path in the settings."""
    protect: Protect = field(default_factory=Protect)
    policy: Policy | None = None
    drift: Drift = field(default_factory=Drift)
    stack: Stack | None = None
    environments: Annotated[tuple[StatedEnvironment, ...], Key("environment")] = ()
    history: History = field(default_factory=History)
    providers: Annotated[tuple[PythonProvider, ...], Key("provider")] = ()
    limits: Annotated[tuple[Limit, ...], Key("limit")] = ()
    retries: Annotated[tuple[Retry, ...], Key("retry")] = ()

    def __post_init__(self) -> None:
        for environment in self.environments:
            root = environment.root or self.path.parent
            # Only the settings in and above a root are read for it.
            if not (root.is_dir() and root.is_relative_to(self.path.parent)):
                raise ValueError(
                    f'The root of "{environment.name}" must be a folder in or below that of this file.'
                )


@dataclass(frozen=True)
class Settings:
    """What holds for one root. Lists add up, and of single values the nearest file's wins."""

    files: tuple[SettingsFile, ...] = ()
    """The nearest first. Guards and stacks read their own blocks from these."""

    @property
    def file(self) -> Path | None:
        """The nearest one's path."""
        return self.files[0].path if self.files else None

    @property
    def drift(self) -> Drift:
        names = [key.name for key in fields(Drift)]
        return Drift(
            *(tuple(entry for file in self.files for entry in getattr(file.drift, name)) for name in names)
        )

    def environments_of(self, root: Path) -> list[StatedEnvironment]:
        """Those that are stated for one root. Of two with one name, the nearer file's counts."""
        placed = [stated.placed(file.path.parent) for file in self.files for stated in file.environments]
        own = [stated for stated in placed if stated.root == Path(realpath(root))]
        return list({stated.name: stated for stated in reversed(own)}.values())[::-1]

    @property
    def history(self) -> History:
        return next((file.history for file in self.files if file.history.keep), History())

    @property
    def providers(self) -> tuple[PythonProvider, ...]:
        """The nearest comes last, so that it also wins among those with one source."""
        by_name = {provider.name: provider for file in reversed(self.files) for provider in file.providers}
        return tuple(by_name.values())

    @property
    def limits(self) -> tuple[Limit, ...]:
        return tuple(limit for file in self.files for limit in file.limits)

    @property
    def retries(self) -> tuple[Retry, ...]:
        return tuple(retry for file in self.files for retry in file.retries)


def load_settings(workdir: Workdir) -> Settings:
    """Read every file that holds for a root."""
    files = []
    for path in settings_paths(workdir, FILE_NAME):
        source = Files(workdir).peek(relpath(path, workdir.root))
        files.append(read_record(SettingsFile, parse_file(source), path.parent, path=path))
    return Settings(tuple(files))
