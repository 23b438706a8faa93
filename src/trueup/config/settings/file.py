"""`trueup.hcl`: the settings for what trueup adds to its peers.

Each block is a struct here, and each key is one of its fields: see `trueup.config.settings.records`.
Several files may hold for one root, and `Settings` says how they combine.

The docstrings of the blocks and their keys are written for users, since `make reference` builds
`docs/reference/settings.md` from them.
"""

import re
from datetime import timedelta
from os.path import normpath, realpath, relpath
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Struct, field
from msgspec.structs import replace

from trueup.base.workdir import Workdir
from trueup.config.files import Files, parse_file
from trueup.config.settings.paths import settings_paths
from trueup.config.settings.records import Key, read_record

FILE_NAME = "trueup.hcl"


class Protect(Struct, frozen=True):
    """Stops an apply that would delete the wrong thing or run in the wrong place. Every block holds."""

    types: tuple[str, ...] = ()
    """Deleting or replacing a resource of one of these types needs `-allow-destroy`."""
    workspaces: tuple[str, ...] = ()
    """An apply in one of these workspaces needs the workspace to be named, as with `-workspace`."""

    def __post_init__(self) -> None:
        for name in self.types:
            if not re.fullmatch(r"[\w-]+", name):
                raise ValueError(
                    f'"{name}" is not a resource type. Give whole types, such as "aws_s3_bucket".'
                )
        for name in self.workspaces:
            if re.search(r"[*?,\s]", name):
                raise ValueError(f'"{name}" is not the name of one workspace. List each name in full.')


class Policy(Struct, frozen=True):
    """Checks each plan that has changes, and stops the apply if a check fails. Every file's block holds.

    Give `paths`, `command` or both.
    """

    paths: tuple[Path, ...] = ()
    """Rego files, or folders of them, which conftest runs."""
    namespaces: tuple[str, ...] = ("main",)
    """The Rego packages whose rules are run."""
    command: tuple[str, ...] = ()
    """A program and its arguments. It gets the plan's JSON on standard input, or in the file that `{plan}`
    stands for, and any exit code but 0 stops the apply.
    """

    def __post_init__(self) -> None:
        if not self.paths and not self.command:
            raise ValueError('This block checks nothing. Set "paths" or "command", or remove it.')
        if not self.namespaces:
            raise ValueError('With no "namespaces", no rule would be run. Name a package, such as "main".')


class DriftRule(Struct, frozen=True):
    """Says how to answer a finding. The first rule that matches wins, and a nearer file's come first."""

    match: str
    """An address with an optional attribute, in which `*` stands for any text."""
    action: Literal["ignore", "revert", "adopt", "alert"]
    """`ignore` holds for every check. The others say what `drift watch` does."""
    id: str | None = None
    """Narrows the rule to the one unmanaged or added object that has this import ID."""


class DriftRisk(Struct, frozen=True):
    """Ranks a change to an attribute. It comes before the built-in rankings."""

    match: str
    """A `type.attribute`, in which `*` stands for any text."""
    level: Literal["normal", "elevated", "high"]
    """Riskier findings are listed first. For `elevated` and `high` the advice is to revert."""
    reason: str
    """What reports say of the change, such as "lets root log in"."""
    gains: re.Pattern[str] | None = None
    """If given, the change counts only where this is found in something new in the live value."""


class DriftIdentity(Struct, frozen=True):
    """Says which fields tell apart the elements of a list, so that two elements are not taken for one."""

    provider: str
    """The provider's name, such as `kubernetes`."""
    list: str
    """The name of the list, at any depth."""
    keys: tuple[str, ...]
    """The fields that identify an element."""

    def __post_init__(self) -> None:
        if not self.keys:
            raise ValueError(
                'With no "keys", no element could be told from another. Name one, such as "name".'
            )


class DriftPart(Struct, frozen=True):
    """Says that separate resources fill an attribute of their parent, so that what they add is not drift."""

    parent: str
    """The parent's resource type."""
    attribute: str
    """The attribute of the parent that they fill."""
    type: str
    """The type of the resources that fill it."""
    link: str
    """Their argument that holds the parent's ID, ARN or name."""
    member: str | None = None
    """Their argument that holds the strings or map keys that each adds. Without it, one fills it whole."""


