"""A few of the model's seeds. `python -m tests.model` plays many."""

import pytest

from tests.model.history import History, backend_of
from tests.model.launcher import Launcher

pytestmark = pytest.mark.real_parts


@pytest.fixture(scope="module")
def launcher():
    launcher = Launcher()
    yield launcher
    launcher.close()


@pytest.mark.parametrize("seed", range(10), ids=lambda seed: f"{backend_of(seed)}-{seed}")
def test_no_object_is_forgotten_made_twice_or_deleted_unasked(seed, launcher, request):
    History(seed, launcher, request.getfixturevalue("moto") if backend_of(seed) == "s3" else {}).play()
