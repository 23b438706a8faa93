"""Keeps one root's sensitive outputs out of what is shown of the roots that read them.

`terraform_remote_state` drops the marks, as in the peers. Keeping them would give another plan and another
state than the root has when it runs alone, so the values are recognised by their text instead.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from trueup.diagnostics import Diagnostic
from trueup.drift.findings import Finding
from trueup.engine.changes import Change, Plan
from trueup.engine.events import ActionProgress, Event, Finished, ProvisionerOutput, Started
from trueup.values.paths import mark_paths, marked_paths, transform
from trueup.values.redaction import Redactor, marked_texts, plain_text
from trueup.values.value import SENSITIVE, Value


class UpstreamSecrets(Redactor):
    """Each method gives a copy to show, and never one to apply."""

    def learn(self, outputs: Iterable[Value]) -> None:
        """An output with any sensitive part is stored as sensitive whole."""
        self.add(text for each in outputs for text in marked_texts(each, bool(each.deep_marks)))

    def plan(self, plan: Plan) -> Plan:
        if not self.texts:
            return plan
        outputs = {}
        for name, each in plan.outputs.items():
            marks = self._value(each.before).deep_marks | self._value(each.after).deep_marks
            outputs[name] = replace(each, before=each.before.marked(marks), after=each.after.marked(marks))
        return replace(
            plan,
            changes=[change if change.is_noop else self._change(change) for change in plan.changes],
            drift=list(map(self._change, plan.drift)),
            outputs=outputs,
            invocations=[replace(each, config=self._value(each.config)) for each in plan.invocations],
        )

    def event(self, event: Event) -> Event:
        match event:
            case Started() | Finished() if self.texts:
                return replace(event, value=self._value(event.value))
            case ProvisionerOutput():
                return replace(event, line=self.hide(event.line))
            case ActionProgress():
                return replace(event, message=self.hide(event.message))
        return event

    def finding(self, found: Finding) -> Finding:
        if not self.texts:
            return found
        code, state, live = map(self._value, (found.code, found.state, found.live))
        return replace(found, code=code, state=state, live=live)

    def diagnostic(self, found: Diagnostic) -> Diagnostic:
        # A long value is shortened here, and would not be recognised.
        values = () if self.texts else found.values
        return replace(found, summary=self.hide(found.summary), detail=self.hide(found.detail), values=values)

    def _change(self, change: Change) -> Change:
        before, after = self._value(change.before), self._value(change.after)
        # What a secret replaces was most likely the secret before it.
        fresh = set(marked_paths(after)) - set(marked_paths(change.after))
        return replace(change, before=mark_paths(before, fresh), after=after)

    def _value(self, value: Value) -> Value:
        return transform(value, lambda part: part.marked(SENSITIVE) if self._shows(part) else part)

    def _shows(self, value: Value) -> bool:
        texts = value.data if value.is_present and value.type.is_keyed else [plain_text(value)]
        return any(map(self.is_in, texts))
