"""How far a check could see: what it searched, what it failed to read, and what no provider shows."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from trueup.base.diagnostics import TrueupError
from trueup.secrets.marking import hidden_diagnostic


@dataclass(eq=False)
class Coverage:
    searched: set[str] = field(default_factory=set)
    """The resource types for which at least one lookup was answered."""
    failures: dict[str, str] = field(default_factory=dict)
    """By resource type: why a lookup failed, so that an object of that type may have gone unseen."""
    limits: dict[str, list[str]] = field(default_factory=dict)
    """By resource type of this root: what can be changed by hand and never be seen."""
    managed: set[tuple[str, Hashable]] = field(default_factory=set)
    """The type and import ID of each object that a lookup found and that some state has."""
    unmanaged: int = 0
    """How many others were found, leaving out those that the platform made itself."""

    def note_failure(self, type: str, problem: TrueupError) -> None:
        diagnostic = hidden_diagnostic(problem.diagnostics[0])
        reason = " ".join(": ".join(filter(None, (diagnostic.summary, diagnostic.detail))).split())
        self.failures[type] = min(reason, self.failures.get(type, reason))

    def may_have_missed(self, key: str) -> bool:
        """Whether the finding with this key could still be there, though this check doesn't have it."""
        return key.rpartition(" ")[2].partition(".")[0] in self.failures

    def blind_spots_json(self) -> list[dict[str, Any]]:
        failed = [
            {"type": type, "what": "objects that no state has", "error": reason}
            for type, reason in sorted(self.failures.items())
        ]
        return failed + [
            {"type": type, "what": phrase, "error": None}
            for type, phrases in sorted(self.limits.items())
            for phrase in phrases
        ]
