"""Programs rely on the commands, flags, settings and Python names that are listed beside this file.

Each list must be exact, so that a new name is listed before it is released.
"""

import inspect
import typing
from dataclasses import replace
from pathlib import Path

import trueup
from trueup.cli.table import COMMANDS
from trueup.config.settings.file import load_settings
from trueup.providers import sdk

HERE = Path(__file__).parent


def listed(file):
    lines = (line.partition(":") for line in (HERE / file).read_text().splitlines()[1:])
    return {name: set(parts.split()) for name, _, parts in lines}


def parameters(function):
    found = set()
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD and str(parameter.annotation).startswith("Unpack["):
            (keywords,) = typing.get_args(eval(parameter.annotation, function.__globals__))
            found |= keywords.__annotations__.keys()
        elif name not in ("self", "cls"):
            found.add(name)
    return found


def python_names():
    """Each public name, with a function's parameters or a class's attributes."""
    names = {}
    for prefix, module in ("trueup", trueup), ("sdk", sdk):
        for name in module.__all__:
            thing, full = getattr(module, name), f"{prefix}.{name}"
            names[full] = parameters(thing) if inspect.isfunction(thing) else set()
            if inspect.isclass(thing):
                halves = [cls for cls in thing.__mro__ if cls.__name__ in (name, f"{name}Base")]
                own = {member for cls in halves for member in (*vars(cls), *inspect.get_annotations(cls))}
                names[full] = {each for each in own if not each.startswith("_")}
    for name, method in vars(trueup.Project).items():
        if name == "__init__" or not name.startswith("_"):
            names[f"trueup.Project.{name}"] = parameters(method)
    return names


def test_commands_and_flags():
    commands = {name: entry.load() for name, entry in COMMANDS.items() if entry.place}
    assert {name: {flag.name for flag in each.flags} for name, each in commands.items()} == listed(
        "commands.txt"
    )


def test_python_names():
    assert python_names() == listed("python.txt")


def test_settings(workdir):
    settings = load_settings(replace(workdir, root=HERE))
    assert [rule.action for rule in settings.drift.rules] == ["ignore", "revert", "adopt", "alert"]
