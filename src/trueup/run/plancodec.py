"""A plan as plain data for msgpack, and back."""

from __future__ import annotations

import os
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from trueup.base.addresses import Instance, Mode, ProviderConfig, Resource, Target
from trueup.base.utf8 import is_utf8
from trueup.engine.changes import (
    Action,
    Change,
    CheckedObject,
    CheckResult,
    Invocation,
    OutputChange,
    Plan,
    PlanMode,
    PlanOptions,
    Reason,
    Status,
)
from trueup.state.format.file import decode_state, encode_state
from trueup.values import msgpack
from trueup.values.json import dumps, loads, type_from_json, type_to_json
from trueup.values.paths import Path, mark_paths, marked_paths, transform
from trueup.values.types import Type
from trueup.values.value import ANY_EPHEMERAL, EPHEMERAL, Value, null


def encode_plan(plan: Plan) -> dict[str, Any]:
    """Everything but the schemas, which the providers can give again, and ephemeral values."""
    writer, options = _Writer(), plan.options
    return {
        "mode": options.mode.value,
        "refresh": options.refresh,
        "targets": options.targets,
        "excludes": options.excludes,
        "replace": options.replace,
        "invoke": options.invoke,
        "generate_config": options.generate_config,
        "timestamp": plan.timestamp.isoformat(),
        "variables": {n: writer.value(v) for n, v in plan.variables.items() if not v.flags & ANY_EPHEMERAL},
        "previous_state": encode_state(plan.previous_state),
        "prior_state": encode_state(plan.prior_state),
        "changes": [writer.change(change) for change in plan.changes],
        "drift": [writer.change(change) for change in plan.drift],
        "outputs": [
            [output.name, output.action.value, writer.value(output.before), writer.value(output.after)]
            for output in plan.outputs.values()
        ],
        "module_outputs": {address: writer.value(value) for address, value in plan.module_outputs.items()},
        "invocations": [writer.invocation(invocation) for invocation in plan.invocations],
        "checks": plan.checks,
        "relevant": [[address, writer.path(path)] for address, path in plan.relevant],
        "file_hashes": {
            name if is_utf8(name) else os.fsencode(name): digest for name, digest in plan.file_hashes.items()
        },
        "unsettled": plan.unsettled,
        "generated": list(plan.generated.items()),
        "undoes": plan.undoes,
        "minimal_refresh": options.minimal_refresh,
        "unread": plan.unread,
        "errored": plan.errored,
        "types": [dumps(type_to_json(type)) for type in writer.types],
    }


def decode_plan(data: Mapping[str, Any]) -> Plan:
    """Takes sequences as tuples. The plan's `schemas` are left empty."""
    reader = _Reader([type_from_json(loads(text)) for text in data["types"]])
    options = PlanOptions(
        mode=PlanMode(data["mode"]),
        refresh=data["refresh"],
        targets=tuple(map(_target, data["targets"])),
        excludes=tuple(map(_target, data["excludes"])),
        replace=tuple(map(_instance, data["replace"])),
        invoke=tuple(map(_target, data["invoke"])),
        generate_config=data["generate_config"],
        minimal_refresh=data.get("minimal_refresh", False),
    )
    return Plan(
        options=options,
        timestamp=datetime.fromisoformat(data["timestamp"]),
        variables={name: reader.value(value) for name, value in data["variables"].items()},
        previous_state=decode_state(data["previous_state"], "the saved plan"),
        prior_state=decode_state(data["prior_state"], "the saved plan"),
        schemas={},
        changes=[reader.change(change) for change in data["changes"]],
        drift=[reader.change(change) for change in data["drift"]],
        outputs={
            name: OutputChange(name, Action(action), reader.value(before), reader.value(after))
            for name, action, before, after in data["outputs"]
        },
        # A plan of format 1 has none, so its apply evaluates them again.
        module_outputs={address: reader.value(v) for address, v in data.get("module_outputs", {}).items()},
        invocations=[reader.invocation(invocation) for invocation in data["invocations"]],
        checks=[
            CheckResult(
                kind, block, Status(status), tuple(CheckedObject(a, Status(s), m) for a, s, m in objects)
            )
            for kind, block, status, objects in data["checks"]
        ],
        relevant=[(_instance(address), reader.path(path)) for address, path in data["relevant"]],
        file_hashes={os.fsdecode(name): digest for name, digest in data["file_hashes"].items()},
        unsettled=list(data.get("unsettled", ())),
        generated={_instance(address): text for address, text in data["generated"]},
        undoes=list(data.get("undoes", ())),
        unread=list(map(_instance, data.get("unread", ()))),
        errored=data["errored"],
    )


