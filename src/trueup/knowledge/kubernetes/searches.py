"""How to find the Kubernetes objects that no state has, through the `kubernetes_resources` data source."""

from collections.abc import Iterator

from trueup.knowledge.model import Plain
from trueup.knowledge.parts import DataCall, Member, Part, Scopes

_SYSTEM_NAMESPACES = ("kube-node-lease", "kube-public", "kube-system")
_SYSTEM_PREFIXES = ("system:", "kubeadm:", "eks:")
_SYSTEM_LABELS = (
    "kubernetes.io/bootstrapping",
    "addonmanager.kubernetes.io/mode",
    "eks.amazonaws.com/component",
)
_BUILT_IN = {
    ("ConfigMap", "kube-root-ca.crt"),
    ("ServiceAccount", "default"),
    *(("Namespace", name) for name in ("default", *_SYSTEM_NAMESPACES)),
}
_GENERATED_SECRETS = ("helm.sh/release.v1", "bootstrap.kubernetes.io/token")
_LEFT_OUT = "unmanaged custom resources, and unmanaged objects in the kube-* namespaces"
_RBAC = "rbac.authorization.k8s.io/v1"

_NAMESPACES = Scopes(
    DataCall("kubernetes_all_namespaces"),
    lambda reply: [
        {"namespace": name} for name in reply["namespaces"] or () if name not in _SYSTEM_NAMESPACES
    ],
)


def _is_made_by_the_cluster(kind: str, item: Plain) -> bool:
    metadata = item["metadata"]
    name, namespace = metadata["name"], metadata.get("namespace")
    return bool(
        metadata.get("ownerReferences")
        or (kind, name) in _BUILT_IN
        or (kind, namespace, name) == ("Service", "default", "kubernetes")
        or (kind == "Secret" and item.get("type") in _GENERATED_SECRETS)
        # These hold the states of the kubernetes backend, with their journals and history.
        or (kind == "Secret" and not {"tfstate", "trueupState"}.isdisjoint(metadata.get("labels") or ()))
        or (kind == "PriorityClass" and name.startswith("system-"))
        or ("Role" in kind and name.startswith(_SYSTEM_PREFIXES))
        or any((metadata.get("labels") or {}).get(label) for label in _SYSTEM_LABELS)
    )


def _id(namespace: str | None, name: str) -> str:
    return f"{namespace}/{name}" if namespace else name


def _search(api_version: str, kind: str, type: str, *other_types: str, namespaced: bool = True) -> Part:
    def members(_: Plain, reply: Plain) -> Iterator[Member]:
        for item in reply["objects"] or ():
            if not _is_made_by_the_cluster(kind, item):
                metadata = item["metadata"]
                notes = metadata.get("annotations") or {}
                release = notes.get("meta.helm.sh/release-namespace"), notes.get("meta.helm.sh/release-name")
                aliases = (f"release {release[0]}/{release[1]}",) if all(release) else ()
                id = _id(metadata.get("namespace"), metadata["name"])
                yield Member(id, id, aliases=aliases)

    def own_id(metadata: Plain) -> str:
        return _id(
            (metadata.get("namespace") or "default") if namespaced else None, metadata.get("name") or ""
        )

    def of_typed(resource: Plain) -> list[str]:
        return [own_id(metadata) for metadata in resource["metadata"]]

    def of_manifest(resource: Plain) -> list[str]:
        manifest = resource["manifest"] or {}
        # A state has the manifest beside its type, and a plan has it bare.
        manifest = manifest if "kind" in manifest else manifest.get("value") or {}
        return [own_id(manifest.get("metadata") or {})] if manifest.get("kind") == kind else []

    def of_release(release: Plain) -> list[str]:
        made_namespace = [release["namespace"]] if kind == "Namespace" and release["create_namespace"] else []
        return [f"release {release['namespace']}/{release['name']}", *made_namespace]

    return Part(
        type,
        type,
        DataCall("kubernetes_resources", lambda scope: {"api_version": api_version, "kind": kind, **scope}),
        members,
        {
            **dict.fromkeys((type, type.rpartition("_v")[0], *other_types), of_typed),
            "kubernetes_manifest": of_manifest,
            "kubectl_manifest": lambda resource: [own_id(resource)] if resource["kind"] == kind else [],
            "helm_release": of_release,
        },
        leaves_out=_LEFT_OUT if kind == "Namespace" else "",
        scopes=_NAMESPACES if namespaced else None,
    )


SEARCHES = (
    _search("v1", "Namespace", "kubernetes_namespace_v1", namespaced=False),
    _search(_RBAC, "ClusterRole", "kubernetes_cluster_role_v1", namespaced=False),
    _search(_RBAC, "ClusterRoleBinding", "kubernetes_cluster_role_binding_v1", namespaced=False),
    _search("networking.k8s.io/v1", "IngressClass", "kubernetes_ingress_class_v1", namespaced=False),
    _search("scheduling.k8s.io/v1", "PriorityClass", "kubernetes_priority_class_v1", namespaced=False),
    _search("storage.k8s.io/v1", "StorageClass", "kubernetes_storage_class_v1", namespaced=False),
    *(
        _search(
            "admissionregistration.k8s.io/v1",
            f"{effect.title()}WebhookConfiguration",
            f"kubernetes_{effect}_webhook_configuration_v1",
            namespaced=False,
        )
        for effect in ("mutating", "validating")
    ),
    _search("v1", "ConfigMap", "kubernetes_config_map_v1"),
    _search("v1", "LimitRange", "kubernetes_limit_range_v1"),
    _search("v1", "PersistentVolumeClaim", "kubernetes_persistent_volume_claim_v1"),
    _search("v1", "Pod", "kubernetes_pod_v1"),
    _search("v1", "ResourceQuota", "kubernetes_resource_quota_v1"),
    _search("v1", "Secret", "kubernetes_secret_v1"),
    _search("v1", "Service", "kubernetes_service_v1"),
    _search("v1", "ServiceAccount", "kubernetes_service_account_v1"),
    _search("apps/v1", "DaemonSet", "kubernetes_daemon_set_v1", "kubernetes_daemonset"),
    _search("apps/v1", "Deployment", "kubernetes_deployment_v1"),
    _search("apps/v1", "StatefulSet", "kubernetes_stateful_set_v1"),
    _search(
        "autoscaling/v2",
        "HorizontalPodAutoscaler",
        "kubernetes_horizontal_pod_autoscaler_v2",
        "kubernetes_horizontal_pod_autoscaler_v1",
    ),
    _search("batch/v1", "CronJob", "kubernetes_cron_job_v1"),
    _search("batch/v1", "Job", "kubernetes_job_v1"),
    _search("networking.k8s.io/v1", "Ingress", "kubernetes_ingress_v1"),
    _search("networking.k8s.io/v1", "NetworkPolicy", "kubernetes_network_policy_v1"),
    _search("policy/v1", "PodDisruptionBudget", "kubernetes_pod_disruption_budget_v1"),
    _search(_RBAC, "Role", "kubernetes_role_v1"),
    _search(_RBAC, "RoleBinding", "kubernetes_role_binding_v1"),
)
