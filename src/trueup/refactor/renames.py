"""Finding the objects that a change of code has only renamed, and proving each with a plan."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from trueup.base.addresses import Instance, Mode
from trueup.base.diagnostics import TrueupError, error
from trueup.editing.rewrite import Rewrite
from trueup.engine.changes import Action, Change, Plan
from trueup.engine.objects import decode_object
from trueup.engine.trial import Memory, Terms, Trial
from trueup.refactor.doubts import Doubt, Owners, ignored_differences
from trueup.refactor.elsewhere import OtherEnvironments
from trueup.refactor.evidence import Pairs
from trueup.refactor.fewest import FILE_NAME, Layout, Move, fewest_moves
from trueup.refactor.keys import KeyReader
from trueup.refactor.pairing import (
    Ambiguity,
    Pairing,
    arrivals,
    departures,
    module_homes,
    only_touches_up,
)
from trueup.refactor.placing import in_steps, within_modules
from trueup.refactor.reversal import Reversal, find_reversals
from trueup.render.style import one_line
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
    doubts: list[Doubt] = field(default_factory=list)
    """Pairs that a plan would accept, and that are left to a person."""
    undone: list[Move] = field(default_factory=list)
    """The blocks that are taken out, since the code has their `from` again."""
    endangered: dict[Move, list[str]] = field(default_factory=dict)
    """The blocks that may be wrong in other environments, each with their names. Only if that was allowed."""
    uncovered: list[str] = field(default_factory=list)
    """The other environments that use the renamed code, and may need moves of their own."""


async def find_renames(session: Session, refresh: bool = True, allow_shared: bool = False) -> Renames:
    """The `moved` blocks that keep the session's objects, proved and not yet written.

    Objects are read once. Each further plan tries all the pairs that the last one brought to light. It raises
    if a block may be wrong in another environment, unless that is allowed.
    """
    memory = Memory()
    first = await session.what_if(session.root.code, session.state, replace(_TERMS, refresh=refresh), memory)
    others = OtherEnvironments(session.root, KeyReader(first.graph))
    if reversals := list(find_reversals(first, Rewrite(session.root))):
        found = await _follow_back(session, memory, others, first, reversals, refresh)
    else:
        found = await _Proof(session, memory, others, first).search()
    others.refuse_clashes(found.moves, session.root.code.edited(found.rewrite.overlay()))
    found.endangered, found.uncovered = others.endangered(found.moves), others.uncovered(found.moves)
    if found.endangered and not allow_shared:
        raise _shared_moves_error(found.endangered)
    return found


def _shared_moves_error(endangered: dict[Move, list[str]]) -> TrueupError:
    names = ", ".join(dict.fromkeys(name for names in endangered.values() for name in names))
    commands = [one_line(shlex.join(["trueup", "state", "mv", *map(str, move[:2])])) for move in endangered]
    listed = "".join(f"\n  {command}" for command in commands)
    return error(
        "These moves may be wrong in other environments",
        f"The keys depend on the environment, and these read the same {FILE_NAME}: {names}. There a "
        "block could move the wrong object, or fail the plan. Nothing was written.\n\n"
        f"Move the objects in this state alone, and run this again:{listed}\n\n"
        "If the blocks are right in all of them, give -allow-shared.",
    )


async def _follow_back(
    session: Session,
    memory: Memory,
    others: OtherEnvironments,
    unedited: Trial,
    reversals: Sequence[Reversal],
    refresh: bool,
) -> Renames:
    """Search without the blocks that stand in the way. They go only if no object is lost by that."""
    rewrite = Rewrite(session.root)
    for reversal in reversals:
        reversal.take_out(rewrite)
    code = session.root.code.edited(rewrite.overlay())
    first = await session.what_if(code, session.state, replace(_TERMS, refresh=refresh), memory)
    found = await _Proof(session, memory, others, first, reversals).search()
    lost = (change.address for change in departures(found.plan, code.config))
    if not found.ambiguous and any(back.strands(address) for address in lost for back in reversals):
        assert unedited.failure
        raise unedited.failure
    return replace(found, undone=[reversal.undone for reversal in reversals])


class _Proof:
    def __init__(
        self,
        session: Session,
        memory: Memory,
        others: OtherEnvironments,
        unedited: Trial,
        reversals: Sequence[Reversal] = (),
    ) -> None:
        """`unedited` is a trial of the code with only the `reversals` taken out."""
        self._reversals = reversals
        self._others = others
        first = unedited.plan
        self._session, self._root, self._memory = session, session.root, memory
        self._failure = unedited.failure
        """Why the last plan stopped. A `for_each` over a renamed resource fails until that has moved."""
        self._config = unedited.run.config
        self._keys = KeyReader(unedited.graph)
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
        self._new: dict[Instance, Change] = {}
        """The latest create that any plan had for each new address."""
        self._doubts: dict[Instance, Doubt] = {}

    async def search(self) -> Renames:
        while proposed := self._propose():
            pairs = self._found.pairs | proposed
            # Dropping one pair can undo those that depend on it, so what is left is planned again.
            while (holding := await self._those_that_hold(pairs)) != pairs:
                pairs = holding
        if self._reversals and not self._found.pairs:
            ambiguous = self._found.ambiguous
            await self._those_that_hold({})
            self._found.ambiguous = ambiguous
        if self._failure:
            raise self._failure
        pairs, taken = self._found.pairs, set(self._found.pairs.values())
        doubts = [
            doubt for doubt in self._doubts.values() if doubt.old not in pairs and doubt.new not in taken
        ]
        return replace(self._found, doubts=doubts)

    def _propose(self) -> Pairs:
        new = {
            change.address: change
            for change in arrivals(self._found.plan)
            if change.address not in self._layout.stored
        }
        self._new |= new
        pairing = Pairing(self._config, self._old, new.values(), self._found.pairs)
        self._found.ambiguous = pairing.ambiguous
        pairs = pairing.pairs | pairing.long_shots()
        untried = {(old, to, new[to].after) for old, to in pairs.items()} - self._tried
        self._tried |= untried
        return {old: to for old, to in pairs.items() if (old, to, new[to].after) in untried}

    async def _those_that_hold(self, pairs: Pairs) -> Pairs:
        rewrite = Rewrite(self._root)
        moves = self._moves(pairs, rewrite)
        for reversal in self._reversals:
            reversal.take_out(rewrite)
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
        return self._of_one_owner(self._fitting(tested, trial))

    def _moves(self, pairs: Pairs, rewrite: Rewrite) -> list[Move]:
        moves = fewest_moves(pairs, self._layout, self._replaced)
        moves = list(in_steps(moves, self._layout, self._others.is_shared))
        may_edit = cache(lambda file: not rewrite.obstacle(file))
        moves = list(within_modules(moves, pairs, self._layout, self._keys, may_edit))
        # Another state may be at the end of a chain that this one never followed.
        unproved = [
            back.way_back for back in self._reversals if not any(map(back.strands, self._layout.stored))
        ]
        return list(dict.fromkeys([*moves, *unproved]))

    def _fitting(self, tested: dict[tuple[Instance, Instance], Change], trial: Trial) -> Pairs:
        """Those that the move changes not at all, or only in ways that leave no doubt."""
        ignoring = {
            (old, new): ", ".join(names)
            for (old, new), change in tested.items()
            if not change.action.replaces
            and (names := ignored_differences(change.before, trial.subjects[new]))
        }
        unchanged = {pair for pair, change in tested.items() if change.action is Action.NOOP}
        homes = module_homes(dict(unchanged - ignoring.keys()))
        fitting = {}
        for (old, new), change in tested.items():
            goes_with_module = (homes.get(old.module), *old[1:]) == new
            is_touched_up = change.action is Action.UPDATE and (goes_with_module or only_touches_up(change))
            if (old, new) not in unchanged and not is_touched_up:
                continue
            if (old, new) in ignoring and not goes_with_module:
                reason = f"they differ in {ignoring[old, new]}, which only ignore_changes hides"
                self._doubts[old] = Doubt(old, new, reason)
            else:
                fitting[old] = new
        return fitting

    def _of_one_owner(self, pairs: Pairs) -> Pairs:
        doubts = {doubt.old: doubt for doubt in Owners(self._found.plan, self._old, self._new).doubts(pairs)}
        self._doubts |= doubts
        return {old: new for old, new in pairs.items() if old not in doubts}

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
