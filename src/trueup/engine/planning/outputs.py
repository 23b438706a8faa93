"""Root outputs: their changes in a plan, and their place in state."""

from trueup.engine.changes import Action, OutputChange
from trueup.state.format.model import State
from trueup.values.equality import same
from trueup.values.paths import unknown_as_null
from trueup.values.value import NULL, Value


def output_change(name: str, before: Value | None, after: Value | None) -> OutputChange:
    """`after` is None for an output that is no longer declared."""
    old, new = before or NULL, after or NULL
    if after is None:
        action = Action.DELETE
    elif old.is_null and new.is_null:
        action = Action.NOOP
    elif before is None:
        action = Action.CREATE
    else:
        action = Action.NOOP if same(old, new) and old.marks == new.marks else Action.UPDATE
    # A value that was a secret, or is becoming one, is hidden on both sides.
    marks = old.marks | new.marks
    return OutputChange(name, action, old.marked(marks), new.marked(marks))


def store_output(state: State, name: str, value: Value) -> None:
    if value.is_null:
        state.outputs.pop(name, None)
    else:
        state.outputs[name] = unknown_as_null(value)
