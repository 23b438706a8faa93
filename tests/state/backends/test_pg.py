"""The pg backend, on a real PostgreSQL."""

import itertools
from types import SimpleNamespace

import psycopg
import pytest

from tests.state import contract
from tests.state.contract.basics import MINE, YOURS
from tests.state.contract.folders import FolderContract
from tests.state.contract.peers import backend_block, run_peer
from tests.state.samples import at, create, names_in, state_of, thing
from tests.state.servers.web import AUTHORITY, trusting
from tests.support.postgres import postgres_server
from trueup.base.diagnostics import TrueupError
from trueup.base.workdir import Workdir
from trueup.run.root import Root
from trueup.stacks.neighbours import roots_elsewhere
from trueup.state.backend import Locked
from trueup.state.backends.pg.parameters import connection_parameters

pytestmark = pytest.mark.real_parts

_numbers = itertools.count()


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as url:
        yield url


@pytest.fixture
def url(postgres):
    """Of an empty database, as a format for the user."""
    name = f"test{next(_numbers)}"
    with psycopg.connect(postgres.format(user="owner", database="postgres"), autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}")
        yield postgres.replace("{database}", name)
        server.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def sql(url):
    with psycopg.connect(url.format(user="owner"), autocommit=True) as connection:
        yield connection.execute


@pytest.fixture
def place(bare, url):
    return contract.Place(bare(), "pg", {"conn_str": url.format(user="owner")})


class TestPg(
    contract.BasicContract,
    contract.WorkspaceContract,
    contract.FaultContract,
    contract.PeerContract,
    FolderContract,
):
    pass


@pytest.mark.parametrize("peer", ["terraform", "tofu"])
def test_a_workspace_without_a_row_is_locked_against_both_peers(place, peer):
    (place.workdir.root / "main.tf").write_text(f"terraform {{\n{backend_block(place)}\n}}\n")
    assert run_peer(peer, place.workdir, "init").returncode == 0
    with place.storage().store("blue").session("apply", [].append) as session:
        refused = run_peer(peer, place.workdir, "workspace", "new", "blue")
        assert "locked for workspace creation" in refused.stderr
        session.save(state_of("a"))
        assert run_peer(peer, place.workdir, "workspace", "new", "green").returncode == 0


def test_a_first_run_leaves_other_workspaces_and_schemas_free(place):
    place.seed("a")
    elsewhere = contract.Place(place.workdir, "pg", place.choice.settings | {"schema_name": "other"})
    backend = place.storage().backend
    first = backend.state_file("blue")
    first.lock(MINE)
    for state_file in (
        backend.state_file("default"),
        backend.state_file("green"),
        elsewhere.run().state_file,
    ):
        assert state_file.holder() is None
        state_file.lock(YOURS)
    with pytest.raises(Locked):
        backend.state_file("blue").lock(YOURS)


def test_a_standby_is_not_locked(bare):
    with postgres_server({"standby.signal": b""}) as url:
        skips = {f"skip_{part}_creation": True for part in ("schema", "table", "index")}
        settings = {"conn_str": url.format(user="owner", database="postgres"), **skips}
        with (
            pytest.raises(TrueupError, match="standby"),
            contract.Place(bare(), "pg", settings).run().session(),
        ):
            pass


def test_a_session_that_is_shared_with_other_clients_is_not_locked(bare, url, sql):
    sql("CREATE FUNCTION pg_backend_pid() RETURNS int LANGUAGE sql AS 'SELECT 7'")
    place = contract.Place(
        bare(), "pg", {"conn_str": url.format(user="owner") + "&search_path=public,+pg_catalog"}
    )
    with pytest.raises(TrueupError, match="session mode"), place.run().session():
        pass


def test_a_run_needs_no_new_connection_once_it_has_the_lock(place, sql):
    place.seed("a")
    run = place.run()
    with run.session() as session:
        place.storage().backend.shared.close()
        place.storage().backend.parameters["user"] = "expired"
        session.save(state_of("b"))
        assert (names_in(run.store.read()), run.said) == (["b"], "")


