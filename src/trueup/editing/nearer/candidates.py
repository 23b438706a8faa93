"""The nearer edits that could stand in for one that is shared."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, count, islice
from typing import NamedTuple

from trueup.base.addresses import Key
from trueup.base.diagnostics import Span, TrueupError
from trueup.config.files import parse_file
from trueup.config.model import Config, Repetition
from trueup.editing.both_tools import file_among
from trueup.editing.nearer.literals import (
    Literal,
    Shape,
    as_count,
    holds_values,
    literal_at,
    may_be_copied,
    template_literal,
    with_fallback,
)
from trueup.editing.nearer.naming import snake_case
from trueup.editing.nearer.overrides import over_name, over_setting, without_element, without_instance
from trueup.editing.nearer.own_values import own_settings
from trueup.editing.nearer.places import (
    Declaration,
    InCode,
    InSetting,
    Moved,
    OptionalAttributes,
    Role,
    Shared,
    Slot,
    Use,
)
from trueup.editing.nearer.pointers import pointing_literal
from trueup.editing.nearer.sites import Site, constant, site_at
from trueup.editing.nearer.switches import removed_block, switch_for
from trueup.editing.nearer.templates import TemplateUse, changed_setting
from trueup.editing.origins import edits
from trueup.editing.origins.choices import is_environment
from trueup.editing.origins.edits import CodeEdit, InFile, Place
from trueup.editing.origins.goals import Goal
from trueup.editing.origins.trace import Tracer
from trueup.editing.origins.trail import Context, EditCandidate, Hop, WalkPosition, with_references
from trueup.editing.origins.unit_inputs import unit_file_name
from trueup.editing.rewrite import Rewrite
from trueup.engine.evaluation.frame import Frame
from trueup.engine.evaluation.subject import Subject
from trueup.hcl.syntax import tree
from trueup.hcl.syntax.references import references
from trueup.hcl.writing.write import quote
from trueup.repository.opentofu import uses_enabled
from trueup.repository.project import project_top
from trueup.run.root import Root
from trueup.state.backend import DEFAULT_WORKSPACE

_RESERVED = ("source", "version", "providers", "count", "for_each", "lifecycle", "depends_on", "locals")
_PLACES_FOR_AN_ATTRIBUTE = 2


_Found = tuple[Literal, tuple[Place, ...]]
"""A literal, and what must be written before a variable can stand for it."""


class _Instance(NamedTuple):
    """One of the instances of a block, which is to differ from the rest."""

    frame: Frame
    repetition: Repetition
    key: Key
    number: int
    """How many the block has."""

    @property
    def key_code(self) -> str:
        return "each.key" if self.repetition.for_each else "count.index"


@dataclass(frozen=True)
class _Need:
    """A slot that needs this environment's value, on the way from the literal out to the root."""

    config: Config
    slot: Slot
    shape: Shape
    names: Sequence[str]
    instance: _Instance | None
    keys: tuple[str, ...] = ()
    """Those of the instances further in, by which the value is already a map."""
    made: tuple[Place, ...] = ()


