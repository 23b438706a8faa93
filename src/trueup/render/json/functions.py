"""The built-in functions' signatures in the peers' JSON format."""

from collections.abc import Mapping
from typing import Any

from trueup.functions.declare import Declared, Parameter
from trueup.hcl.evaluation.scope import Function
from trueup.render.json.masks import without_empty
from trueup.values.json import type_to_json
from trueup.values.types import Type

# These take their arguments unevaluated, and so declare no parameters.
_LAZY: dict[str, dict[str, Any]] = {
    "can": {"return_type": "bool", "parameters": [{"name": "expression", "type": "dynamic"}]},
    "convert": {
        "return_type": "dynamic",
        "parameters": [
            {"name": "value", "is_nullable": True, "type": "dynamic"},
            {"name": "type", "type": "dynamic"},
        ],
    },
    "try": {"return_type": "dynamic", "variadic_parameter": {"name": "expressions", "type": "dynamic"}},
    "templatestring": {
        "return_type": "string",
        "parameters": [{"name": "template", "type": "dynamic"}, {"name": "vars", "type": "dynamic"}],
    },
}


def functions_json(table: Mapping[str, Function]) -> dict[str, Any]:
    signatures = {name: _signature(name, table[name]) for name in sorted(table)}
    return {"format_version": "1.0", "function_signatures": signatures}


def _signature(name: str, function: Function) -> dict[str, Any]:
    if not isinstance(function, Declared):
        return _LAZY[name.removeprefix("core::")]
    return without_empty(
        return_type=type_to_json(function.returns) if isinstance(function.returns, Type) else "dynamic",
        parameters=list(map(_parameter, function.parameters)),
        variadic_parameter=function.variadic and _parameter(function.variadic),
    )


def _parameter(parameter: Parameter) -> dict[str, Any]:
    return without_empty(
        name=parameter.name, is_nullable=parameter.allow_null, type=type_to_json(parameter.type)
    )
