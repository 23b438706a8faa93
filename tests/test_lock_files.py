"""The tools that the tests and CI use are pinned, so that someone else's release can't change a result."""

import json
import re
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

REPOSITORY = Path(__file__).parents[1]


def entries(name):
    return [line for line in (REPOSITORY / name).read_text().splitlines() if line and line[0] != "#"]


def test_the_lock_has_only_exact_versions():
    loose = [
        line for line in entries("requirements-dev.txt") if not re.fullmatch(r"[\w-]+==[\w.]+( ; .+)?", line)
    ]
    assert loose == []


def test_the_lock_meets_every_requirement_of_the_project():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())
    lists = [
        project["build-system"]["requires"],
        project["project"]["dependencies"],
        *project["project"]["optional-dependencies"].values(),
        *project["dependency-groups"].values(),
    ]
    pins = [line.partition(" ")[0].split("==") for line in entries("requirements-dev.txt")]
    for wanted in (Requirement(text) for texts in lists for text in texts if not text.startswith("trueup[")):
        versions = [version for name, version in pins if name == canonicalize_name(wanted.name)]
        assert versions and all(map(wanted.specifier.contains, versions)), f'{wanted}: run "make lock".'


def test_each_program_has_a_full_version():
    assert [
        line for line in entries("tests/tools.txt") if not re.fullmatch(r"[\w-]+=\d+\.[\w.]+", line)
    ] == []


def test_the_npm_lock_is_current_and_names_no_registry():
    wanted = json.loads((REPOSITORY / "tests/npm/package.json").read_text())["dependencies"]
    packages = json.loads((REPOSITORY / "tests/npm/package-lock.json").read_text())["packages"]
    assert {name: packages[f"node_modules/{name}"]["version"] for name in wanted} == wanted
    assert [name for name, package in packages.items() if "resolved" in package] == []
