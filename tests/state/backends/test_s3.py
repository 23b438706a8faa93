"""The s3 backend, on moto."""

import asyncio
import base64
import hashlib
from dataclasses import replace
from functools import cache
from http.client import HTTPConnection
from itertools import count
from unittest.mock import ANY
from urllib.parse import urlsplit

import boto3
import pytest

from tests.state import contract
from tests.state.contract.basics import YOURS
from tests.state.contract.peers import backend_block, run_peer
from tests.state.contract.wires import WireContract
from tests.state.samples import create, names_in, state_of
from tests.state.servers.web import Relay, Service, served, server_context, trusting
from trueup.base.diagnostics import TrueupError
from trueup.state.backend import BackendError, Conflict, Denied, Locked, Unavailable
from trueup.state.format.file import encode_state
from trueup.state.locks.lease import LockOptions
from trueup.state.recovery import recovering

pytestmark = pytest.mark.real_parts

SETTINGS = {
    "bucket": "states",
    "key": "app/main.tfstate",
    "use_path_style": True,
    "skip_credentials_validation": True,
    "skip_requesting_account_id": True,
}
LOCK_FILE = {"use_lockfile": True}
TABLE = {"dynamodb_table": "locks"}


@cache
def clients(endpoint):
    session = boto3.Session("test", "test", region_name="us-east-1")
    return [session.client(name, endpoint_url=endpoint) for name in ("s3", "dynamodb")]


@pytest.fixture
def aws(moto):
    s3, dynamodb = clients(moto["AWS_ENDPOINT_URL"])
    s3.create_bucket(Bucket="states")
    dynamodb.create_table(
        TableName="locks",
        BillingMode="PAY_PER_REQUEST",
        KeySchema=[{"AttributeName": "LockID", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "LockID", "AttributeType": "S"}],
    )
    return s3, dynamodb


@pytest.fixture
def configured(workdir, moto, aws):
    def place(settings, **env):
        folder = replace(workdir, env={**workdir.env, **moto, "HOME": str(workdir.root), **env})
        return contract.Place(folder, "s3", SETTINGS | settings, atomic=False)

    return place


@pytest.fixture
def place(configured):
    return configured(LOCK_FILE)


class TestLockFile(
    contract.BasicContract,
    contract.WorkspaceContract,
    contract.FaultContract,
    contract.LeaseContract,
    contract.ListingContract,
    contract.PeerContract,
):
    pass


class TestDynamoDb(
    contract.BasicContract,
    contract.WorkspaceContract,
    contract.FaultContract,
    contract.LeaseContract,
    contract.PeerContract,
):
    @pytest.fixture
    def place(self, configured):
        return configured(TABLE)


@pytest.fixture
def service(moto):
    with served(Relay(lambda: HTTPConnection(urlsplit(moto["AWS_ENDPOINT_URL"]).netloc))) as relay:
        yield relay


@pytest.fixture
def relayed(configured, service):
    """Like `configured`, with every request passing through `service`, once."""
    return lambda settings, **env: configured(
        {"max_retries": 0} | settings, AWS_ENDPOINT_URL=service.url, **env
    )


class TestWires(WireContract):
    @pytest.fixture
    def place(self, relayed):
        return relayed(LOCK_FILE | TABLE)


def refusal(status, code, message=""):
    return status, f"<Error><Code>{code}</Code><Message>{message}</Message></Error>".encode()


def keys(aws):
    return [found["Key"] for found in aws[0].list_objects_v2(Bucket="states").get("Contents", [])]


def digest(aws):
    key = {"LockID": {"S": "states/app/main.tfstate-md5"}}
    return aws[1].get_item(TableName="locks", Key=key).get("Item", {}).get("Digest", {}).get("S")


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({}, "env:/blue/app/main.tfstate"),
        ({"workspace_key_prefix": "a/b"}, "a/b/blue/app/main.tfstate"),
        ({"workspace_key_prefix": ""}, "blue/app/main.tfstate"),
    ],
)
def test_workspaces_have_the_peers_keys(configured, aws, settings, key):
    storage = configured(settings).storage()
    storage.create_workspace("blue", LockOptions(), print)
    assert (keys(aws)[0], storage.workspaces()) == (key, ["default", "blue"])
    storage.delete_workspace("blue", LockOptions(), print)
    assert keys(aws) == []


