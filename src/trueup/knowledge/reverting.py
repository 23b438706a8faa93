"""What a revert must know of some resource types, where a plain apply of the code would fail."""

from collections.abc import Mapping
from typing import NamedTuple


class Override(NamedTuple):
    """A switch in a nested block, without which the provider leaves alone what someone else has set."""

    block: str
    switch: str
    effect: str
    removal: str
    """Why even that doesn't remove what someone else added, and the step to take by hand."""


OVERRIDES: Mapping[str, Override] = {
    "kubernetes_manifest": Override(
        "field_manager",
        "force_conflicts",
        "takes the changed fields back from the field manager that set them, such as kubectl",
        'server-side apply never removes what another field manager added. Take it out with "kubectl edit"',
    )
}

RESETS: Mapping[str, tuple[str, str]] = {"helm_release": ("reset_values", "reuse_values")}
"""By type: the switch without which a rewrite may keep old values, and the one that asks to keep them."""

DIVISIBLE: Mapping[str, tuple[str, ...]] = {
    "aws_security_group_rule": ("cidr_blocks", "ipv6_cidr_blocks", "prefix_list_ids")
}
"""By type, the lists of which each item is an object of its own in the cloud.

Such a resource reads as gone when it has lost one item, and creating it again fails on those that are left.
A check reports the list as changed, and a revert creates only what is lost.
"""


DELETED_ONLY_IF_NAMED = frozenset(
    {
        "aws_cognito_user_pool_client",
        "aws_ecs_service",
        "aws_eks_node_group",
    }
)
"""The parts that run workloads, or that applications sign in through.

Another repository or a deploy tool often owns one, so a revert of everything leaves it alone.
"""
