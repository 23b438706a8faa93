"""Which environments the variable and backend files of one root point to, going by their names."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from trueup.repository.folders import Folders, is_variables_file

_DEEPEST = 3
_AUTOMATIC = re.compile(r"(terraform|.*\.auto)\.tfvars(\.json)?")
_BACKEND_FILE = re.compile(r".*\.tfbackend|(.*[-_./])?backends?([-_./].*)?\.(hcl|conf|config|tfvars)")
_SAMPLE_WORDS = {"example", "examples", "sample", "samples", "template", "tests", "fixtures"}
_PLAIN_WORD = re.compile(
    r"tfvars|json|tfbackend|hcl|conf|configs?|backends?|s3|gcs|azurerm|terraform|tofu"
    r"|vars?|variables|values|inputs|envs?|environments?|workspaces"
    r"|all|base|common|defaults?|globals?|shared|secrets?"
)


class Variant(NamedTuple):
    """The files that are named for one environment."""

    var_files: tuple[Path, ...] = ()
    backend_files: tuple[Path, ...] = ()


def label(name: str) -> str:
    """The environment that a name speaks of: "prod" for `envs/prod.tfvars`, and none for `common.tfvars`."""
    return "-".join(word for word in _words(name) if not _PLAIN_WORD.fullmatch(word))


def same_label(first: str, second: str) -> bool:
    """As "prod" and "production" are. "prod" and "prod-eu" are two environments."""
    short, long = sorted((first, second), key=len)
    return bool(short) and (short == long or (len(short) > 2 and long.startswith(short) and long.isalpha()))


def find_variants(root: Path, folders: Folders, beside: Iterable[Path] = ()) -> dict[str, Variant]:
    """By label. The files lie in the root, in its folders that hold no code, or in the folders `beside`."""
    named = [(path, os.path.relpath(path, root)) for path in _files(root, folders, _DEEPEST)]
    for folder in dict.fromkeys(beside):
        if not folder.is_relative_to(root):
            named += [(path, path.name) for path in _files(folder, folders, 0)]
    variants: dict[str, Variant] = {}
    for path, name in named:
        is_backend = _BACKEND_FILE.fullmatch(name)
        is_variables = is_variables_file(path) and not _AUTOMATIC.fullmatch(name)
        if (is_backend or is_variables) and label(name) and _SAMPLE_WORDS.isdisjoint(_words(name)):
            var_files, backend_files = variants.get(label(name), Variant())
            variants[label(name)] = (
                Variant(var_files, (*backend_files, path))
                if is_backend
                else Variant((*var_files, path), backend_files)
            )
    return variants


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.lower())


def _files(folder: Path, folders: Folders, depth: int) -> Iterator[Path]:
    files, inner = folders.listing(folder)
    yield from (folder / name for name in files)
    for name in inner if depth else ():
        if not folders.code_files(folder / name):
            yield from _files(folder / name, folders, depth - 1)
