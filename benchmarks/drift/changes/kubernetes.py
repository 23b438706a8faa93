"""Hand changes on Kubernetes, made with kubectl and helm."""

import json
from pathlib import Path

from benchmarks.drift.change import Change, command, created, deleted, edited, in_turn

CHART = str(Path(__file__).parent.parent / "repository" / "charts" / "addon")
BASE = "module.foundation"
POD = ".spec.template.spec"
MAIN = f"{POD}.containers[?(@.name=='main')]"


def kubectl(line, *words):
    return command(f"kubectl --namespace prod {line}", *words)


def read(name, path=".metadata.name"):
    return kubectl(f"get {name} --output", f"jsonpath={{{path}}}")


def patch(name, operation, pointer, value=None, probe=None):
    """The step that edits one field, as `kubectl edit` would, and the probe that reads the field."""
    edit = {"op": operation, "path": pointer} | ({} if value is None else {"value": value})
    path = "".join(f"[{part}]" if part.isdigit() else f".{part}" for part in pointer.split("/")[1:])
    return kubectl(f"patch {name} --type json --patch", json.dumps([edit])), read(name, probe or path)


def delete(name):
    return kubectl(f"delete {name}"), read(name)


def helm(line, *words):
    return command(f"helm --namespace prod {line}", *words)


def app(name, kind, label="this"):
    return f'module.services.module.app["{name}"].kubernetes_{kind}.{label}'


def deployment(name):
    return app(name, "deployment_v1")


def release(name):
    return f'{BASE}.helm_release.addon["{name}"]'


def manifest(name):
    return f'module.services.kubernetes_manifest.this["{name}"]'


WORKLOADS = [
    Change(
        "scale up",
        edited(deployment("api"), "replicas"),
        kubectl("scale deployment/api --replicas 8"),
        read("deployment/api", ".spec.replicas"),
    ),
    Change(
        "scale to zero",
        edited(deployment("worker"), "replicas"),
        kubectl("scale deployment/worker --replicas 0"),
        read("deployment/worker", ".spec.replicas"),
    ),
    Change(
        "set a hotfix image",
        edited(deployment("api"), "image"),
        kubectl("set image deployment/api main=example.com/api:hotfix"),
        read("deployment/api", f"{MAIN}.image"),
    ),
    Change(
        "turn on the debug log",
        edited(deployment("billing"), "env"),
        kubectl("set env deployment/billing LOG_LEVEL=debug"),
        read("deployment/billing", f"{MAIN}.env"),
    ),
    Change(
        "add an environment variable",
        edited(deployment("web"), "env"),
        kubectl("set env deployment/web MAINTENANCE=1"),
        read("deployment/web", f"{MAIN}.env"),
    ),
    Change(
        "raise a memory limit",
        edited(deployment("billing"), "limits"),
        kubectl("set resources deployment/billing --limits memory=2Gi"),
        read("deployment/billing", f"{MAIN}.resources.limits"),
    ),
    Change(
        "remove a liveness probe",
        edited(deployment("worker"), "liveness_probe"),
        *patch("deployment/worker", "remove", "/spec/template/spec/containers/0/livenessProbe"),
    ),
    Change(
        "add a sidecar",
        edited(deployment("web"), "container"),
        *patch(
            "deployment/web",
            "add",
            "/spec/template/spec/containers/0",
            {"name": "debug", "image": "example.com/debug:1"},
            f"{POD}.containers[*].name",
        ),
    ),
    Change(
        "make a container privileged",
        edited(deployment("worker"), "security_context"),
        *patch(
            "deployment/worker",
            "add",
            "/spec/template/spec/containers/0/securityContext",
            {"privileged": True},
            f"{POD}.containers[?(@.securityContext.privileged==true)].name",
        ),
    ),
    Change(
        "pin pods to a node pool",
        edited(deployment("api"), "node_selector"),
        *patch("deployment/api", "add", "/spec/template/spec/nodeSelector", {"pool": "large"}),
    ),
    Change(
        "pause a rollout",
        edited(deployment("billing"), "paused"),
        kubectl("rollout pause deployment/billing"),
        read("deployment/billing", ".spec.paused"),
    ),
    Change(
        "scale a stateful set",
        edited("module.services.kubernetes_stateful_set_v1.queue", "replicas"),
        kubectl("scale statefulset/queue --replicas 5"),
        read("statefulset/queue", ".spec.replicas"),
    ),
    Change(
        "scale a manifest",
        edited(manifest("search"), "replicas"),
        kubectl("scale deployment/search --replicas 6"),
        read("deployment/search", ".spec.replicas"),
    ),
    Change(
        "suspend a cron job",
        edited(app("billing", "cron_job_v1", "cleanup"), "suspend"),
        *patch("cronjob/billing-cleanup", "replace", "/spec/suspend", True),
    ),
    Change(
        "reschedule a cron job",
        edited(app("api", "cron_job_v1", "cleanup"), "schedule"),
        *patch("cronjob/api-cleanup", "replace", "/spec/schedule", "*/5 * * * *"),
    ),
    Change(
        "raise an autoscaler's maximum",
        edited(app("api", "horizontal_pod_autoscaler_v2"), "max_replicas"),
        *patch("hpa/api", "replace", "/spec/maxReplicas", 40),
    ),
    Change(
        "delete an autoscaler", deleted(app("worker", "horizontal_pod_autoscaler_v2")), *delete("hpa/worker")
    ),
    Change("delete a disruption budget", deleted(app("web", "pod_disruption_budget_v1")), *delete("pdb/web")),
    Change(
        "relax a disruption budget",
        edited(app("api", "pod_disruption_budget_v1"), "min_available"),
        *patch("pdb/api", "replace", "/spec/minAvailable", 0),
    ),
]

