"""Drift, as the Python interface hands it out."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from trueup.api.results import SENSITIVE, plain
from trueup.values.value import Value

if TYPE_CHECKING:
    from trueup.drift import findings


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One difference between the code, the state and a real object."""

    address: str
    kind: Literal["changed", "conflict", "deleted", "unmanaged", "unapplied", "settled", "ignored"]
    is_drift: bool
    path: str | None
    """Such as `tags["Owner"]`. None for a whole object."""
    selector: str
    """What selects it for `trueup drift revert`, `adopt` and `ignore`."""
    file: str | None
    line: int | None
    advice: Literal["revert", "adopt", "ignore"] | None
    """An answer that would be carried out. None if it is not drift, or if only a person can answer it."""
    risk: Literal["normal", "elevated", "high"]
    reason: str | None
    sensitive: bool
    revert_with: tuple[str, ...] = ()
    """The selectors of the other findings that a revert must take with it."""
    by_hand: str | None = None
    """The step to take for drift that has no advice."""
    _values: tuple[Value, Value, Value] = field(repr=False)
    _is_hidden: bool = field(default=False, repr=False)

    @property
    def code(self) -> Any:
        return self._shown(0)

    @property
    def state(self) -> Any:
        return self._shown(1)

    @property
    def live(self) -> Any:
        return self._shown(2)

    def reveal(self) -> tuple[Any, Any, Any]:
        """`code`, `state` and `live`, in the clear."""
        code, state, live = (plain(value.deeply_unmarked()) for value in self._values)
        return code, state, live

    def _shown(self, side: int) -> Any:
        return SENSITIVE if self._is_hidden else plain(self._values[side])


def public_finding(finding: findings.Finding) -> Finding:
    data = finding.to_json()
    source = data["source"] or {}
    return Finding(
        **{key: data[key] for key in ("address", "kind", "path", "advice", "risk", "reason", "sensitive")},
        is_drift=finding.kind.is_drift,
        selector=finding.selector,
        revert_with=finding.together,
        by_hand=data["by_hand"],
        file=source.get("file"),
        line=source.get("line"),
        _values=(finding.code, finding.state, finding.live),
        _is_hidden=finding.is_hidden,
    )
