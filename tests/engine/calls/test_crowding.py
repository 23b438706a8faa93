"""Refreshes that widen against real servers which can take only so much."""

import os
from urllib.parse import urlsplit

import psycopg
import pytest

from benchmarks.relay import relayed
from benchmarks.workloads import distant
from tests.support.postgres import postgres_server
from tests.support.vault import vault_variables

pytestmark = pytest.mark.real_parts

ROLES = """
provider "postgresql" {}
resource "postgresql_role" "team" {
  count = 50
  name  = "team${count.index}"
}
"""


def applied(folder, code, env):
    folder.env |= env | {"TF_CLI_CONFIG_FILE": os.environ["TF_CLI_CONFIG_FILE"]}
    folder.write(code)
    folder("init")
    folder("apply -auto-approve")


def test_a_server_that_works_on_ten_at_once_is_probed_and_not_swamped(folder, tmp_path):
    with vault_variables(str(tmp_path)) as env:
        applied(folder, distant(120)["main.tf"], env)
        with relayed(env["VAULT_ADDR"], 0.3, at_once=10) as relay:
            folder("plan -detailed-exitcode", VAULT_ADDR=relay.url)
    assert 10 < relay.most_held <= 80


def test_a_postgresql_that_allows_15_connections_fails_no_plan(folder):
    with postgres_server({"postgresql.auto.conf": b"max_connections = 15\n"}, "postgres") as url:
        direct = urlsplit(url).port
        env = {"PGHOST": "127.0.0.1", "PGPORT": str(direct), "PGUSER": "postgres", "PGSSLMODE": "disable"}
        applied(folder, ROLES, env)
        with psycopg.connect(url.format(user="postgres", database="postgres")) as connection:
            assert connection.execute("show max_connections").fetchone() == ("15",)
        with relayed(f"//127.0.0.1:{direct}", 0.03) as relay:
            port = str(urlsplit(relay.url).port)
            assert "too many clients" in folder("plan -parallelism=20", code=1, PGPORT=port).err
            relay.most_held = 0
            folder("plan -detailed-exitcode", PGPORT=port)
    assert relay.most_held > 10