def test_a_server_is_verified_by_the_systems_authorities(bare, tmp_path):
    pem = AUTHORITY.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.bytes()
    with postgres_server({"server.crt": pem, "server.key": pem, "postgresql.auto.conf": b"ssl = on"}) as url:
        for query in ("sslmode=verify-full", "sslrootcert=system"):
            settings = {
                "conn_str": url.format(user="owner", database="postgres").replace("sslmode=disable", query)
            }
            assert contract.Place(bare(**trusting(tmp_path)), "pg", settings).storage().workspaces() == [
                "default"
            ]
            with pytest.raises(TrueupError, match="certificate verify failed"):
                contract.Place(bare(), "pg", settings).storage()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("postgres://me:p@s%20s@db:1/x", {"password": "p@s s", "host": "db", "port": "1", "dbname": "x"}),
        ("postgres://db/x?binary_parameters=yes&options=-c+a%3Db", {"options": "-c a=b"}),
        (r"host = db password='a \' b' user=m\ e", {"host": "db", "password": "a ' b", "user": "m e"}),
        ("options='-c a=b' search_path='x, y'", {"options": r"-c a=b -c search_path=x,\ y"}),
    ],
)
def test_a_connection_string_is_read_as_the_peers_read_it(bare, text, expected):
    assert connection_parameters(text, bare()).items() >= expected.items()


def test_a_lock_on_a_row_leaves_other_workspaces_free(place):
    place.seed("a")
    mine, other = place.run().state_file, place.storage().backend.state_file("blue")
    mine.lock(MINE)
    other.lock(YOURS)
    with pytest.raises(Locked) as refusal:
        place.run().state_file.lock(YOURS)
    assert refusal.value.holder.who == "owner@127.0.0.1"


def test_a_run_whose_connection_is_cut_starts_nothing_and_overwrites_nothing(place, sql):
    place.seed("a")

    async def steps(recorder):
        await recorder.begin(at("open"), "create")
        sql("SELECT pg_terminate_backend(pid, 60000) FROM pg_locks WHERE locktype = 'advisory'")
        await recorder.commit({at("open"): thing("open")}, at("open"))
        await recorder.begin(at("next"), "create")
        pytest.fail("a call started without the lock")

    with pytest.raises(TrueupError, match=r"(?s)no longer holds the lock.*errored\.tfstate"):
        place.run().apply(steps)
    successor = place.run()
    with successor.session() as session:
        assert names_in(session.state) == ["a"]
    assert "terraform_data.open" in successor.said


def test_the_server_gives_up_on_a_holder_whose_machine_has_vanished(place):
    run = place.run()
    with run.session():
        names = [f"tcp_keepalives_{name}" for name in ("idle", "interval", "count")]
        found = [run.state_file.connection.ask("SELECT current_setting($1)", name)[0][0] for name in names]
    assert found == ["30", "10", "3"]


def test_a_reader_whose_connection_is_cut_connects_again(place, sql):
    place.seed("a")
    sql("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE application_name = 'trueup'")
    assert names_in(place.run().store.read()) == ["a"]


def test_a_role_with_only_the_peers_rights_works_and_is_told_what_is_off(place, bare, url, sql):
    place.storage().backend.prepare()
    sql("CREATE ROLE limited LOGIN")
    sql("GRANT USAGE ON SCHEMA terraform_remote_state TO limited")
    sql("GRANT ALL ON terraform_remote_state.states, public.global_states_id_seq TO limited")
    run = contract.Place(bare(), "pg", {"conn_str": url.format(user="limited")}).run()
    assert names_in(run.apply(lambda recorder: create(recorder, "a"))) == ["a"]
    assert "protections are off" in run.said


