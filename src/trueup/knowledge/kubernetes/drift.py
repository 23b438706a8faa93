"""Drift in Kubernetes objects: what controllers write, and what tells list elements apart."""

from trueup.knowledge.conditions import fields_named
from trueup.knowledge.kubernetes.hazards import HAZARDS
from trueup.knowledge.kubernetes.searches import SEARCHES
from trueup.knowledge.model import Filled, Knowledge, Plain, Sibling, Telltale

_CONTROLLERS_KEYS = (
    "autoscaling.alpha.kubernetes.io/*",
    "batch.kubernetes.io/*",
    "cloud.google.com/neg-status",
    "control-plane.alpha.kubernetes.io/*",
    "deployment.kubernetes.io/*",
    "deprecated.daemonset.template.generation",
    "endpoints.kubernetes.io/*",
    "field.cattle.io/publicEndpoints",
    "ingress.kubernetes.io/backends",
    "kubectl.kubernetes.io/last-applied-configuration",
    "kubernetes.io/change-cause",
    "kubernetes.io/legacy-token-*",
    "kubernetes.io/metadata.name",
    "kubernetes.io/service-account.uid",
    "metallb.*/ip-allocated-from-pool",
    "pv.kubernetes.io/*",
    "volume.*kubernetes.io/*",
)
"""The annotations and labels in which controllers and `kubectl` keep their own books."""

_TOOLS_KEYS = (
    "*.cattle.io/*",
    "*.fluxcd.io/*",
    "argocd.argoproj.io/*",
    "cloud.google.com/neg",
    "kubectl.kubernetes.io/restartedAt",
    "reloader.stakater.com/last-reloaded-from",
)
"""Those that another tool sets for someone who asked it to."""

_CONTROLLERS_FIELDS = (
    "metadata.creationTimestamp",
    "metadata.finalizers*",
    "metadata.generation",
    "metadata.managedFields*",
    "metadata.ownerReferences*",
    "metadata.resourceVersion",
    "metadata.uid",
    "secrets*",
    "spec.claimRef*",
    "spec.finalizers*",
    "spec.nodeName",
    "spec.storageClassName",
    "spec.volumeName",
    "status*",
    "*.caBundle",
)

_SECRETS = ("kubernetes_secret", "kubernetes_secret_v1")
_WRITE_ONLY_REVISIONS = ("data_wo_revision", "binary_data_wo_revision")


def _at_keys(keys: tuple[str, ...]) -> list[str]:
    return [f'kubernetes_*.{field}[[]"{key}"]' for field in ("annotations", "labels") for key in keys]


def _is_aggregated(role: Plain) -> bool:
    return bool(role.get("aggregation_rule")) or any(
        fields_named("clusterRoleSelectors", role.get("manifest"))
    )


def _keys_from(type: str) -> dict[str, Filled]:
    return {"data": Filled((Sibling(type, "id", lambda sibling: sibling["data"] or ()),), lambda _, key: key)}


KUBERNETES = Knowledge(
    searches=SEARCHES,
    hazards=HAZARDS,
    mirrors={"kubernetes_manifest": {"object": "manifest"}},
    picked=(
        *(
            f"kubernetes_*.{name}"
            for name in ("node_port", "health_check_node_port", "cluster_ip", "cluster_ips")
        ),
        *(f"kubernetes_*.{name}" for name in ("nodePort", "healthCheckNodePort", "clusterIP", "clusterIPs")),
    ),
    defaults={
        **dict.fromkeys(("image_pull_policy", "imagePullPolicy"), "IfNotPresent"),
        **dict.fromkeys(("termination_message_path", "terminationMessagePath"), "/dev/termination-log"),
        **dict.fromkeys(("termination_message_policy", "terminationMessagePolicy"), "File"),
        "protocol": "TCP",
    },
    misread=(
        (
            {"privileged": "true", "allow_privilege_escalation": "false"},
            "The provider reads an unset allow_privilege_escalation as false, which Kubernetes would refuse "
            "beside privileged at the next update. Write privileged = true by hand and apply it, or revert.",
        ),
        (
            {"automount_service_account_token": "false", "enable_service_links": "false"},
            "The provider reads automount_service_account_token and enable_service_links as false when they "
            "are unset, and a block that said so could take the pods' token away at the next update. Write "
            "the block by hand, with the values that you mean.",
        ),
    ),
    waived={
        "kubernetes_manifest": lambda manifest: [
            f"object.{path}" for path in manifest["computed_fields"] or ()
        ]
    },
    volatile=(
        *_at_keys(_CONTROLLERS_KEYS),
        *(f"kubernetes_manifest.object.{field}" for field in _CONTROLLERS_FIELDS),
        # Code leaves this unset so that an autoscaler may have it.
        "kubernetes_*.replicas",
        "kubernetes_*.ca_bundle",
        "kubernetes_persistent_volume*.claim_ref*",
        "kubernetes_persistent_volume_claim*.storage_class_name",
        "kubernetes_persistent_volume_claim*.volume_name",
        "kubernetes_pod*.node_name",
    ),
    volatile_if={
        "kubernetes_cluster_role*.rule*": _is_aggregated,
        "kubernetes_manifest.object.rules*": _is_aggregated,
        "kubernetes_secret*.data": lambda secret: secret.get("type") == "kubernetes.io/service-account-token",
    },
    consequences={
        "kubernetes_service*.type": ("*.node_port", "*.external_traffic_policy", "*.health_check_node_port"),
        "kubernetes_manifest.object.spec.type": (
            *("*.nodePort", "*.externalTrafficPolicy"),
            *("*.healthCheckNodePort", "*.allocateLoadBalancerNodePorts"),
        ),
        "kubernetes_manifest.*.serviceAccountName": ("*.serviceAccount",),
    },
    delegated=_at_keys(_TOOLS_KEYS),
    identities={
        **dict.fromkeys(("container", "init_container", "containers", "initContainers"), ("name",)),
        **dict.fromkeys(("env", "port", "ports", "volume", "volumes", "webhook", "webhooks"), ("name",)),
        **dict.fromkeys(("subject", "subjects"), ("kind", "name")),
        "volume_mount": ("mount_path",),
        "volumeMounts": ("mountPath",),
    },
    filled={
        **dict.fromkeys(_SECRETS, _keys_from("kubernetes_secret_v1_data")),
        **dict.fromkeys(
            ("kubernetes_config_map", "kubernetes_config_map_v1"), _keys_from("kubernetes_config_map_v1_data")
        ),
    },
    telltales=dict.fromkeys(
        _SECRETS,
        Telltale(
            reason="was written to, and its write-only data can't be compared",
            counter=("metadata", 0, "resource_version"),
            rewrite=_WRITE_ONLY_REVISIONS,
            applies=lambda secret: any(secret.get(name) for name in _WRITE_ONLY_REVISIONS),
        ),
    ),
    blind_spots={
        "kubernetes_*_v1": ("new annotations and labels under kubernetes.io, which the plugin leaves out",),
        "kubernetes_daemon*": ("ephemeral containers, and changes to its running pods",),
        "kubernetes_deployment*": (
            "whether its rollout is paused",
            "ephemeral containers, and changes to its running pods",
        ),
        "kubernetes_stateful_set*": ("ephemeral containers, and changes to its running pods",),
        "kubernetes_service_account*": ("the tokens issued for it",),
    },
)
