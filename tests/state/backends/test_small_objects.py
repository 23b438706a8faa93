"""The sidecar for stores whose objects are small."""

import itertools
import random
from pathlib import Path

import pytest

from trueup.state.backend import BackendError, Unavailable
from trueup.state.backends.small_objects import SplitSidecar


class Objects:
    limit = 200

    def __init__(self):
        self.held, self.changes_left = {}, None

    def get(self, name):
        return self.held.get(name)

    def put(self, name, data):
        assert len(data) <= self.limit
        self.count()
        self.held[name] = data

    def delete(self, name):
        self.count()
        self.held.pop(name, None)

    def count(self):
        if self.changes_left == 0:
            raise Unavailable("killed")
        self.changes_left = self.changes_left and self.changes_left - 1


@pytest.mark.parametrize("seed", range(20))
def test_a_write_that_stops_anywhere_leaves_the_old_object_or_the_new(seed):
    dice = random.Random(seed)
    old, new = (dice.randbytes(dice.choice([0, 120, 130, 189, 190, 900])) for _ in range(2))
    for point in itertools.count():
        sidecar = SplitSidecar(objects := Objects())
        sidecar.put("history-1", old)
        objects.changes_left = point
        try:
            sidecar.put("history-1", new)
            break
        except Unavailable:
            assert sidecar.get("history-1").data in (old, new)
    objects.changes_left = None
    assert sidecar.get("history-1").data == new
    sidecar.delete("history-1")
    assert objects.held == {}


def test_version_1_opens_and_a_later_one_is_refused():
    sidecar = SplitSidecar(objects := Objects())
    objects.held["drift"] = (Path(__file__).parents[2] / "formats/small-object-1.bin").read_bytes()
    assert sidecar.get("drift").data == b"sample"
    objects.held["drift"] = objects.held["drift"].replace(b"trueup 1", b"trueup 2")
    with pytest.raises(BackendError, match="newer trueup"):
        sidecar.get("drift")
