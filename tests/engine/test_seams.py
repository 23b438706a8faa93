"""Other packages reach a provider only through the gate, and change a plan only through its hooks."""

import ast
import re
from pathlib import Path

import trueup

SOURCE = Path(trueup.__file__).parent


def nodes_near(pattern):
    """The syntax nodes of each file whose text has a match, with the file's name. Few need to be parsed."""
    for file in SOURCE.rglob("*.py"):
        if re.search(pattern, text := file.read_text(encoding="utf-8")):
            yield from ((file.relative_to(SOURCE).as_posix(), node) for node in ast.walk(ast.parse(text)))


def files_that_subclass(name):
    """Those with a class that derives from the named one, at any remove."""
    names, files = [name], set()
    for parent in names:
        for file, node in nodes_near(rf"class \w+\([^:]*\b{parent}\b"):
            bases = node.bases if isinstance(node, ast.ClassDef) else []
            if parent in (ast.unparse(base).rpartition(".")[2] for base in bases):
                files.add(file)
                names += [] if node.name in names else [node.name]
    return files


def test_only_the_engine_subclasses_a_walk():
    assert {file.partition("/")[0] for file in files_that_subclass("Walk")} == {"engine"}


def test_nothing_subclasses_the_planner():
    assert files_that_subclass("Planner") == set()


def test_only_the_gate_takes_the_provider_out_of_a_connection():
    files = {
        file
        for file, node in nodes_near(r"\._provider\b")
        if isinstance(node, ast.Attribute) and node.attr == "_provider" and ast.unparse(node.value) != "self"
    }
    assert files == {"engine/calls/gate.py"}


def test_few_files_get_a_provider_that_is_not_behind_the_gate():
    files = {
        file
        for file, node in nodes_near(r"(providers|plugins)[\s)]*\.instance\b")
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
