"""Whether two values are equal."""

from __future__ import annotations

from trueup.values.numbers import same_number
from trueup.values.paths import children
from trueup.values.refinements import rules_out
from trueup.values.types import BOOL, NUMBER, Kind, conforms
from trueup.values.value import ANY_UNKNOWN, NOT_NULL, Value, boolean, unknown


def same(a: Value, b: Value) -> bool:
    """Wholly known and equal. Marks don't count, and any null equals any null."""
    if (a.flags | b.flags) & ANY_UNKNOWN:
        return False
    if a.data is None or b.data is None:
        return a.data is b.data
    return a.type is b.type and _same_payload(a, b)


def _same_payload(a: Value, b: Value) -> bool:
    ours, theirs = a.data, b.data
    if ours is theirs:
        return True
    if ours is None or theirs is None:
        return False
    if type(ours) is dict:
        return ours.keys() == theirs.keys() and all(map(_same_payload, ours.values(), theirs.values()))
    if type(ours) is tuple:
        return len(ours) == len(theirs) and all(map(_same_payload, ours, theirs))
    return same_number(ours, theirs) if a.type is NUMBER else bool(ours == theirs)


def equals(a: Value, b: Value) -> Value:
    """The language's `==`. The result has every mark inside either value.

    Against a null it has only their own marks, since nothing inside a value bears on whether it is null.
    """
    if not a.flags | b.flags:
        return boolean(same(a, b))
    marks = a.marks | b.marks if a.is_null or b.is_null else a.deep_marks | b.deep_marks
    verdict = _compare(a, b)
    return (unknown(BOOL, NOT_NULL) if verdict is None else boolean(verdict)).marked(marks)


def _compare(a: Value, b: Value) -> bool | None:
    """None if it is too early to tell."""
    if a.is_wholly_known and b.is_wholly_known:
        return same(a, b)
    if not a.is_known or not b.is_known:
        known, pending = (a, b) if a.is_known else (b, a)
        return False if known.is_known and _cannot_become(pending, known) else None
    if a.is_null or b.is_null:
        return False
    if _hides_a_type(a) or _hides_a_type(b):
        return None if conforms(a.type, b.type) or conforms(b.type, a.type) else False
    if a.type is not b.type:
        return False
    return None if a.type.kind is Kind.SET else _compare_parts(a, b)


def _compare_parts(a: Value, b: Value) -> bool | None:
    if a.type.is_keyed:
        if a.data.keys() != b.data.keys():
            return False
        return False if False in map(_compare, a.data.values(), b.data.values()) else None
    if len(a.data) != len(b.data):
        return False
    # The peers stop at a sequence's first unknown, even if a later element differs.
    return next((verdict for verdict in map(_compare, a.data, b.data) if not verdict), True)


def _cannot_become(pending: Value, known: Value) -> bool:
    if known.is_null:
        return rules_out(pending, known)
    return not conforms(known.type, pending.type) or rules_out(pending, known)


def _hides_a_type(value: Value) -> bool:
    if not value.is_known:
        return value.type.has_dynamic
    return value.type.has_dynamic and any(_hides_a_type(item) for _, item in children(value))
