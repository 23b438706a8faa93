"""A part that a resource manages is never a stray, however the resource spells it."""

import pytest

from trueup.drift.detect.claims import _Attributes
from trueup.knowledge.aws.parts import PARTS
from trueup.knowledge.kubernetes.searches import SEARCHES

FUNCTION = "arn:aws:lambda:us-east-1:123456789012:function:worker"


def part_of(type, name):
    return next(part for part in PARTS[type] if part.name == name)


def record(name, type, set_identifier=None):
    return {"name": name, "type": type, "set_identifier": set_identifier, "traffic_policy_instance_id": None}


def test_a_zones_own_records_are_left_out_and_a_wildcard_matches_its_resource():
    part = part_of("aws_route53_zone", "records")
    records = [
        record("shop.example.", "NS"),
        record("shop.example.", "SOA"),
        record("eu.shop.example.", "NS"),
        record("\\052.app.shop.example.", "A", "blue"),
    ]
    members = part.members({"zone_id": "Z1", "name": "shop.example"}, {"resource_record_sets": records})
    assert [member.id for member in members] == ["Z1_eu.shop.example_NS", "Z1_*.app.shop.example_A_blue"]
    resource = {"zone_id": "Z1", "fqdn": "*.App.shop.example", "type": "A", "set_identifier": "blue"}
    assert part.managed_by["aws_route53_record"](resource) == ["Z1_*.app.shop.example_A_blue"]


@pytest.mark.parametrize(
    ("type", "resource", "claim"),
    [
        ("aws_lambda_permission", {"function_name": FUNCTION, "statement_id": "a"}, "worker/a"),
        (
            "aws_lambda_permission",
            {"function_name": f"{FUNCTION}:live", "statement_id": "a"},
            "worker:live/a",
        ),
        (
            "aws_lambda_function_url",
            {"function_name": "worker", "authorization_type": "NONE"},
            "worker/FunctionURLAllowPublicAccess",
        ),
    ],
)
def test_what_accounts_for_a_functions_permission(type, resource, claim):
    assert claim in part_of("aws_lambda_function", "permissions").managed_by[type](_Attributes(resource))


def test_a_resource_of_which_nothing_is_known_yet_accounts_for_no_prefix_that_could_match():
    for part in (*SEARCHES, *(part for parts in PARTS.values() for part in parts)):
        for claimed_by in part.managed_by.values():
            assert "*" not in list(claimed_by(_Attributes({})))


def test_a_helm_release_accounts_for_what_it_installed_and_a_controller_for_what_it_owns():
    (search,) = (search for search in SEARCHES if search.type == "kubernetes_config_map_v1")
    notes = {"meta.helm.sh/release-name": "web", "meta.helm.sh/release-namespace": "shop"}
    objects = [
        {"metadata": {"namespace": "shop", "name": "web", "annotations": notes}},
        {"metadata": {"namespace": "shop", "name": "owned", "ownerReferences": [{"kind": "Cluster"}]}},
        {"metadata": {"namespace": "shop", "name": "kube-root-ca.crt"}},
    ]
    (member,) = search.members({}, {"objects": objects})
    release = _Attributes({"name": "web", "namespace": "shop"})
    assert list(member.aliases) == search.managed_by["helm_release"](release)
