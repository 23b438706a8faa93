"""State in a row of a PostgreSQL table, locked by advisory locks that end with their connection."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from trueup.base.extras import needs_extra
from trueup.base.workdir import Workdir
from trueup.schema import Block
from trueup.state.access.clock import Clock
from trueup.state.access.settings import optional
from trueup.state.backend import (
    DEFAULT_WORKSPACE,
    Backend,
    BackendError,
    Blob,
    Conflict,
    Denied,
    Locked,
    LockInfo,
    Locking,
    Sidecar,
    StateFile,
    Unavailable,
)
from trueup.state.backends.environment import with_environment
from trueup.state.backends.pg.connection import Connection, NoSuchTable, quoted
from trueup.state.backends.pg.parameters import connection_parameters
from trueup.values.types import BOOL, STRING

SCHEMA = Block(
    optional(STRING, "conn_str schema_name table_name index_name")
    | optional(BOOL, "skip_schema_creation skip_table_creation skip_index_creation")
)
TERRAFORM_ONLY = frozenset[str]()
OPENTOFU_ONLY = frozenset({"table_name", "index_name"})

_DEFAULTS = {"schema_name": "terraform_remote_state", "table_name": "states", "index_name": "states_by_name"}
_SEQUENCE = "public.global_states_id_seq"
# Otherwise a holder whose machine vanishes keeps its lock for as long as the server's system allows: hours.
_WATCH_THE_CLIENT = """
    SELECT set_config(name, wanted, false)
    FROM (VALUES ('tcp_keepalives_idle', '30'), ('tcp_keepalives_interval', '10'),
                 ('tcp_keepalives_count', '3'), ('tcp_user_timeout', '60000')) AS settings (name, wanted)
    JOIN pg_settings USING (name)
