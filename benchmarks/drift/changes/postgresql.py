"""Hand changes on PostgreSQL, made with psql."""

from benchmarks.drift.change import Change, added, command, created, deleted, edited

# A password given as its hash is stored as it is, so a probe can tell it from any other.
HASH = "md5" + "0123456789abcdef" * 2
SERVICES = "module.services"


def sql(statement, database="prod_shop"):
    return command("psql --no-psqlrc --tuples-only --no-align --dbname", database, "--command", statement)


def login(name):
    return f'module.foundation.postgresql_role.login["{name}"]'


def database(name):
    return f'module.foundation.postgresql_database.this["{name}"]'


def alter_role(name, clause, column):
    return sql(f"ALTER ROLE prod_{name} {clause}"), sql(
        f"SELECT {column} FROM pg_authid WHERE rolname = 'prod_{name}'"
    )


def set_for_role(name, setting, value):
    probe = f"SELECT 1 FROM pg_roles WHERE rolname = 'prod_{name}' AND '{setting}={value}' = ANY(rolconfig)"
    return sql(f"ALTER ROLE prod_{name} SET {setting} = '{value}'"), sql(probe)


def of_database(name, column):
    return sql(f"SELECT {column} FROM pg_database WHERE datname = 'prod_{name}'")


def member(name, group):
    return sql(f"SELECT pg_has_role('prod_{name}', '{group}', 'MEMBER')")


def may(role, kind, name, privilege):
    return sql(f"SELECT has_{kind}_privilege('{role}', '{name}', '{privilege}')")


CHANGES = [
    Change(
        "make a role SUPERUSER",
        edited(login("support"), "superuser"),
        *alter_role("support", "SUPERUSER", "rolsuper"),
    ),
    Change(
        "let a role create databases",
        edited(login("analyst"), "create_database"),
        *alter_role("analyst", "CREATEDB", "rolcreatedb"),
    ),
    Change(
        "let a role bypass row security",
        edited(login("etl"), "bypass_row_level_security"),
        *alter_role("etl", "BYPASSRLS", "rolbypassrls"),
    ),
    Change(
        "lock a role out", edited(login("worker"), "login"), *alter_role("worker", "NOLOGIN", "rolcanlogin")
    ),
    Change(
        "raise a role's connection limit",
        edited(login("api"), "connection_limit"),
        *alter_role("api", "CONNECTION LIMIT 500", "rolconnlimit"),
    ),
    Change(
        "expire a role",
        edited(login("analyst"), "valid_until"),
        *alter_role("analyst", "VALID UNTIL '2020-01-01'", "coalesce(rolvaliduntil, 'infinity')"),
    ),
    Change(
        "reset a password",
        edited(login("billing"), "password"),
        *alter_role("billing", f"PASSWORD '{HASH}'", f"rolpassword = '{HASH}'"),
    ),
    Change(
        "lift a statement timeout",
        edited(login("etl"), "statement_timeout"),
        *set_for_role("etl", "statement_timeout", "0"),
    ),
    Change(
        "give a role more work_mem",
        edited(login("api"), "work_mem"),
        *set_for_role("api", "work_mem", "1GB"),
        blind_spot="settings other than",
    ),
    Change(
        "add a role to the writers",
        edited(login("analyst"), "roles"),
        sql("GRANT prod_writers TO prod_analyst"),
        member("analyst", "prod_writers"),
    ),
    Change(
        "take a role out of the readers",
        edited(login("worker"), "roles"),
        sql("REVOKE prod_readers FROM prod_worker"),
        member("worker", "prod_readers"),
    ),
    Change(
        "drop a role",
        deleted(login("legacy")),
        sql("DROP ROLE prod_legacy"),
        sql("SELECT to_regrole('prod_legacy')"),
    ),
    Change(
        "create a role",
        created("postgresql_role", "oncall"),
        sql("CREATE ROLE oncall LOGIN CREATEROLE"),
        sql("SELECT to_regrole('oncall')"),
    ),
    Change(
        "raise a database's connection limit",
        edited(database("shop"), "connection_limit"),
        sql("ALTER DATABASE prod_shop CONNECTION LIMIT 900"),
        of_database("shop", "datconnlimit"),
    ),
    Change(
        "hand a database to another role",
        edited(database("reports"), "owner"),
        sql("ALTER DATABASE prod_reports OWNER TO prod_etl"),
        of_database("reports", "datdba::regrole"),
    ),
    Change(
        "let readers delete",
        edited(f"{SERVICES}.postgresql_grant.read", "privileges"),
        sql("GRANT DELETE ON customers TO prod_readers"),
        may("prod_readers", "table", "customers", "DELETE"),
    ),
    Change(
        "stop writers inserting",
        edited(f"{SERVICES}.postgresql_grant.write", "privileges"),
        sql("REVOKE INSERT ON orders FROM prod_writers"),
        may("prod_writers", "table", "orders", "INSERT"),
    ),
    Change(
        "let readers create tables",
        edited(f"{SERVICES}.postgresql_grant.usage", "privileges"),
        sql("GRANT CREATE ON SCHEMA public TO prod_readers"),
        may("prod_readers", "schema", "public", "CREATE"),
    ),
    Change(
        "grant a table straight to a login",
        added(login("billing"), "customers", "postgresql_grant"),
        sql("GRANT UPDATE ON customers TO prod_billing"),
        may("prod_billing", "table", "customers", "UPDATE"),
        blind_spot="privileges",
    ),
    Change(
        "widen default privileges",
        edited(f"{SERVICES}.postgresql_default_privileges.read", "privileges"),
        sql(
            "ALTER DEFAULT PRIVILEGES FOR ROLE prod_owner IN SCHEMA public "
            "GRANT UPDATE ON TABLES TO prod_readers"
        ),
        sql("SELECT defaclacl FROM pg_default_acl"),
    ),
    Change(
        "hand a schema to another role",
        edited(f'{SERVICES}.postgresql_schema.this["audit"]', "owner"),
        sql("ALTER SCHEMA audit OWNER TO prod_etl"),
        sql("SELECT nspowner::regrole FROM pg_namespace WHERE nspname = 'audit'"),
    ),
    Change(
        "drop a schema",
        deleted(f'{SERVICES}.postgresql_schema.this["exports"]'),
        sql("DROP SCHEMA exports"),
        sql("SELECT to_regnamespace('exports')"),
    ),
    Change(
        "drop an extension",
        deleted(f'{SERVICES}.postgresql_extension.this["citext"]'),
        sql("DROP EXTENSION citext"),
        sql("SELECT extname FROM pg_extension WHERE extname = 'citext'"),
    ),
]
