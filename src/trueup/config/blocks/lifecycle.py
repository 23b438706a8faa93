"""The `lifecycle` block of a resource, data source or ephemeral resource."""

from __future__ import annotations

from trueup.base.addresses import Mode
from trueup.base.diagnostics import error, suggestion, warning
from trueup.config.blocks.body import Parts, Shape
from trueup.config.blocks.meta import (
    Warn,
    first_step,
    is_instance_key,
    quoted_text,
    read_condition,
    refuse_overriding,
    static_reference,
    unquoted,
)
from trueup.config.model import ActionTrigger, Condition, ResourceBlock
from trueup.hcl.syntax.references import references, subexpressions
from trueup.hcl.syntax.static import as_keyword, as_list, as_native
from trueup.hcl.syntax.tree import Attribute, Block, Call, Expr, Index, JsonString, Reference

_MANAGED_ONLY = (
    "create_before_destroy",
    "prevent_destroy",
    "ignore_changes",
    "replace_triggered_by",
    "destroy",
)
_LIFECYCLE = Shape(
    (*_MANAGED_ONLY, "enabled"), blocks={"precondition": 0, "postcondition": 0, "action_trigger": 0}
)
_TRIGGER = Shape(("condition", "on_failure"), required=("events", "actions"))
_EVENTS = (
    "before_create",
    "after_create",
    "before_update",
    "after_update",
    "before_destroy",
    "after_destroy",
)
_ON_FAILURE = ("halt", "continue", "taint")
_NOT_RESOURCES = {"var", "local", "module", "path", "terraform", "tofu", "self", "count", "each", *Mode} - {
    Mode.MANAGED
}


def fill_lifecycle(resource: ResourceBlock, block: Block, warn: Warn, overriding: bool) -> Attribute | None:
    """Set what the block sets, leaving the rest as it was. Returns its `enabled` argument."""
    parts = _LIFECYCLE.read(block.body)
    if overriding:
        refuse_overriding(parts, "precondition", "postcondition")
    resource.preconditions += [_read_own_condition(resource, rule) for rule in parts.all("precondition")]
    resource.postconditions += [_read_own_condition(resource, rule) for rule in parts.all("postcondition")]
    if resource.address.mode is Mode.MANAGED:
        _fill_managed(resource, parts, warn, overriding)
    else:
        _refuse_managed(resource.address.mode, parts)
    return parts.attributes.get("enabled")


def _read_own_condition(resource: ResourceBlock, block: Block) -> Condition:
    rule = read_condition(block)
    address = str(resource.address).split(".")
    for reference in (*references(rule.condition), *references(rule.message)):
        if [reference.root, *(step.key for step in reference.steps)][: len(address)] == address:
            detail = f"{resource.address} can't refer to itself by name. A postcondition can use self."
            raise error(f"Invalid reference in {block.type}", detail, reference.span)
    return rule


def _refuse_managed(mode: Mode, parts: Parts) -> None:
    used = [(name, parts[name].name_span) for name in _MANAGED_ONLY if name in parts]
    used += [(block.type, block.header) for block in parts.all("action_trigger")]
    for name, span in used:
        detail = f'"{name}" only applies to resource blocks. Remove it.'
        raise error(f"Invalid {mode} resource lifecycle argument", detail, span)


def _fill_managed(resource: ResourceBlock, parts: Parts, warn: Warn, overriding: bool) -> None:
    resource.destroy = parts.flag("destroy", resource.destroy)
    resource.create_before_destroy = parts.flag("create_before_destroy", resource.create_before_destroy)
    if "prevent_destroy" in parts:
        _fill_protection(resource, parts)
    if ignored := parts.expr("ignore_changes"):
        _fill_ignored(resource, ignored, warn)
    if triggers := parts.expr("replace_triggered_by"):
        found = [_read_replace_trigger(item) for item in as_list(triggers)]
        if overriding:
            detail = "As in Terraform and OpenTofu, it has no effect here. Set it in the original block."
            warn(warning("replace_triggered_by can't be overridden", detail, triggers.span))
        else:
            resource.replace_triggered_by = found
    actions = [_read_action_trigger(block) for block in parts.all("action_trigger")]
    resource.action_triggers = actions or resource.action_triggers


