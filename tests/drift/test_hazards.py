"""Which changes to objects count as risky."""

import json

import pytest

from trueup.base.addresses import ProviderSource
from trueup.knowledge.aws.drift import AWS
from trueup.knowledge.table import knowledge_of


def policy(**statement):
    return json.dumps({"Statement": [{"Effect": "Allow", "Action": "s3:GetObject", **statement}]})


@pytest.mark.parametrize(
    ("name", "safer", "riskier", "reason"),
    [
        ("aws_security_group.ingress", [], [{"cidr_blocks": ["0.0.0.0/0"]}], "opens a port to the internet"),
        ("aws_security_group.ingress", [], [{"cidr_blocks": ["10.0.0.0/8"]}], "lets more traffic in"),
        ("aws_s3_bucket_policy.policy", None, policy(Principal="*"), "allows anyone"),
        ("aws_iam_policy.policy", None, policy(Action="s3:*"), "allows actions by wildcard"),
        ("aws_iam_policy.policy", policy(Effect="Deny"), None, "denies less"),
        ("aws_db_instance.publicly_accessible", False, True, "makes it reachable from the internet"),
        ("aws_db_instance.backup_retention_period", 7, 1, "keeps backups for less time"),
        ("aws_db_instance.storage_encrypted", True, False, "turns a protection off"),
        ("aws_codebuild_project.artifacts.encryption_disabled", False, True, "turns a protection off"),
    ],
)
def test_a_change_is_risky_in_one_direction(name, safer, riskier, reason):
    assert (reason_for(AWS, name, safer, riskier), reason_for(AWS, name, riskier, safer)) == (reason, "")


def rules(path, *capabilities):
    comment = '# path "*" { capabilities = ["sudo"] }'
    return f'{comment}\npath "{path}" {{\n  capabilities = {json.dumps(capabilities)}\n}}'


READER = rules("secret/data/app", "read")
POD = "kubernetes_deployment_v1.spec[0].template[0].spec[0]"
ADMIN = "grants an administrator's role"
CLUSTER_ADMIN = {"kind": "ClusterRole", "name": "cluster-admin"}
DEBUGGER = {"name": "debug", "securityContext": {"privileged": True}}
NO_HOST_PATH = {"name": "cache", "hostPath": {"path": None, "type": None}}
SSH = {"access": "Allow", "direction": "Inbound", "source_address_prefix": "*"}


@pytest.mark.parametrize(
    ("name", "safer", "riskier", "reason"),
    [
        ("postgresql_role.superuser", False, True, "makes the role a superuser"),
        ("postgresql_role.roles", None, ["pg_read_all_data"], "grants broad access"),
        ("postgresql_grant.privileges", ["USAGE"], ["CREATE", "USAGE"], "grants more privileges"),
        ("vault_policy.policy", READER, rules("secret/data/app", "read", "sudo"), "grants sudo"),
        ("vault_policy.policy", "", '{"path": {"a/b": {"capabilities": ["sudo"]}}}', "grants sudo"),
        (
            "vault_policy.policy",
            "",
            rules("secret/data/*", "read"),
            "grants a new right on every path of a mount, or of all mounts",
        ),
        ("vault_policy.policy", READER, rules("secret/data/app", "read", "update"), "allows more"),
        ("vault_policy.policy", rules("*", "deny"), "", "denies less"),
        ("vault_policy", None, {"policy": rules("sys/*", "sudo")}, "grants sudo"),
        ("vault_approle_auth_backend_role.token_policies", ["a"], ["a", "b"], "grants more policies"),
        ("vault_approle_auth_backend_role.token_bound_cidrs", ["10.0.0.0/8"], [], "lets more callers log in"),
        ("vault_approle_auth_backend_role.token_ttl", 60, 3600, "lets credentials last longer"),
        ("kubernetes_cluster_role_binding_v1", None, {"role_ref": [CLUSTER_ADMIN]}, ADMIN),
        ("kubernetes_manifest", None, {"object": {"roleRef": CLUSTER_ADMIN}}, ADMIN),
        ("kubernetes_role_binding_v1.role_ref[0].name", "view", "cluster-admin", ADMIN),
        ("kubernetes_role_v1.rule[0].verbs", ["get"], ["get", "*"], "allows actions by wildcard"),
        ("kubernetes_role_v1.rule[0].verbs", ["get"], ["get", "delete"], "allows more"),
        ("kubernetes_manifest.object.spec.containers", [], [DEBUGGER], "runs a privileged container"),
        ("kubernetes_manifest.object.spec.volumes", [], [NO_HOST_PATH], ""),
        (f"{POD}.host_network", False, True, "shares the node's network or processes"),
        (f"{POD}.container[0].image", "shop:1", "shop:2", ""),
        (
            "kubernetes_service_v1.spec[0].type",
            "ClusterIP",
            "NodePort",
            "opens a service outside the cluster",
        ),
        (
            'kubernetes_namespace_v1.metadata[0].labels["pod-security.kubernetes.io/enforce"]',
            *("baseline", None, "relaxes pod security"),
        ),
        ("helm_release.status", "deployed", "failed", "is not deployed"),
        ("local_file.file_permission", "0600", "0644", "opens the file to other users"),
        ("google_storage_bucket_iam_binding.members", [], ["allUsers"], "allows anyone"),
        ("azurerm_network_security_group.security_rule", [], [SSH], "opens a port to the internet"),
    ],
)
def test_a_change_on_another_provider_is_risky_in_one_direction(name, safer, riskier, reason):
    knowledge = knowledge_of(ProviderSource.parse(f"hashicorp/{name.partition('_')[0]}"))
    assert [reason_for(knowledge, name, safer, riskier), reason_for(knowledge, name, riskier, safer)] == [
        reason,
        "",
    ]


def reason_for(knowledge, name, state, live):
    hazard = knowledge.hazard_for(name, state, live)
    return hazard.reason if hazard else ""


@pytest.mark.parametrize("action", ["deny", "Deny"])
@pytest.mark.parametrize(("direction", "word"), [("ingress", "in"), ("egress", "out")])
def test_a_network_acl_s_denial_is_risky_only_to_lose(action, direction, word):
    name, denial = f"aws_network_acl.{direction}", [{"action": action, "cidr_block": "0.0.0.0/0"}]
    assert reason_for(AWS, name, [], denial) == ""
    assert reason_for(AWS, name, denial, []) == f"lets more traffic {word}"
