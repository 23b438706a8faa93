"""Which folders have code, and which modules each calls, from the files alone."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

from trueup.base.diagnostics import Source, TrueupError
from trueup.base.workdir import Workdir
from trueup.config.files import Files, parse_file
from trueup.config.loading.folder import module_file_names
from trueup.config.settings.terragrunt import MARKER_FILE
from trueup.engine.graph.digraph import reachable
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.syntax.tree import Block
from trueup.repository.recall import recalled

_NOT_SEARCHED = {"node_modules", "terraform.tfstate.d"}
_TEST_FILE = re.compile(r"[^.].*\.(tf|tofu)test\.(hcl|json)")
_LOCAL = ("./", "../", ".\\", "..\\")
_BACKEND = re.compile(r'^[^#\n]*\b(backend\s*"|cloud\s*\{|"(backend|cloud)"\s*:)', re.M)
_ANY_SOURCE = re.compile(r'\bsource"?\s*[=:]\s*"([^"\n]*)"')


class Folders:
    """Every path is absolute, with its links resolved."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        self._calls: dict[Path, set[Path]] = {}
        self._code_files: dict[Path, list[Path]] = {}
        self._loaded: dict[Path, set[Path]] = {}
        self._calls_by_variable: set[Path] = set()
        self.real_path = cache(lambda path: Path(os.path.realpath(path)))
        self.real_file = cache(lambda folder, name: self.real_path(folder / name))
        self.name_from = cache(lambda folder, path: os.path.relpath(path, folder))
        self.is_within_reach = cache(lambda root, file: not is_code_file(file) or self.may_load(root, file))
        self.callers = cache(self._callers)
        self.listing = cache(self._listing)
        self._read = cache(self._source)

    @classmethod
    def shared(cls, env: Mapping[str, str]) -> Folders:
        """One for all the jobs of a stack command."""
        return recalled(("folders", env.get("TF_DATA_DIR")), lambda: cls(env))

    def _callers(self, top: Path) -> Mapping[Path, Path | None]:
        """Each folder with a configuration, and a folder whose code or tests call it, if there is one."""
        with_code: list[Path] = []
        callers: dict[Path, Path] = {}
        for name, inner, files in os.walk(top):
            folder = Path(name)
            inner[:] = sorted(each for each in inner if self._is_searched(folder / each))
            called: set[Path] = set()
            if self.code_files(folder):
                with_code.append(folder)
                called |= self._called(folder)
            if tests := [each for each in files if _TEST_FILE.fullmatch(each)]:
                home = folder if with_code[-1:] == [folder] else folder.parent
                called |= {path for each in tests for path in self._module_paths(folder / each, home)} - {
                    home
                }
            for module in called:
                callers.setdefault(module, folder)
        return {folder: callers.get(folder) for folder in with_code}

    def with_modules(self, root: Path) -> list[Path]:
        """A root, and the folders that it calls, directly or not."""
        return sorted(reachable([root], self._called))

    def may_load(self, root: Path, file: Path) -> bool:
        """Whether a file of code, which need not exist yet, may be part of a root or of its modules."""
        if root not in self._loaded:
            modules = self.with_modules(root)
            links = [file for module in modules for file in self.code_files(module) if file.is_symlink()]
            self._loaded[root] = {*modules, *map(self.real_path, links)}
        loaded = self._loaded[root]
        return file in loaded or file.parent in loaded or not loaded.isdisjoint(self._calls_by_variable)

    def has_backend(self, root: Path) -> bool:
        """Whether its states may be anywhere but in its own folder."""
        return any(_BACKEND.search(source.text) for source in self.sources(root))

    def _listing(self, folder: Path) -> tuple[list[str], list[str]]:
        """The names of a folder's files, and of the folders in it that are searched."""
        _, inner, files = next(os.walk(folder), ("", [], []))
        return sorted(files), sorted(name for name in inner if self._is_searched(folder / name))

    def code_files(self, folder: Path) -> list[Path]:
        if folder not in self._code_files:
            self._code_files[folder] = []
            with suppress(TrueupError):
                self._code_files[folder] = [
                    folder / name for name in module_file_names(self._files(folder), ".")
                ]
        return self._code_files[folder]

    def sources(self, folder: Path) -> Iterator[Source]:
        return filter(None, map(self._read, self.code_files(folder)))

    def _is_searched(self, folder: Path) -> bool:
        name = folder.name
        is_generated = name == self._env.get("TF_DATA_DIR") or os.path.exists(folder / MARKER_FILE)
        return not (name.startswith(".") or name in _NOT_SEARCHED or is_generated)

    def _called(self, folder: Path) -> set[Path]:
        if folder not in self._calls:
            found = {path for file in self.code_files(folder) for path in self._module_paths(file, folder)}
            self._calls[folder] = found - {folder}
        return self._calls[folder]

    def _module_paths(self, file: Path, home: Path) -> Iterator[Path]:
        source = self._read(file)
        if source is None or "module" not in source.text:
            return
        for text in _module_sources(source.name, source.text):
            if text is None:
                self._calls_by_variable.add(home)
            elif text.startswith(_LOCAL) and "\0" not in text:
                yield self.real_path(home / text.replace("\\", "/"))

    def _source(self, file: Path) -> Source | None:
        try:
            return self._files(file.parent).peek(file.name)
        except TrueupError:
            with suppress(OSError), file.open("rb") as stream:
                data = stream.read(1 << 20).replace(b"\0", b"")
                return Source(file.name, data.decode(errors="replace"))
        return None

    def _files(self, folder: Path) -> Files:
        return Files(Workdir(folder, self._env, folder))


def is_code_file(path: Path) -> bool:
    return path.name.endswith((".tf", ".tofu", ".tf.json", ".tofu.json"))


def is_variables_file(path: Path) -> bool:
    return path.name.endswith((".tfvars", ".tfvars.json"))


@lru_cache(maxsize=4096)  # A stack's worker looks at the whole repository for each environment with drift.
def _module_sources(name: str, text: str) -> tuple[str | None, ...]:
    """The source of each module call in a file. None stands for one that is made from variables."""
    try:
        return tuple(map(_literal_source, _module_blocks(Source(name, text))))
    except TrueupError:
        # A mistake in a caller must not turn its modules into roots, to be applied on their own.
        return tuple(_ANY_SOURCE.findall(text))


def _module_blocks(source: Source) -> list[Block]:
    body = parse_file(source)
    if not _TEST_FILE.fullmatch(source.name):
        return [block for block in body.content({"module": 1}).blocks if block.type == "module"]
    runs = [block for block in body.content({"run": 1}).blocks if block.type == "run"]
    return [
        block for run in runs for block in run.body.content({"module": 0}).blocks if block.type == "module"
    ]


def _literal_source(block: Block) -> str | None:
    """A source made from variables is found later, once its root is loaded."""
    if attribute := block.body.content({}).attributes.get("source"):
        with suppress(TrueupError):
            text = evaluate(attribute.expr, None).data
            return text if isinstance(text, str) else None
    return None
