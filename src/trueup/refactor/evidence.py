"""Which attributes say that two values are of one object, and which say nothing about it."""

from collections.abc import Hashable
from typing import TypeAlias

from trueup.base.addresses import Instance
from trueup.values.likeness import fingerprint
from trueup.values.paths import Keys, part_at
from trueup.values.value import Value

Pairs: TypeAlias = dict[Instance, Instance]
"""From the old address to the new."""

LABELS = frozenset({"tags", "tags_all", "labels", "effective_labels", "terraform_labels", "description"})
"""Attributes that describe an object without making it another, and that often change with its name."""

NAMES: tuple[Keys, ...] = (
    ("name",),
    ("bucket",),
    ("identifier",),
    ("cluster_identifier",),
    ("function_name",),
    ("filename",),
    ("metadata", 0, "name"),
    ("tags", "Name"),
)
"""Where an object has the name that a person gave it, with the surest first."""


def name_at(value: Value, place: Keys) -> Hashable:
    """None if there is none, or it is not known yet."""
    return fingerprint(part_at(value, place))


def is_namesake(before: Value, wanted: Value) -> bool | None:
    """Whether an object has the name that a block gives. None if the block gives none that decides it."""
    for place in NAMES:
        if (name := name_at(wanted, place)) is not None:
            is_same = name == name_at(before, place)
            # A tag may be changed along with the address.
            return is_same if is_same or place[0] not in LABELS else None
    return None
