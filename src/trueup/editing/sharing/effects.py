"""What an edit does to another environment, and how to say it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

_CHANGES_SHOWN = 3


@dataclass(frozen=True)
class Effect:
    """What an edit does to one other environment that reads an edited file."""

    environment: str
    changes: tuple[str, ...] = ()
    """Each is a clause, such as "changes local_file.a.content" or "removes module.db"."""
    doubt: str | None = None
    """Why it can't be shown what changes there, as a clause."""

    @property
    def is_unchanged(self) -> bool:
        return not self.changes and not self.doubt

    def text(self, most: int | None = _CHANGES_SHOWN) -> str:
        if self.doubt:
            return f"{self.environment} can't be shown to be unchanged, since {self.doubt}"
        shown = self.changes[:most]
        more = f", and makes {len(self.changes) - len(shown)} more changes" if shown != self.changes else ""
        return f"in {self.environment} it {', '.join(shown) or 'changes nothing'}{more}"


def effects_text(effects: Iterable[Effect]) -> str:
    """A sentence on an edit that other environments share."""
    return f"Other environments share this code: {'; '.join(effect.text() for effect in effects)}."
