"""Keeps a new block to one environment, where several share the root's code.

An object that was made by hand exists in one place. An `import` block for it would fail in every other
environment, or take it over a second time, so the import and its resource are both given a condition.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from trueup.base.diagnostics import TrueupError
from trueup.config.loading.inputs import prepare_variable
from trueup.hcl.writing.write import quote
from trueup.repository.neighbourhood import Neighbour
from trueup.repository.variants import NAMES_ENVIRONMENT
from trueup.run.code import Code
from trueup.run.root import Root
from trueup.secrets.marking import traced
from trueup.values.types import STRING


class Confinement(NamedTuple):
    condition: str = ""
    """Code that is true only in this environment. Empty if no other reads the root."""
    obstacle: str = ""
    """A sentence, if others do and there is no such condition."""


def confinement(root: Root, others: Sequence[Neighbour]) -> Confinement:
    """`others` are the environments that read the root's files."""
    if not others:
        return Confinement()
    if condition := next(_conditions(root, others), None):
        return Confinement(condition)
    names = ", ".join(other.name for other in others)
    return Confinement(
        obstacle=f"Other environments share this code, and would import the object too: {names}. Neither the "
        'workspace nor a variable named such as "environment" tells this one from them. Add such a variable, '
        "with a value for each, or pass -allow-shared if they are all one."
    )


def _conditions(root: Root, others: Sequence[Neighbour]) -> Iterator[str]:
    """A variable that merely differs today, such as a size, is no condition: it may be changed tomorrow."""
    if all(
        not other.has_unknown_workspace and other.environment.workspace != root.workspace for other in others
    ):
        yield f"terraform.workspace == {quote(root.workspace)}"
    for name in sorted(filter(NAMES_ENVIRONMENT.fullmatch, root.module.variables), key=len):
        try:
            own = _text_of(root.code, name)
            theirs = {_text_of(other.open().code, name) for other in others}
        except TrueupError:
            continue
        if own and theirs.isdisjoint({own, None}):
            yield f"var.{name} == {quote(own)}"


def _text_of(code: Code, name: str) -> str | None:
    """A root variable's value, if it is a string that may be written into code."""
    variable = code.module.variables.get(name)
    if variable is None:
        return None
    given = code.inputs.find(variable, code.module)
    value = traced(prepare_variable(variable, given.value if given else None))
    return value.data if value.type is STRING and value.is_present and not value.marks else None
