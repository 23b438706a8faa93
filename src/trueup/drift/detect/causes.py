"""Folds the errors of a check that have one cause, such as a bad token, so that it is told once."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from trueup.base.diagnostics import Diagnostic, Severity
from trueup.render.style import abridged, counted
from trueup.state.format.model import State, StoredObject
from trueup.values.json import loads

_MOST_NAMED = 5
_WRAPPING = re.compile(r":\s")
_REQUEST_ID = re.compile(r"\b[0-9a-f-]{16,}\b", re.IGNORECASE)


def by_cause(diagnostics: Iterable[Diagnostic], state: State) -> tuple[Diagnostic, ...]:
    """The first error of each cause, which names the other objects that met it."""
    objects = {str(address): stored for address, stored in state.objects.items()}
    groups: dict[object, list[Diagnostic]] = {}
    for diagnostic in dict.fromkeys(diagnostics):
        stored = objects.get(diagnostic.address or "") if diagnostic.severity is Severity.ERROR else None
        key = (stored.provider, _cause(diagnostic, stored)) if stored else diagnostic
        groups.setdefault(key, []).append(diagnostic)
    return tuple(_folded(sorted(group, key=lambda error: error.address or "")) for group in groups.values())


def _cause(error: Diagnostic, stored: StoredObject) -> str:
    """A plugin puts what it was doing before the cause, with a colon between, and may name the object."""
    cause = _WRAPPING.split(f"{error.summary} {error.detail}".strip())[-1]
    attributes = loads(stored.attributes or b"{}")
    names = [attributes.get(key) for key in ("arn", "id", "path", "name")]
    for name in (name for name in names if isinstance(name, str) and name):
        for part in (name, *name.split("/")):
            cause = re.sub(rf"(?<!\w){re.escape(part)}(?!\w)", "", cause) if part else cause
    return _REQUEST_ID.sub("", cause)


def _folded(errors: list[Diagnostic]) -> Diagnostic:
    first = errors[0]
    others = list(dict.fromkeys(str(error.address) for error in errors if error.address != first.address))
    if not others:
        return first
    names = ", ".join(abridged(others, _MOST_NAMED))
    more = f"The same happened to {counted(len(others), 'other object')}: {names}."
    return replace(first, detail=f"{first.detail}\n\n{more}".strip())
