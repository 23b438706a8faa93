"""The changes to Vault's objects that widen access or weaken a protection. The first that applies counts."""

import re
from typing import Any

from trueup.knowledge.conditions import (
    always,
    becomes,
    gains,
    hazards,
    limit_raised,
    loses,
    turned_off,
    turned_on,
)
from trueup.knowledge.model import Condition, Risk

_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*+")|(?:#|//).*')
_PATH_OR_RIGHTS = re.compile(
    r'"(?P<path>[^"\n]*+)"\s*+:?\s*+\{|\bcapabilities"?\s*+[=:]\s*+\[(?P<list>[^\]]*+)'
    r'|\bpolicy"?\s*+[=:]\s*+(?P<word>"\w++")'
)
_POLICY = ("vault_policy.policy", "vault_policy")
_POLICY_NAMES = ("*.policies", "*.token_policies", "*.allowed_policies*")


def _rights(policy: Any) -> list[tuple[str, str]]:
    """The pairs of a path and a capability in a policy, which is HCL or JSON."""
    text = policy.get("policy") if isinstance(policy, dict) else policy
    path, rights = "", []
    for match in _PATH_OR_RIGHTS.finditer(_COMMENT.sub(lambda kept: kept[1] or "", text or "")):
        if match["path"] is not None:
            path = match["path"]
        else:
            rights += [(path, name) for name in re.findall(r"\w+", match["list"] or match["word"] or "")]
    return rights


def _grants(paths: str = "", capability: str = "") -> Condition:
    """Applies if a policy newly allows something, or this capability, on a path that matches."""

    def counts(right: tuple[str, str]) -> bool:
        return right[1] != "deny" and capability in ("", right[1]) and bool(re.match(paths, right[0]))

    return lambda state, live: gains(counts)(_rights(state), _rights(live))


def _denies_less(state: Any, live: Any) -> bool:
    return live is not None and gains(lambda right: right[1] == "deny")(_rights(live), _rights(state))


def _is_less_bound(state: Any, live: Any) -> bool:
    """A list of who may log in binds nobody once it is empty."""
    return bool(state) and (not live or gains()(state, live))


HAZARDS = (
    *hazards(Risk.HIGH, "grants sudo", _grants(capability="sudo"), *_POLICY),
    *hazards(
        Risk.HIGH,
        "grants a new right on every path of a mount, or of all mounts",
        _grants(r"([^/]*/((meta)?data/)?)?[*+]"),
        *_POLICY,
    ),
    *hazards(Risk.HIGH, "reaches Vault's own settings", _grants(r"(sys|auth|identity)/"), *_POLICY),
    *hazards(Risk.HIGH, "grants more policies", gains(), *_POLICY_NAMES),
    *hazards(Risk.HIGH, "lifts a ban on policies", loses, "*.disallowed_policies*"),
    *hazards(Risk.HIGH, "has more members", gains(), "*.member_entity_ids", "*.member_group_ids"),
    *hazards(Risk.HIGH, "stands for another identity", always, "vault_identity_*_alias.canonical_id"),
    *hazards(Risk.HIGH, "lets more callers log in", _is_less_bound, "*.bound_*", "*_bound_cidrs"),
    *hazards(Risk.HIGH, "logs in without a secret ID", turned_off, "*.bind_secret_id"),
    *hazards(Risk.HIGH, "lets the key leave Vault", turned_on, "*.exportable", "*.allow_plaintext_backup"),
    *hazards(Risk.HIGH, "signs any name", turned_on, "*.allow_any_name"),
    *hazards(Risk.HIGH, "signs for any user", becomes("*"), "*.allowed_users"),
    *hazards(Risk.HIGH, "stops the audit log", turned_off, "vault_audit"),
    *hazards(Risk.HIGH, "adds a way to log in", turned_on, "vault_auth_backend", "vault_auth_backend.*roles"),
    *hazards(Risk.ELEVATED, "allows more", _grants(), *_POLICY),
    *hazards(Risk.ELEVATED, "denies less", _denies_less, "vault_policy.policy"),
    *hazards(
        Risk.ELEVATED,
        "signs more names",
        gains(),
        *("*.allowed_domains", "*.allow_subdomains", "*.allow_glob_domains", "*.allow_bare_domains"),
    ),
    *hazards(
        Risk.ELEVATED, "lets credentials last longer", limit_raised, "*ttl", "*_ttl_seconds", "*_num_uses"
    ),
    *hazards(Risk.ELEVATED, "lets tokens be renewed for ever", turned_on, "*.token_period"),
    *hazards(Risk.ELEVATED, "lets the key be deleted", turned_on, "*.deletion_allowed"),
    *hazards(Risk.ELEVATED, "enables the identity again", turned_off, "vault_identity_entity.disabled"),
    *hazards(Risk.ELEVATED, "writes values to the audit log in clear", gains(), "*.audit_non_hmac_*"),
    *hazards(Risk.ELEVATED, "turns a protection off", turned_off, "*.cas_required", "*.enforce_hostnames"),
)
