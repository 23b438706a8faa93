"""Custom conditions, and the record of how each block's conditions fared."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from trueup.base.addresses import Mode
from trueup.base.diagnostics import Diagnostic, DiagnosticCode, Severity, Span, TrueupError, error, warning
from trueup.config.model import Condition
from trueup.engine.changes import CheckedObject, CheckResult, Status
from trueup.engine.graph.nodes import CheckNode, Node, OutputNode, ResourceNode, ValidationNode
from trueup.hcl.evaluation.describe import describe_references
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.evaluation.scope import Scope
from trueup.values.convert import ConversionError, convert
from trueup.values.types import BOOL, STRING
from trueup.values.value import Value

_WORST_FIRST = (Status.ERROR, Status.FAIL, Status.UNKNOWN, Status.PASS)
_UNDECIDED = warning(
    "Check block assertion known after apply",
    "It depends on a value that only an apply will tell.",
    code=DiagnosticCode.CHECK_ASSERTION,
)


class Checks:
    def __init__(self, nodes: Iterable[Node], earlier: Iterable[CheckResult] = ()) -> None:
        """`earlier` results stand for the blocks that this run doesn't reach."""
        self._blocks = {node: name for node in nodes if (name := _checkable(node))}
        self._earlier = {(result.kind, result.address): result for result in earlier}
        self._objects: dict[Node, dict[str, CheckedObject]] = {}

    def forget_earlier(self) -> None:
        """For a run that failed: what it didn't reach is unknown, whatever its plan expected."""
        self._earlier.clear()

    def reach(self, node: Node) -> None:
        """Note that a block's instances are known, so that having none counts as passing."""
        if node in self._blocks:
            self._objects.setdefault(node, {})

    def record(self, node: Node, address: str, status: Status, messages: Sequence[str] = ()) -> None:
        if node not in self._blocks:
            return
        objects = self._objects.setdefault(node, {})
        before = objects.get(address, CheckedObject(address, Status.PASS))
        objects[address] = CheckedObject(
            address, _worst([before.status, status]), (*before.messages, *messages)
        )

    def check(
        self,
        node: Node,
        address: str,
        conditions: Sequence[Condition],
        scope: Scope,
        summary: str,
        span: Span | None = None,
    ) -> list[Diagnostic]:
        """Evaluate conditions, record the outcome, and return an error for each that fails.

        Those that are false name the object in `checked`, unlike those that can't be evaluated. A check
        block's assertion that isn't known yet gives a warning.
        """
        failures: list[Diagnostic] = []
        code = DiagnosticCode.CHECK_ASSERTION if isinstance(node, CheckNode) else None
        for each in conditions:
            try:
                holds = condition_result(each, scope)
                message = failure_message(each, scope) if holds.data is False else None
            except TrueupError as problem:
                self.record(node, address, Status.ERROR)
                failures += problem.diagnostics
                continue
            if message is None:
                self.record(node, address, Status.PASS if holds.is_known else Status.UNKNOWN)
                if isinstance(node, CheckNode) and not holds.is_known:
                    failures.append(replace(_UNDECIDED, span=each.condition.span, checked=address))
                continue
            self.record(node, address, Status.FAIL, [message])
            detail = (
                f"{message}\n\nThis was checked by the validation rule at {each.span}." if span else message
            )
            values = describe_references(each.condition, scope)
            place = span or each.condition.span
            failures.append(
                Diagnostic(Severity.ERROR, summary, detail, place, values=values, checked=address, code=code)
            )
        return failures

    def results(self) -> list[CheckResult]:
        results = []
        for node, name in self._blocks.items():
            if node in self._objects:
                objects = tuple(sorted(self._objects[node].values()))
                results.append(CheckResult(*name, _worst(each.status for each in objects), objects))
            else:
                results.append(self._earlier.get(name, CheckResult(*name, Status.UNKNOWN)))
        return sorted(results)


def stored_results(results: Iterable[CheckResult]) -> list[dict[str, Any]] | None:
    """The results as the state file holds them."""
    return [
        {
            "object_kind": result.kind,
            "config_addr": result.address,
            "status": result.status.value,
            "objects": [
                {"object_addr": each.address, "status": each.status.value}
                | ({"failure_messages": list(each.messages)} if each.messages else {})
                for each in result.objects
            ]
            or None,
        }
        for result in results
    ] or None


def as_warnings(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    return [replace(each, severity=Severity.WARNING) for each in diagnostics]


def _checkable(node: Node) -> tuple[str, str] | None:
    match node:
        case ValidationNode():
            return "var", str(node.subject)
        case OutputNode() if node.output.preconditions:
            return "output", str(node)
        case ResourceNode() if node.block.preconditions or node.block.postconditions:
            return ("resource", str(node)) if node.address.resource.mode is not Mode.ACTION else None
        case CheckNode():
            return "check", str(node)
    return None


def _worst(statuses: Iterable[Status]) -> Status:
    return min(statuses, key=_WORST_FIRST.index, default=Status.PASS)


def condition_result(each: Condition, scope: Scope) -> Value:
    try:
        result = convert(evaluate(each.condition, scope), BOOL)
    except ConversionError as problem:
        raise error(
            "Invalid condition result", f"Invalid condition result value: {problem}.", each.condition.span
        ) from None
    if result.is_null:
        raise error(
            "Invalid condition result", "A condition must be true or false, not null.", each.condition.span
        )
    return result


def failure_message(each: Condition, scope: Scope) -> str:
    try:
        message = convert(evaluate(each.message, scope), STRING)
    except ConversionError as problem:
        raise error(
            "Invalid error message", f"The message must be a string: {problem}.", each.message.span
        ) from None
    if message.marks:
        return "The error message is hidden, since it holds a sensitive or ephemeral value."
    return (
        str(message.data).strip()
        if message.is_present
        else "The condition failed, and its message isn't known."
    )
