"""A test without the mark `real_parts` can't reach a real part, wherever the machine has one."""

import shutil

import pytest


@pytest.mark.parametrize("program", ["terraform", "tofu", "terragrunt", "initdb", "kubectl"])
def test_an_unmarked_test_finds_no_real_part(program):
    assert shutil.which(program) is None


@pytest.mark.parametrize("program", ["sh", "git", "trueup"])
def test_an_unmarked_test_finds_the_other_programs(program):
    assert shutil.which(program)
