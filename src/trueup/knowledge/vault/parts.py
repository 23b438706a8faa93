"""How to find what was added to Vault by hand. Its provider has no list calls, so data sources serve."""

from collections.abc import Collection, Iterable

from trueup.knowledge.model import Plain
from trueup.knowledge.parts import DataCall, Member, Part

_AUTH_ROLES = {
    "approle": "vault_approle_auth_backend_role",
    "aws": "vault_aws_auth_backend_role",
    "jwt": "vault_jwt_auth_backend_role",
    "kubernetes": "vault_kubernetes_auth_backend_role",
    "oidc": "vault_jwt_auth_backend_role",
}
_ENGINE_ROLES = {
    "database": "vault_database_secret_backend_role",
    "pki": "vault_pki_secret_backend_role",
    "ssh": "vault_ssh_secret_backend_role",
}
_MOUNTS = (
    "vault_mount",
    "vault_database_secrets_mount",
    *(
        f"vault_{engine}_secret_backend"
        for engine in ("aws", "azure", "consul", "gcp", "kubernetes", "ldap", "mongodbatlas", "rabbitmq")
    ),
)
_AUTH_METHODS = (
    "vault_auth_backend",
    *(f"vault_{method}_auth_backend" for method in ("gcp", "github", "jwt", "ldap", "okta", "saml")),
)
_WRITES_ANY_PATH = ("vault_generic_endpoint", "vault_generic_secret")


def _id(resource: Plain) -> list[str]:
    return [resource["id"].strip("/")]


def _roles(kind: str, type: str, folder: str) -> Part:
    """The roles of a mount of one kind. `folder` is where they are listed, with `{}` for the mount's path."""

    def path(mount: Plain) -> str:
        return folder.format(mount["path"].strip("/"))

    return Part(
        name="roles",
        type=type,
        lookup=DataCall(
            "vault_kv_secrets_list", lambda mount: {"path": path(mount)}, when_empty="no secrets found"
        ),
        members=lambda mount, reply: [Member(f"{path(mount)}/{name}", name) for name in reply["names"] or ()],
        managed_by=dict.fromkeys((type, *_WRITES_ANY_PATH), _id),
        # An import ID can't name a namespace.
        applies=lambda mount: mount["type"] == kind and not mount.get("namespace"),
    )


def _table(path: str, types: tuple[str, ...], built_in: Collection[str] = ()) -> Part:
    """A search of one of the tables that have a key for each mounted path."""

    def members(_: Plain, reply: Plain) -> Iterable[Member]:
        paths = (key.strip("/") for key in reply["data"] or () if key.endswith("/"))
        return [Member(mounted, mounted) for mounted in paths if mounted not in built_in]

    lookup = DataCall("vault_generic_secret", lambda _: {"path": path})
    return Part(types[0], types[0], lookup, members, dict.fromkeys(types, _id))


_LOGIN_ROLES = tuple(_roles(kind, type, "auth/{}/role") for kind, type in _AUTH_ROLES.items())

PARTS = {
    "vault_auth_backend": _LOGIN_ROLES,
    "vault_jwt_auth_backend": _LOGIN_ROLES,
    "vault_mount": tuple(_roles(kind, type, "{}/roles") for kind, type in _ENGINE_ROLES.items()),
}

SEARCHES = (
    Part(
        name="vault_policy",
        type="vault_policy",
        lookup=DataCall("vault_kv_secrets_list", lambda _: {"path": "sys/policies/acl"}),
        members=lambda _, reply: [
            Member(name, name)
            for name in reply["names"]
            if name not in ("default", "default-ceiling", "root")
        ],
        managed_by={"vault_policy": lambda policy: [policy["name"].lower()]},
    ),
    _table("sys/auth", _AUTH_METHODS, built_in=("token",)),
    _table("sys/mounts", _MOUNTS, built_in=("agent-registry", "cubbyhole", "identity", "sys")),
    _table("sys/audit", ("vault_audit",)),
)
