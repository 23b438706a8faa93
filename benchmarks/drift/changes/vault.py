"""Hand changes on Vault, made with its command."""

import httpx

from benchmarks.drift.change import Change, added, command, created, deleted, edited

BASE, SERVICES = "module.foundation", "module.services"
SUDO = 'path "sys/*" {\n  capabilities = ["read", "update", "sudo"]\n}\n'
READ_ALL = 'path "prod-secrets/*" {\n  capabilities = ["read", "list"]\n}\n'
SHORT_PASSWORDS = 'length = 8\nrule "charset" {\n  charset = "abcdefgh"\n}\n'


def read(path, field):
    """A probe. It asks the API, because the `vault` command is slow to start."""

    def run(variables):
        url, token = f"{variables['VAULT_ADDR']}/v1/{path}", {"X-Vault-Token": variables["VAULT_TOKEN"]}
        reply = httpx.get(url, headers=token, trust_env=False)
        return None if reply.status_code == 404 else reply.raise_for_status().json()["data"].get(field)

    return run


def write(path, field, value, *more):
    """The step that writes one field, and the probe that reads it."""
    return command(f"vault write {path}", f"{field}={value}", *more), read(path, field)


def delete(path, field):
    return command(f"vault delete {path}"), read(path, field)


def kv(action, name, *pairs):
    return command(f"vault kv {action} prod-secrets/{name}", *pairs), read(
        f"prod-secrets/data/{name}", "data"
    )


def of_service(kind, name):
    return f'{SERVICES}.vault_{kind}.service["{name}"]'


def approle(name):
    return of_service("approle_auth_backend_role", name)


CHANGES = [
    Change(
        "put sudo in a policy",
        edited(f'{BASE}.vault_policy.team["operators"]', "policy"),
        *write("sys/policies/acl/prod-operators", "policy", SUDO),
    ),
    Change(
        "let a service read every secret",
        edited(of_service("policy", "api"), "policy"),
        *write("sys/policies/acl/prod-api", "policy", READ_ALL),
    ),
    Change(
        "delete a policy",
        deleted(f'{BASE}.vault_policy.team["auditors"]'),
        *delete("sys/policies/acl/prod-auditors", "policy"),
    ),
    Change(
        "create a policy",
        created("vault_policy", "break-glass"),
        *write("sys/policies/acl/break-glass", "policy", SUDO),
    ),
    Change(
        "give a role another policy",
        edited(approle("api"), "token_policies"),
        *write("auth/prod-approle/role/api", "token_policies", "prod-api,prod-operators"),
    ),
    Change(
        "lengthen a role's tokens",
        edited(approle("billing"), "token_ttl"),
        *write("auth/prod-approle/role/billing", "token_ttl", "12h"),
    ),
    Change(
        "let a role log in from anywhere",
        edited(approle("billing"), "secret_id_bound_cidrs"),
        *write("auth/prod-approle/role/billing", "secret_id_bound_cidrs", "0.0.0.0/0"),
    ),
    Change(
        "delete a role",
        deleted(approle("worker")),
        *delete("auth/prod-approle/role/worker", "token_policies"),
    ),
    Change(
        "add a role to an auth method",
        added(f"{BASE}.vault_auth_backend.approle", "debugging"),
        *write("auth/prod-approle/role/debugging", "token_policies", "prod-operators"),
        blind_spot="roles",
    ),
    Change(
        "tune an auth method",
        edited(f"{BASE}.vault_auth_backend.approle", "tune"),
        *write("sys/auth/prod-approle/tune", "max_lease_ttl", "720h"),
    ),
    Change(
        "tune a mount",
        edited(f'{BASE}.vault_mount.engine["pki"]', "max_lease_ttl_seconds"),
        *write("sys/mounts/prod-pki/tune", "max_lease_ttl", "8760h"),
    ),
    Change(
        "overwrite a secret",
        edited(of_service("kv_secret_v2", "api"), "data_json", "data", "metadata", "version"),
        *kv("put", "api", "token=set-by-hand"),
    ),
    Change("delete a secret", deleted(of_service("kv_secret_v2", "worker")), *kv("delete", "worker")),
    Change(
        "overwrite a write-only secret",
        edited(f"{SERVICES}.vault_kv_secret_v2.signing", "data_json_wo", "metadata", "version"),
        *kv("put", "signing", "token=set-by-hand"),
    ),
    Change(
        "overwrite an unversioned secret",
        edited(f"{SERVICES}.vault_generic_secret.mail", "data_json", "data"),
        *write("prod-kv/mail", "token", "set-by-hand"),
    ),
    Change(
        "let a key be deleted",
        edited(of_service("transit_secret_backend_key", "billing"), "deletion_allowed"),
        command("vault write prod-transit/keys/billing/config deletion_allowed=true"),
        read("prod-transit/keys/billing", "deletion_allowed"),
    ),
    Change(
        "let a certificate role issue any name",
        edited(f"{SERVICES}.vault_pki_secret_backend_role.internal", "allow_any_name"),
        command("vault patch prod-pki/roles/internal allow_any_name=true"),
        read("prod-pki/roles/internal", "allow_any_name"),
    ),
    Change(
        "give a group another policy",
        edited(f"{BASE}.vault_identity_group.operators", "policies"),
        *write("identity/group/name/prod-operators", "policies", "prod-operators,prod-billing"),
    ),
    Change(
        "disable an entity",
        edited(f"{BASE}.vault_identity_entity.ci", "disabled"),
        *write("identity/entity/name/prod-ci", "disabled", "true"),
    ),
    Change(
        "widen a token role",
        edited(f"{BASE}.vault_token_auth_backend_role.ci", "allowed_policies"),
        *write("auth/token/roles/prod-ci", "allowed_policies", "prod-operators,prod-billing"),
    ),
    Change(
        "weaken a password policy",
        edited(f"{BASE}.vault_password_policy.this", "policy"),
        *write("sys/policies/password/prod", "policy", SHORT_PASSWORDS),
    ),
    Change(
        "raise a rate limit",
        edited(f"{BASE}.vault_quota_rate_limit.transit", "rate"),
        *write("sys/quotas/rate-limit/prod-transit", "rate", "50000", "path=prod-transit/"),
    ),
]
