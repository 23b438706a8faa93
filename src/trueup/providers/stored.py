"""The checks that an object from state gets before any provider upgrades it."""

from __future__ import annotations

from typing import Any

from trueup.base.diagnostics import error
from trueup.providers.protocol import RawObject
from trueup.schema import ResourceSchema
from trueup.values import json
from trueup.values.types import Kind, Type


def prepare_upgrade(type: str, stored: RawObject, schema: ResourceSchema) -> RawObject:
    """Refuse an object from the future, and drop the attributes that went without a new schema version."""
    newer_identity = stored.identity and schema.identity and stored.identity_version > schema.identity_version
    if stored.version > schema.version or newer_identity:
        raise error(
            "Resource instance managed by newer provider version",
            f"This {type} was saved by a newer version of its provider, whose data this version can't read. "
            'Raise the version constraint and run "trueup init -upgrade".',
        )
    if stored.version < schema.version or not stored.attributes:
        return stored
    data = json.loads(stored.attributes)
    return stored._replace(attributes=json.dumps(data)) if prune(data, schema.block.type) else stored


def prune(data: Any, type: Type) -> bool:
    """Remove from JSON data the attributes that the type lacks, and say whether there were any."""
    pruned = False
    if isinstance(data, dict) and type.kind is Kind.OBJECT:
        for name in data.keys() - type.attributes.keys():
            del data[name]
            pruned = True
        for name, item in data.items():
            if item and isinstance(item, (dict, list)):
                pruned |= prune(item, type.attributes[name])
    elif isinstance(data, (dict, list)) and type.is_collection and not type.element.is_primitive:
        for item in data.values() if isinstance(data, dict) else data:
            pruned |= prune(item, type.element)
    return pruned
