"""A finding: one difference between the code, the state and a real object."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from hashlib import sha256
from typing import Any, NamedTuple

from trueup.base.addresses import Instance, ProviderConfig
from trueup.base.diagnostics import Span
from trueup.knowledge.model import Risk
from trueup.providers.protocol import Remote
from trueup.secrets.marking import masked_plain
from trueup.secrets.texts import marked_texts
from trueup.values.json import dumps, to_plain
from trueup.values.paths import Path, path_text
from trueup.values.value import ANY_MARKS, NULL, Value


class Kind(StrEnum):
    CHANGED = "changed"
    CONFLICT = "conflict"
    DELETED = "deleted"
    UNMANAGED = "unmanaged"
    UNAPPLIED = "unapplied"
    SETTLED = "settled"
    IGNORED = "ignored"

    @property
    def is_drift(self) -> bool:
        return self in (Kind.CHANGED, Kind.CONFLICT, Kind.DELETED, Kind.UNMANAGED)


class Advice(StrEnum):
    REVERT = "revert"
    ADOPT = "adopt"
    IGNORE = "ignore"


class Importable(NamedTuple):
    """An object that no state has, and how to import it."""

    address: Instance
    """A free address for it. A sibling's is in its parent's module instance."""
    provider: ProviderConfig
    id: str | Value
    """An import ID, or an identity where no ID is known."""
    remote: Remote | None = None
    """The object, if it has been read. `detect.importable.read_importable` gives it either way."""
    restore: Mapping[str, Any] | None = None
    """The arguments that a revert gives it, where deleting it would not undo the change."""


@dataclass(frozen=True, eq=False)
class Finding:
    """The values keep their sensitive marks. Show no part that is marked, and none if `is_hidden`."""

    address: Instance
    kind: Kind
    path: Path | None = None
    """None for a whole object. It never leads into a set, or into a list of plain values."""
    code: Value = NULL
    """Null where the code sets nothing. Unknown where it rests on a change that is not yet applied."""
    state: Value = NULL
    live: Value = NULL
    """Null where a map's key is absent, as for the other two."""
    source: Span | None = None
    advice: Advice | None = None
    """None for what is not drift, and for drift that only a person can answer."""
    risk: Risk = Risk.NORMAL
    reason: str = ""
    """A phrase on why it has this risk, or is ignored, or is unapplied. It quotes no value."""
    importable: Importable | None = None
    """Set for an unmanaged object, and for what was added by hand and belongs in a sibling resource.

    The latter is reported on the parent's attribute, one finding for each element, with that as `live`.
    """
    obstacles: Mapping[Advice, str] = field(default_factory=dict)
    """The answers that were tried for it and would be refused, each with the reason."""
    together: tuple[str, ...] = ()
    """The selectors of the other findings that a revert must take with it."""
    by_hand: str = ""
    """The step to take where no answer can be advised."""

    @property
    def sensitive(self) -> bool:
        """Whether there is a secret anywhere in its values."""
        return bool((self.code.flags | self.state.flags | self.live.flags) & ANY_MARKS)

    @property
    def is_hidden(self) -> bool:
        """Whether none of its values may be shown. What replaced a secret by hand is a secret too."""
        return bool(self.code.marks | self.state.marks | self.live.marks) if self.path else self.sensitive

    @property
    def brings_secret(self) -> bool:
        """Whether code that matched the real object would have to spell out a secret."""
        return self.is_hidden or not set(marked_texts(self.live)) <= set(marked_texts(self.state))

    @property
    def path_text(self) -> str | None:
        """Such as `tags["Owner"]`."""
        return path_text(self.path).removeprefix(".") if self.path else None

    @property
    def selector(self) -> str:
        """What selects it on the command line."""
        return f"{self.address}{path_text(self.path or ())}"

    @property
    def key(self) -> str:
        """Tells it from the other findings, and stays the same from one check to the next."""
        return (
            f"{self.selector} {self.importable.address.resource}"
            if self.importable and self.path
            else self.selector
        )

    @property
    def object_digest(self) -> bytes:
        """For an unmanaged object, what is the same in every root that sees it, whatever each calls it."""
        return sha256(dumps([self.address.resource.type, to_plain(self.live.deeply_unmarked())])).digest()

    def sort_key(self) -> tuple[object, ...]:
        """Drift before the rest, and the riskiest first."""
        return not self.kind.is_drift, -self.risk, self.address.sort_key(), self.key

    def to_json(self) -> dict[str, Any]:
        """Plain data, with null for values that are hidden whole, and `MASK` for a secret among others."""
        sides = {"code": self.code, "state": self.state, "live": self.live}
        return {
            "address": str(self.address),
            "kind": self.kind.value,
            "path": self.path_text,
            **{name: None if self.is_hidden else masked_plain(value) for name, value in sides.items()},
            "sensitive": self.sensitive,
            "source": self.source and {"file": self.source.source.name, "line": self.source.line},
            "advice": self.advice and self.advice.value,
            "obstacles": {answer.value: reason for answer, reason in self.obstacles.items()},
            "revert_with": list(self.together),
            "by_hand": self.by_hand or None,
            "risk": self.risk.name.lower(),
            "reason": self.reason or None,
            "import": self.importable and _import_json(self.importable, self.sensitive),
        }


class Refusal(NamedTuple):
    """Why an answer can't be carried out for a finding."""

    finding: Finding
    reason: str


def _import_json(importable: Importable, sensitive: bool) -> dict[str, Any]:
    name, id = (
        ("id", importable.id) if isinstance(importable.id, str) else ("identity", to_plain(importable.id))
    )
    return {"to": str(importable.address), name: None if sensitive else id}
