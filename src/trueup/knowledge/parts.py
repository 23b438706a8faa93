"""How to declare what a parent's own read leaves out, such as a user's policies or a zone's records.

A `Part` names one call of the provider, says which objects the reply shows, and says which of them the
resources in a state account for. Whatever is left was made by hand. The three meet in the import ID:

    Part(
        name="subscriptions",
        type="aws_sns_topic_subscription",
        lookup=ListCall("aws_sns_topic_subscription", lambda topic: {"topic_arn": topic["arn"]}),
        members=lambda topic, identity: [Member(identity["arn"])],
        managed_by={"aws_sns_topic_subscription": lambda subscription: [subscription["arn"]]},
    )

Objects are plain data here, as in a state file.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

_Object: TypeAlias = Mapping[str, Any]


class ListCall(NamedTuple):
    """The provider's list call for a type. Each listed object's identity is one reply."""

    type: str
    arguments: Callable[[_Object], _Object] = lambda parent: {}


class DataCall(NamedTuple):
    """The read of a data source. Its attributes are the one reply."""

    type: str
    arguments: Callable[[_Object], _Object] = lambda parent: {}


class ImportCall(NamedTuple):
    """The read of an object by its import ID. Its attributes are the one reply, if it exists."""

    type: str
    id: Callable[[_Object], str]


Lookup: TypeAlias = ListCall | DataCall | ImportCall


class Member(NamedTuple):
    """One object that a reply shows."""

    id: str
    """Its import ID."""
    label: str = ""
    """Goes into the name of its block."""
    type: str = ""
    """Its resource type, if that is not the part's."""


@dataclass(frozen=True, eq=False)
class Part:
    """One kind of object that belongs to a parent. In `Knowledge.searches` the parent is empty."""

    name: str
    """A finding is reported as if the parent had this attribute, so hazards and rules can match it.

    The finding's live value is the member's attributes.
    """
    type: str
    """The resource type by which a member is read, adopted and deleted."""
    lookup: Lookup | None
    """Parents that give it the same arguments share one call. With None, the reply is the parent itself."""
    members: Callable[[_Object, _Object], Iterable[Member]]
    """Given the parent and one reply. It leaves out what the platform makes by itself."""
    managed_by: Mapping[str, Callable[[_Object], Iterable[str]]]
    """By resource type: the import IDs that one object accounts for. An ID that ends in `*` is a prefix."""
    applies: Callable[[_Object], object] = lambda parent: True
    """Whether a parent can have such parts."""
    is_automatic: Callable[[_Object], object] = lambda member: False
    """Whether the platform made a member, where only its attributes tell."""
    restore: _Object | None = None
    """The arguments that a revert gives a member, where deleting it would not undo the change."""
