"""Follows a root variable into the Terragrunt files that give it, and sets one for a unit alone.

The walk needs the value of each name and call that it passes. Terragrunt has worked those out, and left them
in each file's probe (see `trueup.run.terragrunt.sealing`). Only the plain expressions between them are
evaluated here. Like every walk this one only guesses, and Terragrunt renders the edit before it is believed.
"""

from __future__ import annotations

import os
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, cast

from trueup.base.diagnostics import Source, TrueupError
from trueup.config.settings.terragrunt import UNIT_FILE
from trueup.editing.origins import writing
from trueup.editing.origins.edits import InFile, Overlay, Replacement
from trueup.editing.origins.goals import Gap, Goal, Member, Verb, fixed_steps, key_of
from trueup.editing.origins.likeness import text_of
from trueup.editing.origins.trail import Context, EditCandidate, WalkPosition, with_overrides, writing_default
from trueup.editing.origins.unit_inputs import add_inputs, parsed
from trueup.editing.origins.walker import Walker
from trueup.editing.rewrite import Rewrite
from trueup.functions.table import FunctionContext, functions
from trueup.hcl.evaluation.scope import Function, LazyFunction, Scope
from trueup.hcl.syntax import tree
from trueup.hcl.syntax.references import expressions_in, subexpressions
from trueup.hcl.syntax.tree import Expr, NativeBody
from trueup.hcl.writing.write import key_source
from trueup.run.code import Code
from trueup.run.terragrunt.rendering import is_marked, probes_in
from trueup.run.terragrunt.sealing import probe_name
from trueup.run.terragrunt.unit import Unit
from trueup.values import json
from trueup.values.paths import parts
from trueup.values.value import ANYTHING, NULL, Value, object_of, string

_MOST_COPIED = 100


@dataclass(frozen=True)
class NewInputs(InFile):
    """The unit's own `inputs`, for those that it doesn't set yet. A goal's first step is an input's name."""

    merged_over: Mapping[str, str] = field(compare=False)
    """For a map that an exposed include gives, the code that names it."""

    def write(self, rewrite: Rewrite, goals: Sequence[Goal]) -> None:
        by_name: dict[str, list[Goal]] = {}
        for goal in goals:
            by_name.setdefault(str(goal.path[0]), []).append(goal.inward())
        add_inputs(rewrite, {name: self._value(name, inner) for name, inner in by_name.items()})

    def _value(self, name: str, goals: Sequence[Goal]) -> Value | str:
        if name in self.merged_over and all(goal.sets_key_here for goal in goals):
            return f"merge({self.merged_over[name]}, {writing.inline_code(writing.goal_value(NULL, goals))})"
        return writing.goal_value(
            next((goal.current for goal in goals if goal.current.is_present), NULL), goals
        )


class _Include(NamedTuple):
    label: str
    file: _File
    strategy: str
    is_exposed: bool


@dataclass(eq=False)
class _File:
    path: Path
    body: NativeBody
    context: Context
    calls: Mapping[str, Any]
    """What each of Terragrunt's own functions gave, by the offset of its call."""

    @property
    def inputs(self) -> Expr | None:
        return self.body.attributes["inputs"].expr if "inputs" in self.body.attributes else None

    def local(self, name: object) -> Expr | None:
        bodies = (block.body.content({}) for block in self.body.blocks if block.type == "locals")
        return next((each.expr for body in bodies for n, each in body.attributes.items() if n == name), None)


