"""Protected types: their objects are not deleted until they are named."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches

from trueup.base.addresses import Instance, Mode, Target
from trueup.base.diagnostics import Diagnostic, Severity, suggestion, warning
from trueup.engine.changes import Change, Plan
from trueup.render.style import abridged

_MOST_LISTED = 20
_NEAR = 0.85


def judge_types(plan: Plan, protected: Collection[str], allowed: Sequence[Target]) -> Iterator[Diagnostic]:
    """Errors for what stops the apply, and warnings for protection that may not be what was meant."""
    changes = [change for change in plan.changes if change.address.resource.mode is Mode.MANAGED]
    used = {address.resource.type for change in changes for address in _addresses(change)}
    guarded = set(protected)
    for name in sorted(guarded - used):
        if any(name in schema.types[Mode.MANAGED] for schema in plan.schemas.values()):
            continue
        meant = get_close_matches(name, sorted(used - set(protected)), n=1, cutoff=_NEAR)
        guarded.update(meant)
        yield from _unknown_type(plan, name, meant[0] if meant else None)
    doomed = []
    for change in changes:
        addresses = _addresses(change)
        if not any(address.resource.type in guarded for address in addresses):
            continue
        if change.action.deletes:
            if not any(target.contains(address) for address in addresses for target in allowed):
                doomed.append(change)
        elif change.address.resource.type not in guarded:
            yield warning(
                "A move ends an object's protection",
                f"{change.moved_from} becomes {change.address}, which is not of a protected type. "
                f'Add "{change.address.resource.type}" to the types of the protect block in trueup.hcl.',
            )
    if doomed:
        yield _refusal(doomed)


def _addresses(change: Change) -> tuple[Instance, ...]:
    """A `moved` block can change an object's type, and must not be a way round the guard."""
    return (change.address, change.moved_from) if change.moved_from else (change.address,)


def _unknown_type(plan: Plan, name: str, meant: str | None) -> Iterator[Diagnostic]:
    """Many roots share one settings file, so a type may belong to a provider, or a version, not used here."""
    prefix = name.partition("_")[0] + "_"
    siblings = [
        each
        for schema in plan.schemas.values()
        for each in schema.types[Mode.MANAGED]
        if each.startswith(prefix)
    ]
    detail = f'trueup.hcl protects "{name}", but no provider of this configuration has that resource type.'
    if meant and siblings:
        yield Diagnostic(Severity.ERROR, "Unknown protected type", f'{detail} Did you mean "{meant}"?')
    elif meant:
        yield warning(
            "Unknown protected type", f'{detail} In case you meant "{meant}", that is protected too.'
        )
    elif siblings:
        yield warning("Unknown protected type", f"{detail}{suggestion(name, siblings)}")


def _refusal(doomed: list[Change]) -> Diagnostic:
    losses = [f"{'replace' if change.action.replaces else 'delete'} {change.object}" for change in doomed]
    lines = [f"  - {line}" for line in abridged(losses, _MOST_LISTED)]
    flags = dict.fromkeys(
        f"  -allow-destroy={shlex.quote(str(each.address))}" for each in doomed[:_MOST_LISTED]
    )
    return Diagnostic(
        Severity.ERROR,
        "Protected objects would be destroyed",
        "\n".join(
            [
                "trueup.hcl protects the types of these objects, and the plan would:",
                *lines,
                "",
                "If that is meant, name each one, or its block or module, when you apply:",
                *flags,
            ]
        ),
    )
