"""The CLI configuration, and the tokens that it leads to."""

import json
import threading
import urllib.request
from base64 import urlsafe_b64encode
from hashlib import sha256
from urllib.error import HTTPError
from urllib.parse import parse_qsl, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trueup.base.diagnostics import Source, TrueupError
from trueup.install.cliconfig.config import load_cli_config
from trueup.install.cliconfig.oci_credentials import Login, find_login
from trueup.install.cliconfig.rcfile import read_settings
from trueup.install.registries.login import obtain_token
from trueup.install.registries.web import Web


def token(user, host="a-b.example.com"):
    return load_cli_config(user.workdir).credentials.token(host)


def program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


@pytest.mark.parametrize(
    "text",
    [
        'credentials "a-b.example.com" {\n  token = "t"\n}\n',
        '\ufeff# note\r\ncredentials "A-B.example.com:443" { /* x */ token = "t" } // end',
        'disable_checkpoint = true credentials = { "a-b.example.com" = { token = "t", }, }',
        '{"credentials": {"a-b.example.com": {"token": "t"}}}',
        '{"credentials": [{"a-b.example.com": [{"token": "\\u0074"}]}]}',
    ],
)
def test_spellings(user, text):
    user.configure(text)
    assert token(user) == "t"


@pytest.mark.parametrize(
    "text",
    [
        'credentials "a.b" { token = "s3cret }',
        'credentials "a.b" { token = s3cret }',
        'credentials "a.b" { token = "s3cret"',
        'credentials "a.b" { token = ["s3cret"] }',
        "provider_installation { ftp_mirror {} }",
        "provider_installation { filesystem_mirror {} }",
        'provider_installation { direct { include = ["aws"] } }',
        "provider_installation {} provider_installation {}",
        "a = " + "[" * 5000,
        "a " * 5000,
    ],
    ids=range(10),
)
def test_mistakes_name_the_line_and_show_no_token(user, text):
    user.configure(f"\n{text}")
    with pytest.raises(TrueupError, match=r"\.terraformrc, line 2") as failure:
        token(user)
    assert "s3cret" not in str(failure.value) and failure.value.diagnostics[0].span is None


@given(st.text('a1"\\{}[]=:,#/* \n'))
def test_any_text_is_read_or_refused(text):
    try:
        assert isinstance(read_settings(Source("rc", text)), tuple)
    except TrueupError as problem:
        assert "rc, line" in str(problem)


def test_which_token_wins(user):
    helper = user.home / ".terraform.d/plugins/terraform-credentials-vault"
    program(helper, 'echo "{\\"token\\": \\"$*\\"}"')
    user.configure('credentials_helper "vault" { args = ["-x"] }')
    assert token(user) == "-x get a-b.example.com"
    (user.home / ".tofurc").write_text('credentials "a-b.example.com" { token = "file" }')
    assert (token(user), token(user, "example.com")) == ("file", None)
    user.env["TF_TOKEN_a__b_example_com"] = "variable"
    assert token(user) == "variable"


def test_storing_and_forgetting_keeps_other_hosts(user):
    credentials = load_cli_config(user.workdir).credentials
    for host in ("a.example.com", "b.example.com"):
        credentials.store(host, host[0])
    load_cli_config(user.workdir).credentials.store("a.example.com", None)
    assert json.loads(credentials.file.read_text()) == {"credentials": {"b.example.com": {"token": "b"}}}
    assert credentials.file.stat().st_mode & 0o777 == 0o600
    user.configure('credentials "c.example.com" { token = "c" }')
    with pytest.raises(TrueupError, match="manually configured"):
        load_cli_config(user.workdir).credentials.store("c.example.com", "new")


def test_a_helper_stores_in_place_of_the_file(user):
    program(user.home / ".terraform.d/plugins/terraform-credentials-vault", 'cat > "$1-$2"')
    user.configure('credentials_helper "vault" {}')
    credentials = load_cli_config(user.workdir).credentials
    credentials.store("example.com", "t")
    assert json.loads((user.root / "store-example.com").read_text()) == {"token": "t"}
    assert not credentials.file.exists()


def test_the_closest_oci_credentials_win(user):
    program(user.home / "bin/docker-credential-keys", """echo '{"Username": "<token>", "Secret": "r"}'""")
    user.env["PATH"] += f":{user.home}/bin"
    (user.home / ".docker").mkdir()
    docker = {"auths": {"a.test/team": {"auth": "YTpi"}}, "credsStore": "keys"}
    (user.home / ".docker/config.json").write_text(json.dumps(docker))
    user.configure('oci_credentials "a.test" { access_token = "t" }')
    config = load_cli_config(user.workdir)
    assert find_login(config, "a.test/team/vpc") == Login("a", "b")
    assert find_login(config, "a.test/teams") == Login(access_token="t")
    assert find_login(config, "a.testing/team") == Login(refresh_token="r")


def test_login_proves_its_code_and_ignores_a_stranger(user, site):
    login = {"client": "cli", "authz": "/authorize", "token": "/token"}
    site.pages |= {"/.well-known/terraform.json": {"login.v1": login}, "/token": {"access_token": "granted"}}
    asked, refusals = {}, []

    def browse():
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for query in ("code=forged&state=guess", f"code=real&state={asked['state']}"):
            try:
                opener.open(f"{asked['redirect_uri']}?{query}").close()
            except HTTPError as refusal:
                refusals.append(refusal.code)

    def visit(url):
        asked.update(parse_qsl(urlsplit(url).query))
        threading.Thread(target=browse).start()

    assert obtain_token(Web(load_cli_config(user.workdir), print), site.host, visit, input) == "granted"
    [form] = [request.form for request in site.asked("/token")]
    proof = urlsafe_b64encode(sha256(form["code_verifier"].encode()).digest()).decode().rstrip("=")
    assert (form["code"], proof, form["redirect_uri"]) == (
        "real",
        asked["code_challenge"],
        asked["redirect_uri"],
    )
    assert refusals == [400]
