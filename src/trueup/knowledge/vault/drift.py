"""Drift in Vault's policies, roles, identities and secrets."""

from datetime import UTC, datetime

from trueup.knowledge.model import Filled, Knowledge, Plain, Sibling, Telltale
from trueup.knowledge.vault.hazards import HAZARDS
from trueup.knowledge.vault.parts import PARTS, SEARCHES


def _filled_by(type: str, link: str, attribute: str) -> Filled:
    sibling = Sibling(type, link, lambda resource: resource[attribute] or ())
    return Filled((sibling,), identify=lambda _, element: element, starts_empty=True)


def _is_deleted(secret: Plain) -> bool:
    """With `delete_version_after`, a version that is still there has a time of deletion too."""
    metadata = secret["metadata"] or {}
    when = metadata.get("deletion_time")
    return metadata.get("destroyed") == "true" or bool(
        when and datetime.fromisoformat(when) <= datetime.now(UTC)
    )


VAULT = Knowledge(
    hazards=HAZARDS,
    parts=PARTS,
    searches=SEARCHES,
    gone_if={
        "vault_kv_secret_v2": _is_deleted,
        "vault_policy": lambda policy: not policy["policy"],
    },
    filled={
        "vault_identity_entity": {
            "policies": _filled_by("vault_identity_entity_policies", "entity_id", "policies")
        },
        "vault_identity_group": {
            "policies": _filled_by("vault_identity_group_policies", "group_id", "policies"),
            **{
                members: _filled_by(f"vault_identity_group_{members}", "group_id", members)
                for members in ("member_entity_ids", "member_group_ids")
            },
        },
    },
    # Vault makes whoever logs in with the group's alias a member.
    volatile_if={"vault_identity_group.member_entity_ids": lambda group: group["type"] == "external"},
    telltales={
        "vault_kv_secret_v2": Telltale(
            reason="was overwritten, and the provider does not read its data back",
            shown=(("metadata", "version"),),
            rewrite=("data_json", "data_json_wo", "data_json_wo_version"),
        )
    },
    blind_spots={
        "vault_approle_auth_backend_role": ("the secret IDs issued for it",),
        "vault_auth_backend": ("its users", "its tune settings, such as max_lease_ttl"),
        "vault_database_secret_backend_connection": ("its password",),
        "vault_generic_endpoint": ("fields that Vault does not give back, such as a password",),
        "vault_generic_secret": ("its data, if disable_read is set",),
        "vault_kv_secret_v2": ("its data, if disable_read is set",),
        "vault_mount": ("the secrets and keys in it that no root manages",),
        "vault_policy": ("the tokens that were issued with it",),
    },
)
