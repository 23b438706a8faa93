"""Dividing a state between the two roots."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache

from msgspec import Struct

from trueup.base.addresses import Instance, ObjectAddress, Target
from trueup.config.model import Config
from trueup.engine.planning.moves import move_statements, resolve_moves
from trueup.refactor.split.items import Item
from trueup.state.format.model import State, StoredObject

Objects = dict[ObjectAddress, StoredObject]


class Division(Struct):
    """Names and no values, so that it can be stored in the clear. Items are as `str` writes them."""

    taken: set[str]
    """The items that the new root has."""
    gone: set[str]
    """Those of them that the old root no longer has."""
    renamed: dict[str, str]
    """The item that each instance is bound for, if a `moved` block has yet to be applied to it."""

    def holder(self, address: ObjectAddress) -> str:
        return self.renamed.get(str(address.instance)) or str(Item.holding(address.instance))

    def new_objects(self, state: State) -> Objects:
        return self._objects(state, self.taken.__contains__)

    def leaving(self, state: State) -> list[ObjectAddress]:
        return [address for address in state.objects if self.holder(address) in self.gone]

    def remainder(self, state: State) -> State:
        outputs = {name: value for name, value in state.outputs.items() if f"output.{name}" not in self.gone}
        return replace(
            state, objects=self._objects(state, lambda item: item not in self.gone), outputs=outputs
        )

    def _objects(self, state: State, has: Callable[[str], bool]) -> Objects:
        is_here = cache(lambda block: has(str(Item.holding(Target.parse(block)))))
        return {
            address: stored._replace(dependencies=tuple(filter(is_here, stored.dependencies)))
            for address, stored in state.objects.items()
            if has(self.holder(address))
        }


def holders(config: Config, state: State) -> dict[Instance, Item]:
    """The item that each stored instance belongs to, once pending moves are made."""
    instances = dict.fromkeys(address.instance for address in state.objects)
    moves, _ = resolve_moves(config, move_statements(config), instances)
    return {instance: Item.holding(moves.get(instance, instance)) for instance in instances}


def digest(objects: Mapping[ObjectAddress, StoredObject]) -> str:
    found = hashlib.sha256()
    for address in sorted(objects, key=ObjectAddress.sort_key):
        found.update(f"{address}\0".encode() + objects[address].attributes + b"\0")
    return found.hexdigest()
