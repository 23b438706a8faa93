"""Follows secrets through a unit's files, from where Terragrunt gets them to where it passes them on.

A secret comes from `sops_decrypt_file`, from a quiet `run_cmd`, or from an environment variable whose name or
shape gives it away. A rendering would decrypt again and slow each plan, so the files are only read, and each
expression gets a `Secrecy` in place of a value.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import reduce
from pathlib import Path
from typing import NamedTuple

from trueup.base.diagnostics import Source, TrueupError
from trueup.config.settings.terragrunt import STACK_FILE, STACK_FOLDER, UNIT_FILE
from trueup.hcl.syntax import tree
from trueup.hcl.syntax.parser import parse_body, parse_template
from trueup.hcl.syntax.references import children, references
from trueup.hcl.syntax.tree import Expr
from trueup.run.terragrunt.files import UNIT_FILES, TerragruntFiles, file_text
from trueup.run.terragrunt.secrecy import (
    PUBLIC,
    SECRET,
    Secrecy,
    computed_from,
    deeply_merged,
    either,
    filled_in,
    merged,
    with_parts,
)
from trueup.secrets.appearance import suspects
from trueup.secrets.texts import plain_text

_DECRYPT = "sops_decrypt_file"
_QUIET = "--terragrunt-quiet"
_ANY = "*"
_PLAIN_VERB = re.compile(r"%[sdvq]")


class Traced(NamedTuple):
    """What is secret in each thing that Terragrunt hands to its tool."""

    inputs: Secrecy
    generated: Secrecy
    """By label, each `generate` block's `path` and `contents`."""
    remote_state: Secrecy
    argument: Secrecy
    """That of any one word that `extra_arguments` add."""
    env_vars: Secrecy
    dependencies: list[Path | None]
    """The folders of the units whose outputs it reads, with None for one that only Terragrunt could find."""


def trace_unit(files: TerragruntFiles, unit: Path, env: Mapping[str, str]) -> Traced:
    tracer = _Tracer(files, unit, env)
    own = (unit / name for name in UNIT_FILES if os.path.isfile(unit / name))
    config = either(tracer.config(path, unit) for path in own)
    extra = config.part("extra_arguments").any_part()
    return Traced(
        config.part("inputs"),
        config.part("generate"),
        config.part("remote_state"),
        extra.part("arguments").any_part(),
        extra.part("env_vars"),
        tracer.dependencies,
    )


@dataclass
class _File:
    path: Path
    start: Path
    """What `get_terragrunt_dir` gives in it. In an included file, that is the folder of the includer."""
    locals: Mapping[str, Expr]
    includes: dict[str, Secrecy] = field(default_factory=dict)
    traced: dict[str, Secrecy] = field(default_factory=dict)


