"""The commands that fetch packages and tokens, as a user runs them."""

import json
import sys

import pytest

from tests.install.site import ELSEWHERE

TRUEUP = (sys.executable, "-m", "trueup")


@pytest.mark.slow
def test_mirror_then_lock_from_it(user, site, key):
    user.configure(f'host "registry.opentofu.org" {{ services = {{ "providers.v1" = "{site.url}/p/" }} }}')
    site.publish("acme/dns", "1.0.0", key)
    user.require("acme/dns")
    assert key.id in user.run(*TRUEUP, "providers", "mirror", f"-platform={ELSEWHERE}", "out")
    site.requests.clear()
    lock = (*TRUEUP, "providers", "lock", "-fs-mirror=out", f"-platform={ELSEWHERE}")
    assert "has updated the lock file" in user.run(*lock, "acme/dns")
    assert "doesn't require acme/mail" in user.run(*lock, "acme/mail", code=1)
    assert list(user.locks()) == ["registry.opentofu.org/acme/dns"]
    assert site.requests == []


def test_a_pasted_token_is_checked_saved_and_forgotten(user, site):
    site.pages["/.well-known/terraform.json"] = {"tfe.v2": "/api/v2/"}
    site.pages["/api/v2/account/details"] = lambda request: (
        {} if request.headers["Authorization"] == "Bearer s3cret" else (401, {}, b"")
    )
    saved = user.home / ".terraform.d/credentials.tfrc.json"
    assert "Token is invalid" in user.run(*TRUEUP, "login", site.host, given="yes\nwrong\n", code=1)
    assert not saved.exists()
    assert "s3cret" not in user.run(*TRUEUP, "login", site.host, given="yes\ns3cret\n")
    assert json.loads(saved.read_text()) == {"credentials": {site.host: {"token": "s3cret"}}}
    user.run(*TRUEUP, "logout", site.host)
    assert json.loads(saved.read_text()) == {"credentials": {}}
