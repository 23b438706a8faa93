"""The conditions that hazards are made of. Each is given the value in the state and the live one."""

from collections.abc import Callable, Iterator
from typing import Any

from trueup.knowledge.model import Condition, Hazard, Risk


def hazards(risk: Risk, reason: str, applies: Condition, *patterns: str) -> list[Hazard]:
    """The same hazard at each of these patterns."""
    return [Hazard(pattern, applies, risk, reason) for pattern in patterns]


def items(value: Any) -> list[Any]:
    """A collection's elements, or a single value as a list of one. What is zero has none."""
    return value if isinstance(value, list) else [value] if value else []


def fields_named(name: str, value: Any) -> Iterator[Any]:
    """What the fields of this name hold, at any depth."""
    if isinstance(value, dict):
        for key, part in value.items():
            yield from [part] if key == name else fields_named(name, part)
    elif isinstance(value, list):
        for element in value:
            yield from fields_named(name, element)


def always(state: Any, live: Any) -> bool:
    return True


def gains(test: Callable[[Any], object] = bool) -> Condition:
    """Applies if the live value is, or has, something new that passes the test."""
    return lambda state, live: any(test(item) for item in items(live) if item not in items(state))


def becomes(*values: object) -> Condition:
    """Applies if the live value is, or newly has, one of these."""
    return gains(lambda item: item in values)


def loses(state: Any, live: Any) -> bool:
    return gains()(live, state)


def turned_on(state: Any, live: Any) -> bool:
    return bool(live) and not state


def turned_off(state: Any, live: Any) -> bool:
    return bool(state) and not live


def lowered(state: Any, live: Any) -> bool:
    return (live or 0) < (state or 0)


def limit_raised(state: Any, live: Any) -> bool:
    """Applies to a limit that was set, and is now higher or gone."""
    return isinstance(state, int) and state > 0 and (not live or live > state)


def anywhere(risk: Risk, reason: str, applies: Condition, types: str, *fields: str) -> list[Hazard]:
    """A hazard in fields at any depth, whether a finding is about the field or about something that holds it.

    A new container or a whole unmanaged object is one finding, and its fields still count.
    """

    def inside(state: Any, live: Any) -> bool:
        return any(applies(_held(name, state), _held(name, live)) for name in fields)

    return [
        *hazards(risk, reason, applies, *(f"{types}.{name}" for name in fields)),
        Hazard(types, inside, risk, reason),
    ]


def _held(name: str, value: Any) -> list[Any]:
    return [item for part in fields_named(name, value) for item in items(part)]
