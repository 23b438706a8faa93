"""The limit on instances, lowered so that it is quick to pass."""

import pytest

from tests.engine.cloud import Cloud, thing
from trueup.base.diagnostics import TrueupError


def test_nothing_more_is_expanded_once_there_are_too_many_instances(workdir, monkeypatch):
    monkeypatch.setattr("trueup.engine.evaluation.walk.MAX_INSTANCES", 25)
    with pytest.raises(TrueupError, match="Too many instances") as refusal:
        Cloud(workdir).plan_only("".join(thing(name, "count = 10") for name in "abcdef"))
    assert len(refusal.value.diagnostics) == 1
