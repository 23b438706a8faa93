"""The schema of a provider class."""

from __future__ import annotations

from collections.abc import Callable
from inspect import getdoc, signature
from typing import Any, NamedTuple, get_type_hints

from msgspec.structs import replace

from trueup.base.addresses import Mode
from trueup.providers.sdk.kinds import ProviderBase, Registration
from trueup.providers.sdk.objects import Shape, admits_none, shape_of
from trueup.schema import Attribute, Block, FunctionSchema, Parameter, ProviderSchema, ResourceSchema


class Function(NamedTuple):
    schema: FunctionSchema
    parameters: list[Shape]
    """The last one repeats, if the function is variadic."""
    returns: Shape


def describe(cls: type[ProviderBase]) -> ProviderSchema:
    types: dict[Mode, dict[str, ResourceSchema]] = {mode: {} for mode in Mode}
    for (mode, name), registration in cls._offered.items():
        types[mode][name] = _offering(registration)
    functions = {name: function.schema for name, function in functions_of(cls).items()}
    return ProviderSchema(cls._model().block, types, functions, moves_state=True)


def functions_of(cls: type[ProviderBase]) -> dict[str, Function]:
    members = {name: member for base in reversed(cls.__mro__) for name, member in vars(base).items()}
    return {
        name: _function(members[name]) for name in sorted(members) if hasattr(members[name], "_is_function")
    }


def _offering(registration: Registration) -> ResourceSchema:
    model = registration.cls._model()
    block = replace(
        model.block, deprecated=bool(registration.deprecated), deprecation=registration.deprecated
    )
    identity = {
        field.name: Attribute(field.shape.type, required=True, description=field.options.description)
        for field in model.fields
        if field.options.identity
    }
    return ResourceSchema(block, registration.schema_version, Block(identity) if identity else None)


def _function(method: Callable[..., Any]) -> Function:
    hints = get_type_hints(method)
    _, *declared = signature(method).parameters.values()
    if missing := {"return", *(parameter.name for parameter in declared)} - hints.keys():
        raise TypeError(f"The function {method.__name__} needs an annotation for {min(missing)}.")
    shapes = [shape_of(hints[parameter.name]) for parameter in declared]
    parameters = [
        Parameter(parameter.name, shape.type, allow_null=admits_none(hints[parameter.name]))
        for parameter, shape in zip(declared, shapes, strict=True)
    ]
    variadic = parameters.pop() if declared and declared[-1].kind is declared[-1].VAR_POSITIONAL else None
    returns, description = shape_of(hints["return"]), getdoc(method) or ""
    schema = FunctionSchema(
        tuple(parameters), variadic, returns.type, description.partition("\n")[0], description
    )
    return Function(schema, shapes, returns)