class DriftBlindSpot(Struct, frozen=True):
    """Makes reports say that something can't be seen in the objects of a type."""

    type: str
    """The resource type, in which `*` stands for any text."""
    what: str
    """What can be changed unseen, such as "its second factor"."""


class Drift(Struct, frozen=True):
    """Rules for answering drift, and facts to add to those that trueup has. All such blocks add up."""

    rules: Annotated[tuple[DriftRule, ...], Key("rule")] = ()
    noise: tuple[str, ...] = ()
    """Patterns of `type.attribute` that a controller writes. They are not drift unless the code sets them."""
    risks: Annotated[tuple[DriftRisk, ...], Key("risk")] = ()
    identities: Annotated[tuple[DriftIdentity, ...], Key("identity")] = ()
    parts: Annotated[tuple[DriftPart, ...], Key("part")] = ()
    blind_spots: Annotated[tuple[DriftBlindSpot, ...], Key("blind_spot")] = ()


class Stack(Struct, frozen=True):
    """Says how `stack` commands run a root.

    Each list comes from the nearest file that sets it, and `skip` from the nearest block.
    """

    after: tuple[Path, ...] | None = None
    """The roots, or folders of roots, that go before this one."""
    workspaces: tuple[str, ...] | None = None
    """The root runs once in each of these. Without it, the root runs in the selected workspace."""
    var_files: tuple[Path, ...] | None = None
    """Variable files for `stack` commands. `{workspace}` in one stands for the workspace's name."""
    skip: bool = False
    """True leaves the folder out of every stack."""


class StatedEnvironment(Struct, frozen=True):
    """Names one way in which a root is run, which `-environment` then picks.

    Of two with one name for one root, the nearer file's counts.
    """

    name: Annotated[str, Key(is_label=True)]
    """It may have letters, digits, and any of `_ . / @ -`."""
    root: Path | None = None
    """The root's folder, in or below that of this file. Without it, this file's own folder."""
    workspace: str = "default"
    """The workspace. One that doesn't exist is created."""
    var_files: tuple[Path, ...] = ()
    """Variable files, read after the automatic ones and before `-var-file` and `-var`."""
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


class History(Struct, frozen=True):
    """Sets the length of the state's history. The nearest file that sets it wins."""

    keep: Annotated[int | None, Key(minimum=1)] = None
    """How many versions of the state to keep. Without it, 50."""


class PythonProvider(Struct, frozen=True):
    """Runs a provider that is written in Python. Of two with one name, the nearer file's counts."""

    name: Annotated[str, Key(is_label=True)]
    """The provider's name."""
    python: str
    """Its class, as `module:Class`. The module is installed beside trueup, or lies in the root's folder."""
    source: str | None = None
    """Its source address in `required_providers`. Without it, the label is taken for the source."""


class Limit(Struct, frozen=True):
    """Caps the calls to a provider that run at once. Every limit that matches holds, from every file.

    Give either `provider` or `type`.
    """

    concurrency: Annotated[int, Key(minimum=1)]
    """How many of the instances that match may be worked on at once."""
    provider: str | None = None
    """`aws` or `hashicorp/aws` for all of its configurations together, or `aws.dns` for one alias."""
    type: str | None = None
    """A resource or data source type, in which `*` stands for any text."""

    def __post_init__(self) -> None:
        if (self.provider is None) == (self.type is None):
            raise ValueError('Set exactly one of "provider" and "type".')


class Retry(Struct, frozen=True):
    """Tries a failed call again. A nearer file's blocks come first.

    Updates and deletes are never retried, and nor is a create that may have made something.
    """

    match: re.Pattern[str]
    """What to search for in the provider's error."""
    type: str | None = None
    """The types that it holds for, in which `*` stands for any text. Without it, all."""
    timeout: timedelta | None = None
    """How long to keep trying. Without it, `"2m"`. `"0s"` turns a built-in retry off."""


class SettingsFile(Struct, frozen=True):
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


class Settings(Struct, frozen=True):
    """What holds for one root. Lists add up, and of single values the nearest file's wins."""

    files: tuple[SettingsFile, ...] = ()
    """The nearest first. Guards and stacks read their own blocks from these."""

    @property
    def file(self) -> Path | None:
        """The nearest one's path."""
        return self.files[0].path if self.files else None

    @property
    def drift(self) -> Drift:
        names = Drift.__struct_fields__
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
