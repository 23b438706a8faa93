"""Signing in to AWS, at an STS of the test's own."""

from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl

import pytest
from botocore.exceptions import ClientError, CredentialRetrievalError

from tests.state.servers.web import Service, served
from trueup.base.diagnostics import TrueupError
from trueup.base.workdir import Workdir
from trueup.clouds.aws import Aws

ROLE = "arn:aws:iam::123456789012:role/deploy"
WEB = {"assume_role_with_web_identity": {"role_arn": ROLE, "web_identity_token": "token"}}
KEYS = "aws_access_key_id = BASE\naws_secret_access_key = s\n"


class Sts(Service):
    lasts = timedelta(minutes=15)

    def answer(self, request):
        action = dict(parse_qsl(request.body.decode()))["Action"]
        fields = {"AccessKeyId": "ASSUMED", "SecretAccessKey": "s", "SessionToken": "t"}
        fields["Expiration"] = (datetime.now(UTC) + self.lasts).isoformat()
        inner = "".join(f"<{name}>{text}</{name}>" for name, text in fields.items())
        return 200, f"<R><{action}Result><Credentials>{inner}</Credentials></{action}Result></R>".encode()

    def assumptions(self):
        return [request for request in self.requests if b"AssumeRole" in request.body]

    def last_key(self):
        return self.requests[-1].headers["Authorization"].partition("Credential=")[2].partition("/")[0]


@pytest.fixture
def sts():
    with served(Sts()) as service:
        yield service


@pytest.fixture
def connect(tmp_path, sts):
    def aws(settings, config="", **env):
        (tmp_path / "config").write_text(config)
        env |= {"HOME": str(tmp_path), "AWS_CONFIG_FILE": "config", "AWS_EC2_METADATA_DISABLED": "true"}
        usual = {"region": "us-east-1", "endpoints": {"sts": sts.url}}
        return Aws(usual | settings, Workdir(tmp_path, env, tmp_path), "A test")

    return aws


def test_the_shortest_session_is_not_renewed_for_each_request(connect, sts):
    client = connect(WEB).client("sts")
    for _ in range(3):
        client.get_caller_identity()
    assert (len(sts.assumptions()), sts.last_key()) == (1, "ASSUMED")


@pytest.mark.parametrize(("seconds", "works"), [(240, True), (10, False)])
def test_a_session_that_cannot_be_renewed_is_used_to_its_end(connect, sts, seconds, works):
    sts.lasts = timedelta(seconds=seconds)
    expired = 400, b"<ErrorResponse><Error><Code>ExpiredTokenException</Code></Error></ErrorResponse>"
    sts.before = lambda request: b"AssumeRole" in request.body and sts.assumptions()[1:] and expired
    client = connect(WEB).client("sts")
    if works:
        client.get_caller_identity()
    else:
        with pytest.raises(ClientError, match="ExpiredToken"):
            client.get_caller_identity()
    assert len(sts.assumptions()) > 1


def test_a_profiles_role_is_assumed_where_the_settings_say(connect, sts):
    config = f"[profile base]\n{KEYS}[profile ci]\nrole_arn = {ROLE}\nsource_profile = base\n"
    connect({"profile": "ci", "sts_region": "eu-north-1"}, config).client("sts").get_caller_identity()
    (asked,) = sts.assumptions()
    assert (asked.path, sts.last_key()) == ("/", "ASSUMED")
    assert "/eu-north-1/sts/" in asked.headers["Authorization"]


def test_a_web_identity_comes_from_the_runs_environment(connect, sts, tmp_path):
    (tmp_path / "token").write_text("token\n")
    env = {"AWS_ROLE_ARN": ROLE, "AWS_WEB_IDENTITY_TOKEN_FILE": "token"}
    connect({}, **env).client("sts").get_caller_identity()
    assert sts.last_key() == "ASSUMED"
    connect({"profile": "base"}, f"[profile base]\n{KEYS}", **env).client("sts").get_caller_identity()
    assert sts.last_key() == "BASE"


@pytest.mark.parametrize(
    "profile",
    [
        "credential_process = /absent",
        "credential_process = echo hunter2",
        f"role_arn = {ROLE}\nweb_identity_token_file = /absent",
    ],
)
def test_a_broken_source_of_credentials_is_one_of_botocores_errors(connect, profile):
    with pytest.raises(CredentialRetrievalError) as failure:
        connect({}, f"[default]\n{profile}\n").client("sts").get_caller_identity()
    assert "hunter2" not in str(failure.value)


def test_a_profile_that_would_prompt_during_an_apply_is_refused(connect):
    config = f"[profile base]\n{KEYS}[default]\nrole_arn = {ROLE}\nsource_profile = base\nmfa_serial = m\n"
    with pytest.raises(TrueupError, match="mfa_serial"):
        connect({}, config).client("sts")


def test_the_region_may_come_from_the_profile(connect):
    assert connect({"region": None}, "[default]\nregion = cn-north-1\n").region == "cn-north-1"


def test_us_east_1_has_the_peers_host(connect):
    client = connect({}, f"[default]\n{KEYS}").client("s3")
    assert client.meta.endpoint_url == "https://s3.us-east-1.amazonaws.com"


def test_an_s3_client_is_shared_only_where_all_that_makes_it_is_the_same(tmp_path):
    usual = {"region": "eu-west-1", "access_key": "A", "secret_key": "s"}
    usual["endpoints"] = {"s3": "http://127.0.0.1:1"}

    def client(settings=None, **options):
        workdir = Workdir(tmp_path, {"HOME": str(tmp_path)}, tmp_path)
        return Aws(usual | (settings or {}), workdir, "A test").client("s3", **options)

    first = client()
    assert client({"key": "another state"}) is first
    others = [{"access_key": "B"}, {"secret_key": "t"}, {"region": "eu-west-2"}, {"insecure": True}]
    others += [{"endpoints": {"s3": "http://127.0.0.1:2"}}, {"max_retries": 9}]
    assert first not in [*map(client, others), client(s3={"addressing_style": "path"})]
