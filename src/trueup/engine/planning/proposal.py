"""The new state that the engine proposes to a provider: the configuration, with computed values kept."""

from trueup.engine.shapes import each_object, is_left_to_provider, object_from, objects_in
from trueup.schema import Block, Nested, Nesting
from trueup.values.equality import same
from trueup.values.paths import child
from trueup.values.value import Value, integer, null, unknown


def propose(shape: Block, prior: Value, config: Value) -> Value:
    """Neither value may have marks. With an unknown `prior`, computed attributes come out unknown."""
    if not config.is_present or prior.is_null or prior == config:
        return config
    known = prior.is_known
    data = dict(config.data)
    for name, attribute in shape.attributes.items():
        if attribute.computed and data[name].data is None:
            before = prior.data[name] if known else unknown(attribute.type)
            # What the provider could not have computed came from a configuration that has since dropped it.
            dropped = attribute.optional and attribute.nested and _has_configured(attribute.nested, before)
            if not dropped:
                data[name] = before
        elif attribute.nested:
            data[name] = _propose_nested(attribute.nested, prior.data[name] if known else prior, data[name])
    for name, nested in shape.blocks.items():
        if is_left_to_provider(nested, data[name]):
            data[name] = prior.data[name] if known else unknown(nested.block_type)
        else:
            data[name] = _propose_nested(nested, prior.data[name] if known else prior, data[name])
    return object_from(shape, data)


def _propose_nested(nested: Nested, prior: Value, config: Value) -> Value:
    if not config.is_present or not config.data or prior == config:
        return config
    unpaired = objects_in(nested, prior) if nested.nesting is Nesting.SET else []

    def one(key: str | int | None, item: Value) -> Value:
        partner: Value | None
        if nested.nesting is Nesting.SET:
            # A set has no keys, so an element's partner is the first that it could have become.
            partner = next((each for each in unpaired if _could_become(nested.block, item, each)), None)
            if partner is not None:
                unpaired.remove(partner)
        elif key is None or not prior.is_known:
            partner = prior
        else:
            partner = child(prior, key if isinstance(key, str) else integer(key))
        return propose(nested.block, partner or null(), item)

    return each_object(nested, config, one)


def _has_configured(nested: Nested, value: Value) -> bool:
    return any(
        not item.data[name].is_null
        if not attribute.computed
        else attribute.nested is not None and _has_configured(attribute.nested, item.data[name])
        for item in objects_in(nested, value)
        for name, attribute in nested.block.attributes.items()
    )


def _could_become(shape: Block, config: Value, prior: Value) -> bool:
    """Whether the two differ only in computed attributes that the configuration leaves unset."""
    if not config.is_present or not prior.is_present:
        return config == prior
    for name, before in prior.data.items():
        written = config.data[name]
        if same(written, before):
            continue
        attribute, nested = shape.attributes.get(name), shape.children.get(name)
        if attribute and written.is_null and attribute.computed:
            continue
        if nested and is_left_to_provider(nested, written):
            continue
        if nested is None or nested.nesting is Nesting.SET or not written.is_present:
            return False
        if nested.nesting is Nesting.MAP and before.is_present and written.data.keys() != before.data.keys():
            return False
        old, new = objects_in(nested, before), objects_in(nested, written)
        if len(old) > len(new) or not all(map(_could_become, [nested.block] * len(old), new, old)):
            return False
    return True
