"""A resource block that describes an existing object, for an import that has none."""

from __future__ import annotations

from collections.abc import Iterator

from trueup.base.addresses import Instance, Mode, Resource
from trueup.base.diagnostics import Source
from trueup.config.model import ProviderName
from trueup.engine.calls.gate import Connection
from trueup.engine.evaluation.walk import Walk
from trueup.engine.shapes import configurable, mark_sensitive
from trueup.hcl.writing.format import format_source
from trueup.hcl.writing.write import quote, value_source
from trueup.schema import Block, Nesting
from trueup.secrets.marking import traced_live
from trueup.values import json
from trueup.values.paths import children, mark_paths, marked_paths, step_key
from trueup.values.types import STRING
from trueup.values.value import ANY_SENSITIVE, Value


def resource_source(
    address: Resource, provider: ProviderName | None, shape: Block, value: Value, is_shown: bool = True
) -> str:
    """Unless `is_shown`, it has the secrets that the schema doesn't mark, and is only to be planned with."""
    value = configurable(shape, value)
    hidden = traced_live(value, for_code=True) if is_shown else value
    lines = [f"resource {quote(address.type)} {quote(address.name)} {{"]
    if provider:
        lines.append(f"provider = {provider}")
    lines += _body(shape, hidden, top=True)
    # An argument that is merely left out would be cleared by the next plan, or would replace the object.
    required = {name for name, attribute in shape.attributes.items() if attribute.required}
    if left_out := sorted(name for name in value.data.keys() - required if _hides_more(hidden, value, name)):
        lines += ["", "lifecycle {", "# Remove each of these once it is set from a sensitive value."]
        lines += [f"ignore_changes = [{', '.join(left_out)}]", "}"]
    return format_source(Source("generated", "\n".join([*lines, "}", ""])))


async def arguments_of(walk: Walk, connection: Connection, about: Instance, value: Value) -> Value:
    """What a block for this object should say. Only its provider knows which arguments conflict."""
    if not connection.schema.generates_config:
        return value
    async with walk.turn(connection, about, "plan") as turn:
        reply = await turn.generate_config(value.deeply_unmarked())
    walk.report(reply.warnings)
    shape = connection.schema.types[Mode.MANAGED][about.resource.type].block
    return mark_sensitive(shape, mark_paths(reply.value, marked_paths(value)))


def _hides_more(hidden: Value, value: Value, name: str) -> bool:
    return set(marked_paths(hidden.data[name])) != set(marked_paths(value.data[name]))


def _body(shape: Block, value: Value, top: bool = False) -> Iterator[str]:
    for name, attribute in sorted(shape.attributes.items()):
        item = value.data[name]
        # The old SDK declares `id` optional and stores unset strings as empty, and neither may be written
        # back.
        unset = attribute.optional and item.type is STRING and item.data == ""
        if not (attribute.optional or attribute.required) or (top and name == "id" and attribute.computed):
            continue
        if attribute.deprecated and not attribute.required:
            continue
        if (item.flags | value.marks) & ANY_SENSITIVE:
            yield f"{name} = null # sensitive"
        else:
            yield f"{name} = {'null' if unset else argument_source(item)}"
    for name, nested in sorted(shape.blocks.items()):
        blocks = value.data[name]
        single = nested.nesting in (Nesting.SINGLE, Nesting.GROUP)
        for step, item in (
            [("", blocks)] if single and blocks.is_present else [] if single else children(blocks)
        ):
            label = f" {quote(str(step_key(step)))}" if nested.nesting is Nesting.MAP else ""
            yield f"{name}{label} {{"
            yield from _body(nested.block, item.marked(blocks.marks | value.marks))
            yield "}"


def argument_source(value: Value) -> str:
    """JSON is written with `jsonencode` where that gives the very same string."""
    if value.type is STRING and value.is_present and value.data[:1] in ("{", "["):
        try:
            parsed = json.from_plain(json.loads(value.data))
        except ValueError:
            return value_source(value)
        if json.encode(parsed, parsed.type).decode() == value.data:
            return f"jsonencode({value_source(parsed)})"
    return value_source(value)
