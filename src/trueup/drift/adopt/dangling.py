"""Finds code that still reads a removed object, where trueup's own plan doesn't fail on it.

A provisioner is evaluated only when its object is next created. An error in a `check`, or in the message of a
condition that holds, doesn't stop trueup's plan, but it does stop that of Terraform or OpenTofu.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from trueup.base.diagnostics import TrueupError
from trueup.config.model import Condition
from trueup.engine.evaluation.frame import Frame
from trueup.engine.trial import Trial
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.evaluation.scope import Scope
from trueup.values.value import ANYTHING

_Attempt = tuple[str, Callable[[], object]]
"""What some code is called in a sentence, and how to evaluate it."""


def newly_failing(before: Trial, after: Trial) -> list[str]:
    """The provisioners, conditions and checks that could be evaluated before an edit, and now can't."""
    failing = _failing(after)
    earlier = _failing(before) if failing else {}
    return [name for name in failing if name not in earlier]


def _failing(trial: Trial) -> dict[str, None]:
    failing: dict[str, None] = {}
    for name, attempt in (*_of_instances(trial), *_of_module(trial.root)):
        try:
            attempt()
        except TrueupError:
            failing[name] = None
    return failing


def _of_instances(trial: Trial) -> Iterator[_Attempt]:
    for address, subject in trial.subjects.items():
        if subject.config.is_null:
            continue
        block, scope = subject.node.block, subject.with_self(ANYTHING)
        for call in subject.node.provisioners:
            for decoder in filter(None, (call.decoder, call.connection)):
                yield f"a provisioner of {address}", partial(decoder.decode, scope)
        yield from _of_conditions(str(address), [*block.preconditions, *block.postconditions], scope)


def _of_module(frame: Frame) -> Iterator[_Attempt]:
    module = frame.module.config.module
    for name, variable in module.variables.items():
        yield from _of_conditions(frame.qualify(f"var.{name}"), variable.validations, frame)
    for name, output in module.outputs.items():
        yield from _of_conditions(frame.qualify(f"output.{name}"), output.preconditions, frame)
    for name, check in module.checks.items():
        yield from _of_conditions(frame.qualify(f"check.{name}"), check.assertions, frame)
    for instances in frame.children.values():
        for child in instances.values():
            yield from _of_module(child)


def _of_conditions(owner: str, conditions: Iterable[Condition], scope: Scope) -> Iterator[_Attempt]:
    for condition in conditions:
        for expr in condition.condition, condition.message:
            yield f"a condition of {owner}", partial(evaluate, expr, scope)
