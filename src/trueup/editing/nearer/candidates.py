"""The nearer edits that could stand in for one that is shared."""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import chain, count, groupby

from trueup.base.addresses import ModulePath
from trueup.base.diagnostics import Source
from trueup.config.files import parse_file
from trueup.config.model import Config
from trueup.editing.nearer.own_values import own_settings
from trueup.editing.nearer.places import (
    AtCall,
    ByWorkspace,
    Declaration,
    HandOn,
    InSetting,
    Moved,
    Shared,
    Use,
)
from trueup.editing.nearer.sites import Site, constant, site_at
from trueup.editing.origins import edits
from trueup.editing.origins.edits import CodeEdit, InFile, Place
from trueup.editing.origins.goals import Goal
from trueup.editing.origins.trail import EditCandidate, Hop
from trueup.editing.origins.writing import value_code
from trueup.hcl.syntax import tree
from trueup.hcl.writing.write import quote
from trueup.run.root import Root
from trueup.state.backend import DEFAULT_WORKSPACE
from trueup.values.paths import parts
from trueup.values.types import STRING
from trueup.values.value import Value, integer, object_of

_LARGEST_COPY = 100
"""In plain values. An environment with a copy of a large table would stop following the table."""
_RESERVED = ("source", "version", "providers", "count", "for_each", "lifecycle", "depends_on", "locals")
_SAYS_NOTHING = ("this", "main", "default", "dynamic", "content")
_HOLDS_VALUES = ("resource", "data", "module", "locals")
_IN_PLACE = (
    edits.Replacement,
    edits.NewItem,
    edits.OldItem,
    edits.NewElement,
    edits.OldElement,
    edits.Overlay,
)


@dataclass(frozen=True)
class _Literal:
    """A constant in a module, or an argument that it doesn't set, which is to become a variable."""

    shared: Shared
    old: Value
    old_code: str
    type: str
    goals: tuple[Moved, ...]
    argument_of: edits.Argument | None
    """The place, if the argument is not written."""


