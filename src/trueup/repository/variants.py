"""Which environments the variable and backend files of one root point to, going by their names."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from trueup.hcl.syntax.references import references
from trueup.repository.folders import Folders, is_variables_file
from trueup.run.root import Root
from trueup.state.backends.choice import LOCATING_SETTINGS

NAMES_ENVIRONMENT = re.compile(r"(.+_)?(env|environment|stage|workspace|deployment)(_?name)?", re.I)
"""The name of a variable that says which environment this is."""

_USUAL_NAME = re.compile(r"dev(elopment)?|st(g|age|aging)|(non|pre)?pro?d(uction)?|qa|uat|sandbox")
_DEEPEST = 3
_AUTOMATIC = re.compile(r"(terraform|[^/]*\.auto)\.tfvars(\.json)?")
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


def is_named_for_environment(place: str) -> bool:
    """Whether a folder's path has the usual name of an environment in it, as `live/prod/db` has."""
    return any(map(_USUAL_NAME.fullmatch, _words(place)))


def varying_settings(root: Root) -> list[str]:
    """Those that say where a root's state is, and that come from `-backend-config` or from variables."""
    block = root.module.backend
    written = block.body.content({}).attributes if block else {}
    return [
        name
        for name in LOCATING_SETTINGS
        if name in root.backend.settings and (name not in written or references(written[name].expr))
    ]


def counterparts(file: Path, root: Path, top: Path, folders: Folders) -> dict[Path, str]:
    """A root's variables file and those that stand in its place for other environments, with their labels.

    For `envs/dev/app.tfvars` that is `envs/prod/app.tfvars`. It is empty if no other folder has one.
    """
    if not file.is_relative_to(top):
        return {}
    start = Path(os.path.commonpath([root, file.parent]))
    *inner, name = file.relative_to(start).parts
    stem, dot, ending = name.partition(".")
    # A part that is named for the root, or for nobody, is the same in every environment.
    fixed = {"", *map(label, root.relative_to(start).parts), label(root.name)}
    varies = [label(part) not in fixed for part in (*inner, stem)]
    pattern = "/".join(
        "*" if is_free else glob.escape(part) for part, is_free in zip((*inner, stem), varies, strict=True)
    )
    found = {}
    for path in sorted(start.glob(pattern + glob.escape(dot + ending))) if any(varies[:-1]) else ():
        parts = path.relative_to(start).parts
        free = (label(part) for part, is_free in zip(parts, varies, strict=True) if is_free)
        own = "-".join(dict.fromkeys(filter(None, free)))
        between = (folder for folder in path.parents if folder not in file.parents)
        is_another_roots = any(folders.code_files(folder) or folder.name[0] == "." for folder in between)
        if own and not is_another_roots and _SAMPLE_WORDS.isdisjoint(_words(own)):
            found[folders.real_path(path)] = own
    return found if any(path.parent != file.parent for path in found) else {}


def find_variants(
    root: Path, folders: Folders, beside: Iterable[Path] = (), labelled: Mapping[Path, str] | None = None
) -> dict[str, Variant]:
    """By label. The files lie in the root, in its folders that hold no code, or in the folders `beside`.

    `labelled` are more variables files, with their labels.
    """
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
    for path, name in (labelled or {}).items():
        var_files, backend_files = variants.get(name, Variant())
        variants[name] = Variant((*var_files, path), backend_files)
    return variants


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.lower())


def _files(folder: Path, folders: Folders, depth: int) -> Iterator[Path]:
    files, inner = folders.listing(folder)
    yield from (folder / name for name in files)
    for name in inner if depth else ():
        if not folders.code_files(folder / name):
            yield from _files(folder / name, folders, depth - 1)
