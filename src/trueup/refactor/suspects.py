"""Which of the things that feed a changed argument was edited.

The earlier code is not at hand, but the earlier value is. Text that is in the new value and not in the old
points to whatever holds that text, and text that is in both clears it.
"""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum
from functools import cache

from trueup.config.loading.inputs import prepare_variable
from trueup.engine.changes import Change, Plan
from trueup.engine.graph.nodes import VariableNode
from trueup.hcl.syntax.references import subexpressions
from trueup.hcl.syntax.tree import Literal
from trueup.refactor.sources import Origin
from trueup.secrets.texts import texts_in
from trueup.values.paths import part_at
from trueup.values.value import NULL

_MOST_NAMED = 3


class _Suspicion(IntEnum):
    SHOWN = 0
    OPEN = 1
    CLEARED = 2


class Suspects:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._texts = cache(self._own_texts)

    def among(self, origins: Sequence[Origin], change: Change, attribute: str) -> list[str]:
        """The names of the first few, the likeliest first. None is left out unless another is shown."""
        if len(origins) < 2:
            return [origin.name for origin in origins]
        old, new = (
            "\0".join(texts_in(part_at(side, (attribute,)))) for side in (change.before, change.after)
        )
        suspicions = {origin.name: _suspicion(self._texts(origin), old, new) for origin in origins}
        names = sorted(suspicions, key=suspicions.__getitem__)
        if _Suspicion.SHOWN in suspicions.values():
            names = [name for name in names if suspicions[name] is not _Suspicion.CLEARED]
        return [*names[:_MOST_NAMED], "more"] if len(names) > _MOST_NAMED else names

    def _own_texts(self, origin: Origin) -> set[str]:
        if origin.expr:
            values = [part.value for part in subexpressions(origin.expr) if isinstance(part, Literal)]
        else:
            assert isinstance(origin.node, VariableNode)
            variable = origin.node.variable
            given = None if origin.node.config.path else self._plan.variables.get(variable.name)
            values = [(variable.default or NULL) if given is None else prepare_variable(variable, given)]
        return {text for value in values for text in texts_in(value) if text}


def _suspicion(texts: set[str], old: str, new: str) -> _Suspicion:
    used = [text for text in texts if text in new]
    if any(text not in old for text in used):
        return _Suspicion.SHOWN
    return _Suspicion.CLEARED if texts and len(used) == len(texts) else _Suspicion.OPEN
