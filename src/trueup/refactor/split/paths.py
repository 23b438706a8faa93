"""Keeping relative paths good in the new root's folder.

A path is often an argument's value too, which must not change. So a file inside the root is copied to
the same place in the new one, and only a path that leads out of the root is rewritten.
"""

from __future__ import annotations

import glob
import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from trueup.base.diagnostics import Span, TrueupError
from trueup.config.model import Config
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.evaluation.scope import Scope
from trueup.hcl.syntax import tree
from trueup.hcl.syntax.references import subexpressions
from trueup.hcl.syntax.tree import Attribute, Expr
from trueup.hcl.writing.splice import Edit
from trueup.hcl.writing.write import quote
from trueup.install.packages.sources import LocalPath, parse_source
from trueup.refactor.split.division import Objects
from trueup.values import json
from trueup.values.types import STRING

_WAY_UP = re.compile(r'["/]?((?:\.\./)+)')
_WORD = re.compile(r"[^\s'\";|&<>]*")
_OF_THE_ROOT = re.compile(r"[^/]*\.(?:tf|tofu|tfvars)(?:\.json)?|trueup\.hcl|\.terraform\.lock\.hcl")
_OF_A_TOOL = re.compile(r"(?:^|/)(?:\.git|\.terraform|\.trueup|__pycache__)/|\.tfstate")
_LONGEST_PATH = 1024


class Paths:
    def __init__(self, old: Path, new: Path, scope: Scope, objects: Objects) -> None:
        """`objects` are those that the new root gets."""
        self._old, self._new, self._scope = old, new, scope
        self.copies: set[str] = set()
        """Relative to either root."""
        self._stored = {
            posixpath.normpath(text)
            for stored in objects.values()
            for text in _strings(json.loads(stored.attributes or b"{}"))
            if 0 < len(text) < _LONGEST_PATH and "\n" not in text
        }
        self.copies.update(self.files(self._stored))

    def rebased(self, path: str) -> str:
        """A path from the old folder, as seen from the new one."""
        return path if os.path.isabs(path) else os.path.relpath(self._old / path, self._new)

    def files(self, names: Iterable[str]) -> Iterator[str]:
        """Those that are files inside the old root, and neither its code nor a tool's own."""
        for name in map(posixpath.normpath, names):
            is_other = (
                name.startswith(("/", "../")) or _OF_THE_ROOT.fullmatch(name) or _OF_A_TOOL.search(name)
            )
            path = self._old / name
            if not is_other and os.path.isfile(path) and not path.is_relative_to(self._new):
                yield name

    def matching(self, pattern: str) -> Iterator[str]:
        """What a pattern matches, with all that is in the folders among it."""
        if posixpath.normpath(pattern).startswith(("/", "..")) or not pattern.strip("*./"):
            return
        for each in (pattern, f"{pattern}/**"):
            found = glob.iglob(each, root_dir=self._old, recursive=True, include_hidden=True)
            yield from self.files(found)

    def of_call(self, called: Config, source: Expr) -> Iterator[Edit]:
        """A local module stays where it is, unless its objects hold its `path.module`."""
        if not isinstance(source, tree.Literal) or not isinstance(parse_source(called.source), LocalPath):
            return
        folders = {each.folder for each in called.walk() if not _OF_A_TOOL.search(each.folder)}
        prefixes = tuple(
            f"{each.folder}/"
            for each in called.walk()
            if any(b"path.module" in (self._old / name).read_bytes() for name in each.module.files)
        )
        is_held = any(text.startswith(prefixes) and not _OF_A_TOOL.search(text) for text in self._stored)
        if is_held and not any(folder.startswith("..") for folder in folders):
            for folder in folders:
                self.copies.update(self.matching(glob.escape(folder)))
            return
        path = self.rebased(called.folder)
        if path != called.folder:
            yield Edit(source.span, quote(path if path.startswith("../") else f"./{path}"))

    def of_attribute(self, attribute: Attribute) -> Iterator[Edit]:
        later_parts: set[Expr] = set()
        for expr in subexpressions(attribute.expr):
            if isinstance(expr, tree.Template):
                later_parts.update(expr.parts[1:])
                yield from self._of_template(expr)
            elif isinstance(expr, tree.Call) and expr.name == "fileset":
                self._of_fileset(expr)
            elif text := _text(expr):
                self.copies.update(self.files(text.split() if attribute.name == "command" else [text]))
                is_path = os.path.exists(self._old / posixpath.dirname(text)) and expr not in later_parts
                yield from self._up(expr.span) if is_path and text.startswith("../") else ()

    def _of_template(self, template: tree.Template) -> Iterator[Edit]:
        for at, (part, after) in enumerate(pairwise(template.parts)):
            if part.span.text in ("path.module", "path.root", "path.cwd") and _text(after).startswith("/"):
                rest = "".join(glob.escape(_text(each)) or "*" for each in template.parts[at + 1 :])
                self.copies.update(self.matching(re.sub(r"\*+", "*", _WORD.findall(rest)[0][1:])))
                yield from self._up(after.span)

    def _of_fileset(self, call: tree.Call) -> None:
        with suppress(TrueupError):
            folder, found = evaluate(call.arguments[0], self._scope), evaluate(call, self._scope)
            if found.is_wholly_known:
                self.copies.update(self.files(posixpath.join(folder.data, each.data) for each in found.data))

    def _up(self, span: Span) -> Iterator[Edit]:
        if found := _WAY_UP.match(span.text):
            way = Span(span.source, span.start + found.start(1), span.start + found.end(1))
            yield Edit(way, quote(f"{self.rebased(found[1])}/")[1:-1])


def _text(expr: Expr) -> str:
    return (expr.value.data or "") if isinstance(expr, tree.Literal) and expr.value.type is STRING else ""


def _strings(data: object) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for part in data.values() if isinstance(data, dict) else data:
            yield from _strings(part)
