"""State as `show` and `state show` print it."""

from __future__ import annotations

from collections.abc import Mapping

from trueup.base.addresses import ObjectAddress, ProviderSource, module_text
from trueup.base.diagnostics import error
from trueup.engine.objects import decode_object
from trueup.render.change import block_header
from trueup.render.diff.compare import compare_block, compare_typed
from trueup.render.diff.layout import Layout, Signs, View
from trueup.render.diff.pair import Pair
from trueup.render.style import Style, harmless
from trueup.schema import Block, ProviderSchema
from trueup.secrets.marking import traced
from trueup.state.format.model import State, StoredObject
from trueup.values.value import Value


def state_text(state: State, schemas: Mapping[ProviderSource, ProviderSchema], style: Style) -> str:
    if not state.objects and not state.outputs:
        return "The state file is empty. No resources are represented.\n"
    for address, stored in state.objects.items():
        if (provider := schemas.get(stored.provider.source)) and _has_sensitive(provider, address):
            stored_value(address, stored, schemas)  # A copy may be shown before the secret itself.
    parts: list[str] = []
    previous = None
    for address in sorted(state.objects, key=_tree_order):
        if parts:
            parts.append("\n" if address.instance.module == previous else "\n\n")
        parts.append(object_text(address, state.objects[address], schemas, style))
        previous = address.instance.module
    if state.outputs:
        parts.append("\n\nOutputs:\n\n")
    layout = Layout(style, Signs.NONE)
    for name in sorted(state.outputs):
        value = style.shown(traced(state.outputs[name]))
        diff = compare_typed(Pair(value, value), value.type)
        parts.append(f"{harmless(name)} = {layout.text(diff, View(whole=True))}\n")
    return "".join(parts)


def object_text(
    address: ObjectAddress,
    stored: StoredObject,
    schemas: Mapping[ProviderSource, ProviderSchema],
    style: Style,
) -> str:
    value, block = stored_value(address, stored, schemas)
    value = style.shown(traced(value))
    note = (
        f" (deposed object {address.deposed})" if address.deposed else " (tainted)" if stored.tainted else ""
    )
    body = Layout(style, Signs.NONE).text(compare_block(Pair(value, value), block), View(whole=True))
    return f"# {address.instance}:{harmless(note)}\n{block_header(address.instance.resource)} {body}\n"


def stored_value(
    address: ObjectAddress, stored: StoredObject, schemas: Mapping[ProviderSource, ProviderSchema]
) -> tuple[Value, Block]:
    """An object with its sensitive marks, and the schema that it was read with."""
    mode, type, _ = address.instance.resource
    provider = schemas.get(stored.provider.source)
    schema = provider.types[mode].get(type) if provider else None
    if schema is None:
        raise error(
            "Missing resource schema",
            f"{address} can't be shown, because the installed {stored.provider.source.short} provider has no "
            f"type {type}. Install the version that created it, with `trueup init`.",
        )
    return decode_object(stored, schema), schema.block


def _has_sensitive(provider: ProviderSchema, address: ObjectAddress) -> bool:
    mode, type, _ = address.instance.resource
    return type in provider.types[mode] and provider.types[mode][type].block.has_sensitive


def _tree_order(address: ObjectAddress) -> tuple[object, ...]:
    """Each module's own objects, and then those of the modules that it calls."""
    return [module_text((call,)) for call in address.instance.module], address.sort_key()