class Nearer:
    """It remembers the names that it has given, so that the edits for several findings go together.

    `has_readers` says whether another environment may read a file, and `all_take_enabled` whether all that
    do are run by an OpenTofu that has `lifecycle { enabled }`.
    """

    def __init__(
        self,
        root: Root,
        tracer: Tracer,
        has_readers: Callable[[str], bool],
        all_take_enabled: Callable[[str], bool],
    ) -> None:
        self._all_take_enabled = all_take_enabled
        self._has_readers = has_readers
        self._root = root
        self._rewrite = Rewrite(root)
        self._tracer = tracer
        self._bodies: dict[str, tree.Body] = {}
        self._names: dict[Hashable, dict[Hashable, str]] = {}

    def is_called_twice(self, candidate: EditCandidate) -> bool:
        """Whether a candidate edits a module that this root itself has more than one call of."""
        return any(len(self._loading(edit.place.file)) > 1 for edit in candidate.edits)

    def is_plain_default(self, candidate: EditCandidate) -> bool:
        """Whether a candidate edits the default of a root's variable, and that is one plain value."""
        site = self._site(candidate.edits[0]) if len(candidate.edits) == 1 else None
        return bool(site and site.enclosing and not site.parts and self._variable_at(site)) and isinstance(
            site and site.expr, tree.Literal
        )

    def is_included_default(self, candidate: EditCandidate) -> bool:
        """Whether a candidate edits a plain input in a file that the units of any environment include."""
        unit, place = self._root.code.folder.unit, candidate.edits[0].place if candidate.edits else None
        if not unit or len(candidate.edits) > 1 or not isinstance(place, edits.Replacement):
            return False
        hops = [hop.label for hop in candidate.trail if hop.span.source is place.span.source]
        if (
            len(hops) != 2
            or not hops[0].startswith("the input ")
            or place.file == unit_file_name(self._root.code)
        ):
            return False
        name = os.path.relpath(self._root.code.folder.real_path(place.file), project_top(self._root))
        return not any(map(is_environment, re.split(r"[\W_]", name))) and self._has_readers(place.file)

    def own_values(self, candidate: EditCandidate) -> Iterator[EditCandidate]:
        """For an edit to the value of a root's variable: the same value, given to this environment alone."""
        sites = {site and site.whole for site in map(self._site, candidate.edits)}
        if len(sites) > 1 or not (site := sites.pop()) or not (name := self._variable_at(site)):
            return
        old = constant(site.expr) if site.expr else None
        if old is not None and may_be_copied(old):
            for setting in own_settings(self._root, name):
                place = InSetting(setting, name, Shared(site))
                own = tuple(CodeEdit(place, Moved.of(edit)) for edit in candidate.edits)
                yield EditCandidate(candidate.trail, own)

    def new_variables(self, candidate: EditCandidate, subject: Subject) -> Iterator[EditCandidate]:
        """For an edit to a literal: a variable in its place. `subject` is the object that is to change."""
        found = self._in_template(candidate) or self._switch(candidate) or self._in_code(candidate, subject)
        if found:
            yield from self._variables(*found, candidate, subject)

    def overrides(self, walked: Sequence[EditCandidate], subject: Subject) -> Iterator[EditCandidate]:
        """For a walk of which no edit would do: a variable that is laid over a shared expression."""
        # An object that a reference could lead to is never named by its ID instead.
        if not walked or any(isinstance(edit.place, edits.Redirection) for c in walked for edit in c.edits):
            return
        first = walked[0]
        literal = (
            self._without(first, subject)
            or over_name(self._tracer, first, self._shared_site)
            or over_setting(first, self._shared_site, lambda site: self._has_siblings(site, subject))
        )
        if literal:
            yield from self._variables(literal, (), first, subject)

    def _shared_site(self, at: WalkPosition) -> Site | None:
        site = self._site_at(at.expr.span) if at.context.frame else None
        if not site or not holds_values(site) or self._rewrite.obstacle(site.file):
            return None
        return site if self._has_readers(site.file) else None

    def _instance_at(self, site: Site, subject: Subject) -> _Instance | None:
        instances = (_instance_of(site.enclosing[0], config, subject) for config in self._loading(site.file))
        return next(filter(None, instances), None)

    def _has_siblings(self, site: Site, subject: Subject) -> bool:
        instance = self._instance_at(site, subject)
        return instance is not None and instance.number > 1 and not _is_repetition(site)

    def _without(self, candidate: EditCandidate, subject: Subject) -> Literal | None:
        at = candidate.passed[0] if candidate.passed and candidate.edits else None
        site = at and at.goal.drops_here and self._shared_site(at)
        if not at or not site:
            return None
        if not _is_repetition(site):
            return without_element(self._tracer, at, site)
        instance = self._instance_at(site, subject)
        return without_instance(self._tracer, at, site.whole, instance.key) if instance else None

    def _variables(
        self, literal: Literal, made: tuple[Place, ...], candidate: EditCandidate, subject: Subject
    ) -> Iterator[EditCandidate]:
        site = literal.shared.site
        trail = (*candidate.trail, Hop(literal.block.header, "a new variable"))
        configs, path = self._loading(site.file), subject.address.block.module
        for config in [config for config in configs if path[: len(config.path)] == config.path] or configs:
            is_for_all = _is_repetition(site) or (made and _is_file_of_instance(site))
            instance = None if is_for_all else _instance_of(literal.block, config, subject)
            # A heredoc would have to be written as one quoted line, to be the default for a key.
            own = with_fallback(literal) if instance and literal.shape.written.startswith("<<") else literal
            need = _Need(config, own.slot, own.shape, own.names(config.module), instance, (), made)
            for way in self._ways(own, need, subject):
                # The root may refer to an object that the module can't.
                last = EditCandidate(trail, way[-1:])
                if candidate.root_references and self._is_root_call(way[-1].place):
                    last = with_references(last, candidate.root_references)
                yield EditCandidate(trail, (*way[:-1], *last.edits))

    def _is_root_call(self, place: Place) -> bool:
        span = (
            place.slot.span
            if isinstance(place, InCode)
            else place.span
            if isinstance(place, InFile)
            else None
        )
        site = span and span.source.name in self._root.module.files and self._site_at(span, "")
        return bool(site and site.enclosing and site.enclosing[0].type == "module")

    def _in_code(self, candidate: EditCandidate, subject: Subject) -> _Found | None:
        own = list(map(as_count, candidate.edits))
        sites = {site and site.with_its_list for site in map(self._site, own)}
        if len(sites) > 1 or not (site := sites.pop()):
            return None
        literal = pointing_literal(site, own[0]) if len(own) == 1 else None
        literal = literal or literal_at(site, own, _is_converted(site, subject))
        return (literal, ()) if literal else None

    def _switch(self, candidate: EditCandidate) -> _Found | None:
        block = removed_block(candidate.edits)
        if not (site := block and self._site_at(block.span, "enabled")):
            return None
        is_in_use = any(uses_enabled(config.module) for config in self._loading(site.file))
        return (
            (switch_for(site, candidate.edits), ())
            if is_in_use or self._all_take_enabled(site.file)
            else None
        )

    def _in_template(self, candidate: EditCandidate) -> _Found | None:
        calls = [hop.span for hop in candidate.trail if hop.label == "templatefile()"]
        site = self._site_at(calls[-1]) if calls else None
        match site and site.expr:
            case tree.Call(name="templatefile", arguments=[_, tree.ObjectExpr() as node]) if site:
                try:
                    setting = changed_setting(self._root, candidate.edits)
                except ValueError:
                    return None
                taken = [str(key.data) for key in (constant(key) for key, _ in node.items) if key]
                name = self._name(node.span, Slot(setting.span, node), [snake_case([setting.key])], taken)
                slot = Slot(node.span, node, name, Role.FILLS_TEMPLATE)
                if literal := template_literal(site, slot, setting, candidate.edits):
                    return literal, (TemplateUse(setting.span, name),)
        return None

    def _ways(self, literal: Literal, need: _Need, subject: Subject) -> Iterator[tuple[CodeEdit, ...]]:
        """The ways to fill a slot with this environment's value, the nearest to the slot first."""
        config, slot, instance = need.config, need.slot, need.instance
        keys = (str(instance.key), *need.keys) if instance else need.keys

        def reading(code: str) -> str:
            if instance:
                return slot.wording.of_entry(code, instance.key_code, need.shape.default)
            return slot.wording.of_value(code)

        def with_value(made: Sequence[Place], place: Place) -> tuple[CodeEdit, ...]:
            return (*map(CodeEdit, made), *(CodeEdit(place, Moved.of(edit, keys)) for edit in literal.edits))

        yield from self._as_attribute(literal, need)
        # Another environment that lacks this instance today would get the value once it has one.
        if need.made and not self._has_readers(slot.span.source.name):
            yield with_value(need.made, InCode(slot, literal.shared, reading(InCode.VALUE)))
        shape = need.shape.by_key if instance else need.shape
        overrides = instance and not literal.only_adds
        names = [f"{name}_overrides" for name in need.names] if overrides else need.names
        # Terragrunt passes every input, also those that the module has no variable for yet.
        passed = [name.removeprefix("TF_VAR_") for name in self._root.workdir.env]
        name = self._name(config.folder, slot, names, [*config.module.variables, *passed, *_RESERVED])
        lines: tuple[str, ...] = f"type = {shape.type}", f"default = {shape.written or shape.default}"
        neighbours = config.module.variables.values()
        if not neighbours or any(variable.description for variable in neighbours):
            description = f"{literal.description}{', by key' if keys else ''}."
            lines = (f"description = {quote(description)}", *lines)
        declaration = Declaration(self._file_for_variables(config, slot.span.source.name), name, lines)
        made = (*need.made, declaration, Use(slot, reading(f"var.{name}")))
        if config.call and config.parent:
            call, stem = config.call, name.removesuffix("_overrides")
            if isinstance(call.block.body, tree.NativeBody):
                outer = Slot(call.block.span, call.block.body, name)
                names = [snake_case([call.name, stem if instance else name])]
                repeated = _instance_of(call.block, config.parent, subject)
                further = _Need(config.parent, outer, replace(shape, written=""), names, repeated, keys, made)
                yield from self._ways(literal, further, subject)
            return
        for setting in own_settings(self._root, name):
            yield with_value(made, InSetting(setting, name, literal.shared))
        if self._has_workspaces:
            is_here = f"terraform.workspace == {quote(self._root.workspace)}"
            if instance:
                code = reading(f"{is_here} ? {InCode.VALUE} : {shape.default}")
            else:
                code = slot.wording.of_choice(is_here, InCode.VALUE, shape.default)
            yield with_value(need.made, InCode(slot, literal.shared, code))

    @cached_property
    def _has_workspaces(self) -> bool:
        with suppress(TrueupError):
            return self._root.workspace != DEFAULT_WORKSPACE or len(self._root.storage.workspaces()) > 1
        return False

    def _as_attribute(self, literal: Literal, need: _Need) -> Iterator[tuple[CodeEdit, ...]]:
        """Where each instance has an object of settings, the value is one more, optional, attribute of it."""
        instance, shape = need.instance, need.shape
        for_each = instance and instance.repetition.for_each
        if not (instance and for_each and (typed := _object_type(for_each, need.config))) or re.search(
            r"\bany\b", shape.type
        ):
            return
        try:
            value = literal.shared.own_value(
                self._root, [Moved.of(edit, need.keys) for edit in literal.edits]
            )
        except ValueError:
            return
        taken = [str(key.data) for key in (constant(key) for key, _ in typed.node.items) if key]
        names = [need.slot.name] if need.made else literal.attribute_names(need.config.module)
        name = self._name(typed.span, need.slot, [*names, *need.names], taken)
        code = (
            f"optional({shape.type})"
            if shape.default == "null"
            else f"optional({shape.type}, {shape.default})"
        )
        made = [
            *map(CodeEdit, (*need.made, Use(need.slot, need.slot.wording.of_value(f"each.value.{name}")))),
            CodeEdit(typed, Goal((name, code))),
        ]
        at = WalkPosition(for_each, Context.of_module(instance.frame), Goal((str(instance.key), name), value))
        for candidate in islice(self._tracer.follow(at), _PLACES_FOR_AN_ATTRIBUTE):
            if candidate.edits:
                yield (*made, *candidate.edits)

    def _site(self, edit: CodeEdit) -> Site | None:
        if not isinstance(place := edit.place, InFile):
            return None
        name = place.name if isinstance(place, edits.Argument) else None
        if isinstance(place, edits.OldBlock) and place.body:
            name = "enabled"
        return self._site_at(place.span, place.header if isinstance(place, edits.NewBlock) else name)

    def _site_at(self, span: Span, argument: str | None = None) -> Site | None:
        source = span.source
        if (
            not source.name.endswith((".tf", ".tofu"))
            and source.name not in self._root.code.inputs.file_names
        ):
            return None
        if source.name not in self._bodies:
            self._bodies[source.name] = parse_file(source)
        return site_at(self._bodies[source.name], span, argument)

    def _variable_at(self, site: Site) -> str | None:
        """The root's variable whose value or default stands at a site."""
        if site.file in self._root.code.inputs.file_names:
            return site.argument
        is_default = [block.type for block in site.enclosing] == ["variable"] and site.argument == "default"
        return site.enclosing[0].labels[0] if is_default and site.file in self._root.module.files else None

    def _loading(self, file: str) -> list[Config]:
        return [config for config in self._root.config.walk() if file in config.module.files]

    def _name(self, holder: Hashable, slot: Slot, names: Sequence[str], taken: Collection[str]) -> str:
        """The first of the names that is free in a module or an object type. A slot keeps its name."""
        given = self._names.setdefault(holder, {})
        if slot not in given:
            numbered = (f"{names[-1]}_{number}" for number in count(2))
            given[slot] = next(
                n for n in chain(names, numbered) if n not in taken and n not in given.values()
            )
        return given[slot]

    def _file_for_variables(self, config: Config, user: str) -> str:
        """`user` is the file that needs the variable."""
        # Whatever else links to that file needs the variable as well.
        if (self._root.workdir.root / user).is_symlink():
            return user
        blocks = (variable.block for variable in config.module.variables.values())
        return file_among(self._root.files, config.folder, blocks, "variables")


