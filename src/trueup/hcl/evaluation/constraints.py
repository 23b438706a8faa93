"""Type constraints, such as `list(object({ port = optional(number, 80) }))`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from trueup.base.diagnostics import TrueupError, error, suggestion
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.syntax.limits import too_deep
from trueup.hcl.syntax.static import as_keyword, as_native
from trueup.hcl.syntax.tree import Call, Expr, ObjectExpr, TupleExpr
from trueup.hcl.writing.write import key_source
from trueup.values.convert import ConversionError, convert
from trueup.values.refinements import not_null
from trueup.values.types import (
    BOOL,
    DYNAMIC,
    NUMBER,
    STRING,
    Kind,
    Type,
    collection_type,
    object_type,
    tuple_type,
    without_optional,
)
from trueup.values.value import Value, object_of, tuple_of

_KEYWORDS = {"any": DYNAMIC, "bool": BOOL, "number": NUMBER, "string": STRING}
_COLLECTIONS = {"list": Kind.LIST, "map": Kind.MAP, "set": Kind.SET}
_EXAMPLES = {
    **{name: f"{name}(string)" for name in _COLLECTIONS},
    "object": "object({ name = string })",
    "tuple": "tuple([string, number])",
}


@dataclass(frozen=True, eq=False)
class Constraint:
    type: Type
    """It may have optional attributes."""
    defaults: Mapping[str, Value] = field(default_factory=dict)
    """For the optional attributes of this object itself."""
    parts: Mapping[str | int | None, Constraint] = field(default_factory=dict)
    """Those that have defaults in them, by attribute or position. None stands for a collection's elements."""

    @property
    def plain_type(self) -> Type:
        return without_optional(self.type)

    def apply(self, value: Value) -> Value:
        """Fill in the defaults, then convert. Raises ConversionError."""
        return convert(self.with_defaults(value), self.type)

    def with_defaults(self, value: Value) -> Value:
        if not (self.defaults or self.parts) or not value.is_present or value.type.is_primitive:
            return value
        if value.type.is_sequence:
            filled = tuple_of([self._fill(position, item) for position, item in enumerate(value.data)])
        else:
            items = dict(value.data)
            for name, default in self.defaults.items():
                if name not in items or items[name].is_null:
                    items[name] = default
                elif not default.is_null:
                    items[name] = not_null(items[name])
            filled = object_of({name: self._fill(name, item) for name, item in items.items()})
        return _like(value, filled).marked(value.marks)

    def _fill(self, key: str | int, item: Value) -> Value:
        part = self.parts.get(None if self.type.is_collection else key)
        return part.with_defaults(item) if part else item


def _like(original: Value, filled: Value) -> Value:
    """A collection stays one of its kind if its elements still have a type in common."""
    if not original.type.is_collection:
        return filled
    if not filled.data:
        return original
    try:
        return convert(filled, collection_type(original.type.kind, DYNAMIC))
    except ConversionError:
        return filled


def read_constraint(expr: Expr) -> Constraint:
    try:
        return _read(as_native(expr))
    except RecursionError:
        raise too_deep(expr.span) from None


def _invalid(detail: str, expr: Expr) -> TrueupError:
    return error("Invalid type specification", detail, expr.span)


def _read(expr: Expr) -> Constraint:
    keyword = as_keyword(expr)
    if keyword in _KEYWORDS:
        return Constraint(_KEYWORDS[keyword])
    name = expr.name if isinstance(expr, Call) else keyword
    if name == "optional":
        raise _invalid("Only an object's attribute can be optional.", expr)
    if name not in _EXAMPLES:
        hint = suggestion(name, [*_KEYWORDS, *_EXAMPLES]) if name and name not in _KEYWORDS else ""
        advice = (
            "A type is string, number, bool, any, or one of list, set, map, object and tuple with its parts."
        )
        raise _invalid(advice + hint, expr)
    inner = expr.arguments[0] if isinstance(expr, Call) and len(expr.arguments) == 1 else None
    if inner and name in _COLLECTIONS:
        element = _read(inner)
        return _holding(collection_type(_COLLECTIONS[name], element.type), {None: element}, {})
    if name == "tuple" and isinstance(inner, TupleExpr):
        elements = list(map(_read, inner.items))
        return _holding(tuple_type([part.type for part in elements]), dict(enumerate(elements)), {})
    if name == "object" and isinstance(inner, ObjectExpr):
        return _read_object(inner)
    raise _invalid(f"The type {name} takes one argument that says what it holds: {_EXAMPLES[name]}.", expr)


def _holding(
    type: Type, parts: Mapping[str | int | None, Constraint], defaults: dict[str, Value]
) -> Constraint:
    return Constraint(
        type, defaults, {key: part for key, part in parts.items() if part.defaults or part.parts}
    )


def _read_object(expr: ObjectExpr) -> Constraint:
    parts: dict[str | int | None, Constraint] = {}
    optional, defaults = set(), {}
    for key, value in expr.items:
        name = as_keyword(key)
        if name is None:
            raise _invalid("An attribute's name is a bare word, without quotes.", key)
        if name in parts:
            raise _invalid(f'The attribute "{name}" is declared twice. Remove one of the two.', key)
        if not isinstance(value, Call) or value.name != "optional":
            parts[name] = _read(value)
            continue
        if len(value.arguments) not in (1, 2):
            raise _invalid("Write optional(TYPE), or optional(TYPE, DEFAULT).", value)
        optional.add(name)
        parts[name] = _read(value.arguments[0])
        if len(value.arguments) == 2:
            defaults[name] = _default(value.arguments[1], parts[name].type)
    types = {str(name): part.type for name, part in parts.items()}
    return _holding(object_type(types, frozenset(optional)), parts, defaults)


def _default(expr: Expr, type: Type) -> Value:
    try:
        return convert(evaluate(expr, None), type)
    except ConversionError as problem:
        detail = f"The default doesn't fit the attribute's type: {problem}."
        raise error("Invalid default value for optional attribute", detail, expr.span) from None


def type_text(type: Type) -> str:
    """A type as a constraint is written, on one line."""
    if type.is_collection:
        return f"{type.kind.value}({type_text(type.element)})"
    if type.kind is Kind.TUPLE:
        return f"tuple([{','.join(map(type_text, type.elements))}])"
    if type.kind is Kind.OBJECT:
        parts = {name: type_text(part) for name, part in type.attributes.items()}
        parts |= {name: f"optional({parts[name]})" for name in type.optional}
        return "object({" + ",".join(f"{key_source(name)}={part}" for name, part in parts.items()) + "})"
    return "any" if type is DYNAMIC else type.kind.value