TRAFFIC_AND_SETTINGS = [
    Change(
        "make a service NodePort",
        edited(app("api", "service_v1"), "type"),
        *patch("service/api", "replace", "/spec/type", "NodePort"),
    ),
    Change(
        "point a service at other pods",
        edited(app("web", "service_v1"), "selector"),
        *patch("service/web", "replace", "/spec/selector/app", "maintenance"),
    ),
    Change(
        "add a debug port to a service",
        edited(app("billing", "service_v1"), "port"),
        *patch(
            "service/billing", "add", "/spec/ports/-", {"name": "debug", "port": 5005}, ".spec.ports[*].port"
        ),
    ),
    Change(
        "raise an ingress timeout",
        edited(app("api", "ingress_v1"), "annotations"),
        kubectl("annotate --overwrite ingress/api nginx.ingress.kubernetes.io/proxy-read-timeout=600"),
        read("ingress/api", ".metadata.annotations"),
    ),
    Change(
        "add an allow list to an ingress",
        edited(app("billing", "ingress_v1"), "annotations"),
        kubectl("annotate ingress/billing nginx.ingress.kubernetes.io/whitelist-source-range=192.0.2.0/24"),
        read("ingress/billing", ".metadata.annotations"),
    ),
    Change(
        "send an ingress elsewhere",
        edited(app("web", "ingress_v1"), "backend"),
        *patch("ingress/web", "replace", "/spec/rules/0/http/paths/0/backend/service/name", "maintenance"),
    ),
    Change(
        "delete a network policy",
        deleted(f'{BASE}.kubernetes_network_policy_v1.deny["Egress"]'),
        *delete("networkpolicy/deny-egress"),
    ),
    Change(
        "open a network policy",
        edited(f'{BASE}.kubernetes_network_policy_v1.deny["Ingress"]', "ingress"),
        *patch("networkpolicy/deny-ingress", "add", "/spec/ingress", [{}]),
    ),
    Change(
        "edit a config map",
        edited(app("api", "config_map_v1"), "data"),
        *patch("configmap/api", "replace", "/data/pool_size", "80"),
    ),
    Change(
        "add a key to a config map",
        edited(app("web", "config_map_v1"), "data"),
        *patch("configmap/web", "add", "/data/banner", "degraded"),
    ),
    Change("delete a config map", deleted(app("worker", "config_map_v1")), *delete("configmap/worker")),
    Change(
        "flip a flag in a manifest",
        edited(manifest("flags"), "checkout"),
        *patch("configmap/flags", "replace", "/data/checkout", "off"),
    ),
    Change(
        "overwrite a secret",
        edited(app("billing", "secret_v1"), "data"),
        *patch("secret/billing", "replace", "/data/token", "c2V0LWJ5LWhhbmQ="),
    ),
    Change(
        "raise a quota",
        edited(f"{BASE}.kubernetes_resource_quota_v1.this", "hard"),
        *patch("resourcequota/quota", "replace", "/spec/hard/services.loadbalancers", "20", ".spec.hard"),
    ),
    Change(
        "delete a limit range",
        deleted(f"{BASE}.kubernetes_limit_range_v1.this"),
        *delete("limitrange/limits"),
    ),
    Change(
        "let volumes grow",
        edited(f"{BASE}.kubernetes_storage_class_v1.fast", "allow_volume_expansion"),
        *patch("storageclass/prod-fast", "add", "/allowVolumeExpansion", True),
    ),
]

