"""A value: a type, a payload, and flags that say what is unknown or marked in it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple
from unicodedata import normalize

from trueup.values.types import (
    BOOL,
    DYNAMIC,
    NUMBER,
    STRING,
    Type,
    list_type,
    map_type,
    object_type,
    tuple_type,
)

# The low three flags speak of the value itself, and the next three of anything inside it.
UNKNOWN = 1
SENSITIVE = 2
EPHEMERAL = 4
MARKS = SENSITIVE | EPHEMERAL
INSIDE = 0b111000
ANY_UNKNOWN = UNKNOWN | UNKNOWN << 3
ANY_SENSITIVE = SENSITIVE | SENSITIVE << 3
ANY_EPHEMERAL = EPHEMERAL | EPHEMERAL << 3
ANY_MARKS = ANY_SENSITIVE | ANY_EPHEMERAL


class Refinement(NamedTuple):
    """What is already certain about an unknown value."""

    not_null: bool = False
    prefix: str = ""
    lower: tuple[Any, bool] | None = None
    """A number's least value, and whether it may be that value."""
    upper: tuple[Any, bool] | None = None
    min_length: int = 0
    max_length: int | None = None


UNREFINED = Refinement()
NOT_NULL = Refinement(not_null=True)


class Value:
    """Immutable. `data` depends on the type:

    | Value            | `data`                                                      |
    | ---------------- | ----------------------------------------------------------- |
    | null             | None                                                        |
    | unknown          | a `Refinement`                                              |
    | string, bool     | `str` in NFC, `bool`                                        |
    | number           | `int` if it is whole, or else a 512-bit float               |
    | list, tuple, set | `tuple[Value, ...]`; a set's are distinct, in the set order |
    | map, object      | `dict[str, Value]`, in key order                            |

    `==` is strict: the same type, payload and marks, with an unknown equal to the same unknown.
    The language's own `==` is `trueup.values.equality.equals`.
    """

    __slots__ = ("_parts", "data", "flags", "type")

    _parts: int

    def __init__(self, type: Type, data: Any, flags: int = 0) -> None:
        self.type = type
        self.data = data
        self.flags = flags

    @property
    def is_null(self) -> bool:
        return self.data is None

    @property
    def is_known(self) -> bool:
        return not self.flags & UNKNOWN

    @property
    def is_wholly_known(self) -> bool:
        return not self.flags & ANY_UNKNOWN

    @property
    def is_present(self) -> bool:
        """Known and not null, so that `data` is a payload."""
        return self.data is not None and not self.flags & UNKNOWN

    @property
    def is_sensitive(self) -> bool:
        return bool(self.flags & SENSITIVE)

    @property
    def marks(self) -> int:
        return self.flags & MARKS

    @property
    def deep_marks(self) -> int:
        """The marks on this value or on anything inside it."""
        return (self.flags | self.flags >> 3) & MARKS

    def marked(self, marks: int) -> Value:
        return Value(self.type, self.data, self.flags | marks) if marks & ~self.flags else self

    def unmarked(self, marks: int = MARKS) -> Value:
        """Without its own marks. Those inside it stay."""
        return Value(self.type, self.data, self.flags & ~marks) if self.flags & marks else self

    def deeply_unmarked(self, marks: int = MARKS) -> Value:
        flags = self.flags & ~(marks | marks << 3)
        if flags == self.flags:
            return self
        data = self.data
        if self.flags & marks << 3:
            if self.type.is_keyed:
                data = {key: item.deeply_unmarked(marks) for key, item in data.items()}
            else:
                data = tuple([item.deeply_unmarked(marks) for item in data])
        return Value(self.type, data, flags)

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Value)
            and self.type is other.type
            and self.flags == other.flags
            and self.data == other.data
        )

    def __hash__(self) -> int:
        data = self.data
        return hash(tuple(data.items()) if type(data) is dict else data)

    def __repr__(self) -> str:
        if self.flags & MARKS:
            return f"<{'sensitive' if self.flags & SENSITIVE else 'ephemeral'} {self.type}>"
        return f"<unknown {self.type!r}>" if self.flags & UNKNOWN else f"<{self.type} {self.data!r}>"


TRUE = Value(BOOL, True)
FALSE = Value(BOOL, False)
NULL = Value(DYNAMIC, None)
ANYTHING = Value(DYNAMIC, UNREFINED, UNKNOWN)
"""An unknown value whose type is unknown too."""


def string(text: str) -> Value:
    return Value(STRING, text if text.isascii() else normalize("NFC", text))


def integer(whole: int) -> Value:
    return Value(NUMBER, whole)


def boolean(truth: bool) -> Value:
    return TRUE if truth else FALSE


def null(type: Type = DYNAMIC) -> Value:
    return Value(type, None)


def unknown(type: Type = DYNAMIC, refinement: Refinement = UNREFINED) -> Value:
    return Value(type, UNREFINED if type is DYNAMIC else refinement, UNKNOWN)


def inside_flags(items: Iterable[Value]) -> int:
    """The flags of a collection that holds these items."""
    flags = 0
    for item in items:
        flags |= item.flags
    return (flags | flags << 3) & INSIDE


def list_of(element: Type, items: Iterable[Value]) -> Value:
    data = tuple(items)
    return Value(list_type(element), data, inside_flags(data))


def tuple_of(items: Iterable[Value]) -> Value:
    data = tuple(items)
    return Value(tuple_type([item.type for item in data]), data, inside_flags(data))


def map_of(element: Type, items: Mapping[str, Value]) -> Value:
    return Value(map_type(element), {key: items[key] for key in sorted(items)}, inside_flags(items.values()))


def object_of(items: Mapping[str, Value]) -> Value:
    kind = object_type({key: item.type for key, item in items.items()})
    return Value(kind, {key: items[key] for key in kind.attributes}, inside_flags(items.values()))


def own_marks(values: Iterable[Value]) -> int:
    """The marks on any of these values, leaving out those inside them."""
    marks = 0
    for value in values:
        marks |= value.flags
    return marks & MARKS


def count_parts(value: Value) -> int:
    """How many values it holds at any depth, counting a shared one each time, as an encoder would."""
    if not value.type.depth or not value.is_present:
        return 0
    if value.type.depth == 1:
        return len(value.data)
    if not hasattr(value, "_parts"):
        items = value.data.values() if value.type.is_keyed else value.data
        value._parts = len(items) + sum([count_parts(item) for item in items])
    return value._parts
