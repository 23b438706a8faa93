"""trueup signs in to AWS as the identity that Terraform picks, from the same variables and files."""

import hashlib
import json
import re
import shutil
import subprocess
import tomllib
from base64 import urlsafe_b64decode
from html import escape
from pathlib import Path
from urllib.parse import parse_qsl

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, utils

from tests.state.servers.web import Service, served
from trueup.base.diagnostics import TrueupError
from trueup.base.workdir import Workdir
from trueup.state.backends.s3 import backend as s3

pytestmark = pytest.mark.real_parts

_, *_TEXTS = Path(__file__).with_name("identities.txt").read_text().split("\n=== ")
CASES = dict(text.split("\n", 1) for text in _TEXTS)
LOGIN_KEY = ec.generate_private_key(ec.SECP256R1())
BACKEND = """
bucket = "states"
key = "app"
max_retries = 1
use_path_style = true
skip_credentials_validation = true
skip_requesting_account_id = true
"""


class Cloud(Service):
    """Hands out credentials whose key says how they were got, and remembers who asked for the bucket."""

    signer = "error"

    def answer(self, request):
        key, _, scope = request.headers.get("Authorization", "").partition("Credential=")[2].partition("/")
        form, until = dict(parse_qsl(request.body.decode())), "2099-01-01T00:00:00Z"
        if action := form.get("Action"):
            name = escape(f"{form['RoleArn'].split('/')[1]}<{form.get('WebIdentityToken', key).strip()}")
            fields = {"AccessKeyId": name, "SecretAccessKey": "s", "SessionToken": "-", "Expiration": until}
            inner = "".join(f"<{tag}>{text}</{tag}>" for tag, text in fields.items())
            return 200, f"<R><{action}Result><Credentials>{inner}</Credentials></{action}Result></R>".encode()
        if request.path == "/container":
            return 200, {
                "AccessKeyId": "CONTAINER",
                "SecretAccessKey": "s",
                "Token": "-",
                "Expiration": until,
            }
        if request.path == "/federation/credentials":
            name = f"{request.query['role_name']}<{request.headers['x-amz-sso_bearer_token']}"
            return 200, {"roleCredentials": {**_keys(name, "-"), "expiration": 4070908800000}}
        if request.path == "/v1/token":
            _check_proof(request.headers["DPoP"], f"{self.url}/v1/token")
            assert request.json() == {"clientId": "cli", "grantType": "refresh_token", "refreshToken": "old"}
            return 200, {
                "accessToken": _keys("RENEWED", "t"),
                "expiresIn": 900,
                "refreshToken": "new",
                "tokenType": "aws_sigv4",
            }
        if "/states" in request.path:
            notes = {
                "token": request.headers.get("X-Amz-Security-Token", "-").strip("-"),
                "region": scope.split("/")[1].replace("us-east-1", ""),
                "at": request.path.partition("/states")[0],
            }
            self.signer = " ".join([key, *(f"{name}={text}" for name, text in notes.items() if text)])
        return 400, b"<Error><Code>Enough</Code></Error>"


def _keys(name, token):
    return {"accessKeyId": name, "secretAccessKey": "s", "sessionToken": token}


def _check_proof(proof, url):
    header, claims, signature = (urlsafe_b64decode(f"{part}==") for part in proof.split("."))
    pair = utils.encode_dss_signature(int.from_bytes(signature[:32]), int.from_bytes(signature[32:]))
    LOGIN_KEY.public_key().verify(pair, proof.rpartition(".")[0].encode(), ec.ECDSA(hashes.SHA256()))
    x = int.from_bytes(urlsafe_b64decode(f"{json.loads(header)['jwk']['x']}=="))
    assert (x, json.loads(claims)["htu"]) == (LOGIN_KEY.public_key().public_numbers().x, url)


