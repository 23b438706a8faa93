"""Which folders have code, and which modules each calls, from the files alone."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from trueup.base.diagnostics import Source, TrueupError
from trueup.base.workdir import Workdir
from trueup.config.files import Files, parse_file
from trueup.config.loading.folder import module_file_names
from trueup.config.settings.terragrunt import MARKER_FILE
from trueup.engine.graph.digraph import reachable
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.syntax.tree import Block

_NOT_SEARCHED = {"node_modules", "terraform.tfstate.d"}
_TEST_FILE = re.compile(r"[^.].*\.(tf|tofu)test\.(hcl|json)")
_LOCAL = ("./", "../", ".\\", "..\\")
_ANY_SOURCE = re.compile(r'\bsource"?\s*[=:]\s*"([^"\n]*)"')


class Folders:
    """Every path is absolute, with its links resolved."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        self._calls: dict[Path, set[Path]] = {}

    def callers(self, top: Path) -> dict[Path, Path | None]:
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

    def code_files(self, folder: Path) -> list[Path]:
        with suppress(TrueupError):
            return [folder / name for name in module_file_names(self._files(folder), ".")]
        return []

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
        try:
            texts = [text for block in _module_blocks(source) if (text := _literal_source(block))]
        except TrueupError:
            # A mistake in a caller must not turn its modules into roots, to be applied on their own.
            texts = _ANY_SOURCE.findall(source.text)
        for text in texts:
            if text.startswith(_LOCAL) and "\0" not in text:
                yield Path(os.path.realpath(home / text.replace("\\", "/")))

    def _read(self, file: Path) -> Source | None:
        try:
            return self._files(file.parent).peek(file.name)
        except TrueupError:
            with suppress(OSError), file.open("rb") as stream:
                data = stream.read(1 << 20).replace(b"\0", b"")
                return Source(file.name, data.decode(errors="replace"))
        return None

    def _files(self, folder: Path) -> Files:
        return Files(Workdir(folder, self._env, folder))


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
