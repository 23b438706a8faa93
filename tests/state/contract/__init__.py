"""What must hold on every backend.

A backend's test module defines a `place` fixture, which gives a `Place` with no state in it, and
subclasses the suites that apply, as in `class TestFaults(FaultContract): pass`.
"""

import pytest

pytest.register_assert_rewrite(
    *(f"{__name__}.{name}" for name in ("basics", "faults", "leases", "peers", "place"))
)

from tests.state.contract.basics import BasicContract, WorkspaceContract  # noqa: E402
from tests.state.contract.faults import FaultContract, ListingContract  # noqa: E402
from tests.state.contract.leases import LeaseContract  # noqa: E402
from tests.state.contract.peers import PeerContract  # noqa: E402
from tests.state.contract.place import Place  # noqa: E402

__all__ = [
    "BasicContract",
    "FaultContract",
    "LeaseContract",
    "ListingContract",
    "PeerContract",
    "Place",
    "WorkspaceContract",
]
