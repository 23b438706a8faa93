"""Which objects a run wrote a moment ago, by the state's history. A cloud may not show those yet."""

from __future__ import annotations

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import cached_property

from trueup.base.addresses import ObjectAddress
from trueup.base.diagnostics import TrueupError
from trueup.state.format.model import State
from trueup.state.session.store import StateStore

_MOMENT = timedelta(minutes=1)


class RecentWrites:
    """The history is read only when it is first asked about."""

    def __init__(self, store: Callable[[], StateStore], state: State) -> None:
        self._store = store
        self._state = state

    def includes(self, address: ObjectAddress) -> bool:
        now, before = self._state.objects.get(address), self._earlier.objects.get(address)
        return now is not None and (before is None or before.attributes != now.attributes)

    @cached_property
    def _earlier(self) -> State:
        """The state as it was before trueup's writes of the last moment."""
        since = (datetime.now(UTC) - _MOMENT).strftime("%Y-%m-%dT%H:%M:%SZ")
        try:
            history = self._store().history
            versions = history.versions()
            for at, version in enumerate(versions):
                if version.author and version.time >= since:
                    return history.load(versions[at - 1]) if at else State()
        except TrueupError:
            return State()  # In doubt every object is new, which costs only another read.
        return self._state