class UnitWalk:
    """The part of a walk that lies in one unit's Terragrunt files."""

    def __init__(self, walker: Walker, code: Code, unit: Unit) -> None:
        self._walker = walker
        self._code = code
        self._unit = unit
        self._files: dict[Path, _File] = {}
        self._by_source: dict[Source, _File] = {}
        self._probes: dict[str, Any] = {}
        self._merged_over: dict[str, str] = {}

    def follow_input(self, at: WalkPosition, name: str) -> Iterator[EditCandidate] | None:
        """The ways to change a variable that came from the environment. None if it is no input."""
        try:
            inputs, own = self._unit.rendering(self._code.overlay).inputs, self._own
        except TrueupError as problem:
            return iter([EditCandidate(at.trail, reason=f"var.{name} comes from Terragrunt. {problem}")])
        if not own or inputs.get(name) is None:
            return None
        value = json.from_plain(inputs[name])
        goal = at.goal.under(name)
        return with_overrides(self._inputs(at, own, goal, value), self._overrides(at, own, name, value))

    def set_input(self, at: WalkPosition, name: str) -> Iterator[EditCandidate]:
        """Give a variable that the unit doesn't set a value in its own inputs."""
        try:
            own = self._own
        except TrueupError:
            return
        if own:
            yield writing_default(at.goal, self._new_input(at, own, name, at.goal))

    def step(self, at: WalkPosition) -> Iterator[EditCandidate] | None:
        """Where a name or call of Terragrunt's leads. None for any other expression."""
        expr, file = at.expr, self._by_source.get(at.expr.span.source)
        if file and isinstance(expr, tree.Call) and expr.name == "read_terragrunt_config":
            return self._config(at.noting(f"{expr.name}()"), self._read_by(file, expr), at.goal)
        if not file or not isinstance(expr, tree.Reference) or expr.root in at.context.bound:
            return None
        label = ".".join([expr.root, *(step.key for step in expr.steps if isinstance(step.key, str))])
        goal = at.goal.under(*fixed_steps(expr.steps))
        if expr.root == "local":
            return self._config(at.noting(label), file, goal.under("locals"))
        if expr.root != "include" or not goal.path:
            return None
        for include in self._includes(file):
            if include.label in ("", goal.path[0]):
                return self._config(at.noting(label), include.file, goal.inward() if include.label else goal)
        return None

    # Through the files.

    def _config(self, at: WalkPosition, file: _File | None, goal: Goal) -> Iterator[EditCandidate]:
        """Follow a goal for a file's whole configuration, as an include or a read gives it."""
        part, inner = goal.path[0] if goal.path else None, goal.inward()
        if file and part == "inputs" and inner.path:
            return self._inputs(at, file, inner, ANYTHING)
        is_local = part == "locals" and inner.path and not inner.drops_here
        if file and is_local and (expr := file.local(inner.path[0])):
            value = self._walker.evaluator.value(expr, file.context)
            return self._walker.follow(at.to(expr, inner.inward().within(value), file.context))
        return iter([EditCandidate(at.trail, reason="The value is not written out in that file's locals.")])

    def _inputs(self, at: WalkPosition, file: _File, goal: Goal, whole: Value) -> Iterator[EditCandidate]:
        """Follow a goal for a file's inputs. `whole` is the input's value once the includes are merged in."""
        name, holders = str(goal.path[0]), self._holders(file, str(goal.path[0]))
        if not holders:
            return iter([EditCandidate(at.trail, reason=f'No inputs are known to set "{name}".')])
        if len(holders) > 1:
            # Under a deep merge, maps are merged and lists are joined. The file with most of the path has it.
            goal = _by_member(goal, object_of({name: whole}))
            holders.sort(key=lambda holder: -_depth(goal, self._value_of_inputs(holder)))
        holder = holders[0]
        assert holder.inputs
        here = at.noting(f"the input {name}", holder.inputs.span)
        return self._walker.follow(here.to(holder.inputs, goal, holder.context))

    def _holders(self, file: _File, name: str) -> list[_File]:
        """The files whose inputs make up one input's value, the strongest first."""
        holders = [file] if self._sets(file, name) else []
        for include in reversed(self._includes(file)):
            if include.strategy != "no_merge" and self._sets(include.file, name):
                holders += [include.file] if include.strategy == "deep" or not holders else []
        return holders

    def _sets(self, file: _File, name: str) -> bool:
        inputs = self._value_of_inputs(file)
        found_in = self._unit.rendering(self._code.overlay).input_files.get(name)
        return name in parts(inputs) if inputs.is_known else found_in == file.path

    def _value_of_inputs(self, file: _File) -> Value:
        return self._walker.evaluator.value(file.inputs, file.context) if file.inputs else NULL

    # For this unit alone.

    def _overrides(self, at: WalkPosition, own: _File, name: str, value: Value) -> Iterator[EditCandidate]:
        goal, holders = at.goal, self._holders(own, name)
        has_keys_only = all(isinstance(step, str) for step in goal.path)
        if not holders:
            return
        if item := self._own_item(own, name):
            if goal.sets_key_here and not isinstance(item, tree.ObjectExpr):
                yield at.candidate("a new merge", Overlay(item.span, item), span=item.span)
            elif len(holders) > 1 and goal.path and has_keys_only and goal.verb is Verb.PUT:
                yield from self._walker.follow(at.to(item, replace(goal, seen=()), own.context))
            elif not goal.path or (len(holders) == 1 and self._may_copy(at, own, name, value)):
                yield at.candidate(f"the input {name}", Replacement(item.span, item, value), span=item.span)
            return
        giver = next((include for include in self._includes(own) if include.file is holders[0]), None)
        if giver and giver.strategy == "deep" and not value.type.is_primitive:
            # What the unit writes is merged into the include's value, so it can add and never take away.
            if goal.verb is Verb.PUT and goal.path and (has_keys_only or goal.path == (Gap(),)):
                yield self._new_input(at, own, name, replace(goal, seen=()))
        elif giver and giver.is_exposed and goal.sets_key_here:
            step = f".{name}" if key_source(name) == name else f"[{key_source(name)}]"
            self._merged_over[name] = ".".join(filter(None, ["include", giver.label, "inputs"])) + step
            yield self._new_input(at, own, name, replace(goal, seen=(value,)))
        elif not goal.path or self._may_copy(at, own, name, value):
            yield self._new_input(at, own, name, replace(goal, seen=(value,)))

    def _own_item(self, own: _File, name: str) -> Expr | None:
        """The expression that the unit's file gives an input, if it names the input."""
        inputs = own.inputs
        operands = inputs.arguments if isinstance(inputs, tree.Call) and inputs.name == "merge" else [inputs]
        for operand in reversed(operands):
            if isinstance(operand, tree.ObjectExpr):
                if item := self._walker.evaluator.item(operand, own.context, name):
                    return item[1]
            elif operand and name in parts(self._walker.evaluator.value(operand, own.context)):
                break
        return None

    def _may_copy(self, at: WalkPosition, own: _File, name: str, value: Value) -> bool:
        """Whether all of a value is written out somewhere. If not, a copy would pin it, or show a secret."""
        leaves = list(islice(_leaves(value), _MOST_COPIED + 1))
        if len(leaves) > _MOST_COPIED or is_marked(json.to_plain(value)):
            return False
        walks = (self._inputs(at, own, Goal((name, *path), leaf), value) for path, leaf in leaves)
        return all(_ends_in_a_literal(next(walk)) for walk in walks)

    def _new_input(self, at: WalkPosition, own: _File, name: str, goal: Goal) -> EditCandidate:
        place = NewInputs(own.body.span, self._merged_over)
        return at.candidate("the unit's inputs", place, goal.under(name), (own.inputs or own.body).span)

    # The files, with what Terragrunt found in them.

    @cached_property
    def _own(self) -> _File | None:
        self._probes |= self._unit.rendering(self._code.overlay).probes
        return self._file(self._unit.folder / UNIT_FILE)

    def _file(self, path: Path) -> _File | None:
        """None for a file that the unit doesn't read."""
        if path not in self._files and (probe := self._probes.get(probe_name(path))):
            source = self._code.files.peek(os.path.relpath(os.path.realpath(path), self._code.workdir.root))
            body = parsed(source.name, source.text)
            names = {name: json.from_plain(probe[name]) for name in ("local", "include", "feature", "values")}
            scope = Scope(names | {"dependency": ANYTHING}, self._functions(path, body, probe["calls"]))
            self._files[path] = self._by_source[body.span.source] = _File(
                path, body, Context(scope), probe["calls"]
            )
        return self._files.get(path)

    def _functions(self, path: Path, body: NativeBody, calls: Mapping[str, Any]) -> Mapping[str, Function]:
        """Terraform's functions, which take paths from the file's folder, and the results of Terragrunt's."""
        workdir, edited = self._code.workdir, self._unit.edits(self._code.overlay)
        context = FunctionContext(
            replace(workdir, root=path.parent), edited_files={str(p): t for p, t in edited.items()}
        )
        built_in = functions(context)

        def recorded(call: tree.Call, scope: Scope) -> Value:
            result = calls.get(str(call.span.start))
            return ANYTHING if result is None else json.from_plain(result)

        def abspath(arguments: Sequence[Value]) -> Value:
            # A walk names a file from ".", and the names of an edit start at the root.
            text = text_of(arguments[0])
            return (
                ANYTHING if text is None else string(str(workdir.root if text == "." else path.parent / text))
            )

        inner = chain.from_iterable(map(subexpressions, expressions_in(body)))
        own = {part.name: LazyFunction(recorded) for part in inner if isinstance(part, tree.Call)}
        return ChainMap(
            {"abspath": abspath}, cast(dict[str, Function], built_in), cast(dict[str, Function], own)
        )

    def _includes(self, file: _File) -> list[_Include]:
        includes = []
        for block in (block for block in file.body.blocks if block.type == "include"):
            attributes = block.body.content({}).attributes
            texts = {
                n: text_of(self._walker.evaluator.value(a.expr, file.context)) for n, a in attributes.items()
            }
            if (path := texts.get("path")) and (found := self._included(file, "".join(block.labels), path)):
                strategy = texts.get("merge_strategy") or "shallow"
                includes.append(
                    _Include("".join(block.labels), found, strategy, texts.get("expose") == "true")
                )
        return includes

    def _included(self, file: _File, label: str, path: str) -> _File | None:
        # An include that is exposed and not merged brings its probe only in its value.
        exposed = self._probes[probe_name(file.path)]["include"] or {}
        self._learn(exposed.get(label) if label else exposed)
        return self._file(Path(os.path.normpath(file.path.parent / path)))

    def _read_by(self, file: _File, call: tree.Call) -> _File | None:
        self._learn(file.calls.get(str(call.span.start)))
        name = call.arguments and text_of(self._walker.evaluator.value(call.arguments[0], file.context))
        if not name:
            return None
        starts = file.path.parent, self._unit.folder
        paths = (Path(os.path.normpath(start / name / end)) for start in starts for end in ("", UNIT_FILE))
        return next(filter(None, map(self._file, paths)), None)

    def _learn(self, config: object) -> None:
        if isinstance(config, dict) and isinstance(blocks := config.get("generate"), dict):
            self._probes = probes_in(blocks) | self._probes