class _Tracer:
    def __init__(self, files: TerragruntFiles, unit: Path, env: Mapping[str, str]) -> None:
        self.dependencies: list[Path | None] = []
        self._files = files
        self._unit = unit
        self._env = env
        self._configs: dict[tuple[Path, Path], Secrecy] = {}
        self._stack_values: dict[Path, Secrecy] = {}

    def config(self, path: Path, start: Path) -> Secrecy:
        """That of a whole file, as an include or `read_terragrunt_config` gives it."""
        if (path, start) not in self._configs:
            self._configs[path, start] = PUBLIC  # A guessed path may lead in a circle.
            text = file_text(path) or ""
            try:
                secrecy = self._body(parse_body(Source(path.name, text)), path, start)
            except TrueupError:
                secrecy = SECRET if _DECRYPT in text or _QUIET in text else PUBLIC
            self._configs[path, start] = secrecy
        return self._configs[path, start]

    def _body(self, body: tree.NativeBody, path: Path, start: Path) -> Secrecy:
        file = _open(body, path, start)
        inherited = []
        for block in _blocks(body, "include"):
            if "path" in (attributes := _expressions(block)):
                paths = self._paths(attributes["path"], file)
                included = either(self.config(other, start) for other in paths)
                file.includes["".join(block.labels)] = included
                strategy = attributes.get("merge_strategy")
                inherited.append((included, _literal(strategy) if strategy else ""))
        for block in _blocks(body, "dependency"):
            place = _expressions(block).get("config_path")
            units = self._paths(place, file) if place else []
            self.dependencies += [unit.parent for unit in units if unit.name in UNIT_FILES] or [None]
        tool = [inner for block in _blocks(body, "terraform") for inner in block.body.content({}).blocks]
        parts = {
            "inputs": self._attribute(body, "inputs", file),
            "generate": merged(
                self._attribute(body, "generate", file), self._by_label(body.blocks, "generate", file)
            ),
            "remote_state": self._by_label(body.blocks, "remote_state", file).parts.get("")
            or self._attribute(body, "remote_state", file),
            "extra_arguments": self._by_label(tool, "extra_arguments", file),
        }
        for weaker, strategy_name in reversed(inherited):
            if strategy_name != "no_merge":
                parts = {
                    name: _merging(name, strategy_name)(weaker.part(name), own) for name, own in parts.items()
                }
        return with_parts({**parts, "locals": self._locals(file)})

    def _attribute(self, body: tree.NativeBody, name: str, file: _File) -> Secrecy:
        return self._trace(body.attributes[name].expr, file, {}) if name in body.attributes else PUBLIC

    def _by_label(self, blocks: Iterable[tree.Block], type: str, file: _File) -> Secrecy:
        def arguments(block: tree.Block) -> Secrecy:
            return with_parts(
                {name: self._trace(expr, file, {}) for name, expr in _expressions(block).items()}
            )

        return with_parts({"".join(block.labels): arguments(block) for block in blocks if block.type == type})

    def _values(self, folder: Path) -> Secrecy:
        """That of the `values` that a stack file gave to the unit or stack that it generated in a folder."""
        if folder not in self._stack_values:
            stacks = (above / STACK_FILE for above in folder.parents)
            given = [values for path in stacks for values in self._values_from(path, folder)]
            self._stack_values[folder] = either(given)
        return self._stack_values[folder]

    def _values_from(self, path: Path, folder: Path) -> Iterator[Secrecy]:
        try:
            body = parse_body(Source(path.name, file_text(path) or ""))
        except TrueupError:
            return  # Terragrunt has generated nothing from it.
        file = _open(body, path, path.parent)
        place = os.path.relpath(folder, path.parent).removeprefix(f"{STACK_FOLDER}/")
        for attributes in map(_expressions, body.blocks):
            if attributes.keys() >= {"path", "values"}:
                pattern = os.path.normpath(self._pattern(attributes["path"], file, frozenset()))
                if fnmatchcase(place, pattern):
                    yield self._trace(attributes["values"], file, {})

    def _locals(self, file: _File) -> Secrecy:
        return with_parts({name: self._local(name, file) for name in file.locals})

    def _local(self, name: str, file: _File) -> Secrecy:
        if name not in file.traced:
            file.traced[name] = PUBLIC  # Terragrunt refuses a circle.
            if name in file.locals:
                file.traced[name] = self._trace(file.locals[name], file, {})
        return file.traced[name]

    def _trace(self, expr: Expr, file: _File, bound: Mapping[str, Secrecy]) -> Secrecy:
        """`bound` has the variables of the loops around the expression."""

        def trace(inner: Expr) -> Secrecy:
            return self._trace(inner, file, bound)

        match expr:
            case tree.Literal():
                return Secrecy(literals=frozenset([_key(expr)]))
            case tree.Reference():
                return self._reference(expr, file, bound)
            case tree.Traversal():
                return reduce(Secrecy.part, map(_step_key, expr.steps), trace(expr.source))
            case tree.Index():
                return trace(expr.source).any_part()
            case tree.Parentheses() | tree.Interpolation():
                return trace(expr.inner)
            case tree.Template():
                parts = (_key(part) if isinstance(part, tree.Literal) else trace(part) for part in expr.parts)
                return filled_in(tuple(parts))
            case tree.Conditional():
                return either([trace(expr.if_true), trace(expr.if_false)])
            case tree.TupleExpr():
                return with_parts({str(index): trace(item) for index, item in enumerate(expr.items)})
            case tree.ObjectExpr():
                items = (
                    with_parts({_key(key): trace(item)})
                    if isinstance(key, tree.Literal)
                    else computed_from([trace(item)])
                    for key, item in expr.items
                )
                return reduce(merged, items, PUBLIC)
            case tree.For():
                collection = trace(expr.collection)
                key = SECRET if collection.is_secret else PUBLIC
                inside = {**bound, expr.key_name or "": key, expr.value_name: collection.any_part()}
                return computed_from([self._trace(expr.value, file, inside)])
            case tree.Call(name="read_terragrunt_config") if expr.arguments:
                read = [self.config(path, path.parent) for path in self._paths(expr.arguments[0], file)]
                return either([*read, *map(trace, expr.arguments[1:])])
            case tree.Call(name="templatefile", arguments=(path, variables)):
                return self._template_file(path, trace(variables), file)
            case tree.Call() if self._gives_secret(expr, file):
                return SECRET
            case tree.Call() if not expr.expand_last:
                return _result(expr, [trace(argument) for argument in expr.arguments])
        return computed_from(map(trace, children(expr)))

    def _template_file(self, path: Expr, variables: Secrecy, file: _File) -> Secrecy:
        texts = [file_text(place) for place in self._paths(path, file)] if variables.has_secret else []
        if len(texts) == 1 and texts[0] and "templatefile" not in texts[0]:
            with suppress(TrueupError):
                template = parse_template(Source("", texts[0]))
                bound = {each.root: variables.part(each.root) for each in references(template)}
                return self._trace(template, file, bound)
        return computed_from([variables])

    def _reference(self, expr: tree.Reference, file: _File, bound: Mapping[str, Secrecy]) -> Secrecy:
        keys = [_step_key(step) for step in expr.steps]
        if expr.root in bound:
            whole = bound[expr.root]
        elif expr.root == "local":
            whole = self._local(keys.pop(0), file) if keys else self._locals(file)
        elif expr.root == "include":
            whole = file.includes.get("") or with_parts(file.includes)
        elif expr.root == "values":
            whole = self._values(file.start)
        else:
            return PUBLIC
        return reduce(Secrecy.part, keys, whole)

    def _gives_secret(self, call: tree.Call, file: _File) -> bool:
        if call.name == "get_env" and call.arguments:
            pattern = self._pattern(call.arguments[0], file, frozenset())
            if not pattern.strip(_ANY):
                return False  # It could be any variable, and nearly every environment has a secret.
            return any(
                suspects({name: text for name, text in self._env.items() if fnmatchcase(name, pattern)})
            )
        if call.name != "run_cmd":
            return call.name == _DECRYPT
        # The flag may be in a list that is spread, or in a local.
        pending, seen = list(call.arguments), set[str]()
        while pending:
            if _literal(expr := pending.pop()) == _QUIET:
                return True
            if (name := _local_name(expr)) in file.locals and name not in seen:
                seen.add(name)
                pending.append(file.locals[name])
            elif not (isinstance(expr, tree.Call) and expr.name == "run_cmd"):
                pending += children(expr)
        return False

    # Which file an expression names.

    def _paths(self, expr: Expr, file: _File) -> list[Path]:
        """The files that it may name. If the path can't be worked out, all whose name fits."""
        pattern = self._pattern(expr, file, frozenset())
        if _ANY not in pattern:
            places = (
                start / pattern / end for start in (file.path.parent, file.start) for end in ("", UNIT_FILE)
            )
            if paths := {Path(os.path.normpath(place)) for place in places if os.path.isfile(place)}:
                return sorted(paths)
        name = os.path.basename(pattern)
        fitting = (path for path in self._files.paths if fnmatchcase(path.name, name))
        return [path for path in fitting if path.name not in UNIT_FILES or name in UNIT_FILES]

    def _pattern(self, expr: Expr, file: _File, passed: frozenset[str]) -> str:
        """A path's text, with a star for each part that only Terragrunt could tell."""
        inner = (self._pattern(child, file, passed) for child in children(expr))
        match expr:
            case tree.Literal():
                return _key(expr)
            case tree.Template() | tree.Interpolation() | tree.Parentheses():
                return "".join(inner)
            case tree.Reference() if (name := _local_name(expr)) in file.locals.keys() - passed:
                is_whole = len(expr.steps) == 1
                return self._pattern(file.locals[name], file, passed | {name}) if is_whole else _ANY
            case tree.Call(name="get_terragrunt_dir"):
                return str(file.start)
            case tree.Call(name="get_original_terragrunt_dir"):
                return str(self._unit)
            case tree.Call(name="get_repo_root"):
                return str(self._files.top)
            case tree.Call(name="dirname"):
                return os.path.dirname(next(inner, _ANY)) or _ANY
            case tree.Call(name="find_in_parent_folders"):
                name = next(inner, UNIT_FILE)
                above = (folder / name for folder in file.start.parents)
                return str(next(filter(os.path.exists, above), None) or next(inner, f"{_ANY}/{name}"))
        return _ANY


