"""A few generated histories, and proof that the comparison can fail."""

from pathlib import Path

import pytest

from tests.conformance.scenario import Scenario
from tests.differential.configuration import MODULES, Block, Line, Module, Reference
from tests.differential.generate import Round, history
from tests.differential.listed import RULES, excuses
from tests.differential.play import Player, peers_for
from tests.differential.shrink import scenario_text, shrunk


@pytest.mark.real_parts
@pytest.mark.parametrize("seed", [5, 15, 94, 100, 107])
def test_a_history_shows_no_difference_that_the_manual_does_not_list(seed, warm_trueup, sim):
    player = Player(warm_trueup, sim)
    found = [excuses(disagreement)[1] for disagreement in player.play(history(seed), peers_for(seed))]
    assert not any(found), found
    assert player.applied_calls


def test_each_excused_difference_has_its_row_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs/compatibility.md").read_text()
    assert [words for words in RULES if f"\n| {words}" not in manual] == []


def _two_boxes():
    waiting = Line("depends_on = [@]", Reference("b1x", "block"))
    blocks = [Block("box", "b1x", "b1x"), Block("box", "b2x", "b2x", lines={"depends_on": waiting})]
    return [Round({name: Module(blocks if name == "root" else []) for name in MODULES})]


@pytest.mark.real_parts
def test_a_tool_that_forgets_a_dependency_is_caught_by_its_order_and_its_state(warm_trueup, sim):
    def forgetful(words, cwd, env):
        code = cwd / "main.tf"
        code.write_text(code.read_text().replace("depends_on = [sim_box.b1x]", ""))
        if words[0] == "apply":
            (cwd / "cloud/slow").write_text("0.5")
        return warm_trueup(words, cwd, env)

    (disagreement,) = Player(forgetful, sim).play(_two_boxes(), ["tofu"])
    kinds = {difference.kind for difference in excuses(disagreement)[1]}
    assert kinds == {"create does not wait for create", "state instances dependencies"}


@pytest.mark.real_parts
def test_a_history_shrinks_to_a_scenario_that_plays(warm_trueup, sim, tmp_path):
    rounds = shrunk(history(0), lambda smaller: "create_before_destroy" in scenario_text(smaller, ""))
    text = scenario_text(rounds, "Shrunk.")
    assert len(rounds) == 1 and text.count('resource "sim_box"') == 1
    (tmp_path / "case.txt").write_text(text)
    Scenario(tmp_path / "case.txt").check([warm_trueup], tmp_path, sim)
