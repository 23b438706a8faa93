"""Each backend knows its own state under another spelling, and tells it from its neighbours."""

import os

import psycopg
import pytest

from tests.support.postgres import postgres_server
from trueup.base.workdir import Workdir
from trueup.stacks.reads import identity_read
from trueup.values import json


def identities(folder, backend, *places, env=()):
    workdir = Workdir(folder, {"HOME": str(folder), "PATH": os.environ["PATH"], **dict(env)}, folder)

    def identity(workspace=None, **config):
        return identity_read(
            workdir, json.from_plain({"backend": backend, "config": config, "workspace": workspace})
        )

    return [identity(**place) for place in places]


def assert_only_the_first_two_match(found):
    assert found[0] == found[1] and len(set(found)) == len(found) - 1


def test_s3(tmp_path, moto):
    state = {
        "bucket": "b",
        "key": "k",
        "skip_credentials_validation": True,
        "skip_requesting_account_id": True,
    }
    places = [
        state | {"workspace": "prod"},
        state | {"key": "env:/prod/k", "region": "eu-west-1", "use_path_style": True},
        state,
        state | {"workspace": "prod", "endpoints": {"s3": f"{moto['AWS_ENDPOINT_URL']}/other"}},
    ]
    assert_only_the_first_two_match(identities(tmp_path, "s3", *places, env=moto))


def test_http(tmp_path):
    addresses = [
        "http://127.0.0.1:1/s?name=a",
        "http://me:secret@127.0.0.1:1/s?name=a",
        "http://127.0.0.1:1/s?name=b",
    ]
    assert_only_the_first_two_match(identities(tmp_path, "http", *({"address": each} for each in addresses)))


@pytest.mark.real_parts
def test_pg(tmp_path):
    with postgres_server() as url:
        first, second = (url.format(user="owner", database=name) for name in ("postgres", "other"))
        with psycopg.connect(first, autocommit=True) as server:
            server.execute("CREATE DATABASE other")
        places = [
            {"conn_str": first},
            {"conn_str": psycopg.conninfo.make_conninfo(first, application_name="x"), "table_name": "states"},
            {"conn_str": second},
            {"conn_str": first, "workspace": "prod"},
        ]
        assert_only_the_first_two_match(identities(tmp_path, "pg", *places))
