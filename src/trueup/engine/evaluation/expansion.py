"""`count`, `for_each` and `enabled`: which instances a block has, and the value that they make together."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from enum import Enum, auto
from typing import NamedTuple

from trueup.base.addresses import Key
from trueup.base.diagnostics import TrueupError, error
from trueup.base.utf8 import is_utf8, repaired
from trueup.config.model import Repetition
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.evaluation.scope import Scope
from trueup.hcl.syntax.tree import Expr
from trueup.values.convert import ConversionError, convert
from trueup.values.types import BOOL, DYNAMIC, NUMBER, STRING, Kind, Type
from trueup.values.value import (
    ANYTHING,
    EPHEMERAL,
    NULL,
    Value,
    integer,
    object_of,
    string,
    tuple_of,
    unknown,
)

MAX_INSTANCES = 1_000_000


class Shape(Enum):
    SINGLE = auto()
    COUNT = auto()
    EACH = auto()
    UNKNOWN = auto()
    """One stand-in instance speaks for however many there will be."""


class Expansion(NamedTuple):
    shape: Shape
    items: Mapping[Key, Value]
    """Each instance's key, with its `each.value` if it has one."""

    def names(self, key: Key) -> dict[str, Value]:
        """`count` or `each`, as one instance sees it."""
        if self.shape is Shape.UNKNOWN:
            item = self.items[key]
            return {} if item.is_null else {"count" if "index" in item.data else "each": item}
        return key_names(key, self.items[key])

    def present(self, values: Mapping[Key, Value]) -> Expansion:
        """Without the instances that have no value. A count keeps its gaps."""
        keys = [key for key in self.items if key is None or values[key] is not ANYTHING]
        if keys and isinstance(keys[-1], int):
            keys = list(range(keys[-1] + 1))
        return self._replace(items={key: self.items[key] for key in keys})

    def including(self, surplus: Iterable[Key]) -> Expansion:
        """With instances that exist though they are no longer declared, if their keys are of its kind."""
        keys = [*self.items, *surplus]
        if self.shape is Shape.COUNT:
            count = max((key + 1 for key in keys if isinstance(key, int)), default=0)
            return self._replace(items=dict.fromkeys(range(count), NULL))
        if self.shape is Shape.EACH:
            return self._replace(items={key: NULL for key in keys if isinstance(key, str)})
        return self

    def assemble(self, values: Mapping[Key, Value]) -> Value:
        """What a reference to the whole block gives. An instance with no value yet is unknown."""
        match self.shape:
            case Shape.SINGLE:
                return values.get(None, ANYTHING) if self.items else NULL
            case Shape.COUNT:
                return tuple_of([values.get(key, ANYTHING) for key in self.items])
            case Shape.EACH:
                return object_of({str(key): values.get(key, ANYTHING) for key in self.items})
        return ANYTHING


class UnknownExpansion(TrueupError):
    """The instances depend on a value that only an apply will tell."""


SINGLE = Expansion(Shape.SINGLE, {None: NULL})
UNKNOWN_INSTANCES = Expansion(Shape.UNKNOWN, {})


def key_names(key: Key, value: Value = ANYTHING) -> dict[str, Value]:
    if key is None:
        return {}
    if isinstance(key, int):
        return {"count": object_of({"index": integer(key)})}
    return {"each": object_of({"key": string(key), "value": value})}


def stand_in(repetition: Repetition) -> Expansion:
    if repetition.count:
        return Expansion(Shape.UNKNOWN, {None: object_of({"index": unknown(NUMBER)})})
    if repetition.for_each:
        return Expansion(Shape.UNKNOWN, {None: object_of({"key": unknown(STRING), "value": ANYTHING})})
    return Expansion(Shape.UNKNOWN, {None: NULL}) if repetition.enabled else SINGLE


def expand(repetition: Repetition, scope: Scope) -> Expansion:
    if repetition.count:
        count = _primitive("count", repetition.count, scope, NUMBER).data
        if not isinstance(count, int) or not 0 <= count <= MAX_INSTANCES:
            raise _invalid("count", f"must be a whole number from 0 to {MAX_INSTANCES:,}", repetition.count)
        return Expansion(Shape.COUNT, dict.fromkeys(range(count), NULL))
    if repetition.for_each:
        return Expansion(Shape.EACH, for_each_items(repetition.for_each, scope))
    if repetition.enabled and not _primitive("enabled", repetition.enabled, scope, BOOL).data:
        return Expansion(Shape.SINGLE, {})
    return SINGLE


def for_each_items(expr: Expr, scope: Scope, allow_tuple: bool = False) -> dict[Key, Value]:
    value = evaluate(expr, scope)
    kind = value.type.kind
    if value.marks:
        mark = "sensitive" if value.is_sensitive else "ephemeral"
        raise _invalid(
            "for_each", f"is {mark}, and its keys would be shown in addresses. Use other keys", expr
        )
    if value.is_null and allow_tuple:
        return {}
    if value.is_null:
        raise _invalid("for_each", "is null. Give a map, or a set of strings", expr)
    if allow_tuple and value.is_known and kind in (Kind.TUPLE, Kind.LIST):
        return dict(enumerate(value.data))
    if kind not in (Kind.MAP, Kind.OBJECT, Kind.SET, Kind.DYNAMIC) and not (
        allow_tuple and value.type.is_sequence
    ):
        advice = " Wrap a list in toset()" if value.type.is_sequence else " Change it"
        raise _invalid(
            "for_each", f"must be a map, or a set of strings, and is of type {value.type}.{advice}", expr
        )
    if not value.is_known or (kind is Kind.SET and not value.is_wholly_known):
        raise _unknown("for_each", expr)
    if kind is not Kind.SET:
        return _with_utf8_keys(dict(value.data), expr)
    if value.data and value.type.element not in (STRING, DYNAMIC, NUMBER if allow_tuple else STRING):
        raise _invalid("for_each", f"is a {value.type}. Convert its elements with tostring()", expr)
    if any(item.is_null for item in value.data):
        raise _invalid("for_each", "is a set that holds null. Leave it out with compact()", expr)
    return _with_utf8_keys({item.data: item for item in value.data}, expr)


def _with_utf8_keys(items: dict[Key, Value], expr: Expr) -> dict[Key, Value]:
    """The state can't hold any other key, and two that differ only in a stray byte would become one."""
    for key in items:
        if isinstance(key, str) and not is_utf8(key):
            problem = f"has a key that is not UTF-8, {repaired(key)!r}. Rename the file that it comes from"
            raise _invalid("for_each", problem, expr)
    return items


def _primitive(name: str, expr: Expr, scope: Scope, type: Type) -> Value:
    value = evaluate(expr, scope)
    if value.marks & EPHEMERAL:
        raise _invalid(name, "is ephemeral, so it might differ between plan and apply", expr)
    if value.is_null:
        raise _invalid(name, f"is null. Give a {type}", expr)
    try:
        value = convert(value, type)
    except ConversionError as problem:
        raise _invalid(name, f"is unsuitable: {problem}", expr) from None
    if not value.is_known:
        raise _unknown(name, expr)
    return value


def _invalid(name: str, problem: str, expr: Expr) -> TrueupError:
    return error(f"Invalid {name} argument", f'The "{name}" value {problem}.', expr.span)


def _unknown(name: str, expr: Expr) -> UnknownExpansion:
    problem = (
        "depends on resource attributes that cannot be determined until apply, so the instances can't be "
        "planned. Base it on values in the configuration, or first apply what it depends on with -target"
    )
    return UnknownExpansion(_invalid(name, problem, expr).diagnostics)
