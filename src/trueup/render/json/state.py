"""State in the peers' JSON format, as `show -json` prints it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from trueup.base.addresses import (
    Instance,
    ModuleInstance,
    ObjectAddress,
    ProviderConfig,
    ProviderSource,
    module_text,
)
from trueup.engine.changes import CheckedObject, CheckResult, Status
from trueup.render.json.checks import checks_json
from trueup.render.json.masks import sensitive_mask, without_empty
from trueup.render.state import stored_value
from trueup.render.values import outputs_json
from trueup.schema import ProviderSchema
from trueup.state.format.model import State, StoredObject
from trueup.values.json import loads, to_plain
from trueup.version import TERRAFORM_VERSION

FORMAT_VERSION = "1.0"


def state_json(state: State, schemas: Mapping[ProviderSource, ProviderSchema]) -> dict[str, Any]:
    found: dict[str, Any] = {"format_version": FORMAT_VERSION}
    if not state.objects and not state.outputs:
        return found
    objects = [
        (address.instance.module, _object(address, state.objects[address], schemas))
        for address in sorted(state.objects, key=ObjectAddress.sort_key)
    ]
    found |= {
        "terraform_version": TERRAFORM_VERSION,
        "values": values_json(outputs_json(state.outputs), objects),
    }
    if state.check_results:
        found["checks"] = checks_json(map(_stored_check, state.check_results))
    return found


def object_json(
    address: ObjectAddress, stored: StoredObject, schemas: Mapping[ProviderSource, ProviderSchema]
) -> dict[str, Any]:
    """A state of this one object, as OpenTofu prints it, with the object once more under `resource`."""
    alone = State(objects={address: stored})
    return state_json(alone, schemas) | {"resource": _object(address, stored, schemas), "diagnostics": []}


def values_json(
    outputs: dict[str, Any], objects: Iterable[tuple[ModuleInstance, dict[str, Any]]]
) -> dict[str, Any]:
    """The outputs, and the objects in a tree of their modules."""
    resources: defaultdict[ModuleInstance, list[dict[str, Any]]] = defaultdict(list)
    for module, found in objects:
        resources[module].append(found)
    children: defaultdict[ModuleInstance, set[ModuleInstance]] = defaultdict(set)
    for module in resources:
        for depth in range(len(module)):
            children[module[:depth]].add(module[: depth + 1])

    def tree(module: ModuleInstance) -> dict[str, Any]:
        below = [tree(child) for child in sorted(children[module], key=module_text)]
        return without_empty(
            resources=resources.get(module), address=module_text(module), child_modules=below
        )

    return without_empty(outputs=outputs) | {"root_module": tree(())}


def instance_json(instance: Instance, provider: ProviderConfig) -> dict[str, Any]:
    """The keys that say which instance an entry is about."""
    mode, type, name = instance.resource
    index = {} if instance.key is None else {"index": instance.key}
    names = {"address": str(instance), "mode": mode.value, "type": type, "name": name}
    return names | index | {"provider_name": str(provider.source)}


def _object(
    address: ObjectAddress, stored: StoredObject, schemas: Mapping[ProviderSource, ProviderSchema]
) -> dict[str, Any]:
    value, _ = stored_value(address, stored, schemas)
    found = instance_json(address.instance, stored.provider)
    found |= {
        "schema_version": stored.schema_version,
        "values": to_plain(value),
        "sensitive_values": sensitive_mask(value),
    }
    found |= without_empty(
        depends_on=list(stored.dependencies), tainted=stored.tainted, deposed_key=address.deposed
    )
    if stored.identity:
        found |= {"identity_schema_version": stored.identity_version, "identity": loads(stored.identity)}
    return found


def _stored_check(stored: dict[str, Any]) -> CheckResult:
    objects = tuple(
        CheckedObject(
            found["object_addr"], Status(found["status"]), tuple(found.get("failure_messages") or ())
        )
        for found in stored.get("objects") or ()
    )
    return CheckResult(stored["object_kind"], stored["config_addr"], Status(stored["status"]), objects)