def test_a_workspace_whose_state_was_deleted_is_made_again_only_on_purpose(place, aws):
    storage = place.storage()
    storage.create_workspace("blue", LockOptions(), print, state_of("a"))
    aws[0].delete_object(Bucket="states", Key="env:/blue/app/main.tfstate")
    assert (storage.knows("blue"), storage.knows("green")) == (True, False)
    with pytest.raises(TrueupError, match="state recover"):
        storage.create_workspace("blue", LockOptions(), print)
    storage.create_workspace("blue", LockOptions(), print, fresh=True)
    assert storage.workspaces() == ["default", "blue"]


def test_with_both_locks_the_first_is_given_back_if_the_second_is_held(configured, aws):
    configured(TABLE).run().state_file.lock(YOURS)
    with pytest.raises(Locked) as refusal:
        configured(LOCK_FILE | TABLE).run().state_file.lock(YOURS._replace(id="other"))
    assert (refusal.value.holder, keys(aws)) == (YOURS, [])


def test_both_locks_are_taken_over(configured):
    place = configured(LOCK_FILE | TABLE)
    place.run(0).apply_and_die(lambda recorder: create(recorder, "a"))
    with place.run(0).session():
        assert (
            configured(TABLE).run().state_file.holder()
            == configured(LOCK_FILE).run().state_file.holder()
            is not None
        )


def test_a_write_is_fenced_by_the_version_that_it_read(place):
    state_file = place.run().state_file
    first = state_file.write(b"1", None)
    state_file.write(b"2", first)
    for stale in (first, None):
        with pytest.raises(Conflict):
            state_file.write(b"3", stale)


@pytest.mark.parametrize("settings", [LOCK_FILE, TABLE])
def test_a_deleted_state_stops_a_run_and_is_recovered(configured, aws, settings):
    place = configured(settings)
    place.seed("a")
    aws[0].delete_object(Bucket="states", Key=SETTINGS["key"])
    run = place.run()
    with pytest.raises(TrueupError, match="state recover"), run.session():
        pass
    with recovering(run.store, print, LockOptions()) as recovery:
        recovery.carry_out()
    assert names_in(run.store.read()) == ["a"]


def test_the_digest_follows_the_state_and_is_never_left_wrong(relayed, aws, service):
    place = relayed(TABLE)
    place.seed("a")
    assert digest(aws) == hashlib.md5(place.run().state_file.read().data).hexdigest()
    service.before = lambda request: b'"Digest"' in request.body and (400,)
    with pytest.raises(TrueupError):
        place.seed("b")
    assert (digest(aws), names_in(place.run().store.read())) == (None, ["b"])


@pytest.mark.parametrize(("serial", "kept"), [(3, "theirs"), (1, "b")])
def test_with_a_wrong_digest_the_newer_of_the_bucket_and_the_history_is_recovered(
    configured, aws, serial, kept
):
    place = configured(TABLE)
    place.seed("a")
    theirs = state_of("theirs", lineage=place.seed("b").lineage, serial=serial)
    aws[0].put_object(Bucket="states", Key=SETTINGS["key"], Body=encode_state(theirs))
    run = place.run()
    with pytest.raises(TrueupError, match=r"(?s)expected content.*state recover"), run.session():
        pass
    with recovering(run.store, print, LockOptions()) as recovery:
        recovery.carry_out()
    assert names_in(run.store.read()) == [kept]


def test_a_write_that_meets_another_is_never_sent_without_its_condition(relayed, service):
    place, conditions = relayed(LOCK_FILE), []
    place.seed("a")

    def meet_once(request):
        if request.method == "PUT" and request.path.endswith(SETTINGS["key"]):
            conditions.append("If-Match" in request.headers)
            return len(conditions) == 1 and refusal(409, "ConditionalRequestConflict")
        return None

    service.before = meet_once
    assert (place.seed("b").serial, conditions) == (2, [True, True])


