"""Runs Terraform, and rebuilds a `Plan` from its JSON, so that both can be asked to print the same plan."""

import os
import subprocess
from datetime import datetime
from functools import cached_property

from trueup.base.addresses import Instance, Mode, ProviderConfig, ProviderSource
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
from trueup.schema import Attribute, Block, Nested, Nesting, ProviderSchema, ResourceSchema
from trueup.state.format.file import decode_state
from trueup.state.format.model import State
from trueup.values.json import from_plain, loads, type_from_json
from trueup.values.types import DYNAMIC, Kind, object_type, tuple_type
from trueup.values.value import SENSITIVE, Value, inside_flags, null, object_of, tuple_of, unknown

SECTIONS = {
    Mode.MANAGED: "resource_schemas",
    Mode.DATA: "data_source_schemas",
    Mode.EPHEMERAL: "ephemeral_resource_schemas",
    Mode.ACTION: "action_schemas",
    Mode.LIST: "list_resource_schemas",
}


class Terraform:
    def __init__(self, folder, env=None):
        self.folder = folder
        self.env = os.environ | {"CHECKPOINT_DISABLE": "1"} | (env or {})

    def __call__(self, *words):
        done = subprocess.run(["terraform", *words], cwd=self.folder, env=self.env, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode()

    @cached_property
    def schemas_json(self):
        return loads(self("providers", "schema", "-json"))

    @cached_property
    def schemas(self):
        providers = self.schemas_json["provider_schemas"]
        return {ProviderSource.parse(name): provider(found) for name, found in providers.items()}

    def state(self):
        path = self.folder / "terraform.tfstate"
        return decode_state(path.read_bytes(), path.name) if path.exists() else State()

    def plan(self, *flags):
        """Its printed plan, its JSON plan, and the same as a `Plan`."""
        text = self("plan", "-out=saved", *flags)
        data = loads(self("show", "-json", "saved"))
        mode = PlanMode.REFRESH_ONLY if "-refresh-only" in flags else PlanMode.NORMAL
        return text, data, rebuild(data, PlanOptions(mode), self.state(), self.schemas)


def provider(data):
    types = {
        mode: {
            name: ResourceSchema(block(found["block"]), found.get("version", 0))
            for name, found in data.get(section, {}).items()
        }
        for mode, section in SECTIONS.items()
    }
    return ProviderSchema(block(data["provider"]["block"]), types)


def described(data):
    markdown = data.get("description_kind") == "markdown"
    return {"markdown": markdown, "deprecation": data.get("deprecation_message", "")} | {
        key: data[key] for key in ("description", "deprecated") if key in data
    }


def block(data):
    blocks = {
        name: Nested(
            Nesting(b["nesting_mode"]), block(b["block"]), b.get("min_items", 0), b.get("max_items", 0)
        )
        for name, b in data.get("block_types", {}).items()
    }
    attributes = {name: attribute(found) for name, found in data.get("attributes", {}).items()}
    return Block(attributes, blocks, **described(data))


def attribute(data):
    flags = {
        key: True for key in ("required", "optional", "computed", "sensitive", "write_only") if key in data
    }
    if "nested_type" not in data:
        return Attribute(type_from_json(data["type"]), **flags, **described(data))
    nested = Nested(Nesting(data["nested_type"]["nesting_mode"]), block(data["nested_type"]))
    return Attribute(nested.attribute_type, nested=nested, **flags, **described(data))


def part(mask, step):
    return (
        mask.get(step) if isinstance(mask, dict) else mask[step] if isinstance(mask, list) and mask else None
    )


def value(type, data, pending=None, secret=None):
    if pending is True:
        # The mask is all that tells what an unknown in a dynamic attribute will be.
        shapes = {dict: object_type({}), list: tuple_type([])}
        found = unknown(shapes.get(secret.__class__, type) if type is DYNAMIC else type)
    elif data is None:
        found = null(type)
    elif isinstance(data, dict):
        keys = sorted({*data, *(pending or ())})
        inner = {
            key: type.element if type.kind is Kind.MAP else type.attributes.get(key, DYNAMIC) for key in keys
        }
        items = {key: value(inner[key], data.get(key), part(pending, key), part(secret, key)) for key in keys}
        found = Value(type, items, inside_flags(items.values())) if type.is_collection else object_of(items)
    elif isinstance(data, list):
        inner = type.element if type.is_collection else DYNAMIC
        items = tuple(value(inner, item, part(pending, n), part(secret, n)) for n, item in enumerate(data))
        found = Value(type, items, inside_flags(items)) if type.is_collection else tuple_of(items)
    else:
        found = from_plain(data, type)
    return found.marked(SENSITIVE if secret is True else 0)


def sides(type, change):
    return (
        value(type, change["before"], None, change["before_sensitive"]),
        value(type, change.get("after"), change["after_unknown"], change["after_sensitive"]),
    )


def path(steps):
    return tuple(step if isinstance(step, str) else from_plain(step) for step in steps)


def subject(entry, plan):
    address = Instance.parse(entry["address"])
    config = ProviderConfig((), ProviderSource.parse(entry["provider_name"]))
    return address, config, plan.schema(config, address).block.type


def change(entry, plan):
    address, config, type = subject(entry, plan)
    found = entry["change"]
    importing = found.get("importing")
    return Change(
        address,
        config,
        Action(tuple(found["actions"])),
        *sides(type, found),
        deposed=entry.get("deposed"),
        moved_from=Instance.parse(entry["previous_address"]) if "previous_address" in entry else None,
        reason=Reason(entry["action_reason"]) if "action_reason" in entry else None,
        replace_paths=tuple(map(path, found.get("replace_paths", ()))),
        before_identity=from_plain(found.get("before_identity")),
        after_identity=from_plain(found.get("after_identity")),
        importing=importing and (importing.get("id") or from_plain(importing["identity"])),
        generated_config=found.get("generated_config"),
    )


def invocation(entry, plan):
    address, config, type = subject(entry, plan)
    settings = value(type, entry["config_values"], entry.get("config_unknown"), entry.get("config_sensitive"))
    if not (trigger := entry.get("lifecycle_action_trigger")):
        return Invocation(address, config, settings)
    event = trigger["action_trigger_event"].lower().replace("before", "before_").replace("after", "after_")
    place = trigger["action_trigger_block_index"], trigger["actions_list_index"]
    return Invocation(
        address, config, settings, Instance.parse(trigger["triggering_resource_address"]), event, *place
    )


def check(entry):
    objects = tuple(
        CheckedObject(
            found["address"]["to_display"],
            Status(found["status"]),
            tuple(problem["message"] for problem in found.get("problems", ())),
        )
        for found in entry.get("instances", ())
    )
    address = entry["address"]
    return CheckResult(
        address["kind"].removesuffix("_value"), address["to_display"], Status(entry["status"]), objects
    )


def rebuild(data, options, state, schemas):
    variables = {name: from_plain(found["value"]) for name, found in data.get("variables", {}).items()}
    plan = Plan(options, datetime.fromisoformat(data["timestamp"]), variables, state, state, schemas)
    plan.changes = [change(entry, plan) for entry in data.get("resource_changes", ())]
    plan.drift = [change(entry, plan) for entry in data.get("resource_drift", ())]
    plan.invocations = [invocation(entry, plan) for entry in data.get("action_invocations", ())]
    plan.checks = [check(entry) for entry in data.get("checks", ())]
    plan.outputs = {
        name: OutputChange(name, Action(tuple(found["actions"])), *sides(DYNAMIC, found))
        for name, found in data.get("output_changes", {}).items()
    }
    plan.relevant = [
        (Instance.parse(found["resource"]), path(found["attribute"]))
        for found in data.get("relevant_attributes", ())
    ]
    return plan