def test_only_init_and_writing_make_a_table(folder, url, sql):
    def schemas():
        return sql("SELECT schemaname FROM pg_tables WHERE tablename = 'states'").fetchall()

    for name in ("here", "there"):
        backend = f'backend "pg" {{\nconn_str = "{url.format(user="owner")}"\nschema_name = "{name}"\n}}'
        folder.write(f'terraform {{\n{backend}\n}}\nresource "terraform_data" "a" {{}}', f"{name}/main.tf")
    (folder.path / ".git").mkdir()
    folder("-chdir=here init")
    with Root(Workdir(folder.path / "here", folder.env, folder.path)) as root:
        elsewhere = roots_elsewhere(root)
    assert [state.objects for state in elsewhere.states] == [{}]
    assert schemas() == [("here",)]


def test_names_stay_names_and_may_come_from_the_environment(bare, url, sql):
    variables = {"PG_CONN_STR": url.replace("{user}@", ""), "PGUSER": "owner", "PG_SCHEMA_NAME": 'a"; %s $1'}
    contract.Place(bare(**variables), "pg", {"table_name": "Mine"}).seed("a")
    tables = sql("""SELECT tablename FROM pg_tables WHERE schemaname = 'a"; %s $1' ORDER BY 1""").fetchall()
    assert tables == [("Mine",), ("trueup_Mine",)]


@pytest.mark.parametrize(
    ("old", "new", "settings", "message"),
    [
        ("?sslmode=disable", "", {}, "SSL"),
        ("{user}", "stranger:hunter2", {}, '"stranger" does not exist'),
        ("{user}", "owner:hunter2/x", {}, "Invalid conn_str"),
        ("postgres://", "hunter2 ", {}, "Invalid conn_str"),
        ("disable", "disable&misspelt=hunter2", {}, 'parameter "misspelt"'),
        ("disable", "disable&sslinline=true", {}, "as files"),
        ("", "", {"skip_table_creation": True, "skip_index_creation": True}, "does not exist"),
    ],
)
def test_bad_settings_are_refused(bare, url, old, new, settings, message):
    place = contract.Place(bare(), "pg", {"conn_str": url.replace(old, new).format(user="owner"), **settings})
    with pytest.raises(TrueupError, match=message) as refused:
        place.run().store.read()
    assert "hunter2" not in str(refused.value)


@pytest.fixture
def long_named(bare, url):
    """A place whose table's name has the same first 56 bytes as the others'."""

    def place(ending):
        names = {"table_name": "t" * 56 + ending, "index_name": f"index_{ending}"}
        return contract.Place(bare(), "pg", {"conn_str": url.format(user="owner"), **names})

    return place


def test_tables_whose_names_begin_alike_keep_their_own_journals(long_named):
    places = {ending: long_named(ending) for ending in ("", "a", "b")}
    for ending, place in places.items():
        place.run().apply_and_die(lambda recorder, ending=ending: create(recorder, f"in_{ending}"))
    assert [names_in(place.run().store.read()) for place in places.values()] == [["in_"], ["in_a"], ["in_b"]]


def test_rows_that_were_stored_without_a_long_tables_name_are_read_and_then_given_it(long_named, sql):
    place, table = long_named("a"), f"terraform_remote_state.trueup_{'t' * 56}"
    place.seed("a")
    place.run().apply_and_die(lambda recorder: create(recorder, "b"))
    sql(f"UPDATE {table} SET workspace = 'default'")
    assert names_in(place.run().store.read()) == ["a", "b"]
    place.seed("c")
    assert [version.serial for version in place.run().store.history.versions()] == [1, 2, 3]
    assert sql(f"SELECT DISTINCT workspace FROM {table}").fetchall() == [("t" * 56 + "a/default",)]


def test_a_session_that_a_pooler_has_lent_to_another_run_is_refused(place, monkeypatch):
    first, second = place.run().state_file, place.run().state_file
    first.lock(MINE)
    lent = first.connection
    borrowed = SimpleNamespace(ask=lent.ask, pin=lent.pin, close=lambda: None)
    monkeypatch.setattr("trueup.state.backends.pg.backend.Connection", lambda parameters: borrowed)
    with pytest.raises(TrueupError, match="pooler"):
        second.lock(YOURS)
    first.unlock(MINE)
