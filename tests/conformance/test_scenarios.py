"""Each recorded scenario and each promise is one test."""

import os

import pytest

from tests.conformance.scenario import CASES, Scenario, program

pytestmark = pytest.mark.real_parts

SCENARIOS = [Scenario(path) for path in sorted(CASES.glob("*/*.txt")) if path.parent.name != "estate"]
BY_NAME = {scenario.name: scenario for scenario in SCENARIOS}
BUILT_IN = ["local", "null", "random", "terraform", "time"]

# These must agree in everything but the printed plan, where trueup hides a secret in more places.
TEXT_DIFFERS = {"life-check-status-under-target", "refactor-import-sensitive-id"}

# Peers are slow, so only every twelfth case takes turns with one unless EVERY_TURN is set.
SHARED_WITH_A_PEER = [s.name for s in SCENARIOS if s.allows_turns and not s.servers]
STRIDE = 1 if os.environ.get("EVERY_TURN") else 12
TURNS = [
    (peer, name)
    for offset, peer in enumerate(["terraform", "tofu"])
    for name in SHARED_WITH_A_PEER[offset * STRIDE // 2 :: STRIDE]
]


@pytest.mark.parametrize("name", BY_NAME)
def test_alone(name, warm_trueup, tmp_path, request):
    scenario = BY_NAME[name]
    env = {}
    for server in scenario.servers:
        env |= request.getfixturevalue(server)
    scenario.check([warm_trueup], tmp_path, env, ignore=["text"] if name in TEXT_DIFFERS else [])


@pytest.mark.parametrize(
    "name", [s.name for s in SCENARIOS if s.name.startswith("core-") and s.providers <= set(BUILT_IN)]
)
def test_without_plugins_where_the_providers_are_built_in(name, warm_trueup, tmp_path):
    BY_NAME[name].check([warm_trueup], tmp_path, {"TF_CLI_CONFIG_FILE": os.devnull}, ignore=["text"])


@pytest.mark.parametrize(("peer", "name"), TURNS)
def test_taking_turns_with_a_peer(peer, name, warm_trueup, tmp_path):
    BY_NAME[name].check([program(peer), warm_trueup], tmp_path, {}, ignore=["text"])