"""
_HOLDER = """
    SELECT concat_ws('@', a.usename, host(a.client_addr)), a.application_name, l.pid,
           to_char(a.backend_start AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"')
    FROM pg_locks l LEFT JOIN pg_stat_activity a USING (pid)
    WHERE l.locktype = 'advisory' AND l.granted AND l.objsubid = 1 AND l.pid <> pg_backend_pid()
      AND l.database = (SELECT oid FROM pg_database WHERE datname = current_database())
      AND (l.classid::bigint << 32 | l.objid::bigint) = ANY($1::bigint[]) AND l.mode = 'ExclusiveLock'
"""
_HAS_LOCKS = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"
# The server cuts a name to 63 bytes, so tables whose names begin alike can share one table of trueup's.
_PREFIX = "trueup_"
_SHARERS = f"""
    SELECT tablename = $2::text::name, tablename::text FROM pg_tables
    WHERE schemaname = $1 AND ('{_PREFIX}' || tablename)::name = ('{_PREFIX}' || $2::text)::name
"""
_PROCESS = "SELECT pg_backend_pid(), pg_postmaster_start_time()::text"


def connect(settings: Mapping[str, Any], workdir: Workdir) -> PgBackend:
    with needs_extra("pg", "The pg backend"):
        import psycopg  # noqa: F401
    variables = {name: f"PG_{name.upper()}" for name in SCHEMA.attributes}
    settings = _DEFAULTS | with_environment(settings, SCHEMA, workdir.env, variables)
    backend = PgBackend(settings, connection_parameters(settings.get("conn_str", ""), workdir))
    Clock().retry(lambda: backend.shared.ask("SELECT 1"))
    return backend


class PgBackend(Backend):
    def __init__(self, settings: Mapping[str, Any], parameters: Mapping[str, Any]) -> None:
        self.settings = settings
        self.parameters = parameters
        self.shared = Connection(parameters)
        schema, table = settings["schema_name"], settings["table_name"]
        self.table = quoted(schema, table)
        self.sidecar_table = quoted(schema, _PREFIX + table)
        # A workspace without a row is locked by a key for the whole table, and the peers disagree on which.
        self.creation_keys = [-1, -_fnv1(f"{schema}\0{table}".encode())]
        self._is_prepared = False

    def prepare(self) -> None:
        """Only what is missing is made, since even IF NOT EXISTS needs the right to create."""
        if self._is_prepared:
            return
        settings, ask = self.settings, self.shared.ask
        schema, index = settings["schema_name"], settings["index_name"]
        if not settings.get("skip_schema_creation") and not ask(
            "SELECT 1 FROM pg_namespace WHERE nspname = $1", schema
        ):
            ask(f"CREATE SCHEMA IF NOT EXISTS {quoted(schema)}")
        if not settings.get("skip_table_creation") and self._lacks(self.table):
            if self._lacks(_SEQUENCE):
                ask(f"CREATE SEQUENCE IF NOT EXISTS {_SEQUENCE} AS bigint")
            ask(
                f"CREATE TABLE IF NOT EXISTS {self.table} (id bigint NOT NULL "
                f"DEFAULT nextval('{_SEQUENCE}') PRIMARY KEY, name text UNIQUE, data text)"
            )
        if not settings.get("skip_index_creation") and self._lacks(quoted(schema, index)):
            ask(f"CREATE UNIQUE INDEX IF NOT EXISTS {quoted(index)} ON {self.table} (name)")
        self._is_prepared = True

    def rows(self, connection: Connection, query: str, *arguments: object) -> list[tuple[Any, ...]]:
        """Asks the states' table, which is empty if it is yet to be made. Reading makes nothing."""
        try:
            return connection.ask(query, *arguments)
        except NoSuchTable:
            if self._is_prepared or self.settings.get("skip_table_creation"):
                raise
            return []

    def workspaces(self) -> list[str]:
        names = self.rows(self.shared, f"SELECT name FROM {self.table}")
        return [DEFAULT_WORKSPACE, *(name for (name,) in names)]

    def state_file(self, workspace: str) -> PgStateFile:
        return PgStateFile(self, workspace)

    def delete_workspace(self, workspace: str) -> None:
        self.shared.ask(f"DELETE FROM {self.table} WHERE name = $1", workspace)

    def close(self) -> None:
        self.shared.close()

    def _lacks(self, relation: str) -> bool:
        return self.shared.ask("SELECT to_regclass($1)", relation) == [(None,)]


class PgStateFile(StateFile):
    """While it is locked, its requests go through the connection that has the lock, and so end with it."""

    locking = Locking.SESSION

    def __init__(self, backend: PgBackend, workspace: str) -> None:
        self._backend, self._table, self._workspace = backend, backend.table, workspace
        self._held: LockInfo | None = None
        name = hashlib.sha256(f"{backend.table}\0{workspace}".encode()).digest()
        self._name_key = int.from_bytes(name[:8], signed=True)
        """Keeps other runs of trueup from this workspace alone, even before it has a row."""
        self.connection = backend.shared
        self.location = f"{backend.settings['schema_name']}.{backend.settings['table_name']}/{workspace}"
        self.sidecar = _PgSidecar(backend, self, workspace)

    def identity(self) -> str:
        # A server goes by many names, and its clones share its system identifier, but not its start time.
        query = "SELECT extract(epoch FROM pg_postmaster_start_time())::text, current_database()"
        ((server, database),) = self._backend.shared.ask(query)
        return f"pg:{server}/{database}/{self.location}"

    def read(self) -> Blob | None:
        query = f"SELECT data FROM {self._table} WHERE name = $1"
        rows = self._backend.rows(self.connection, query, self._workspace)
        if not rows:
            return None
        data = (rows[0][0] or "").encode()
        return Blob(data, _version(data))

    def write(self, data: bytes, expected: str | None) -> str:
        self._backend.prepare()
        if expected is None:
            change = f"INSERT INTO {self._table} (name, data) VALUES ($1, $2) ON CONFLICT DO NOTHING"
        else:
            change = (
                f"UPDATE {self._table} SET data = $2 WHERE name = $1 "
                "AND encode(sha256(convert_to(coalesce(data, ''), 'UTF8')), 'hex') = $3"
            )
        # A new row is locked before anyone else can see it.
        result = "pg_try_advisory_lock(id)" if self._held and expected is None else "false"
        arguments = [self._workspace, data.decode(), *([] if expected is None else [expected])]
        if not (locked := self.connection.ask(f"{change} RETURNING {result}", *arguments)):
            raise Conflict(f"{self.location} has been changed by something else during this run.")
        if locked == [(True,)]:
            # These keep the peers from every workspace, and the row's key now keeps them from this one.
            with suppress(BackendError):
                release = "SELECT pg_advisory_unlock_shared(unnest($1::bigint[]))"
                self.connection.ask(release, self._backend.creation_keys)
        return _version(data)

    def lock(self, info: LockInfo) -> None:
        if self._held and self._held.id == info.id:
            return
        self._backend.prepare()
        # A standby grants locks too, which keep out nobody who uses the primary.
        connection = Connection({**self._backend.parameters, "target_session_attrs": "primary"})
        try:
            if not self._take(connection):
                raise Locked(self._other_holder() or LockInfo())
        except BaseException:
            connection.close()
            raise
        self._held, self.connection = info, connection

    def holder(self) -> LockInfo | None:
        if self._held:
            with suppress(Conflict):
                self.connection.ask("SELECT 1")
                return self._held
        return self._other_holder()

    def unlock(self, info: LockInfo) -> None:
        if self._held and self._held.id == info.id:
            self.connection.close()
            self._held, self.connection = None, self._backend.shared

    def _take(self, connection: Connection) -> bool:
        def take(key: int, mode: str = "") -> bool:
            return connection.ask(f"SELECT pg_try_advisory_lock{mode}($1::bigint)", key) == [(True,)]

        creation = self._backend.creation_keys
        keys = self._row_key(connection)
        # A session grants a lock that it has already, so one that another run is using would let both in.
        if connection.ask(_PROCESS) == self._backend.shared.ask(_PROCESS) or connection.ask(_HAS_LOCKS):
            raise BackendError(
                "PostgreSQL is behind a pooler that shares one session among its clients, so a lock would "
                "keep nobody out. Connect directly, or to a pool in session mode."
            )
        connection.pin()
        try:
            connection.ask(_WATCH_THE_CLIENT)
            if not take(self._name_key):
                return False
            if not keys:
                if not all(take(key, "_shared") for key in creation):
                    return False
                keys = self._row_key(connection)
            # A peer that has just made the row holds only its creation key until it ends.
            return all(map(take, keys)) and not connection.ask(_HOLDER, creation)
        except Conflict:
            raise Unavailable("The connection to PostgreSQL ended while the lock was being taken.") from None

    def _row_key(self, connection: Connection) -> list[int]:
        query = f"SELECT id FROM {self._table} WHERE name = $1"
        return [key for (key,) in self._backend.rows(connection, query, self._workspace)]

    def _other_holder(self) -> LockInfo | None:
        keys = [*self._row_key(self._backend.shared), self._name_key, *self._backend.creation_keys]
        for who, program, process, since in self._backend.shared.ask(_HOLDER, keys):
            info = f"{program or ''} on PostgreSQL's process {process}".strip()
            return LockInfo(info=info, who=who, created=since or "", path=self.location)
        return None


class _PgSidecar(Sidecar):
    def __init__(self, backend: PgBackend, state_file: PgStateFile, workspace: str) -> None:
        self._backend, self._table = backend, backend.sidecar_table
        self._state_file, self._workspace = state_file, workspace

    def get(self, name: str) -> Blob | None:
        query = (
            f"SELECT data FROM {self._table} WHERE workspace = ANY($1::text[]) AND name = $2 "
            "ORDER BY length(workspace) DESC"
        )
        with suppress(NoSuchTable):
            for (data,) in self._state_file.connection.ask(query, self._keys, name):
                return Blob(data)
        return None

    def put(self, name: str, data: bytes) -> None:
        query = (
            f"INSERT INTO {self._table} (workspace, name, data) VALUES ($1, $2, $3) "
            "ON CONFLICT (workspace, name) DO UPDATE SET data = excluded.data"
        )
        try:
            self._state_file.connection.ask(query, self._keys[0], name, data)
        except NoSuchTable:
            self._create()
            self._state_file.connection.ask(query, self._keys[0], name, data)
        if self._keys[1:]:
            self._rename_rows()

    def delete(self, name: str) -> None:
        with suppress(NoSuchTable):
            query = f"DELETE FROM {self._table} WHERE workspace = ANY($1::text[]) AND name = $2"
            self._state_file.connection.ask(query, self._keys, name)

    @cached_property
    def _keys(self) -> list[str]:
        """What the rows have as their workspace, which names the state's table too if others may share them.

        Rows were once stored without that. They come second, where there is no other table to own them.
        """
        schema, table = self._backend.settings["schema_name"], self._backend.settings["table_name"]
        if len((_PREFIX + table).encode()) <= 63:
            return [self._workspace]
        sharers = self._state_file.connection.ask(_SHARERS, schema, table)
        own = f"{next((name for is_own, name in sharers if is_own), table)}/{self._workspace}"
        return [own] if sharers[1:] else [own, self._workspace]

    def _rename_rows(self) -> None:
        ask, table = self._state_file.connection.ask, self._table
        stored = f"SELECT name FROM {table} WHERE workspace = $1"
        ask(f"UPDATE {table} SET workspace = $1 WHERE workspace = $2 AND name NOT IN ({stored})", *self._keys)
        ask(f"DELETE FROM {table} WHERE workspace = $1", self._workspace)
        self._keys = self._keys[:1]

    def _create(self) -> None:
        if self._backend.settings.get("skip_table_creation"):
            raise Denied(f"There is no table {self._table}, and skip_table_creation forbids making it.")
        self._backend.prepare()
        self._state_file.connection.ask(
            f"CREATE TABLE IF NOT EXISTS {self._table} "
            "(workspace text, name text, data bytea NOT NULL, PRIMARY KEY (workspace, name))"
        )


def _version(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _fnv1(data: bytes) -> int:
    digest = 0x811C9DC5
    for byte in data:
        digest = (digest * 0x01000193 & 0xFFFFFFFF) ^ byte
    return digest
