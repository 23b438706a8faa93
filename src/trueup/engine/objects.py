"""Objects as state stores them, to and from typed values."""

from trueup.base.addresses import ProviderConfig
from trueup.base.diagnostics import error
from trueup.engine.shapes import mark_sensitive
from trueup.providers.protocol import RawObject, Remote
from trueup.providers.stored import prune
from trueup.schema import ResourceSchema
from trueup.state.format.model import StoredObject
from trueup.values import json
from trueup.values.paths import mark_paths, marked_paths
from trueup.values.types import Type
from trueup.values.value import Value


def encode_object(
    remote: Remote,
    schema: ResourceSchema,
    provider: ProviderConfig,
    dependencies: tuple[str, ...] = (),
    create_before_destroy: bool = False,
    tainted: bool = False,
    skip_destroy: bool = False,
) -> StoredObject:
    identity = None
    if schema.identity and remote.identity and remote.identity.is_present:
        identity = json.encode(remote.identity, schema.identity.type)
    return StoredObject(
        provider,
        schema.version,
        json.encode(remote.value.deeply_unmarked(), schema.block.type),
        tuple(marked_paths(remote.value)),
        remote.private,
        dependencies,
        create_before_destroy,
        tainted,
        identity,
        schema.identity_version if identity else 0,
        skip_destroy=skip_destroy,
    )


def decode_object(stored: StoredObject, schema: ResourceSchema) -> Value:
    """The object's value with its marks, without asking the provider to upgrade it."""
    try:
        value = json.decode(
            without_unknown_attributes(stored.attributes, schema.block.type), schema.block.type
        )
    except ValueError as problem:
        raise error(
            "Stored object doesn't fit its schema",
            f"State holds an object that {stored.provider.source.short} describes "
            f"differently now: {problem}. "
            'Run "trueup apply -refresh-only" to upgrade it.',
        ) from None
    return mark_sensitive(schema.block, mark_paths(value, stored.sensitive_paths))


def raw_object(stored: StoredObject) -> RawObject:
    return RawObject(
        stored.schema_version,
        stored.attributes,
        stored.flat,
        stored.private,
        stored.identity,
        stored.identity_version,
    )


def without_unknown_attributes(attributes: bytes, type: Type) -> bytes:
    """Providers may drop an attribute without raising the schema's version."""
    data = json.loads(attributes)
    prune(data, type)
    return json.dumps(data)
