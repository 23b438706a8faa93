"""Copies of values and diagnostics that are safe to show. None is ever to be planned with or stored."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from trueup.base.diagnostics import Diagnostic
from trueup.secrets.known import MASK, Secrets, current
from trueup.secrets.learning import learn_texts
from trueup.secrets.reach import SHORTEST_NUMBER, Reach
from trueup.secrets.texts import plain_text
from trueup.values.json import to_plain
from trueup.values.paths import child, mark_paths, marked_paths, part_at, remark
from trueup.values.types import NUMBER, Kind
from trueup.values.value import ANY_SENSITIVE, NULL, SENSITIVE, Value, integer

_ECHOING = {"id", "input", "output"}
STORE_INPUT, STORE_OUTPUT = ("store", "input"), ("store", "output")
"""In a `terraform_data`, the second repeats what was given to the first, without its marks."""


def traced(value: Value) -> Value:
    """The value, marked wherever it holds a known secret."""
    secrets = current()
    if secrets.shows_all:
        return value
    value = _with_echoes(value)
    return _marked(value, secrets.holds) if secrets else value


def traced_change(before: Value, after: Value) -> tuple[Value, Value]:
    """Both sides of a change. What replaces a secret, or is replaced by one, is most likely one too."""
    old, new = traced(before), traced(after)
    if old is before and new is after:
        return before, after
    return _mirrored(before, old, after, new), _mirrored(after, new, before, old)


def live_tracer(objects: Value, for_code: bool = False) -> Callable[[Value], Value]:
    """A `traced` for the parts of objects that were made or changed by hand. It also marks what a name or a
    shape in them gives away, which the run then knows. `for_code` marks even what the user asked to see."""
    from trueup.secrets.appearance import suspects

    apparent, secrets = Secrets(), current()
    learn_texts(apparent, suspects(to_plain(objects)))
    learn_texts(secrets, apparent.texts)

    def holds(text: str) -> bool:
        is_known = any(secrets.within(text)) if for_code else secrets.holds(text)
        return is_known or apparent.holds(text) or any(suspects(text))

    return lambda value: _marked(_with_echoes(value), holds)


def traced_live(value: Value, for_code: bool = False) -> Value:
    return live_tracer(value, for_code)(value)


def masked_plain(value: Value) -> Any:
    """Plain data, with `MASK` for each marked part."""
    if value.marks:
        return MASK
    if not value.deep_marks:
        return to_plain(value)
    if value.type.is_keyed:
        return {key: masked_plain(part) for key, part in value.data.items()}
    return [masked_plain(part) for part in value.data]


def hidden_diagnostic(diagnostic: Diagnostic) -> Diagnostic:
    secrets = current()
    if not secrets:
        return diagnostic
    values = tuple(
        (name, "has a sensitive value" if _states_secret(secrets, statement) else statement)
        for name, statement in diagnostic.values
    )
    summary, detail = (secrets.hide(text, Reach.WORDS) for text in (diagnostic.summary, diagnostic.detail))
    return replace(diagnostic, summary=summary, detail=detail, values=values)


def _states_secret(secrets: Secrets, statement: str) -> bool:
    """`statement` is such as `is "text"`, `is 22` or `is list of string with 2 elements`."""
    said = statement.removeprefix("is ")
    return not said[:1].isalpha() and secrets.holds(said.strip('"'))


def _marked(value: Value, holds: Callable[[str], bool]) -> Value:
    if value.marks or not value.is_present:
        return value
    if value.type.is_primitive:
        text = plain_text(value)
        counts = value.type is not NUMBER or len(text) >= SHORTEST_NUMBER
        return value.marked(SENSITIVE) if counts and holds(text) else value
    # A key is a name, which is not made a secret by being a word that a secret is too.
    if value.type.kind is Kind.MAP and any(current().hide(key) != key for key in value.data):
        return value.marked(SENSITIVE)
    return _remarked(value, lambda _, part: _marked(part, holds))


def _remarked(value: Value, change: Callable[[str | int, Value], Value]) -> Value:
    """The very same value if no mark is added, so that callers can tell cheaply."""
    if not value.is_present or value.type.is_primitive:
        return value
    parts = value.data if value.type.is_keyed else dict(enumerate(value.data))
    changed = {key: new for key, part in parts.items() if (new := change(key, part)) is not part}
    return remark(value, lambda key, part: changed.get(key, part)) if changed else value


def _mirrored(given: Value, value: Value, other_given: Value, other: Value) -> Value:
    """`value` and `other` are the two sides as traced. It takes the marks that tracing gave to the other."""
    if given is value and other_given is other:
        return value
    if other_given.marks and not given.marks and given == other_given.unmarked():
        return given  # The code has taken the mark off, and the plan warns of just that.
    if other.marks:
        return value if other_given.marks or value.is_null else value.marked(SENSITIVE)
    is_list = value.type.kind in (Kind.LIST, Kind.TUPLE) and other.type.is_sequence
    if not value.is_present or not other.is_present or not (is_list or value.type.is_keyed):
        return value
    if is_list and len(value.data) != len(other.data):
        return value
    kept = set(other_given.data) if is_list else set()

    def mirror(key: str | int, part: Value) -> Value:
        step = key if isinstance(key, str) else integer(key)
        if kept and part in kept:
            return part
        return _mirrored(given.data[key], part, child(other_given, step) or NULL, child(other, step) or NULL)

    return _remarked(value, mirror)


def _with_echoes(value: Value) -> Value:
    """A `terraform_data`, anywhere in the value, with its inputs' marks on the outputs that repeat them."""
    if not value.flags & ANY_SENSITIVE or not value.is_present:
        return value
    if value.type.is_keyed and value.data.keys() >= _ECHOING:
        given, kept = part_at(value, STORE_INPUT), part_at(value, STORE_OUTPUT)
        if given.marks and kept.is_present:
            value = mark_paths(value, [STORE_OUTPUT])
        if value.data["output"].is_known:
            return mark_paths(value, [("output", *path) for path in marked_paths(value.data["input"])])
    return _remarked(value, lambda _, part: _with_echoes(part))
