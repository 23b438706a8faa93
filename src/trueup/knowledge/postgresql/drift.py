"""Drift in PostgreSQL's roles, grants, databases and schemas."""

from trueup.knowledge.conditions import always, becomes, gains, hazards, turned_on
from trueup.knowledge.model import Filled, Knowledge, Plain, Risk, Sibling
from trueup.knowledge.parts import DataCall, Member, Part

_POWERFUL_ROLES = (
    *("pg_execute_server_program", "pg_read_server_files", "pg_write_server_files"),
    *("pg_read_all_data", "pg_write_all_data"),
    *("postgres", "rds_superuser", "cloudsqlsuperuser", "azure_pg_admin"),
)
_PRIVILEGES = ("postgresql_grant.privileges", "postgresql_default_privileges.privileges")
_BUILT_IN_SCHEMAS = ("public", "cron", "tiger", "tiger_data", "topology")
"""The schema that every database starts with, and those that common extensions make."""

_HAZARDS = (
    *hazards(Risk.HIGH, "makes the role a superuser", turned_on, "postgresql_role.superuser"),
    *hazards(Risk.HIGH, "lets the role make other roles", turned_on, "postgresql_role.create_role"),
    *hazards(Risk.HIGH, "lets the role copy every database", turned_on, "postgresql_role.replication"),
    *hazards(Risk.HIGH, "lifts row-level security", turned_on, "postgresql_role.bypass_row_level_security"),
    *hazards(Risk.HIGH, "lets the role log in", turned_on, "postgresql_role.login"),
    *hazards(Risk.HIGH, "grants broad access", becomes(*_POWERFUL_ROLES), "postgresql_role.roles"),
    *hazards(Risk.HIGH, "grants another role's rights", gains(), "postgresql_role.roles", "*.assume_role"),
    *hazards(Risk.HIGH, "grants more privileges", gains(), *_PRIVILEGES),
    *hazards(
        Risk.HIGH, "lets the role pass its rights on", turned_on, "*.with_grant_option", "*.with_admin_option"
    ),
    *hazards(Risk.HIGH, "runs with its owner's rights", turned_on, "postgresql_function.security_definer"),
    *hazards(Risk.HIGH, "has another owner", always, "*.owner", "*.server_owner"),
    *hazards(Risk.ELEVATED, "lets the role make databases", turned_on, "postgresql_role.create_database"),
    *hazards(Risk.ELEVATED, "gives the role the rights of its groups", turned_on, "postgresql_role.inherit"),
    *hazards(Risk.ELEVATED, "never expires", becomes("infinity"), "postgresql_role.valid_until"),
    *hazards(Risk.ELEVATED, "publishes more", gains(), "postgresql_publication.*tables"),
    *hazards(Risk.ELEVATED, "runs other code", always, "postgresql_function.body"),
)

_MEMBERSHIPS = Filled(
    (Sibling("postgresql_grant_role", "role", lambda grant: [grant["grant_role"]]),),
    identify=lambda _, role: role,
    starts_empty=True,
)

_SCHEMAS = Part(
    name="schemas",
    type="postgresql_schema",
    lookup=DataCall("postgresql_schemas", lambda database: {"database": database["name"]}),
    members=lambda database, reply: [
        Member(f"{database['name']}.{name}", name)
        for name in reply["schemas"] or ()
        if name not in _BUILT_IN_SCHEMAS
    ],
    managed_by={"postgresql_schema": lambda schema: [f"{schema['database']}.{schema['name']}"]},
    applies=lambda database: database["allow_connections"],
)


def _covers_several(grant: Plain) -> bool:
    """A read of such a grant gives the privileges of the first object that differs from the state."""
    is_in_schema = grant["object_type"] in ("table", "sequence", "function", "procedure", "routine")
    return is_in_schema and len(grant["objects"] or ()) != 1


POSTGRESQL = Knowledge(
    hazards=_HAZARDS,
    filled={"postgresql_role": {"roles": _MEMBERSHIPS}},
    sampled={"postgresql_grant.privileges": _covers_several},
    parts={"postgresql_database": (_SCHEMAS,)},
    blind_spots={
        "postgresql_role": (
            "its password",
            "grants that no postgresql_grant covers",
            "most settings made with ALTER ROLE SET, such as work_mem",
            "roles that no root manages",
        ),
        "postgresql_database": (
            "grants to roles that no postgresql_grant names, such as PUBLIC",
            "its settings, its tables and extensions that no root manages",
        ),
        "postgresql_schema": ("grants to roles that no postgresql_grant names, such as PUBLIC",),
        "postgresql_grant": ("the grant option",),
        "postgresql_default_privileges": ("the grant option",),
    },
)