class Nearer:
    """It remembers the names that it has given, so that the edits for several findings go together."""

    def __init__(self, root: Root) -> None:
        self._root = root
        self._bodies: dict[str, tree.Body] = {}
        self._declarations: dict[tuple[str, Hashable], Declaration] = {}

    def is_called_twice(self, candidate: EditCandidate) -> bool:
        """Whether a candidate edits a module that this root itself has more than one call of."""
        return any(len(self._loading(edit.place.file)) > 1 for edit in candidate.edits)

    def own_values(self, candidate: EditCandidate) -> Iterator[EditCandidate]:
        """For an edit to the value of a root's variable: the same value, given to this environment alone."""
        sites = {site and site.whole for site in map(self._site, candidate.edits)}
        if len(sites) > 1 or not (site := sites.pop()) or not (name := self._variable_at(site)):
            return
        old = constant(site.expr) if site.expr else None
        if old is not None and _size(old) <= _LARGEST_COPY:
            for setting in own_settings(self._root, name):
                place = InSetting(setting, name, Shared(site))
                own = tuple(CodeEdit(place, Moved.of(edit)) for edit in candidate.edits)
                yield EditCandidate(candidate.trail, own)

    def new_variables(self, candidate: EditCandidate, module: ModulePath) -> Iterator[EditCandidate]:
        """For an edit to a literal: a variable in its place. `module` holds the object that is to change."""
        literal = self._literal(candidate)
        configs = self._loading(literal.shared.site.file) if literal else []
        on_the_way = [config for config in configs if module[: len(config.path)] == config.path]
        for config in on_the_way or configs:
            assert literal
            for made in self._ways(literal, config):
                trail = (*candidate.trail, Hop(literal.shared.site.enclosing[0].header, "a new variable"))
                yield EditCandidate(trail, made)

    def _ways(self, literal: _Literal, config: Config) -> Iterator[tuple[CodeEdit, ...]]:
        """The variable is set at its module's call, or else handed on to that call's caller, and so on."""
        site, shared = literal.shared.site, literal.shared
        declaration = self._declaration(config, shared, _names(literal), literal, site.file)
        use: Place
        target: tree.Expr | tuple[tree.NativeBody, str]
        if site.expr:
            target, span = site.expr, site.expr.span
            use = Use(span, site.expr, declaration.name, shared.takes_keys)
        else:
            assert literal.argument_of
            target, span = (literal.argument_of.body, site.argument), literal.argument_of.span
            use = HandOn(span, literal.argument_of.body, site.argument, declaration.name)
        made: list[Place] = [declaration, use]
        below_root: list[Place] = []

        def with_value(places: list[Place], place: Place) -> tuple[CodeEdit, ...]:
            return (*map(CodeEdit, places), *(CodeEdit(place, goal) for goal in literal.goals))

        while config.call and config.parent:
            call, name = config.call, declaration.name
            if not isinstance(body := call.block.body, tree.NativeBody):
                return
            target, span, below_root = (body, name), call.block.span, made
            yield with_value(made, AtCall(span, body, name, shared))
            config = config.parent
            names = [f"{call.name}_{name}".replace("-", "_")]
            declaration = self._declaration(config, (call.name, name), names, literal, span.source.name)
            made = [*made, declaration, HandOn(span, body, name, declaration.name)]
        for setting in own_settings(self._root, declaration.name):
            yield with_value(made, InSetting(setting, declaration.name, shared))
        is_plain = literal.old.is_null or literal.old.type.is_primitive
        if is_plain and (
            self._root.workspace != DEFAULT_WORKSPACE or len(self._root.storage.workspaces()) > 1
        ):
            yield with_value(below_root, ByWorkspace(span, target, literal.old, shared))

    def _literal(self, candidate: EditCandidate) -> _Literal | None:
        own = [_as_count(edit) for edit in candidate.edits]
        sites = set(map(self._site, own))
        if len(sites) > 1 or not (site := sites.pop()) or site.file.endswith(".json"):
            return None
        if not site.enclosing or site.enclosing[0].type not in _HOLDS_VALUES:
            return None
        goals, (place, goal) = tuple(map(Moved.of, own)), own[0]
        if isinstance(place, edits.NewItem | edits.Overlay) and not goal.references:
            is_text = goal.value.type is STRING and len(goal.path) == isinstance(place, edits.Overlay)
            if is_text or not (site.expr and constant(site.expr)):
                kind = "map(string)" if is_text else "any"
                return _Literal(Shared(site, takes_keys=True), object_of({}), "{}", kind, goals, None)
        if isinstance(place, edits.Argument) and not site.expr:
            kind = _type_code(goal.value if not goal.path else place.default)
            return _Literal(Shared(site), place.default, value_code(place.default), kind, goals, place)
        old = constant(site.expr) if site.expr and isinstance(place, (*_IN_PLACE, edits.Argument)) else None
        if not site.expr or old is None or _size(old) > _LARGEST_COPY:
            return None
        kind = _type_code(goal.value if old.is_null and not goal.path else old)
        return _Literal(Shared(site), old, site.expr.span.text, kind, goals, None)

    def _site(self, edit: CodeEdit) -> Site | None:
        if not isinstance(place := edit.place, InFile):
            return None
        source = place.span.source
        if source.name.endswith((".tf", ".tofu")) or source.name in self._root.code.inputs.file_names:
            return site_at(
                self._body(source), place.span, place.name if isinstance(place, edits.Argument) else None
            )
        return None

    def _body(self, source: Source) -> tree.Body:
        if source.name not in self._bodies:
            self._bodies[source.name] = parse_file(source)
        return self._bodies[source.name]

    def _variable_at(self, site: Site) -> str | None:
        """The root's variable whose value or default stands at a site."""
        if site.file in self._root.code.inputs.file_names:
            return site.argument
        is_default = [block.type for block in site.enclosing] == ["variable"] and site.argument == "default"
        return site.enclosing[0].labels[0] if is_default and site.file in self._root.module.files else None

    def _loading(self, file: str) -> list[Config]:
        return [config for config in self._root.config.walk() if file in config.module.files]

    def _declaration(
        self, config: Config, purpose: Hashable, names: list[str], literal: _Literal, user: str
    ) -> Declaration:
        """A variable under the first of the names that is free. `user` is the file that needs it."""
        if (key := (config.folder, purpose)) not in self._declarations:
            made = (own.name for (folder, _), own in self._declarations.items() if folder == config.folder)
            taken = {*config.module.variables, *made, *_RESERVED}
            # Terragrunt passes every input, also those that the module has no variable for yet.
            taken.update(name.removeprefix("TF_VAR_") for name in self._root.workdir.env)
            name = next(
                name for name in chain(names, (f"{names[-1]}_{n}" for n in count(2))) if name not in taken
            )
            lines = f"description = {quote(_description(literal))}", f"type = {literal.type}"
            file = self._file_for_variables(config, user)
            self._declarations[key] = Declaration(file, name, (*lines, f"default = {literal.old_code}"))
        return self._declarations[key]

    def _file_for_variables(self, config: Config, user: str) -> str:
        # Whatever else links to the file needs the variable as well.
        if (self._root.workdir.root / user).is_symlink():
            return user
        files = Counter(variable.block.span.source.name for variable in config.module.variables.values())
        usual = posixpath.normpath(posixpath.join(config.folder, "variables.tf"))
        return next((name for name, _ in files.most_common() if not name.endswith(".json")), usual)


