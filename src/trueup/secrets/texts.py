"""The texts in a value, which are what a secret is known by."""

from collections.abc import Iterable, Iterator

from trueup.values.numbers import number_text
from trueup.values.types import NUMBER, STRING
from trueup.values.value import Value


def texts_in(value: Value) -> Iterator[str]:
    """The strings and numbers in a value."""
    # A value can hold one part many times over, as `[x, x]` does, so each collection is entered once.
    pending, entered = [value], set()
    while pending:
        part = pending.pop()
        if text := plain_text(part):
            yield text
        elif id(part.data) not in entered:
            entered.add(id(part.data))
            pending.extend(_parts(part))


def marked_texts(value: Value) -> Iterator[str]:
    if value.marks:
        yield from texts_in(value)
    elif value.deep_marks:
        for item in _parts(value):
            yield from marked_texts(item)


def unmarked_texts(value: Value) -> Iterator[str]:
    if not value.deep_marks:
        yield from texts_in(value)
    elif not value.marks:
        for item in _parts(value):
            yield from unmarked_texts(item)


def plain_text(value: Value) -> str:
    """Empty for all but a known string or number."""
    if not value.is_present or value.type not in (STRING, NUMBER):
        return ""
    return number_text(value.data) if value.type is NUMBER else str(value.data)


def _parts(value: Value) -> Iterable[Value]:
    if not value.is_present or value.type.is_primitive:
        return ()
    parts: Iterable[Value] = value.data.values() if value.type.is_keyed else value.data
    return parts
