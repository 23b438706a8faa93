"""The one way in which an apply changes state."""

from collections.abc import Awaitable, Mapping
from typing import Literal, TypeAlias

from trueup.base.addresses import ObjectAddress
from trueup.state.format.model import State, StoredObject

Operation: TypeAlias = Literal["create", "update", "delete"]


class Recorder:
    """Keeps an apply's results in memory. The journal extends it to make each of them durable.

    A record takes its place in the order at once, and what is returned is done when it is durable, so the
    caller can do other work meanwhile. Outputs and check results are set on `state` directly, since another
    run can work them out again.
    """

    def __init__(self, state: State) -> None:
        self.state = state

    def begin(
        self, address: ObjectAddress, operation: Operation, in_state_only: bool = False
    ) -> Awaitable[None]:
        """Note a provider call that is about to start. If the wait fails, the call must not start.

        A create that is never ended is in doubt, unless its object would exist `in_state_only`. A call about
        such an object need not wait for its record.
        """
        return _done()

    def abandon(self, address: ObjectAddress) -> None:
        """End the call that was begun as one that made nothing."""

    def doubt(self, address: ObjectAddress) -> None:
        """End the create that was begun as one that gave no object, but may have made one."""

    def commit(
        self, changes: Mapping[ObjectAddress, StoredObject | None], ends: ObjectAddress | None = None
    ) -> Awaitable[None]:
        """Store these objects and drop those that are None, all or none, and end the call begun for `ends`.

        `state` holds the changes even if the wait fails.
        """
        self.state.update(changes)
        return _done()


async def _done() -> None:
    pass
