"""Finds the arguments that describe an existing object, by asking its provider what a block would do."""

from __future__ import annotations

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field

from trueup.base.addresses import Mode
from trueup.base.diagnostics import Source, TrueupError, error
from trueup.drift.adopt.verdict import altered
from trueup.editing.origins import writing
from trueup.editing.origins.goals import Goal, patched
from trueup.engine.calls.gate import Connection, Gate, Turn
from trueup.engine.graph.decoder import Decoder
from trueup.engine.planning.proposal import propose
from trueup.hcl.evaluation.scope import Scope
from trueup.hcl.syntax.parser import parse_body
from trueup.knowledge.table import knowledge_of
from trueup.providers.protocol import Remote
from trueup.schema import Block
from trueup.values import json
from trueup.values.likeness import differing, document, is_blank, is_empty, is_zero
from trueup.values.paths import Keys, part_at, parts, step_key
from trueup.values.value import NULL, Value, object_of, string

_Arguments = dict[str, Value]
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


async def describe(
    gate: Gate,
    connection: Connection,
    type: str,
    remote: Remote,
    scope: Scope,
    left_out: Collection[str] = (),
    parent: Value = NULL,
) -> Value:
    """An object of the arguments to write: none that is null, a default, or sensitive. Raises if none do.

    `left_out` are those that other resources are to fill. `parent` is the object that it is a part of.
    """
    async with gate.turn(connection, type, "plan") as turn:
        return object_of(await _Description(turn, remote, scope, left_out, parent).arguments())


def unread_in(connection: Connection, type: str, live: Value) -> list[Keys]:
    """The arguments of an imported object that are empty, where a block can't say so."""
    known = knowledge_of(connection.address.source).unread.get(type, ())
    return [keys for keys in known if keys[0] in live.data and is_empty(part_at(live, keys))]


@dataclass
class _Description:
    turn: Turn
    remote: Remote
    scope: Scope
    left_out: Collection[str]
    parent: Value
    _refused: set[str] = field(default_factory=set)
    _differences: list[Keys] = field(default_factory=list)

    @property
    def shape(self) -> Block:
        return self.turn.connection.schema.types[Mode.MANAGED][self.turn.type].block

    async def arguments(self) -> _Arguments:
        exact = self._writable(writing.essentials(self.shape, self.remote.value, lambda v: not is_empty(v)))
        terse = writing.essentials(self.shape, self.remote.value, writing.is_set)
        chosen = {name: _tidy(value) for name, value in self._writable(terse).items() if self._is_own(name)}
        while wrong := await self._mend(chosen):
            if (spelt_out := self._against_defaults(chosen)) != chosen:
                chosen = spelt_out
                continue
            exact = {name: exact.get(name, self.remote.value.data[name]) for name in wrong} | exact
            better = {name: exact[name] for name in wrong - self._refused if chosen.get(name) != exact[name]}
            if not better or any(value.deep_marks for value in better.values()):
                names = ", ".join(sorted(wrong))
                raise error(f"No block that trueup may write would leave {names} as it is")
            chosen |= better
        with suppress(TrueupError):
            return await self._without_defaults(chosen)
        return chosen

    def _against_defaults(self, chosen: _Arguments) -> _Arguments:
        """With each nested argument that is empty or false, where the last plan gave it a default."""
        arguments = object_of(chosen)
        for keys in self._differences:
            live = part_at(self.remote.value, keys)
            if keys[0] in self.shape.blocks and live.is_present and live.type.is_primitive and is_zero(live):
                with suppress(ValueError):
                    arguments = patched(arguments, [Goal(keys, live)]) if keys[0] in chosen else arguments
        return dict(arguments.data)

    def _writable(self, value: Value) -> _Arguments:
        arguments = {}
        for name, item in value.data.items():
            attribute = self.shape.attributes.get(name)
            if self.remote.value.data[name].deep_marks and not is_empty(item):
                if attribute and attribute.required:
                    raise error(f"Its block would have to hold {name}, which is sensitive")
            elif not is_empty(item) or (attribute and attribute.required):
                arguments[name] = item
        return arguments

    def _is_own(self, name: str) -> bool:
        """Whether an argument says something of this object, and isn't the provider's business."""
        if name in self.left_out:
            return False
        attribute = self.shape.attributes.get(name)
        if attribute is None:
            nested = self.shape.blocks[name]
            is_telling = nested.min_items or not is_blank(self.remote.value.data[name])
            return bool(is_telling) and not nested.block.deprecated
        echoes = knowledge_of(self.turn.connection.address.source).echoes_in(self.turn.type)
        # Such as a role's `role_id`, which the server picks unless it is told.
        is_own_id = name == "id" or (
            name == f"{self.turn.type.rpartition('_')[2]}_id"
            and _UUID.fullmatch(str(self.remote.value.data[name].data))
        )
        # A schema's `database` is a setting of the provider too, but here it says whose part this is.
        names_parent = self.remote.value.data[name] == part_at(self.parent, ("name",))
        is_setting = name in self.turn.connection.schema.provider.attributes and not names_parent
        is_inherited = is_own_id or name in echoes or is_setting
        return attribute.required or not (attribute.deprecated or (attribute.computed and is_inherited))

    async def _mend(self, chosen: _Arguments) -> set[str]:
        """Drops what the provider objects to, as one of two that conflict. Gives what a plan would alter."""
        while True:
            try:
                return await self._altered(chosen)
            except TrueupError as problem:
                blamed = {
                    str(step_key(diagnostic.path[0])) for diagnostic in problem.diagnostics if diagnostic.path
                }
                spare = [name for name in blamed & chosen.keys() if not self._is_required(name)]
                if not spare:
                    raise
                # Of `name` and `name_prefix`, or `zone` and `zone_id`, the later is the one to go.
                self._refused.add(name := max(spare))
                del chosen[name]

    def _is_required(self, name: str) -> bool:
        return name in self.shape.attributes and self.shape.attributes[name].required

    async def _without_defaults(self, chosen: _Arguments) -> _Arguments:
        declared = self.shape.attributes
        optional = {name for name in chosen.keys() & declared if declared[name].optional}
        maybe = {name for name in optional if not declared[name].computed}
        if not maybe:
            return chosen
        bare = {name: value for name, value in chosen.items() if name not in maybe}
        defaults = maybe - await self._altered(bare, validate=False)
        shorter = {name: value for name, value in chosen.items() if name not in defaults}
        return shorter if defaults and not await self._altered(shorter) else chosen

    async def _altered(self, arguments: _Arguments, validate: bool = True) -> set[str]:
        code = writing.block_code("resource", self.shape, object_of(arguments))
        (block,) = parse_body(Source("the new block", code)).blocks
        config = Decoder(block.body, self.shape, None).decode(self.scope)
        if validate:
            await self.turn.validate(Mode.MANAGED, config)
        live = self.remote.value.deeply_unmarked()
        planned = await self.turn.plan(
            self.remote._replace(value=live),
            propose(self.shape, live, config),
            config,
            self.turn.connection.no_meta,
        )
        after = planned.value
        for keys in unread_in(self.turn.connection, self.turn.type, live):
            after = patched(after, [Goal(keys, part_at(live, keys))])
        self._differences = list(differing(live, after))
        return altered(self.shape, config, live, after)


def _tidy(value: Value) -> Value:
    """JSON as `jsonencode` would give it, so that it can be written that way."""
    data = document(value)
    return string(json.encode(data, data.type).decode()) if data and parts(data) else value
