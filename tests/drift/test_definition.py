"""Drift is what the code doesn't account for: seeded histories, checked after each step against a model."""

import asyncio
import itertools
import os
import random
from dataclasses import dataclass, field

import pytest

from tests.drift.meadow import Meadow
from trueup.base.addresses import Target
from trueup.engine.changes import PlanMode

pytestmark = pytest.mark.slow

SEEDS = range(int(os.environ.get("DRIFT_SEEDS", "12")))
STEPS = 14


@dataclass
class Tent:
    """The code sets `size` and `secret`. An apply takes `note` away, and leaves `colour` as it finds it."""

    label: str
    code: dict = field(default_factory=lambda: {"size": 1, "secret": "first-secret"})
    accounted: dict = field(default_factory=lambda: {"colour": "green"})
    by_hand: dict = field(default_factory=dict)
    is_gone: bool = False

    def applied(self):
        if self.is_gone:
            self.by_hand, self.accounted = {}, {"colour": "green"}
        self.by_hand = {name: value for name, value in self.by_hand.items() if name == "colour"}
        self.accounted |= self.code | {"note": None}
        self.is_gone = False

    def drift(self):
        address = f"sky_tent.{self.label}"
        if self.is_gone:
            return {address: "deleted"}
        edited = {name for name, value in self.code.items() if self.accounted[name] != value}
        return {f"{address}.{name}": "conflict" if name in edited else "changed" for name in self.by_hand}


class History:
    def __init__(self, seed, path):
        self.random, self.world = random.Random(seed), Meadow(path)
        self.numbers = itertools.count(2)
        self.tents = {name: Tent(name) for name in "ab"}
        self.moves = ""
        self.world.start(self.code())
        self.all_applied()

    def code(self):
        return self.moves + "".join(
            f'resource "sky_tent" "{tent.label}" {{\n  name = "{name}"\n  size = {tent.code["size"]}\n'
            f'  secret = "{tent.code["secret"]}"\n}}\n'
            for name, tent in self.tents.items()
        )

    def drift(self):
        return {selector: kind for tent in self.tents.values() for selector, kind in tent.drift().items()}

    def fresh(self, attribute):
        number = next(self.numbers)
        return number if attribute == "size" else f"{attribute}-number-{number}"

    def all_applied(self):
        for tent in self.tents.values():
            tent.applied()

    def change(self, name, tent):
        if not tent.is_gone:
            attribute = self.random.choice(["size", "note", "colour", "secret"])
            tent.by_hand[attribute] = self.fresh(attribute)
            self.world.change(f"{name}.{attribute}", tent.by_hand[attribute])

    def put_back(self, name, tent):
        if tent.by_hand and not tent.is_gone:
            attribute = self.random.choice(sorted(tent.by_hand))
            del tent.by_hand[attribute]
            self.world.change(f"{name}.{attribute}", tent.accounted[attribute])

    def delete(self, name, tent):
        if not tent.is_gone:
            tent.is_gone = True
            self.world.change(name)

    def edit(self, name, tent):
        attribute = self.random.choice(["size", "secret"])
        tent.code[attribute] = self.fresh(attribute)
        self.world.write(self.code())

    def move(self, name, tent):
        old, tent.label = tent.label, f"{name}{next(self.numbers)}"
        self.moves += f"moved {{\n  from = sky_tent.{old}\n  to = sky_tent.{tent.label}\n}}\n"
        self.world.write(self.code())
        self.refresh(name, tent)

    def refresh(self, name, tent):
        self.world.apply(mode=PlanMode.REFRESH_ONLY)

    def apply(self, name, tent):
        self.world.apply()
        self.all_applied()

    def apply_one(self, name, tent):
        self.world.apply(targets=(Target.parse(f"sky_tent.{tent.label}"),))
        tent.applied()

    def watch(self, name, tent):
        check = asyncio.run(self.world.watcher().check())
        assert not check.problems
        cleared = {event.plain_finding()["key"] for event in check.events if event.type == "cleared"}
        assert not {key for key in cleared if key in self.drift()}

    def peer_refreshes(self, name, tent):
        self.watch(name, tent)
        with self.world.as_a_peer():
            self.refresh(name, tent)

    def peer_applies(self, name, tent):
        self.watch(name, tent)
        with self.world.as_a_peer():
            self.apply(name, tent)
        self.watch(name, tent)

    def revert(self, name, tent):
        selector = f"sky_tent.{tent.label}.size"
        if self.drift().get(selector) == "changed" and "secret" not in tent.by_hand:
            assert not self.world.revert(selector).refusals
            del tent.by_hand["size"]

    def answer_and_abandon(self, name, tent):
        changed = [key for key, kind in tent.drift().items() if kind != "conflict" and "secret" not in key]
        if changed:
            selector = self.random.choice(changed)
            answer = self.world.adopt if tent.is_gone or self.random.random() < 0.7 else self.world.ignore
            assert not answer(selector).refusals
            assert selector not in self.world.drift()
            self.world.write(self.code())
            self.watch(name, tent)

    def adopt_and_merge(self, name, tent):
        selector = f"sky_tent.{tent.label}.size"
        if selector in self.drift():
            assert not self.world.adopt(selector).refusals
            tent.code["size"] = tent.accounted["size"] = tent.by_hand.pop("size")

    def step(self):
        steps = [
            *[self.change] * 5,
            self.put_back,
            self.delete,
            self.edit,
            self.edit,
            self.move,
            self.refresh,
        ]
        steps += [
            self.refresh,
            self.apply,
            self.apply_one,
            self.watch,
            self.peer_refreshes,
            self.peer_applies,
        ]
        steps += [self.revert, self.answer_and_abandon, self.adopt_and_merge]
        step, name = self.random.choice(steps), self.random.choice(sorted(self.tents))
        step(name, self.tents[name])
        return f"{step.__name__} {name}"


@pytest.mark.parametrize("seed", SEEDS)
def test_drift_is_what_the_code_does_not_account_for(seed, tmp_path):
    history, steps = History(seed, tmp_path), []
    for _ in range(STEPS):
        steps.append(history.step())
        assert history.world.drift() == history.drift(), ", ".join(steps)
        assert (
            b"secret-number" not in history.world.recorded()
            and b"first-secret" not in history.world.recorded()
        )
