"""`type`, the function that only the console offers."""

from collections.abc import Sequence

from trueup.functions.declare import ANY_VALUE, make_function
from trueup.hcl.evaluation.scope import Scope
from trueup.values.types import STRING, Kind, Type
from trueup.values.value import Value


class TypeDescription(Value):
    """The result of `type`: a string that the console prints as it is, without quotes."""

    __slots__ = ()


def console_scope(scope: Scope) -> Scope:
    """The same names and functions, and `type`."""
    describe = make_function([ANY_VALUE._replace(name="value")], None, STRING, _type_of)
    return Scope({}, {**scope.functions, "type": describe}, scope)


def _type_of(arguments: Sequence[Value]) -> Value:
    return TypeDescription(STRING, _describe(arguments[0].type, ""))


def _describe(type: Type, margin: str) -> str:
    inner = margin + "    "
    if type.is_collection and type.element.kind in (Kind.TUPLE, Kind.OBJECT):
        return f"{type.kind.value}(\n{inner}{_describe(type.element, inner)},\n{margin})"
    if type.is_collection:
        return f"{type.kind.value}({_describe(type.element, margin)})"
    if type.kind is Kind.TUPLE:
        lines = "".join(f"{inner}{_describe(part, inner)},\n" for part in type.elements)
        return f"tuple([\n{lines}{margin}])" if lines else "tuple([])"
    if type.kind is Kind.OBJECT:
        lines = "".join(
            f"{inner}{name}: {_describe(part, inner)},\n" for name, part in type.attributes.items()
        )
        return f"object({{\n{lines}{margin}}})" if lines else "object({})"
    return str(type)
