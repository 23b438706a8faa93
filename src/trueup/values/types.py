"""The language's types. Each is interned, so two types are the same exactly when `is` says so."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from enum import Enum
from functools import cache

from trueup.base.diagnostics import TrueupError, error

MAX_DEPTH = 256
"""It holds for every value, so that no apply can store one that can't be read again."""


class TooDeep(TrueupError, ValueError):
    def __init__(self) -> None:
        detail = f"A value may be nested {MAX_DEPTH} levels deep. Flatten this one, or pass it as text."
        super().__init__(error("Nesting too deep", detail).diagnostics)


class Kind(Enum):
    DYNAMIC = "dynamic"
    STRING = "string"
    NUMBER = "number"
    BOOL = "bool"
    LIST = "list"
    SET = "set"
    MAP = "map"
    TUPLE = "tuple"
    OBJECT = "object"


class Type:
    """Build these with the functions below, never directly."""

    __slots__ = (
        "attributes",
        "depth",
        "element",
        "elements",
        "has_dynamic",
        "is_keyed",
        "is_sequence",
        "kind",
        "optional",
    )

    element: Type
    """What a list, set or map holds. Other kinds don't have this."""

    def __init__(
        self,
        kind: Kind,
        element: Type | None = None,
        elements: tuple[Type, ...] = (),
        attributes: Mapping[str, Type] | None = None,
        optional: frozenset[str] = frozenset(),
    ) -> None:
        self.kind = kind
        self.elements = elements
        self.attributes = attributes or {}
        """An object's attributes, in name order."""
        self.optional = optional
        """The attributes that a conversion may find missing. Only constraints have any, never values."""
        self.is_sequence = kind in (Kind.LIST, Kind.SET, Kind.TUPLE)
        self.is_keyed = kind in (Kind.MAP, Kind.OBJECT)
        if element is not None:
            self.element = element
        inner = (element,) if element else elements or self.attributes.values()
        self.has_dynamic: bool = kind is Kind.DYNAMIC or any(part.has_dynamic for part in inner)
        self.depth: int = max([part.depth + 1 for part in inner], default=0)
        if self.depth > MAX_DEPTH:
            raise TooDeep

    @property
    def is_primitive(self) -> bool:
        return self.kind in (Kind.STRING, Kind.NUMBER, Kind.BOOL)

    @property
    def is_collection(self) -> bool:
        return self.kind in (Kind.LIST, Kind.SET, Kind.MAP)

    def __str__(self) -> str:
        """The name that messages use, such as `list of string`."""
        if self.is_collection:
            return f"{self.kind.value} of {self.element}"
        return self.kind.value

    def __repr__(self) -> str:
        if self.is_collection:
            return f"{self.kind.value}({self.element!r})"
        if self.kind is Kind.TUPLE:
            return f"tuple({list(self.elements)!r})"
        return f"object({dict(self.attributes)!r})" if self.kind is Kind.OBJECT else self.kind.value


DYNAMIC = Type(Kind.DYNAMIC)
STRING = Type(Kind.STRING)
NUMBER = Type(Kind.NUMBER)
BOOL = Type(Kind.BOOL)

_lists: dict[Type, Type] = {}
_sets: dict[Type, Type] = {}
_maps: dict[Type, Type] = {}
_tuples: dict[tuple[Type, ...], Type] = {}
_objects: dict[object, Type] = {}


def list_type(element: Type) -> Type:
    return _lists.get(element) or _lists.setdefault(element, Type(Kind.LIST, element))


def set_type(element: Type) -> Type:
    return _sets.get(element) or _sets.setdefault(element, Type(Kind.SET, element))


def map_type(element: Type) -> Type:
    return _maps.get(element) or _maps.setdefault(element, Type(Kind.MAP, element))


def tuple_type(elements: Iterable[Type]) -> Type:
    key = tuple(elements)
    return _tuples.get(key) or _tuples.setdefault(key, Type(Kind.TUPLE, elements=key))


def object_type(attributes: Mapping[str, Type], optional: frozenset[str] = frozenset()) -> Type:
    items = tuple(sorted(attributes.items()))
    key = (items, optional)
    return _objects.get(key) or _objects.setdefault(key, Type(Kind.OBJECT, None, (), dict(items), optional))


def collection_type(kind: Kind, element: Type) -> Type:
    return (list_type if kind is Kind.LIST else set_type if kind is Kind.SET else map_type)(element)


def part_types(type: Type) -> tuple[Type, ...]:
    """The types of a tuple's or object's parts, or a collection's one element type."""
    return (type.element,) if type.is_collection else type.elements or tuple(type.attributes.values())


@cache
def without_optional(type: Type) -> Type:
    """The type that values have once they are converted to this constraint."""
    if type.is_collection:
        return collection_type(type.kind, without_optional(type.element))
    if type.kind is Kind.TUPLE:
        return tuple_type(map(without_optional, type.elements))
    if type.kind is Kind.OBJECT:
        return object_type({name: without_optional(part) for name, part in type.attributes.items()})
    return type


@cache
def conforms(type: Type, constraint: Type) -> bool:
    """Whether a type is the constraint, but for the places that the constraint leaves open."""
    if type is constraint or constraint is DYNAMIC:
        return True
    if type.kind is not constraint.kind or type.attributes.keys() != constraint.attributes.keys():
        return False
    ours, theirs = part_types(type), part_types(constraint)
    return len(ours) == len(theirs) and all(map(conforms, ours, theirs))