def test_expired_credentials_are_not_taken_for_missing_permissions(relayed, service):
    run = relayed(LOCK_FILE).run()

    async def steps(recorder):
        service.before = lambda request: refusal(400, "ExpiredToken")
        await create(recorder, "a")

    with pytest.raises(TrueupError, match=r"(?s)Renew the AWS credentials.*No further change"):
        run.apply(steps)
    assert "Error releasing the state lock" in run.said


def test_the_peers_permissions_are_enough(relayed, service):
    service.before = lambda request: ".trueup" in request.path and refusal(403, "AccessDenied")
    run = relayed(LOCK_FILE).run()
    assert names_in(run.apply(lambda recorder: create(recorder, "a"))) == ["a"]
    assert "protections are off" in run.said


def test_a_missing_object_that_is_refused_for_want_of_listing_turns_nothing_off(relayed, aws, service):
    service.before = lambda request: (
        request.method == "GET"
        and ".trueup" in request.path
        and request.path.removeprefix("/states/") not in keys(aws)
        and refusal(403, "AccessDenied")
    )
    run = relayed(LOCK_FILE).run()
    run.apply(lambda recorder: create(recorder, "a"))
    assert (run.said, len(run.store.history.versions())) == ("", 1)


def test_a_role_that_may_not_read_a_dead_runs_journal_stops_and_leaves_it_alone(relayed, aws, service):
    place = relayed(LOCK_FILE)
    place.seed("a")
    place.run(0).apply_and_die(lambda recorder: create(recorder, "b"))
    place.run().store.force_unlock(place.run().state_file.holder().id)

    def records():
        kept = [key for key in keys(aws) if ".trueup" in key and "heartbeat" not in key]
        return {key: place.run().state_file.sidecar.get(key.rpartition("/")[2]).data for key in kept}

    before = records()
    service.before = lambda request: (
        request.method == "GET" and ".trueup" in request.path and refusal(403, "AccessDenied")
    )
    with pytest.raises(TrueupError, match="The journal can't be read"):
        place.run().apply(lambda recorder: create(recorder, "c"))
    service.before = lambda request: None
    assert records() == before
    with place.run().session() as session:
        assert names_in(session.state) == ["a", "b"]


@pytest.mark.parametrize("refused", [0, 1, 2])
def test_a_refusal_that_passes_hides_no_part_of_the_journal(relayed, service, refused):
    place = relayed(LOCK_FILE)
    place.seed("a")

    async def steps(recorder):
        await create(recorder, "b")
        await create(recorder, "c")

    place.run(0).apply_and_die(steps)
    reads = count()
    service.before = lambda request: (
        request.method == "GET"
        and "/journal" in request.path
        and next(reads) == refused
        and refusal(403, "AccessDenied")
    )
    with place.run(0).session() as session:
        assert names_in(session.state) == ["a", "b", "c"]


def test_a_lock_is_taken_over_by_a_role_that_may_not_list(relayed, aws, service):
    place = relayed(LOCK_FILE)
    place.seed("a")
    service.before = lambda request: (
        request.method == "GET"
        and request.path.removeprefix("/states/") not in keys(aws)
        and refusal(403, "AccessDenied", "User: u is not authorized to perform: s3:ListBucket on resource")
    )
    place.run(0).apply_and_die(lambda recorder: create(recorder, "b"))
    with place.run(0).session() as session:
        assert names_in(session.state) == ["a", "b"]
    assert place.run().store.lock_status() is None
    # A state that seemed to be missing would have everything planned again.
    with pytest.raises(Denied):
        relayed({"key": "other"}).run().state_file.read()


def test_a_lock_file_that_may_not_be_read_is_not_taken_for_free(relayed, service):
    service.before = lambda request: refusal(403, "AccessDenied", "not authorized to perform: s3:GetObject")
    with pytest.raises(Denied):
        relayed(LOCK_FILE).run().store.lock_status()


@pytest.mark.parametrize("peer", ["terraform", "tofu"])
def test_a_peer_can_force_our_lock_whatever_its_holders_name(configured, peer):
    place = configured(TABLE)
    (place.workdir.root / "main.tf").write_text(f"terraform {{\n{backend_block(place)}\n}}\n")
    assert run_peer(peer, place.workdir, "init").returncode == 0
    place.run().state_file.lock(YOURS._replace(who="zoë@r&d"))
    done = run_peer(peer, place.workdir, "force-unlock", "-force", YOURS.id)
    assert place.run().store.lock_status() is None, done.stderr


