"""Tokens, passwords and signed addresses reach no output of the commands that talk to a registry."""

import json
import re
import subprocess
import sys
from urllib.parse import parse_qsl

import httpx
import pytest

from tests.install.conftest import authority, key, keyring, site, user  # noqa: F401 (fixtures)

GIVEN, TOKEN = "given-quince-7731", "token-sorb-9052"

# Each line is the exit code, then the command.
FETCHING = """
0 providers lock
0 providers mirror mirror
0 providers lock -fs-mirror=mirror
0 providers lock -net-mirror=https://me:$GIVEN@$HOST/mirror/
1 providers lock -net-mirror=https://me:$GIVEN@$HOST/nowhere/
1 providers lock -net-mirror=http://me:$GIVEN@$HOST/mirror/
1 providers lock -platform=plan9_arm
0 init
"""
REFUSED = """
1 providers lock
1 providers mirror mirror
"""


def steps(script):
    return [(int(line[0]), line[2:]) for line in script.strip().splitlines()]


@pytest.fixture
def visitor(folder, user, site):  # noqa: F811
    """Runs scripts as a user of the site. No secret may be in their output, or in a file that they wrote."""
    folder.path, folder.env = user.root, user.env | {"TF_VAR_token": GIVEN, "TF_LOG": "trace"}
    folder.env["TF_PROVIDER_DOWNLOAD_RETRY"] = "0"

    def run(script, **options):
        for code, line in steps(script):
            done = folder(line.replace("$HOST", site.host).replace("$GIVEN", GIVEN), code=code, **options)
            files = {path: path.read_text("latin-1") for path in user.root.rglob("*") if path.is_file()}
            places = {line: done.out + done.err} | files
            assert [place for place, text in places.items() if GIVEN in text or TOKEN in text] == []

    return run


@pytest.mark.slow
def test_fetching_shows_no_token_password_or_signed_address(folder, visitor, user, site, key):  # noqa: F811
    user.configure(f'credentials "{site.host}" {{ token = "{TOKEN}" }}')
    user.require(f"{site.host}/acme/dns")
    folder.write('variable "token" { sensitive = true }\nprovider "dns" { token = var.token }\n')
    release = site.publish("acme/dns", "1.0.0", key)
    archive = release["download_url"]
    for name in "download_url", "shasums_url", "shasums_signature_url":
        release[name] += f"?signature={TOKEN}"
    offered = {"archives": {f"{release['os']}_{release['arch']}": {"url": release["download_url"]}}}
    site.pages[f"/mirror/{site.host}/acme/dns/1.0.0.json"] = offered
    visitor(FETCHING)
    assert site.asked("/versions")[0].headers["Authorization"] == f"Bearer {TOKEN}"

    echo = f"You sent {TOKEN}".encode()
    for page in (403, {}, echo), (302, {"Location": f"/gone?signature={TOKEN}"}, b""), echo:
        site.pages[archive] = page
        visitor(REFUSED)
    for page in (401, {}, echo), echo:
        site.pages["/.well-known/terraform.json"] = page
        visitor(REFUSED)
    for token in f"{TOKEN}\nX: y", f"{TOKEN}é":
        user.configure(f'credentials "{site.host}" {{ token = {json.dumps(token)} }}')
        visitor(REFUSED)
    user.configure(f'credentials "{site.host}" {{ token = {TOKEN} }}')
    visitor(REFUSED)
    user.configure("")
    folder.write('module "named" { source = "./${var.token}" }', "module.tf")
    visitor(REFUSED)


def test_a_pasted_token_is_never_shown(visitor, user, site):  # noqa: F811
    saved = user.home / ".terraform.d/credentials.tfrc.json"
    site.pages["/.well-known/terraform.json"] = {"tfe.v2": "/api/"}
    for status in 401, 500:
        site.pages["/api/account/details"] = (status, {}, TOKEN.encode())
        visitor("1 login $HOST", stdin=f"yes\n{TOKEN}\n")
    site.pages["/api/account/details"] = {}
    visitor("1 login $HOST", stdin=f"{TOKEN}\n")
    visitor("1 login $HOST", stdin=f"yes\n{TOKEN}é\n")
    visitor("0 login $HOST", stdin=f"yes\n{TOKEN}\n")
    text = saved.read_text()
    assert TOKEN in text
    visitor("0 logout $HOST")
    saved.write_text(text.replace(f'{TOKEN}"', TOKEN))
    visitor("1 logout $HOST\n1 login $HOST")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "page"),
    [(0, {"access_token": TOKEN}), (1, {"token": TOKEN}), (1, (400, {}, GIVEN.encode()))],
    ids=["granted", "misshapen", "refused"],
)
def test_a_granted_token_and_its_code_are_never_shown(user, site, code, page):  # noqa: F811
    login = {"client": "cli", "authz": "/authorize", "token": "/token"}
    site.pages |= {"/.well-known/terraform.json": {"login.v1": login}, "/token": page}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    command, said = [sys.executable, "-m", "trueup", "login", site.host], ""
    with subprocess.Popen(command, cwd=user.root, env=user.env | {"TF_LOG": "trace"}, **pipes) as running:
        print("yes", file=running.stdin, flush=True)
        for line in running.stdout:
            said += line
            if address := re.search(r"/authorize\?(\S+)", line):
                asked = dict(parse_qsl(address[1]))
                answer = {"code": GIVEN, "state": asked["state"]}
                said += httpx.get(asked["redirect_uri"], params=answer, trust_env=False).text
    [request] = site.asked("/token")
    assert running.returncode == code and request.form["code"] == GIVEN
    assert [secret for secret in (TOKEN, GIVEN, request.form["code_verifier"]) if secret in said] == []