def _by_member(goal: Goal, whole: Value) -> Goal:
    """A goal that names a list's elements by value, since their positions differ in each part of the list."""
    path, value = list(goal.path), whole
    for depth, step in enumerate(goal.path):
        inner = parts(value).get(key) if (key := key_of(step, value)) is not None else None
        if value.type.is_sequence:
            path[depth] = Member(inner) if inner else Gap()
        if not inner:
            break
        value = inner
    return replace(goal, path=tuple(path))


def _depth(goal: Goal, value: Value) -> int:
    """How many of a goal's steps a value has."""
    for depth, step in enumerate(goal.path):
        if (key := key_of(step, value)) is None or key not in (items := parts(value)):
            return depth
        value = items[key]
    return len(goal.path)


def _leaves(value: Value) -> Iterator[tuple[tuple[str | int, ...], Value]]:
    if not (items := parts(value)):
        yield (), value
    for key, item in items.items():
        yield from (((key, *path), leaf) for path, leaf in _leaves(item))


def _ends_in_a_literal(candidate: EditCandidate) -> bool:
    places = [edit.place for edit in candidate.edits]
    return bool(places) and all(
        isinstance(place, Replacement)
        and not any(isinstance(part, tree.Reference | tree.Call) for part in subexpressions(place.expr))
        for place in places
    )
