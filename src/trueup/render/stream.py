"""The peers' machine-readable UI: one JSON message a line, for `-json`."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import Any

from trueup.base.addresses import Instance, Mode, module_text
from trueup.base.diagnostics import Diagnostic, Severity
from trueup.engine import events
from trueup.engine.changes import Action, Change, Invocation, Plan, Reason
from trueup.engine.events import Activity, Event, Finished, Started
from trueup.render.activity import WORDS, Running, duration, event_name, identifier
from trueup.render.diagnostics import diagnostic_json
from trueup.render.plan import UNDOES, unread_note
from trueup.render.tally import Tally, visible_changes
from trueup.render.values import outputs_json
from trueup.secrets.known import current
from trueup.secrets.marking import traced
from trueup.values.json import dumps, to_plain
from trueup.values.value import Value
from trueup.version import TERRAFORM_VERSION, VERSION

UI_VERSION = "1.3"

_EPHEMERAL = (Activity.OPEN, Activity.RENEW, Activity.CLOSE)
_REASONS = {
    Reason.TAINTED: "tainted",
    Reason.CANNOT_UPDATE: "cannot_update",
    Reason.REQUESTED: "requested",
    Reason.TRIGGERED: "replace_triggered_by",
}


class JsonStream:
    """A listener that passes each message, with its newline, to `write`."""

    def __init__(self, write: Callable[[str], None], clock: Callable[[], float] = time.monotonic) -> None:
        self._write = write
        self._running = Running(clock)
        self._tally = Tally()

    def message(self, type: str, text: str, level: str = "info", **fields: Any) -> None:
        secrets = current()
        self.exact_message(type, secrets.hide(text), level, **secrets.hide_data(fields))

    def exact_message(self, type: str, text: str, level: str = "info", **fields: Any) -> None:
        """A message with nothing hidden, for the documents in which the peers give sensitive values."""
        head = {
            "@level": level,
            "@message": text,
            "@module": "terraform.ui",
            "@timestamp": datetime.now()
            .astimezone()
            .isoformat(timespec="microseconds")
            .replace("+00:00", "Z"),
        }
        self._write(dumps(head | fields | {"type": type}).decode() + "\n")

    def version(self) -> None:
        self.message("version", f"trueup {VERSION}", terraform=TERRAFORM_VERSION, ui=UI_VERSION)

    def log(self, text: str) -> None:
        self.message("log", text)

    def diagnostics(self, diagnostics: Iterable[Diagnostic], **fields: Any) -> None:
        for diagnostic in diagnostics:
            level = "error" if diagnostic.severity is Severity.ERROR else "warn"
            text = f"{diagnostic.severity.title()}: {diagnostic.summary}"
            self.message("diagnostic", text, level, **fields, diagnostic=diagnostic_json(diagnostic))

    def planned(self, plan: Plan) -> None:
        """The drift, the changes, their summary and the outputs."""
        for change in plan.drift:
            found = _change(change)
            self.message(
                "resource_drift", f"{change.address}: Drift detected ({found['action']})", change=found
            )
        self.planned_changes(plan)
        for invocation in plan.invocations:
            text = f"planned action invocation: {invocation.address}"
            self.message("planned_action_invocation", text, invocation=_planned_invocation(invocation))
        if plan.undoes:
            self.log(f"{UNDOES}: {', '.join(plan.undoes)}")
        if plan.unread:
            self.log(unread_note(len(plan.unread)))
        tally = Tally.of(plan)
        self._summary(f"Plan: {tally.planned()}", tally, "plan")
        if plan.outputs:
            outputs = {
                name: {
                    "sensitive": output.before.is_sensitive or output.after.is_sensitive,
                    "action": _action_name(output.action),
                }
                for name, output in sorted(plan.outputs.items())
            }
            self.message("outputs", f"Outputs: {len(outputs)}", outputs=outputs)

    def planned_changes(self, plan: Plan) -> None:
        """The changes alone, which is how the apply of a saved plan starts."""
        for change in visible_changes(plan):
            found = _change(change)
            self.message("planned_change", f"{change.address}: Plan to {found['action']}", change=found)

    def summary(self, destroy: bool) -> None:
        self._summary(self._tally.applied(destroy), self._tally, "destroy" if destroy else "apply")

    def outputs(self, outputs: Mapping[str, Value]) -> None:
        found = outputs_json(outputs)
        for name, output in found.items():
            if traced(outputs[name]).deep_marks:
                output["sensitive"] = True
                output.pop("value", None)
        self.message("outputs", f"Outputs: {len(found)}", outputs=found)

    def tick(self) -> None:
        """Call this about once a second."""
        for started, seconds in self._running.overdue():
            text = f"Still {_verb(started.activity)}... [{duration(seconds)} elapsed]"
            self._step(started, "progress", text, elapsed_seconds=seconds)

    def __call__(self, event: Event) -> None:
        self._running.follow(event)
        self._tally.count(event)
        match event:
            case Started(activity=Activity.IMPORT | Activity.FORGET):
                pass
            case Finished(activity=Activity.IMPORT | Activity.FORGET):
                pass
            case Started():
                self._started(event)
            case Finished():
                self._finished(event)
            case events.ProvisionerStarted(_, provisioner):
                self._provision(event, "start", f"Provisioning with '{provisioner}'...")
            case events.ProvisionerOutput(_, provisioner, line):
                self._provision(event, "progress", f"({provisioner}): {line}", output=line)
            case events.ProvisionerFinished(_, provisioner, failed):
                stage = "errored" if failed else "complete"
                self._provision(event, stage, f"({provisioner}) Provisioning {stage}")
            case events.ActionStarted(invocation):
                self._invoke(invocation, "start", f"Action started: {invocation.address}")
            case events.ActionProgress(invocation, message):
                self._invoke(invocation, "progress", f"{invocation.address} - {message}", message=message)
            case events.ActionFinished(invocation, failed):
                stage = "errored" if failed else "complete"
                self._invoke(invocation, stage, f"Action {stage}: {invocation.address}")
            case events.Warned(diagnostic):
                self.diagnostics([diagnostic])
            case events.Notice(message):
                self.log(message)

    def _summary(self, text: str, tally: Tally, operation: str) -> None:
        changes = {
            "add": tally.added,
            "change": tally.changed,
            "import": tally.imported,
            "remove": tally.destroyed,
            "action_invocation": tally.invoked,
            "operation": operation,
        }
        self.message("change_summary", text, changes=changes)

    def _started(self, event: Started) -> None:
        suffix, fields = _identified(event.value)
        doing = (
            "Refreshing state" if event.activity is Activity.REFRESH else _verb(event.activity).capitalize()
        )
        self._step(event, "start", f"{doing}...{suffix}", **fields)

    def _finished(self, event: Finished) -> None:
        quiet = event.failed or event.activity is Activity.DELETE
        suffix, fields = ("", {}) if quiet else _identified(event.value)
        if event.activity is Activity.REFRESH:
            if not event.failed:
                self._step(event, "complete", f"Refresh complete{suffix}", **fields)
            return
        noun = WORDS[Activity.REFRESH if event.activity is Activity.READ else event.activity].noun
        stage = "errored" if event.failed else "complete"
        text = f"{noun} {stage} after {duration(event.seconds)}{suffix}"
        self._step(event, stage, text, **fields, elapsed_seconds=round(event.seconds))

    def _step(self, event: Started | Finished, stage: str, text: str, **fields: Any) -> None:
        instance = event.address.instance
        hook: dict[str, Any] = {"resource": _address(instance)}
        family = "refresh"
        if event.activity is not Activity.REFRESH:
            family = "ephemeral_op" if event.activity in _EPHEMERAL else "apply"
            hook["action"] = event.activity.value
        self.message(f"{family}_{stage}", f"{instance}: {text}", hook=hook | fields)

    def _provision(
        self,
        event: events.ProvisionerStarted | events.ProvisionerOutput | events.ProvisionerFinished,
        stage: str,
        text: str,
        **fields: str,
    ) -> None:
        hook = {"resource": _address(event.address), "provisioner": event.provisioner, **fields}
        self.message(f"provision_{stage}", f"{event.address}: {text}", hook=hook)

    def _invoke(self, invocation: Invocation, stage: str, text: str, **fields: str) -> None:
        hook: dict[str, Any] = {"action": _address(invocation.address), **fields}
        if trigger := invocation.trigger:
            index = invocation.trigger_index
            text = (
                f"{trigger}.trigger[{index}]: {text}" if stage == "start" else f"{trigger} ({index}): {text}"
            )
            hook["lifecycle"] = {
                "resource": _address(trigger),
                "trigger_index": index,
                "actions_index": invocation.action_index,
                "trigger_event": event_name(invocation),
            }
        else:
            hook["invoke"] = {}
        self.message(f"action_{stage}", text, hook=hook)


def _verb(activity: Activity) -> str:
    return WORDS[Activity.REFRESH if activity is Activity.READ else activity].verb


def _identified(value: Value) -> tuple[str, dict[str, str]]:
    found = identifier(value)
    return (f" [{found[0]}={found[1]}]", {"id_key": found[0], "id_value": found[1]}) if found else ("", {})


def _address(instance: Instance) -> dict[str, Any]:
    module, resource, key = instance
    kind = "action" if resource.mode is Mode.ACTION else "resource"
    return {
        "addr": str(instance),
        "module": module_text(module),
        kind: str(Instance((), resource, key)),
        "implied_provider": resource.type.partition("_")[0],
        f"{kind}_type": resource.type,
        f"{kind}_name": resource.name,
        f"{kind}_key": key,
    }


def _action_name(action: Action) -> str:
    if action.replaces:
        return "replace"
    return "remove" if action is Action.FORGET else action.name.lower()


def _change(change: Change) -> dict[str, Any]:
    found: dict[str, Any] = {"resource": _address(change.address)}
    if change.moved_from:
        found["previous_resource"] = _address(change.moved_from)
    found["action"] = _action_name(change.action)
    if change.action is Action.NOOP and not change.is_noop:
        found["action"] = "move" if change.moved_from else "import"
    if change.reason:
        found["reason"] = _REASONS.get(change.reason, change.reason.value)
    if isinstance(change.importing, str):
        found["importing"] = {"id": change.importing}
    elif change.importing is not None:
        found["importing"] = {} if change.importing.deep_marks else {"identity": to_plain(change.importing)}
    if change.generated_config:
        found["generated_config"] = change.generated_config
    return found


def _planned_invocation(invocation: Invocation) -> dict[str, Any]:
    found = {"action_addr": _address(invocation.address)}
    if invocation.trigger is None or invocation.event is None:
        return found | {"invoke_trigger": {}}
    trigger = {
        "triggering_resource": _address(invocation.trigger),
        "triggering_event": event_name(invocation),
        "action_trigger_block_index": invocation.trigger_index,
        "actions_list_index": invocation.action_index,
    }
    return found | {"lifecycle_trigger": trigger}