def _open(body: tree.NativeBody, path: Path, start: Path) -> _File:
    declared = (item for block in _blocks(body, "locals") for item in _expressions(block).items())
    return _File(path, start, dict(declared))


def _blocks(body: tree.NativeBody, type: str) -> list[tree.Block]:
    return [block for block in body.blocks if block.type == type]


def _expressions(block: tree.Block) -> dict[str, Expr]:
    return {name: attribute.expr for name, attribute in block.body.content({}).attributes.items()}


def _merging(part: str, strategy: str) -> Callable[[Secrecy, Secrecy], Secrecy]:
    """How an include's part meets the includer's. Labelled blocks are replaced whole."""
    return deeply_merged if strategy == "deep" and part in ("inputs", "remote_state") else merged


def _result(call: tree.Call, arguments: list[Secrecy]) -> Secrecy:
    """That of what one of Terraform's functions returns."""
    match call.name:
        case "merge":
            return reduce(merged, arguments, PUBLIC)
        case "try" | "coalesce" | "tomap" | "tolist" | "tostring":
            return either(arguments)
        case "format" if arguments:
            fixed = _PLAIN_VERB.split(_literal(call.arguments[0]))
            if len(fixed) == len(arguments) > 1 and "%" not in "".join(fixed):
                gaps = (part for pair in zip(arguments[1:], fixed[1:], strict=True) for part in pair)
                return filled_in((fixed[0], *gaps))
        case "lookup" if len(arguments) > 1:
            key = _literal(call.arguments[1])
            return either([arguments[0].part(key) if key else arguments[0].any_part(), *arguments[2:]])
    return computed_from(arguments)


def _key(literal: tree.Literal) -> str:
    return plain_text(literal.value)


def _literal(expr: Expr) -> str:
    return _key(expr) if isinstance(expr, tree.Literal) else ""


def _step_key(step: tree.Step) -> str:
    return step.key if isinstance(step.key, str) else plain_text(step.key)


def _local_name(expr: Expr) -> str:
    if isinstance(expr, tree.Reference) and expr.root == "local" and expr.steps:
        return _step_key(expr.steps[0])
    return ""
