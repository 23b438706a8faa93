"""Settings that the environment supplies where a backend's block is silent."""

from collections.abc import Mapping
from typing import Any

from trueup.base.diagnostics import error
from trueup.schema import Block
from trueup.values.types import BOOL, NUMBER, Type

_TRUTH = {"1": True, "t": True, "true": True, "0": False, "f": False, "false": False}


def with_environment(
    settings: Mapping[str, Any], schema: Block, env: Mapping[str, str], variables: Mapping[str, str]
) -> dict[str, Any]:
    """`variables` gives each setting's variables, separated by spaces, and the first that is set wins."""
    found = {name: given for name, given in settings.items() if given != ""}
    for name, candidates in variables.items():
        variable = next(filter(env.get, candidates.split()), None)
        if variable and name not in found:
            found[name] = _parse(variable, env[variable], schema.attributes[name].type)
    return found


def _parse(variable: str, text: str, type: Type) -> object:
    try:
        return _TRUTH[text.lower()] if type is BOOL else int(text) if type is NUMBER else text
    except (KeyError, ValueError):
        expected = "true or false" if type is BOOL else "a whole number"
        raise error("Invalid environment variable", f"{variable} must be {expected}.") from None