def _as_count(edit: CodeEdit) -> CodeEdit:
    """A block with a fixed count need not go from every environment, since its count can be 0 in one."""
    if isinstance(edit.place, edits.OldBlock) and edit.place.body is None:
        written = edit.place.block.body.content({}).attributes.get("count")
        if written and (old := constant(written.expr)):
            return CodeEdit(edits.Replacement(written.expr.span, written.expr, old), Goal((), integer(0)))
    return edit


def _inner_names(site: Site) -> list[str]:
    blocks = [block.labels[0] if block.labels else block.type for block in site.enclosing[1:]]
    return [*(name for name in blocks if name not in _SAYS_NOTHING), site.argument, *site.keys]


def _names(literal: _Literal) -> list[str]:
    """What the variable could be called, the best first."""
    site = literal.shared.site
    labels, inner = site.enclosing[0].labels, ["keys" if n == "for_each" else n for n in _inner_names(site)]
    inner = ["extra", *inner] if literal.shared.takes_keys else inner
    owner = [label for label in labels[-1:] if label not in _SAYS_NOTHING]
    spellings = (
        [*owner, *inner],
        [*(label.partition("_")[2] or label for label in labels[:-1]), *owner, *inner],
    )
    names = map(_snake_case, spellings)
    return [name if name[:1].isalpha() else f"value_{name}" for name in names]


def _snake_case(names: list[str]) -> str:
    words = re.findall(r"[a-z0-9]+", " ".join(names).lower())
    return "_".join(word for word, _ in groupby(words))


def _description(literal: _Literal) -> str:
    site = literal.shared.site
    block, inner = site.enclosing[0], ".".join(_inner_names(site))
    owner = ".".join([*([] if block.type == "resource" else [block.type]), *block.labels])
    what = f"local.{inner}" if block.type == "locals" else f"{inner} of {owner}"
    return f"More keys for {what}." if literal.shared.takes_keys else f"The value for {what}."


def _type_code(value: Value) -> str:
    """A collection keeps the type that it is written with, since a conversion could change others' plans."""
    return str(value.type) if value.is_present and value.type.is_primitive else "any"


def _size(value: Value) -> int:
    return sum(map(_size, parts(value).values())) or 1