def test_the_lock_file_is_given_back_if_the_table_cannot_be_used(configured, aws):
    run = configured(LOCK_FILE | {"dynamodb_table": "absent"}).run()
    with pytest.raises(TrueupError, match="ResourceNotFound"), run.session():
        pass
    assert not any(key.endswith(".tflock") for key in keys(aws))


@pytest.mark.parametrize("code", ["AccessDeniedException", "ResourceNotFoundException"])
def test_reading_needs_only_the_bucket(relayed, service, code):
    place = relayed(TABLE)
    place.seed("a")
    service.before = lambda request: request.headers["X-Amz-Target"] and (400, {"__type": code})
    assert names_in(place.run().store.read()) == ["a"]


@pytest.fixture
def secure():
    """Takes any request over TLS, where botocore frames a body otherwise than it does for moto."""
    service = Service()
    service.answer = lambda request: (404 if request.method == "HEAD" else 200,)
    with served(service, server_context()):
        yield service


@pytest.mark.parametrize("skip", [False, True])
def test_a_body_is_sent_plain_with_its_checksum_in_a_header(configured, workdir, secure, skip):
    bundle = trusting(workdir.root)["SSL_CERT_FILE"]
    settings = {"endpoints": {"s3": secure.url}, "custom_ca_bundle": bundle, "skip_s3_checksum": skip}
    configured(settings).run().state_file.write(b"{}", None)
    sent = secure.requests[-1]
    sha256 = base64.b64encode(hashlib.sha256(b"{}").digest()).decode()
    found = [sent.headers[f"x-amz-{name}"] for name in ("sdk-checksum-algorithm", "checksum-sha256")]
    assert (sent.body, found) == (b"{}", [None, None] if skip else ["SHA256", sha256])


def test_certificates_are_trusted_as_the_peers_trust_them(configured, workdir, secure):
    settings = {"endpoints": {"s3": secure.url}, "max_retries": 0}
    assert (
        configured(settings, AWS_CA_BUNDLE="", **trusting(workdir.root)).run().state_file.read().data == b""
    )
    with pytest.raises(BackendError, match="CERTIFICATE_VERIFY_FAILED") as failure:
        configured(settings).run().state_file.read()
    assert not isinstance(failure.value, Unavailable)


@pytest.mark.parametrize(
    ("code", "kind"),
    [("Throttling", Unavailable), ("IDPCommunicationError", Unavailable), ("AccessDenied", BackendError)],
)
def test_what_a_refusal_to_assume_a_role_means(relayed, service, code, kind):
    body = b"<ErrorResponse>%s</ErrorResponse>" % refusal(400, code)[1]
    service.before = lambda request: (400, body)
    with pytest.raises(BackendError, match=code) as failure:
        relayed({"assume_role": {"role_arn": ROLE}}).run().state_file.read()
    assert type(failure.value) is kind


@pytest.mark.parametrize(
    "reply", [(501, "NotImplemented"), (412, "PreconditionFailed"), (400, "InvalidArgument")]
)
def test_a_server_without_if_match_still_works(relayed, service, reply):
    service.before = lambda request: "If-Match" in request.headers and refusal(*reply)
    place = relayed(LOCK_FILE)
    place.seed("a")
    assert place.seed("b").serial == 2
    assert place.run().store.lock_status() is None


def test_the_servers_own_clock_spares_the_wait_for_an_old_heartbeat(relayed, service, monkeypatch):
    place, answer = relayed(LOCK_FILE), service.answer
    place.run().apply_and_die(lambda recorder: create(recorder, "a"))

    def much_later(request):
        status, body, headers = answer(request)
        return status, body, headers | {"date": "Fri, 01 Jan 2100 00:00:00 GMT"}

    monkeypatch.setattr(service, "answer", much_later)
    survivor = place.run()
    with survivor.session():
        assert survivor.clock.time == 0


