"""How to find unmanaged AWS objects where a type's list call is missing, or would not do as it is."""

from collections.abc import Callable
from typing import Any

from trueup.knowledge.aws.parts import GROUPS_WITH_POLICIES, ids
from trueup.knowledge.model import Plain
from trueup.knowledge.parts import DataCall, ListCall, Member, Part


def _by_data_source(
    type: str, source: str, names: Callable[[Plain], Any], name: str, *other_types: str, **more: Any
) -> Part:
    """`names` takes the import IDs from the reply. A resource holds its own in the attribute `name`."""
    arguments = more.pop("arguments", {})
    return Part(
        type,
        type,
        DataCall(source, lambda _: arguments),
        lambda _, reply: [Member(id, id) for id in names(reply) or ()],
        dict.fromkeys((type, *other_types), ids(f"{{{name}}}")),
        **more,
    )


def _revisions(type: str, name: str, revision: str) -> Part:
    """Each deploy leaves a revision behind, so a resource accounts for all that share its name."""
    return Part(
        type,
        type,
        ListCall(type),
        lambda _, identity: [Member(f"{identity[name]}:{identity[revision]}", identity[name])],
        {type: ids(f"{{{name}}}:*")},
        by_identity=True,
    )


SEARCHES = (
    _by_data_source(
        "aws_autoscaling_group",
        "aws_autoscaling_groups",
        lambda reply: reply["names"],
        "name",
        is_automatic=lambda group: any(tag["key"] == "eks:nodegroup-name" for tag in group["tag"]),
    ),
    _by_data_source(
        "aws_cloudwatch_event_bus",
        "aws_cloudwatch_event_buses",
        lambda reply: [bus["name"] for bus in reply["event_buses"] or () if bus["name"] != "default"],
        "name",
    ),
    _by_data_source(
        "aws_db_instance",
        "aws_db_instances",
        lambda reply: reply["instance_identifiers"],
        "identifier",
        *("aws_rds_cluster_instance", "aws_docdb_cluster_instance", "aws_neptune_cluster_instance"),
        # A cluster's instance is another type, and is reported on its cluster.
        is_automatic=lambda database: database["engine"].startswith(("aurora", "docdb", "neptune")),
    ),
    _by_data_source(
        "aws_ecs_cluster",
        "aws_ecs_clusters",
        lambda reply: [arn.rpartition("/")[2] for arn in reply["cluster_arns"] or ()],
        "name",
        is_automatic=lambda cluster: cluster["name"].startswith("AWSBatch-"),
    ),
    _by_data_source(
        "aws_network_acl",
        "aws_network_acls",
        lambda reply: reply["ids"],
        "id",
        arguments={"filter": [{"name": "default", "values": ["false"]}]},
    ),
    _by_data_source(
        "aws_rds_cluster",
        "aws_rds_clusters",
        lambda reply: reply["cluster_identifiers"],
        "cluster_identifier",
        *("aws_docdb_cluster", "aws_neptune_cluster"),
    ),
    _by_data_source(
        "aws_vpc_peering_connection",
        "aws_vpc_peering_connections",
        lambda reply: reply["ids"],
        "id",
        "aws_vpc_peering_connection_accepter",
    ),
    Part(
        "aws_iam_group",
        "aws_iam_group",
        GROUPS_WITH_POLICIES,
        lambda _, attachment: [Member(attachment["group"], attachment["group"])],
        {"aws_iam_group": ids("{name}")},
        leaves_out="unmanaged groups with no attached policy",
    ),
    # A volume that is attached shows on its instance.
    Part(
        "aws_ebs_volume",
        "aws_ebs_volume",
        ListCall("aws_ebs_volume", lambda _: {"filter": [{"name": "status", "values": ["available"]}]}),
        lambda _, volume: [Member(volume["id"], volume["id"])],
        {"aws_ebs_volume": ids("{id}")},
    ),
    _revisions("aws_ecs_task_definition", "family", "revision"),
    _revisions("aws_lambda_layer_version", "layer_name", "version"),
)
