"""Meets goals in the JSON or YAML that a string holds."""

from __future__ import annotations

from collections.abc import Sequence

from trueup.editing.origins import json_text
from trueup.editing.origins.goals import Document, Goal, patched
from trueup.values.likeness import document
from trueup.values.value import Value, string


def is_inside_document(goal: Goal) -> bool:
    return goal.path[:1] == (Document(),)


def decoded(text: str, step: Document) -> Value:
    """Raises ValueError if the text holds no such document."""
    if data := document(string(text)):
        return data
    if not step.is_yaml:
        raise ValueError("the text is not a JSON object or array")
    from trueup.editing.origins import yaml_text

    return yaml_text.decoded(text)


def yaml_document(value: Value) -> str:
    from trueup.editing.origins import yaml_text

    return yaml_text.document_text(value)


def rewritten(text: str, goals: Sequence[Goal]) -> str:
    """The text with goals met that all lead into its document. Raises ValueError if they can't be."""
    step, inner = goals[0].path[0], [goal.inward() for goal in goals]
    assert isinstance(step, Document)
    body = text.removeprefix("\ufeff")
    if step.is_yaml and not document(string(body)):
        from trueup.editing.origins import yaml_text

        changed = yaml_text.respliced(body, inner)
    else:
        changed = json_text.respliced(body, patched(decoded(body, step), inner))
    return text[: len(text) - len(body)] + changed
