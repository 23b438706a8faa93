"""Fixtures that the tests of several backends share."""

import os

import pytest

from trueup.base.workdir import Workdir


@pytest.fixture
def bare(tmp_path):
    """Makes a workdir without the credentials of whoever runs the tests."""

    def workdir(root=tmp_path, **variables):
        root.mkdir(exist_ok=True)
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "CHECKPOINT_DISABLE": "1"}
        return Workdir(root, env | variables, root)

    return workdir
