"""What a path in a `lifecycle` block leads to."""

from trueup.values.paths import Path, child
from trueup.values.types import NUMBER, STRING, Kind
from trueup.values.value import Value, unknown

_KEY_TYPES = {Kind.MAP: STRING, Kind.LIST: NUMBER, Kind.TUPLE: NUMBER}


def reach(value: Value, path: Path) -> Value | None:
    """None if there is no such part.

    As in the peers, nothing is converted here as it is in an expression: `.name` reaches only into an
    object, `["key"]` only into a map, and `[0]` only into a list or a tuple.
    """
    for step in path:
        type = value.type
        if not (
            type.kind is Kind.OBJECT if isinstance(step, str) else step.type is _KEY_TYPES.get(type.kind)
        ):
            return None
        if value.is_known:
            found = child(value, step)
        elif isinstance(step, str):
            found = unknown(type.attributes[step]) if step in type.attributes else None
        else:
            found = unknown(type.element) if type.is_collection else unknown()
        if found is None:
            return None
        value = found
    return value
