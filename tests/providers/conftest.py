"""Keeps these tests' schema cache out of the user's."""

import os

import pytest

from trueup.base.workdir import Workdir


@pytest.fixture
def workdir(tmp_path):
    return Workdir(tmp_path, {**os.environ, "XDG_CACHE_HOME": str(tmp_path / "cache")}, tmp_path)
