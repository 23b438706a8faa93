"""Takes an attribute or an element out of a value, in constant time."""

from __future__ import annotations

from collections.abc import Iterable

from trueup.base.diagnostics import DiagnosticCode, Span, suggestion
from trueup.hcl.evaluation.failure import Failure, Fault
from trueup.hcl.syntax.tree import Step
from trueup.values.convert import ConversionError, convert
from trueup.values.numbers import whole
from trueup.values.types import DYNAMIC, NUMBER, STRING, Kind
from trueup.values.value import ANYTHING, MARKS, Value, unknown


def traverse(value: Value, steps: Iterable[Step]) -> Value:
    for key, span in steps:
        if not isinstance(key, str):
            value = index(value, key, span)
        elif type(value.data) is dict and (found := value.data.get(key)) is not None:
            value = found.marked(value.marks) if value.flags & MARKS else found
        else:
            value = _absent_attribute(value, key, span)
    return value


def _absent_attribute(value: Value, name: str, span: Span) -> Value:
    """The attribute of an unknown value. Any other value that gets here has no such attribute."""
    kind = value.type
    if value.is_null:
        detail = (
            f'This value is null, so it has no attribute "{name}". Test it with != null first, or use try.'
        )
        raise Failure([Fault("Attempt to get attribute from null value", detail, span)])
    if kind is DYNAMIC:
        return value
    if name in kind.attributes:
        return unknown(kind.attributes[name]).marked(value.marks)
    if kind.kind is Kind.MAP and not value.is_known:
        return unknown(kind.element).marked(value.marks)
    if kind.kind is Kind.MAP:
        raise _missing(
            "Missing map element", f'This map has no element with the key "{name}".', value, name, span
        )
    if kind.kind is Kind.OBJECT:
        detail = f'This object does not have an attribute named "{name}".'
        raise _missing("Unsupported attribute", detail, value, name, span)
    advice = f" For that attribute of each element, write [*].{name}." if kind.is_sequence else ""
    raise Failure([Fault("Unsupported attribute", f"A {kind} has no attributes.{advice}", span)])


def _missing(
    summary: str, detail: str, holder: Value, name: str, span: Span | None, code: DiagnosticCode | None = None
) -> Failure:
    def with_suggestion() -> str:
        return detail + suggestion(name, holder.type.attributes or (holder.data if holder.is_known else ()))

    return Failure(
        [Fault(summary, detail, span, revealing=None if holder.marks else with_suggestion, code=code)]
    )


def index(value: Value, key: Value, span: Span | None) -> Value:
    kind = value.type
    if value.data is None:
        detail = "This value is null, so it has no elements. Test it with != null first, or use try."
        raise Failure([Fault("Attempt to index null value", detail, span)])
    if key.data is None:
        raise _invalid("The key is null.", span)
    if kind is DYNAMIC or key.type is DYNAMIC:
        return ANYTHING.marked(value.marks)
    if kind.kind is Kind.SET:
        raise _invalid("A set's elements have no keys or positions. Loop over it, or use tolist first.", span)
    if kind.is_primitive:
        raise _invalid(f"A {kind} has no elements.", span)
    try:
        key = convert(key, STRING if kind.is_keyed else NUMBER)
    except ConversionError as problem:
        raise _invalid(f"This is not a key for a {kind.kind.value}: {problem.message}.", span) from None
    if kind.is_collection and not (key.is_known and value.is_known):
        return unknown(kind.element).marked(value.marks)
    if not key.is_known:
        return ANYTHING.marked(value.marks)
    found = _by_name(value, key, span) if kind.is_keyed else _by_position(value, key, span)
    # Both peers let an object's attribute through without the marks of the key that chose it.
    return found.marked(value.marks if kind.kind is Kind.OBJECT else value.marks | key.marks)


def _by_name(value: Value, key: Value, span: Span | None) -> Value:
    if value.is_known:
        found: Value | None = value.data.get(key.data)
        if found is not None:
            return found
    elif key.data in value.type.attributes:
        return unknown(value.type.attributes[key.data])
    detail = f"This {value.type.kind.value} has no element with the given key."
    if key.marks:
        raise _invalid(detail, span)
    raise _missing("Invalid index", detail, value, key.data, span, DiagnosticCode.INVALID_INDEX)


def _by_position(value: Value, key: Value, span: Span | None) -> Value:
    at = whole(key.data)
    count = len(value.data if value.is_known else value.type.elements)
    if at is None or at < 0:
        raise _invalid("A position must be a whole number, and the first is 0.", span)
    if at >= count:
        raise _invalid(f"This {value.type.kind.value} has no element at the given position.", span)
    return value.data[at] if value.is_known else unknown(value.type.elements[at])


def _invalid(detail: str, span: Span | None) -> Failure:
    return Failure([Fault("Invalid index", detail, span, code=DiagnosticCode.INVALID_INDEX)])
