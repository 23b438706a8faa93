"""Other packages reach a provider only through the gate, and change a plan only through its hooks."""

import ast
from functools import cache
from pathlib import Path

import pytest

import trueup

SOURCE = Path(trueup.__file__).parent


@cache
def nodes():
    """Every syntax node of the source, with the name of its file."""
    return [
        (file.relative_to(SOURCE).as_posix(), node)
        for file in SOURCE.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
    ]


def files_that_subclass(name):
    """Those with a class that derives from the named one, at any remove."""
    classes = [(file, node) for file, node in nodes() if isinstance(node, ast.ClassDef)]
    names, files = [name], set()
    for parent in names:
        for file, node in classes:
            if parent in (ast.unparse(base).rpartition(".")[2] for base in node.bases):
                files.add(file)
                names += [] if node.name in names else [node.name]
    return files


@pytest.mark.slow
def test_only_the_engine_subclasses_a_walk():
    assert {file.partition("/")[0] for file in files_that_subclass("Walk")} == {"engine"}


def test_nothing_subclasses_the_planner():
    assert files_that_subclass("Planner") == set()


def test_only_the_gate_takes_the_provider_out_of_a_connection():
    files = {
        file
        for file, node in nodes()
        if isinstance(node, ast.Attribute) and node.attr == "_provider" and ast.unparse(node.value) != "self"
    }
    assert files == {"engine/calls/gate.py"}


def test_few_files_get_a_provider_that_is_not_behind_the_gate():
    files = {
        file
        for file, node in nodes()
        if isinstance(node, ast.Attribute)
        and node.attr == "instance"
        and ast.unparse(node.value).endswith(("providers", "plugins"))
    }
    assert files == {
        "engine/calls/connections.py",  # to configure it
        "engine/evaluation/walk.py",  # for its functions
        "engine/validate.py",  # to validate, which needs no configuration
        "testing/harness.py",  # to put a mock in front of it
    }
