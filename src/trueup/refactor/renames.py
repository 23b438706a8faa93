"""Finding the objects that a change of code has only renamed, and proving each with a plan."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from trueup.base.addresses import Instance, Mode
from trueup.editing.rewrite import Rewrite
from trueup.engine.changes import Action, Change, Plan
from trueup.engine.objects import decode_object
from trueup.engine.trial import Memory, Terms, Trial
from trueup.refactor.fewest import Layout, Move, fewest_moves
from trueup.refactor.pairing import (
    Ambiguity,
    Pairing,
    Pairs,
    arrivals,
    departures,
    module_homes,
    only_touches_up,
)
from trueup.run.session import Session
from trueup.values.value import NULL, Value

# `prevent_destroy` would stop the very plans that show what to move.
_TERMS = Terms(protects=False)


@dataclass
class Renames:
    pairs: Pairs
    moves: list[Move]
    ambiguous: list[Ambiguity]
    plan: Plan
    """The proof: the plan with these blocks in place."""
    rewrite: Rewrite


async def find_renames(session: Session, refresh: bool = True) -> Renames:
    """Objects are read once. Each further plan tries all the pairs that the last one brought to light."""
    memory = Memory()
    first = await session.what_if(session.root.code, session.state, replace(_TERMS, refresh=refresh), memory)
    return await _Proof(session, memory, first).search()


class _Proof:
    def __init__(self, session: Session, memory: Memory, unedited: Trial) -> None:
        first = unedited.plan
        self._session, self._root, self._memory = session, session.root, memory
        self._failure = unedited.failure
        """Why the last plan stopped. A `for_each` over a renamed resource fails until that has moved."""
        self._config = self._root.config
        # Trials start from the stored addresses, as the user's next plan will. A change of type can't be
        # undone.
        self._origins = {
            change.address: change.moved_from
            for change in first.changes
            if change.moved_from and change.moved_from.resource.type == change.address.resource.type
        }
        objects = {
            address._replace(instance=self._origins.get(address.instance, address.instance)): stored
            for address, stored in first.prior_state.objects.items()
        }
        self._state = replace(first.prior_state, objects=objects)
        self._old = departures(first, self._config) + list(self._orphans(first))
        self._layout = Layout.of(first, self._config)
        self._found = Renames({}, [], [], first, Rewrite(self._root))
        self._tried: set[tuple[Instance, Instance, Value]] = set()
        """With what was planned for the new address, since a pair gets another try once more is known."""
        self._replaced: set[tuple[Instance, Instance]] = set()

    async def search(self) -> Renames:
        while proposed := self._propose():
            pairs = self._found.pairs | proposed
            # Dropping one pair can undo those that depend on it, so what is left is planned again.
            while (holding := await self._those_that_hold(pairs)) != pairs:
                pairs = holding
        if self._failure:
            raise self._failure
        return self._found

    def _propose(self) -> Pairs:
        new = {
            change.address: change
            for change in arrivals(self._found.plan)
            if change.address not in self._layout.stored
        }
        pairing = Pairing(self._config, self._old, new.values(), self._found.pairs)
        self._found.ambiguous = pairing.ambiguous
        pairs = pairing.pairs | pairing.long_shots()
        untried = {(old, to, new[to].after) for old, to in pairs.items()} - self._tried
        self._tried |= untried
        return {old: to for old, to in pairs.items() if (old, to, new[to].after) in untried}

    async def _those_that_hold(self, pairs: Pairs) -> Pairs:
        rewrite = Rewrite(self._root)
        moves = fewest_moves(pairs, self._layout, self._replaced, lambda file: not rewrite.obstacle(file))
        for move in moves:
            rewrite.append_block(move.file, move.code)
        edited = self._root.code.edited(rewrite.overlay())
        trial = await self._session.what_if(edited, self._state, _TERMS, self._memory)
        plan, self._failure = trial.plan, trial.failure
        self._found = Renames(pairs, moves, [], plan, rewrite)
        outcomes = {
            (change.moved_from, change.address): change for change in plan.changes if not change.deposed
        }
        tested = {
            (old, new): change
            for old, new in pairs.items()
            if (change := outcomes.get((self._origins.get(old, old), new)))
        }
        self._replaced |= {pair for pair, change in tested.items() if change.action.replaces}
        unchanged = {old: new for (old, new), change in tested.items() if change.action is Action.NOOP}
        homes = module_homes(unchanged)
        return {
            old: new
            for (old, new), change in tested.items()
            if old in unchanged
            or (
                change.action is Action.UPDATE
                and (only_touches_up(change) or (homes.get(old.module), *old[1:]) == new)
            )
        }

    def _orphans(self, plan: Plan) -> Iterator[Change]:
        """A plan that fails never comes to the objects whose blocks are gone."""
        planned = {change.object for change in plan.changes}
        for address, stored in plan.prior_state.objects.items() if plan.errored else ():
            instance = address.instance
            holder = self._config.descendant(instance.block.module)
            is_declared = holder and instance.resource in holder.module.resources
            if (
                not (is_declared or address.deposed or address in planned)
                and instance.resource.mode is Mode.MANAGED
            ):
                before = decode_object(stored, plan.schema(stored.provider, instance))
                yield Change(instance, stored.provider, Action.DELETE, before, NULL)
