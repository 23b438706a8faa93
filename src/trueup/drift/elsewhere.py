"""What a check needs to know of the other roots of a project."""

from typing import NamedTuple

from trueup.state.backends.choice import BackendChoice
from trueup.state.format.model import State


class Elsewhere(NamedTuple):
    states: tuple[State, ...] = ()
    """What they manage is not drift."""
    backends: tuple[BackendChoice, ...] = ()
    """Nor is what holds their states. A backend that was never initialized may lack some settings."""