class _Writer:
    def __init__(self) -> None:
        self.types: dict[Type, int] = {}

    def value(self, value: Value) -> list[Any]:
        if value.flags & ANY_EPHEMERAL:
            value = transform(value, lambda part: null(part.type) if part.flags & EPHEMERAL else part)
        index = self.types.setdefault(value.type, len(self.types))
        return [index, msgpack.encode(value, value.type), [self.path(path) for path in marked_paths(value)]]

    def maybe(self, item: Value | str | None) -> Any:
        return self.value(item) if isinstance(item, Value) else item

    def path(self, path: Path) -> list[Any]:
        return [self.maybe(step) for step in path]

    def change(self, change: Change) -> dict[str, Any]:
        return {
            "address": change.address,
            "provider": str(change.provider),
            "action": change.action.value,
            "before": self.value(change.before),
            "after": None if change.after is change.before else self.value(change.after),
            "deposed": change.deposed,
            "moved_from": change.moved_from,
            "reason": change.reason,
            "replace_paths": [self.path(path) for path in change.replace_paths],
            "private": change.private,
            "before_identity": self.maybe(change.before_identity),
            "after_identity": self.maybe(change.after_identity),
            "importing": self.maybe(change.importing),
            "generated_config": change.generated_config,
        }

    def invocation(self, invocation: Invocation) -> dict[str, Any]:
        return {
            "address": invocation.address,
            "provider": str(invocation.provider),
            "config": self.value(invocation.config),
            "trigger": invocation.trigger,
            "event": invocation.event,
            "trigger_index": invocation.trigger_index,
            "action_index": invocation.action_index,
        }


class _Reader:
    def __init__(self, types: list[Type]) -> None:
        self.types = types

    def value(self, data: Any) -> Value:
        index, encoded, sensitive = data
        return mark_paths(msgpack.decode(encoded, self.types[index]), map(self.path, sensitive))

    def maybe(self, data: Any) -> Any:
        return self.value(data) if isinstance(data, tuple) else data

    def path(self, data: Any) -> Path:
        return tuple(map(self.maybe, data))

    def change(self, data: Mapping[str, Any]) -> Change:
        before = self.value(data["before"])
        return Change(
            address=_instance(data["address"]),
            provider=ProviderConfig.parse(data["provider"]),
            action=Action(data["action"]),
            before=before,
            after=self.value(data["after"]) if data["after"] else before,
            deposed=data["deposed"],
            moved_from=data["moved_from"] and _instance(data["moved_from"]),
            reason=data["reason"] and Reason(data["reason"]),
            replace_paths=tuple(map(self.path, data["replace_paths"])),
            private=data["private"],
            before_identity=self.maybe(data["before_identity"]),
            after_identity=self.maybe(data["after_identity"]),
            importing=self.maybe(data["importing"]),
            generated_config=data["generated_config"],
        )

    def invocation(self, data: Mapping[str, Any]) -> Invocation:
        return Invocation(
            address=_instance(data["address"]),
            provider=ProviderConfig.parse(data["provider"]),
            config=self.value(data["config"]),
            trigger=data["trigger"] and _instance(data["trigger"]),
            event=data["event"],
            trigger_index=data["trigger_index"],
            action_index=data["action_index"],
        )


def _instance(data: Any) -> Instance:
    module, (mode, type, name), key = data
    return Instance(module, Resource(Mode(mode), type, name), key)


def _target(data: Any) -> Target:
    return Target(*_instance(data)) if data[1] else Target(data[0])
