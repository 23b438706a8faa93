"""A check that fails for one cause says so once."""

import pytest

from tests.drift.world import World, box
from trueup.drift.survey import SurveyFailed


def test_objects_that_fail_alike_share_one_error(tmp_path):
    world = World(tmp_path)
    world.start("".join(map(box, "abcd")))
    for name in "abc":
        world.change(f"{name}.denied", True)
    with pytest.raises(SurveyFailed) as caught:
        world.findings()
    (error,) = caught.value.diagnostics
    assert error.address == "sky_box.a" and "2 other objects: sky_box.b, sky_box.c." in error.detail