def _is_converted(site: Site, subject: Subject) -> bool:
    """Whether a site's value becomes a collection of a fixed type anyway, as a typed variable's would."""
    if site.parts:
        outer = site.exprs[-2]
        return isinstance(outer, tree.Call) and outer.name in ("toset", "tolist", "tomap")
    resource = subject.address.resource
    if not site.enclosing or site.enclosing[0].labels != (resource.type, resource.name):
        return False
    shape = subject.node.schema.block
    for block in site.enclosing[1:]:
        if block.type not in shape.blocks:
            return False
        shape = shape.blocks[block.type].block
    attribute = shape.attributes.get(site.argument)
    return bool(attribute and attribute.type.is_collection and attribute.type.element.is_primitive)


def _is_repetition(site: Site) -> bool:
    return len(site.enclosing) == 1 and site.argument in ("count", "for_each")


def _is_file_of_instance(site: Site) -> bool:
    """Whether a call renders a file of its own for each instance, whose values are then for that one."""
    path = site.expr.arguments[0] if isinstance(site.expr, tree.Call) else None
    return any(reference.root in ("each", "count") for reference in references(path))


def _instance_of(block: tree.Block, config: Config, subject: Subject) -> _Instance | None:
    """The instance of a module's block that is or holds the subject, if the block may have others."""
    address, depth = subject.address, len(config.path)
    if address.block.module[:depth] != config.path:
        return None
    frame = subject.frame.ancestor(depth)
    header: tuple[str, ...]
    if depth < len(address.module):
        name, key = address.module[depth]
        own, number = config.module.calls[name], len(frame.children[name])
        header, repetition = ("module", name), own.repetition
    else:
        key, number = address.key, len(frame.expansions[subject.node].items)
        header, repetition = (
            ("resource", address.resource.type, address.resource.name),
            subject.node.block.repetition,
        )
    is_one_of_many = repetition.for_each or number > 1
    return (
        _Instance(frame, repetition, key, number)
        if is_one_of_many and (block.type, *block.labels) == header
        else None
    )


def _object_type(for_each: tree.Expr, config: Config) -> OptionalAttributes | None:
    """The type of a `for_each` that is a variable of the type `map(object({ ... }))`."""
    match for_each:
        case tree.Reference(root="var", steps=[tree.Step(key=str(name))]):
            body = config.module.variables[name].block.body
            written = body.content({}).attributes.get("type")
            match written and written.expr:
                case tree.Call(
                    name="map", arguments=[tree.Call(name="object", arguments=[tree.ObjectExpr() as node])]
                ):
                    return (
                        OptionalAttributes(node.span, body, node)
                        if isinstance(body, tree.NativeBody)
                        else None
                    )
    return None