def test_requests_grow_with_batches_and_not_with_objects(relayed, service):
    place = relayed(LOCK_FILE)
    place.seed(*(f"old{number}" for number in range(500)))

    def cost(wave, width):
        async def steps(recorder):
            await asyncio.gather(*(create(recorder, f"{wave}{number}") for number in range(width)))

        service.requests.clear()
        place.run().apply(steps)
        puts = [request for request in service.requests if request.method == "PUT"]
        whole = [request.path.rpartition("/")[2] for request in puts if b"old499" in request.body]
        return len(service.requests), [name.partition("-")[0] for name in whole]

    assert cost("few", 2) == cost("many", 300) == (ANY, ["main.tfstate", "history"])


def test_every_object_gets_the_encryption_the_acl_and_the_tags(relayed, service):
    settings = {"encrypt": True, "kms_key_id": "k", "acl": "private", "state_tags": {"a": "b c"}}
    relayed(settings).run().apply(lambda recorder: create(recorder, "a"))
    names = (
        "x-amz-server-side-encryption",
        "x-amz-server-side-encryption-aws-kms-key-id",
        "x-amz-acl",
        "x-amz-tagging",
    )
    sent = [request.headers for request in service.requests if request.method == "PUT"]
    assert {tuple(headers[name] for name in names) for headers in sent} == {
        ("aws:kms", "k", "private", "a=b+c")
    }


ROLE = "arn:aws:iam::123456789012:role/deploy"


@pytest.mark.parametrize(
    ("settings", "env", "key"),
    [
        ({}, {"AWS_ACCESS_KEY_ID": "FROMENV"}, "FROMENV"),
        ({"access_key": "GIVEN", "secret_key": "s"}, {}, "GIVEN"),
        ({"profile": "team"}, {}, "HOME"),
        ({}, {"AWS_PROFILE": "team", "AWS_ACCESS_KEY_ID": ""}, "HOME"),
        ({"profile": "team", "shared_credentials_files": ["other", "absent"]}, {}, "OTHER"),
        ({"assume_role": {"role_arn": ROLE, "duration": "1h", "tags": {"a": "b"}}}, {}, "ASIA"),
        ({"role_arn": ROLE, "assume_role_duration_seconds": 900}, {}, "ASIA"),
        (
            {"assume_role_with_web_identity": {"role_arn": ROLE, "web_identity_token_file": "other"}},
            {},
            "ASIA",
        ),
    ],
)
def test_credentials_come_from_the_settings_and_the_runs_environment(
    relayed, workdir, service, settings, env, key
):
    (workdir.root / ".aws").mkdir()
    for name, id in ((".aws/credentials", "HOME"), ("other", "OTHER")):
        (workdir.root / name).write_text(f"[team]\naws_access_key_id = {id}\naws_secret_access_key = s\n")
    relayed(settings, **env).run().state_file.read()
    assert f"Credential={key}" in service.requests[-1].headers["Authorization"]


@pytest.mark.parametrize(
    ("settings", "env", "message"),
    [
        ({"key": "/a"}, {}, "Invalid key value"),
        ({"bucket": "absent"}, {}, "NoSuchBucket"),
        ({"sse_customer_key": "short"}, {}, "32 bytes"),
        ({"profile": "absent"}, {}, "absent"),
        ({"allowed_account_ids": ["1"]}, {}, "Invalid account ID"),
        ({"forbidden_account_ids": ["123456789012"]}, {}, "Invalid account ID"),
        ({"max_retries": -1}, {}, "max_attempts"),
        ({"endpoints": {"s3": "http://"}}, {}, "endpoint"),
        ({}, {"AWS_REGION": "", "AWS_DEFAULT_REGION": ""}, "Missing region"),
        ({}, {"AWS_ACCESS_KEY_ID": ""}, "No valid credential sources"),
    ],
)
def test_bad_settings_are_named(configured, settings, env, message):
    with pytest.raises(TrueupError, match=message):
        configured(settings, **env).run().store.read()


def test_without_a_lock_there_is_still_a_journal(configured):
    place = configured({})
    dead = place.run()
    dead.apply_and_die(lambda recorder: create(recorder, "a"))
    place.run(dead.host).apply(lambda recorder: create(recorder, "b"))
    assert place.run().store.read().objects == state_of("a", "b").objects
