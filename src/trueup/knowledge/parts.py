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
    with_attributes: bool = False
    """Whether a reply has the object's attributes too, which may cost a read of each."""
    when_empty: str = ""
    """A pattern of the error that the provider gives in place of an empty list."""


class DataCall(NamedTuple):
    """The read of a data source. Its attributes are the one reply."""

    type: str
    arguments: Callable[[_Object], _Object] = lambda parent: {}
    when_empty: str = ""
    """A pattern of the error that the provider gives in place of an empty list."""


class ImportCall(NamedTuple):
    """The read of an object by its import ID. Its attributes are the one reply, if it exists."""

    type: str
    id: Callable[[_Object], str]
    held_in: tuple[str, ...] = ()
    """If given, the ID is put in these attributes and read with no import, which the provider may refuse."""


Lookup: TypeAlias = ListCall | DataCall | ImportCall


class Member(NamedTuple):
    """One object that a reply shows."""

    id: str
    """Its import ID."""
    label: str = ""
    """Goes into the name of its block."""
    type: str = ""
    """Its resource type, if that is not the part's."""
    aliases: tuple[str, ...] = ()
    """Other names by which `managed_by` may account for it."""


class Scopes(NamedTuple):
    """A call that says where to look, such as the one that gives a cluster's namespaces."""

    lookup: Lookup
    places: Callable[[_Object], Iterable[_Object]]
    """Given one reply. The part is looked up once for each, with its attributes added to the parent's."""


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
    is_automatic: Callable[[_Object], object] | None = None
    """Whether the platform made a member, where only its attributes tell."""
    restore: _Object | None = None
    """The arguments that a revert gives a member, where deleting it would not undo the change."""
    leaves_out: str = ""
    """What a search of this kind can't see, for the report to name as a blind spot."""
    scopes: Scopes | None = None
    by_identity: bool = False
    """Whether a member is imported by the identity that a `ListCall` gave, so that its ID is only a name."""
    on_request: bool = False
    """Whether only a search for unmanaged objects looks for it. It is then reported as unmanaged."""