def _login(match):
    formats = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
    access = {**_keys("LOGIN", "t"), "accountId": "123456789012", "expiresAt": f"{match[1]}-01-01T00:00:00Z"}
    key = LOGIN_KEY.private_bytes(*formats, serialization.NoEncryption()).decode()
    return json.dumps({"accessToken": access, "clientId": "cli", "refreshToken": "old", "dpopKey": key})


@pytest.fixture
def cloud():
    with served(Cloud()) as service:
        yield service


def lay_out(title, folder, url):
    """Write a case's files, and give its result, its settings and its environment."""
    head, *files = CASES[title].replace("$URL", url).split("\n-- ")
    expected, *lines = head.splitlines()
    for file in files:
        name, _, text = file.partition("\n")
        name = re.sub(r"(SHA\d+)\((.*)\)", lambda m: hashlib.new(m[1], m[2].encode()).hexdigest(), name)
        text = re.sub(r"(?m)^keys (\w+)", r"aws_access_key_id = \1\naws_secret_access_key = s", text)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(re.sub(r"login until (\d+)", _login, text))
    settings = BACKEND + "\n".join(line for line in lines if line[0].islower())
    env = {"HOME": str(folder), "PATH": "/usr/bin:/bin", "CHECKPOINT_DISABLE": "1", "AWS_REGION": "us-east-1"}
    # Through the proxy, a request for AWS itself would end at the test's server too.
    env |= {"AWS_ENDPOINT_URL": url, "HTTPS_PROXY": url, "AWS_EC2_METADATA_DISABLED": "true"}
    env |= {f"AWS_ENDPOINT_URL_{service}": url for service in ("STS", "SSO", "SIGNIN")}
    env |= dict(line.split("=", 1) for line in lines if line[0].isupper())
    env.pop(env.pop("UNSET", ""), None)
    return expected, settings, env


@pytest.mark.parametrize("title", CASES)
def test_trueup_signs_as_the_case_says(title, tmp_path, cloud, monkeypatch):
    # The process's own variables are not the run's.
    monkeypatch.setenv("AWS_PROFILE", "absent")
    expected, settings, env = lay_out(title, tmp_path, cloud.url)
    with pytest.raises(TrueupError):
        s3.connect(tomllib.loads(settings), Workdir(tmp_path, env, tmp_path)).workspaces()
    assert cloud.signer == expected


@pytest.mark.parametrize("title", CASES)
def test_terraform_signs_as_the_case_says(title, tmp_path, cloud):
    expected, settings, env = lay_out(title, tmp_path, cloud.url)
    (tmp_path / "main.tf").write_text(f'terraform {{\nbackend "s3" {{{settings}\n}}\n}}\n')
    subprocess.run([shutil.which("terraform"), "init"], cwd=tmp_path, env=env, capture_output=True)
    assert cloud.signer == expected


def test_a_renewed_login_is_left_for_the_provider_to_find(tmp_path, cloud):
    _, settings, env = lay_out("aws login, renewed, from another folder", tmp_path, cloud.url)
    with pytest.raises(TrueupError, match="Enough"):
        s3.connect(tomllib.loads(settings), Workdir(tmp_path, env, tmp_path)).workspaces()
    (path,) = (tmp_path / "logins").iterdir()
    token = json.loads(path.read_text())
    assert (token["refreshToken"], token["accessToken"]["accountId"]) == ("new", "123456789012")
    assert path.stat().st_mode & 0o077 == 0


def test_a_file_from_windows_reads_the_same(tmp_path, cloud):
    expected, settings, env = lay_out(
        "comments, quotes, colons, capitals and stray lines", tmp_path, cloud.url
    )
    path = tmp_path / ".aws/config"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().partition(b"comment\n")[2].replace(b"\n", b"\r\n"))
    with pytest.raises(TrueupError, match="Enough"):
        s3.connect(tomllib.loads(settings), Workdir(tmp_path, env, tmp_path)).workspaces()
    assert cloud.signer == expected
