"""Whether a session may use the sidecar beside its state, and telling the user once if it may not."""

from collections.abc import Callable
from enum import Enum, auto

from trueup.base.diagnostics import Diagnostic, warning

_CONSEQUENCES = (
    "The journal, the history and the takeover of an abandoned lock are off. An apply keeps a journal in the "
    "folder .trueup instead, if it can, which only a run in this folder can recover from. This run can't see "
    "another machine's journal, or tell that the state has vanished."
)


class Access(Enum):
    ALLOWED = auto()
    UNREADABLE = auto()
    """A read was refused. Writes may still work, since some servers refuse a missing object like that."""
    REFUSED = auto()


class Protection:
    def __init__(self, warn: Callable[[Diagnostic], None]) -> None:
        self.access = Access.ALLOWED
        self._warn = warn

    def reduce(self, access: Access, reason: str) -> None:
        if self.access is Access.ALLOWED:
            self._warn(warning("The state's protections are off", f"{reason}\n\n{_CONSEQUENCES}"))
        if self.access is not Access.REFUSED:
            self.access = access
