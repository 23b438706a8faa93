"""The changes to Kubernetes objects that widen access or weaken a protection. The first that applies counts.

Each field is named twice: as a resource such as `kubernetes_deployment_v1` has it, and as a manifest does.
"""

from typing import Any

from trueup.knowledge.conditions import (
    always,
    anywhere,
    becomes,
    fields_named,
    gains,
    hazards,
    items,
    loses,
    turned_off,
)
from trueup.knowledge.model import Condition, Hazard, Risk

_ADMIN_ROLES = ("cluster-admin", "admin", "edit")
_ROLE_RULES = ("kubernetes_*role*.rule*", "kubernetes_manifest.object.rules*")
_POD_SECURITY = '*labels*"pod-security.kubernetes.io/enforce"*'
_POD_SECURITY_LEVELS = ("privileged", "baseline", "restricted")


def _in_fields(risk: Risk, reason: str, applies: Condition, *fields: str) -> list[Hazard]:
    return anywhere(risk, reason, applies, "kubernetes_*", *fields)


def _is_admin_role(reference: Any) -> bool:
    return isinstance(reference, dict) and reference.get("name") in _ADMIN_ROLES


def _is_filled(value: Any) -> bool:
    """A manifest's object has every field that its kind may have, with nothing in those that are unset."""
    return any(map(_is_filled, value.values())) if isinstance(value, dict) else bool(value)


def _has_open_service(state: Any, live: Any) -> bool:
    return becomes("NodePort", "LoadBalancer")(*(list(fields_named("type", side)) for side in (state, live)))


def _relaxes_pod_security(state: Any, live: Any) -> bool:
    before, after = (
        _POD_SECURITY_LEVELS.index(level) if level in _POD_SECURITY_LEVELS else 0 for level in (state, live)
    )
    return after < before


def _is_zero(state: Any, live: Any) -> bool:
    return str(live) == "0"


def _loses_one(state: Any, live: Any) -> bool:
    return len(items(live)) < len(items(state))


HAZARDS = (
    *_in_fields(Risk.HIGH, "grants an administrator's role", gains(_is_admin_role), "role_ref", "roleRef"),
    *hazards(Risk.HIGH, "grants an administrator's role", becomes(*_ADMIN_ROLES), "*.role[_R]*ef*.name"),
    *hazards(
        Risk.HIGH, "gives the role to someone else", gains(), "*binding*.subject*", "*.object.subjects*"
    ),
    *_in_fields(Risk.HIGH, "allows actions by wildcard", becomes("*"), "verbs"),
    *_in_fields(
        Risk.HIGH, "lets its holders gain rights", becomes("bind", "escalate", "impersonate"), "verbs"
    ),
    *_in_fields(
        Risk.HIGH,
        "reaches secrets or containers",
        becomes("*", "secrets", "pods/exec", "nodes/proxy"),
        "resources",
    ),
    *hazards(Risk.HIGH, "lifts a limit to named objects", turned_off, "*.resource_names", "*.resourceNames"),
    *_in_fields(Risk.HIGH, "runs a privileged container", becomes(True), "privileged"),
    *_in_fields(
        Risk.HIGH,
        "shares the node's network or processes",
        becomes(True),
        *("host_network", "host_pid", "host_ipc", "hostNetwork", "hostPID", "hostIPC"),
    ),
    *_in_fields(Risk.HIGH, "mounts the node's files", gains(_is_filled), "host_path", "hostPath"),
    *hazards(Risk.HIGH, "mounts the node's files", gains(), "*.host[_P]*ath*.path"),
    *_in_fields(Risk.HIGH, "adds Linux capabilities", gains(), "add"),
    *hazards(Risk.HIGH, "runs as root", _is_zero, "*.run_as_user", "*.runAsUser"),
    *hazards(Risk.HIGH, "relaxes pod security", _relaxes_pod_security, _POD_SECURITY),
    *hazards(Risk.HIGH, "opens a service outside the cluster", becomes("NodePort", "LoadBalancer"), "*.type"),
    *hazards(
        Risk.HIGH,
        "opens a service outside the cluster",
        _has_open_service,
        *("kubernetes_service", "kubernetes_service_v1", "kubernetes_manifest"),
    ),
    *_in_fields(Risk.HIGH, "opens a service outside the cluster", gains(), "external_ips", "externalIPs"),
    *hazards(
        Risk.HIGH,
        "lets more traffic in",
        lambda state, live: not live or gains()(state, live),
        *("*.load_balancer_source_ranges", "*.loadBalancerSourceRanges"),
    ),
    *hazards(
        Risk.HIGH,
        "changes what traffic is let in",
        always,
        *("kubernetes_network_policy*.ingress*", "kubernetes_manifest.object.spec.ingress*"),
    ),
    *hazards(Risk.HIGH, "lifts a network policy", loses, "*.policy_types", "*.policyTypes"),
    *hazards(Risk.ELEVATED, "allows more", gains(_is_filled), *_ROLE_RULES),
    *_in_fields(Risk.ELEVATED, "grants a role", gains(_is_filled), "role_ref", "roleRef"),
    *hazards(
        Risk.ELEVATED,
        "changes what a network policy covers",
        always,
        *("kubernetes_network_policy*.spec*", "*.object.spec.egress*", "*.object.spec.podSelector*"),
    ),
    *hazards(
        Risk.ELEVATED, "runs as another account", always, "*.service_account_name", "*.serviceAccountName"
    ),
    *hazards(
        Risk.ELEVATED,
        "takes a cloud identity",
        gains(),
        *('*"eks.amazonaws.com/role-arn"*', '*"iam.gke.io/gcp-service-account"*'),
    ),
    *hazards(
        Risk.ELEVATED,
        "allows more to a container",
        becomes(True),
        *("*.allow_privilege_escalation", "*.allowPrivilegeEscalation"),
        *("*.automount_service_account_token", "*.automountServiceAccountToken"),
    ),
    *hazards(
        Risk.ELEVATED,
        "turns a protection off",
        turned_off,
        *("*.run_as_non_root", "*.runAsNonRoot", "*.read_only_root_filesystem", "*.readOnlyRootFilesystem"),
    ),
    *hazards(Risk.ELEVATED, "turns a protection off", _loses_one, "*.security_context", "*.drop", "*.tls"),
    *hazards(
        Risk.ELEVATED, "admits what it can't check", becomes("Ignore"), "*.failure_policy", "*.failurePolicy"
    ),
    *hazards(
        Risk.ELEVATED,
        "deletes the data with the claim",
        becomes("Delete"),
        "*reclaim_policy",
        "*eclaimPolicy",
    ),
    *hazards(Risk.ELEVATED, "stops every pod", _is_zero, "*.replicas"),
    *hazards(Risk.ELEVATED, "is suspended", becomes(True), "*.suspend", "*.paused"),
)