ACCESS = [
    Change(
        "lift pod security",
        edited(f"{BASE}.kubernetes_namespace_v1.this", "labels"),
        kubectl("label --overwrite namespace/prod pod-security.kubernetes.io/enforce=privileged"),
        read("namespace/prod", ".metadata.labels"),
    ),
    Change(
        "let viewers read secrets",
        edited(f"{BASE}.kubernetes_cluster_role_v1.viewer", "rule"),
        *patch("clusterrole/prod-viewer", "add", "/rules/0/resources/-", "secrets", ".rules"),
    ),
    Change(
        "let deployers exec",
        edited(f"{BASE}.kubernetes_role_v1.deployer", "rule"),
        *patch(
            "role/deployer",
            "add",
            "/rules/-",
            {"apiGroups": [""], "resources": ["pods/exec"], "verbs": ["create"]},
            ".rules",
        ),
    ),
    Change(
        "add a user to a binding",
        edited(f"{BASE}.kubernetes_role_binding_v1.deployer", "subject"),
        kubectl("set subject rolebinding/deployer --user contractor"),
        read("rolebinding/deployer", ".subjects[*].name"),
    ),
    Change(
        "bind a new cluster-admin",
        created("kubernetes_cluster_role_binding_v1", "break-glass"),
        kubectl("create clusterrolebinding break-glass --clusterrole cluster-admin --user oncall"),
        read("clusterrolebinding/break-glass"),
    ),
    Change(
        "give a service account a cloud role",
        edited(app("worker", "service_account_v1"), "annotations"),
        kubectl("annotate serviceaccount/worker eks.amazonaws.com/role-arn=admin"),
        read("serviceaccount/worker", ".metadata.annotations"),
    ),
    Change(
        "create a debugging deployment",
        created("kubernetes_deployment_v1", "toolbox"),
        kubectl("create deployment toolbox --image example.com/debug:1"),
        read("deployment/toolbox"),
    ),
]

HELM = [
    Change(
        "upgrade a release with more replicas",
        edited(release("ingress"), "values", "revision"),
        helm("upgrade ingress --reuse-values --set replicas=6", CHART),
        read("deployment/ingress", ".spec.replicas"),
    ),
    Change(
        "upgrade a release with a value that the code doesn't set",
        edited(release("metrics"), "values", "revision"),
        helm("upgrade metrics --reuse-values --set tag=hotfix", CHART),
        read("deployment/metrics", f"{MAIN}.image"),
    ),
    Change(
        "roll a release back to a bad revision",
        edited(release("dns"), "values", "revision"),
        in_turn(
            helm("upgrade dns --set replicas=9", CHART),
            helm("upgrade dns --set replicas=2", CHART),
            helm("rollback dns 2"),
        ),
        read("deployment/dns", ".spec.replicas"),
    ),
    Change("uninstall a release", deleted(release("logs")), helm("uninstall logs"), read("deployment/logs")),
    Change(
        "scale a release's deployment with kubectl",
        edited(release("mesh"), "replicas", "manifest", "resources"),
        kubectl("scale deployment/mesh --replicas 0"),
        read("deployment/mesh", ".spec.replicas"),
        blind_spot="kubectl",
    ),
]

CHANGES = WORKLOADS + TRAFFIC_AND_SETTINGS + ACCESS + HELM
