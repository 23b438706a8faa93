"""The results of conditions and checks, as the JSON plan and state list them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from trueup.base.addresses import Instance, module_text
from trueup.engine.changes import CheckedObject, CheckResult
from trueup.render.json.masks import without_empty


def checks_json(checks: Iterable[CheckResult]) -> list[dict[str, Any]]:
    return [
        {"address": _block(check), "status": check.status.value}
        | without_empty(instances=[_instance(found) for found in sorted(check.objects)])
        for check in sorted(checks, key=lambda check: check.address)
    ]


def _block(check: CheckResult) -> dict[str, Any]:
    # `output.x`, `var.x` and `check.x` have the shape of a resource's address, so one parser reads them all.
    module, resource, _ = Instance.parse(check.address)
    found = {"kind": "output_value" if check.kind == "output" else check.kind, "name": resource.name}
    if check.kind == "resource":
        found |= {"mode": resource.mode.value, "type": resource.type}
    return dict(sorted((found | without_empty(module=module_text(module), to_display=check.address)).items()))


def _instance(checked: CheckedObject) -> dict[str, Any]:
    module, _, key = Instance.parse(checked.address)
    address = {} if key is None else {"instance_key": key}
    address |= without_empty(module=module_text(module), to_display=checked.address)
    problems = [{"message": message} for message in sorted(checked.messages)]
    return {"address": address, "status": checked.status.value} | without_empty(problems=problems)
