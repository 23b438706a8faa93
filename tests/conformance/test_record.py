"""The recorder gives the recordings that the suite already trusts."""

import pytest

from tests.conformance.record import as_text, record
from tests.conformance.scenario import CASES, Scenario

pytestmark = pytest.mark.real_parts


def test_recording_a_scenario_again_gives_the_same_file():
    script = CASES / "scenarios" / "life-cbd-flag-only.txt"
    assert as_text(record(Scenario(script))) == script.with_suffix(".json").read_text()
