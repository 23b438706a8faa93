"""A plan in the peers' JSON format. Like theirs, it holds sensitive values, with masks that say which."""

from __future__ import annotations

from datetime import UTC
from typing import Any

from trueup.base.addresses import module_text
from trueup.config.model import Config
from trueup.engine.changes import Action, Change, Invocation, OutputChange, Plan, PlanMode
from trueup.render.activity import event_name
from trueup.render.json.checks import checks_json
from trueup.render.json.config import config_json
from trueup.render.json.masks import known_part, sensitive_mask, unknown_mask, without_empty
from trueup.render.json.state import instance_json, state_json, values_json
from trueup.render.values import output_json
from trueup.values.json import to_plain
from trueup.values.paths import Path
from trueup.values.value import EPHEMERAL, NULL, Value
from trueup.version import TERRAFORM_VERSION

FORMAT_VERSION = "1.2"


def plan_json(plan: Plan, config: Config) -> dict[str, Any]:
    prior = state_json(plan.prior_state, plan.schemas)
    prior.pop("checks", None)
    options = plan.options
    # Terraform and OpenTofu refresh ahead of a destroy's plan, which therefore shows no drift.
    drift = [] if options.mode is PlanMode.DESTROY else plan.drift
    return without_empty(
        format_version=FORMAT_VERSION,
        terraform_version=TERRAFORM_VERSION,
        variables=_variables(plan, config),
        planned_values=_planned_values(plan),
        resource_drift=[change_json(change) for change in drift],
        resource_changes=[change_json(change) for change in plan.changes if not change.drops_data],
        output_changes={name: _output_change(output) for name, output in sorted(plan.outputs.items())},
        action_invocations=[_invocation(invocation) for invocation in plan.invocations],
        prior_state=prior if "values" in prior else None,
        configuration=config_json(config, plan.schemas),
        relevant_attributes=[
            {"resource": str(address), "attribute": _path(path)} for address, path in plan.relevant
        ],
        checks=checks_json(plan.checks),
        timestamp=f"{plan.timestamp.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}",
    ) | {
        "applyable": plan.has_changes and not plan.errored,
        "complete": not (plan.errored or options.targets or options.excludes or options.invoke),
        "errored": plan.errored,
    }


def change_json(change: Change) -> dict[str, Any]:
    """One entry of `resource_changes` or `resource_drift`."""
    detail = {
        "actions": list(change.action.value),
        "before": to_plain(change.before),
        "after": known_part(change.after),
        "after_unknown": {} if change.after.is_wholly_known else unknown_mask(change.after),
        "before_sensitive": sensitive_mask(change.before),
        "after_sensitive": sensitive_mask(change.after),
    } | without_empty(
        replace_paths=[_path(path) for path in change.replace_paths],
        importing=_importing(change.importing),
        generated_config=change.generated_config,
        before_identity=_identity(change.before_identity),
        after_identity=_identity(change.after_identity),
    )
    place = without_empty(
        address=str(change.address),
        previous_address=change.moved_from and str(change.moved_from),
        module_address=module_text(change.address.module),
    )
    rest = without_empty(
        deposed=change.deposed, change=detail, action_reason=change.reason and change.reason.value
    )
    return place | instance_json(change.address, change.provider) | rest


def _variables(plan: Plan, config: Config) -> dict[str, Any]:
    """What was given for an ephemeral variable is never shown, but its default is no secret."""
    found = {}
    for name, variable in sorted(config.module.variables.items()):
        value = plan.variables.get(name)
        if value is None or variable.ephemeral or value.deep_marks & EPHEMERAL:
            value = variable.default
        if value is not None:
            found[name] = {"value": to_plain(value)}
    return found


def _planned_values(plan: Plan) -> dict[str, Any]:
    outputs = {
        name: output_json(NULL.marked(output.after.marks) if output.after.is_null else output.after)
        for name, output in sorted(plan.outputs.items())
        if output.action is not Action.DELETE
    }
    remaining = [
        change for change in plan.changes if change.action is not Action.DELETE and not change.deposed
    ]
    remaining.sort(key=lambda change: str(change.address))
    return values_json(
        outputs, [(change.address.module, _planned_object(change, plan)) for change in remaining]
    )


def _planned_object(change: Change, plan: Plan) -> dict[str, Any]:
    schema = plan.schema(change.provider, change.address)
    found = instance_json(change.address, change.provider) | {
        "schema_version": schema.version,
        **({} if change.after.is_null else {"values": known_part(change.after)}),
        "sensitive_values": sensitive_mask(change.after),
    }
    if identity := _identity(change.after_identity):
        found |= {"identity_schema_version": schema.identity_version, "identity": identity}
    return found


def _output_change(output: OutputChange) -> dict[str, Any]:
    sensitive = output.before.is_sensitive or output.after.is_sensitive
    return {
        "actions": list(output.action.value),
        "before": to_plain(output.before),
        **({"after": known_part(output.after)} if output.after.is_known else {}),
        "after_unknown": not output.after.is_wholly_known and unknown_mask(output.after),
        "before_sensitive": sensitive,
        "after_sensitive": sensitive,
    }


def _invocation(invocation: Invocation) -> dict[str, Any]:
    config = invocation.config
    found = without_empty(
        address=str(invocation.address),
        type=invocation.address.resource.type,
        name=invocation.address.resource.name,
        config_values=known_part(config),
        config_sensitive=sensitive_mask(config),
        config_unknown=unknown_mask(config),
        provider_name=str(invocation.provider.source),
    )
    if invocation.event is None:
        return found | {"invoke_action_trigger": {}}
    trigger = {
        "triggering_resource_address": str(invocation.trigger),
        "action_trigger_event": event_name(invocation),
        "action_trigger_block_index": invocation.trigger_index,
        "actions_list_index": invocation.action_index,
    }
    return found | {"lifecycle_action_trigger": trigger}


def _importing(by: str | Value | None) -> dict[str, Any] | None:
    if by is None:
        return None
    return {"id": by} if isinstance(by, str) else {"identity": to_plain(by)}


def _identity(identity: Value | None) -> Any:
    return None if identity is None else known_part(identity)


def _path(path: Path) -> list[Any]:
    return [step if isinstance(step, str) else to_plain(step) for step in path]
