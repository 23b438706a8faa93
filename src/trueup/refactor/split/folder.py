"""The new root's folder: checked, filled, and given what the old root has installed."""

from __future__ import annotations

import os
import shutil
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from trueup.base.diagnostics import TrueupError, disk_errors, error
from trueup.base.workdir import Workdir
from trueup.config.files import Files
from trueup.config.loading.folder import module_file_names
from trueup.config.loading.inputs import automatic_files
from trueup.install.modules.manifest import write_manifest
from trueup.install.packages.staging import move_into_place, remove, scratch
from trueup.install.providers.installer import InstallOptions
from trueup.install.providers.stand_ins import read_stand_ins
from trueup.run.code import RootFolder
from trueup.state.access.disk import replace_file

_FAILED = "Failed to write the new root"


def new_workdir(old: Workdir, folder: Path) -> Workdir:
    """As it will be when the user runs a command there."""
    env = dict(old.env)
    # Two roots that shared one data folder would share one backend.
    if os.path.isabs(data := env.get("TF_DATA_DIR", "")) or ".." in Path(data).parts:
        del env["TF_DATA_DIR"]
    return Workdir(folder, env, folder if old.cwd == old.root else old.cwd)


def check_free(old: Workdir, new: Workdir, shown: str) -> None:
    """The folder may exist, as long as nothing in it would become part of the root."""
    if old.root.is_relative_to(new.root):
        raise _unfit(f"{shown} is this root's folder, or holds it.")
    if not os.path.lexists(new.root):
        return
    if not new.root.is_dir():
        raise _unfit(f"{shown} is a file.")
    files = Files(new)
    existing = [*module_file_names(files, "."), *automatic_files(files, ".")]
    if new.data_dir.exists():
        existing.append(new.data_dir.name)
    if existing:
        raise _unfit(f"{shown} already has {existing[0]}.")


def check_absent(folder: Path, names: Iterable[str], shown: str) -> None:
    for name in sorted(names):
        if os.path.lexists(folder / name):
            raise _unfit(f"{shown} already has {name}.")


def _unfit(fault: str) -> TrueupError:
    return error(
        "Can't split into this folder", f"{fault} Nothing was changed. Name a new folder with -into."
    )


@contextmanager
def rehearsal(folder: Path) -> Iterator[Path]:
    """A hidden, private stand-in for a folder, from which relative paths lead to the same places."""
    top = next(each for each in (folder, *folder.parents) if each.parent.exists())
    hidden = top.with_name(f".{top.name}.trueup-split")
    with disk_errors(_FAILED):
        remove(hidden)
        hidden.mkdir(0o700)
    try:
        stand_in = hidden / folder.relative_to(top)
        stand_in.mkdir(parents=True, exist_ok=True)
        yield stand_in
    finally:
        remove(hidden)


def mode_of(path: Path) -> int:
    """For a file that stands for this one, which may be private."""
    return stat.S_IMODE(path.stat().st_mode) if path.exists() else 0o666


def fill(old: Path, new: Path, texts: Mapping[str, str], copies: Iterable[str]) -> None:
    """Files that are there already stay as they are."""
    with disk_errors(_FAILED):
        for name in sorted({*texts, *copies}):
            if not os.path.lexists(new / name):
                data = texts[name].encode() if name in texts else (old / name).read_bytes()
                replace_file(new / name, data, mode_of(old / name) | 0o200)


def share_modules(old: RootFolder, new: Workdir, calls: Collection[str]) -> None:
    """Copy the downloaded ones, so that the new root has the versions that were proved."""
    records = {key: record for key, record in old.module_manifest.items() if key.partition(".")[0] in calls}
    with disk_errors(_FAILED):
        for key in records:
            if (package := old.workdir.data_dir / "modules" / key).is_dir():
                with scratch(new.data_dir / "modules") as staged:
                    shutil.copytree(package, staged, symlinks=True, ignore=shutil.ignore_patterns(".git"))
                    move_into_place(staged, new.data_dir / "modules" / key)
    if records:
        write_manifest(new, records)


def shared_providers(old: Workdir) -> InstallOptions:
    """Links to the old root's plugins, with nothing to download."""
    return InstallOptions(plugin_dirs=[str(old.data_dir / "providers")], stand_ins=read_stand_ins(old))