def _fill_protection(resource: ResourceBlock, parts: Parts) -> None:
    expr = parts["prevent_destroy"].expr
    if not any(isinstance(part, Reference | Call) for part in subexpressions(expr)):
        resource.prevent_destroy, resource.protected_if = parts.flag("prevent_destroy"), None
        return
    for reference in references(expr):
        if reference.root in ("count", "each", "self"):
            detail = (
                f"prevent_destroy also guards instances that are no longer declared, which have no "
                f"{reference.root}. Use a variable or a local."
            )
            raise error("Invalid reference in prevent_destroy", detail, reference.span)
    resource.prevent_destroy, resource.protected_if = False, expr


def _fill_ignored(resource: ResourceBlock, expr: Expr, warn: Warn) -> None:
    if as_keyword(expr) == "all":
        resource.ignore_all = True
        return
    ignored = []
    for item in as_list(expr):
        if (item.text if isinstance(item, JsonString) else quoted_text(item)) == "*":
            raise error("Invalid ignore_changes wildcard", "Write ignore_changes = all instead.", item.span)
        reference = static_reference(unquoted(item, warn))
        ignored.append(((reference.root, *(step.key for step in reference.steps)), item.span))
    # As in the peers, an override's empty list leaves the original one in force.
    resource.ignore_changes = ignored or resource.ignore_changes


def _read_replace_trigger(item: Expr) -> Expr:
    expr = as_native(item)
    named = [found for found in references(expr) if not is_instance_key(found)]
    for found in named:
        if found.root in _NOT_RESOURCES or first_step(found) is None:
            detail = (
                "Only a managed resource, indexed by count.index or each.key if need be, can trigger a "
                "replacement. To follow another value, put it in a terraform_data resource and name that."
            )
            raise error("Invalid reference in replace_triggered_by expression", detail, item.span)
    if len(named) != 1:
        detail = "Each element must name exactly one managed resource, or an attribute of one."
        raise error("Invalid replace_triggered_by expression", detail, item.span)
    return expr


def _read_action_trigger(block: Block) -> ActionTrigger:
    parts = _TRIGGER.read(block.body)
    events = _read_events(parts["events"].expr)
    actions = [_read_action(item) for item in as_list(parts["actions"].expr)]
    for name, found in (("events", events), ("actions", actions)):
        if not found:
            raise error(f"No {name} specified", f"List at least one in {name}.", block.header)
    condition = parts.expr("condition")
    if condition and any(reference.root == "self" for reference in references(condition)):
        raise error("Self reference not allowed", "An action's condition can't use self.", condition.span)
    on_failure = as_keyword(parts["on_failure"].expr) if "on_failure" in parts else "halt"
    if on_failure not in _ON_FAILURE:
        detail = f"on_failure is one of {', '.join(_ON_FAILURE)}, without quotes."
        raise error('Invalid "on_failure" keyword', detail, parts["on_failure"].expr.span)
    return ActionTrigger(events, actions, condition, block.header, on_failure)


def _read_events(expr: Expr) -> list[str]:
    events: list[str] = []
    for item in as_list(expr):
        event = as_keyword(item) or ""
        if event not in _EVENTS:
            detail = f"The events are {', '.join(_EVENTS)}, without quotes.{suggestion(event, _EVENTS)}"
            raise error(f'Invalid "event" value {event}'.rstrip(), detail, item.span)
        if event in events:
            raise error(f'Duplicate "{event}" event', "List each event once.", item.span)
        events.append(event)
    return events


def _read_action(item: Expr) -> Expr:
    expr = as_native(item)
    target = expr.source if isinstance(expr, Index) else expr
    if not (isinstance(target, Reference) and target.root == "action" and len(target.steps) >= 2):
        detail = "Name an action block of this module, like action.TYPE.NAME."
        raise error("Invalid action argument inside action_triggers", detail, item.span)
    return expr
