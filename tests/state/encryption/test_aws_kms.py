"""The aws_kms key provider, on moto."""

import json
from dataclasses import replace
from http.client import HTTPConnection
from urllib.parse import urlsplit

import boto3
import pytest

from tests.state.servers.web import Relay, served
from trueup.state.encryption.key_providers import aws_kms


@pytest.fixture
def service(moto):
    with served(Relay(lambda: HTTPConnection(urlsplit(moto["AWS_ENDPOINT_URL"]).netloc))) as relay:
        yield relay


@pytest.fixture
def provider(workdir, moto, service):
    kms = boto3.Session("test", "test").client("kms", "us-east-1", endpoint_url=moto["AWS_ENDPOINT_URL"])
    key = {"kms_key_id": kms.create_key()["KeyMetadata"]["KeyId"], "key_spec": "AES_256"}
    env = moto | {"HOME": str(workdir.root), "AWS_ENDPOINT_URL": service.url}
    return lambda **settings: aws_kms.configure(key | settings, replace(workdir, env=env))


def test_a_key_is_unwrapped_with_the_context_that_it_was_made_with(provider, service):
    secret, record = provider(encryption_context={"team": "pay"}).new_key(None)
    assert service.requests[-1].json()["EncryptionContext"] == {"team": "pay"}
    assert json.loads(record)["encryption_context"] == {"team": "pay"}
    assert provider().old_secret(record, None) == secret
    assert list(json.loads(provider().new_key(None)[1])) == ["ciphertext_blob"]


def test_a_request_is_tried_five_times_as_by_opentofu(provider, service, monkeypatch):
    monkeypatch.setattr("botocore.endpoint.time.sleep", lambda seconds: None)
    service.before = lambda request: len(service.requests) < 5 and (400, {"__type": "ThrottlingException"})
    assert len(provider().new_key(None)[0]) == 32
