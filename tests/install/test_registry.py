"""Providers from a registry, a network mirror and an OCI mirror."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from tests.install.site import ELSEWHERE, HERE, Key, plugin_zip, sha256
from trueup.base.diagnostics import TrueupError
from trueup.base.workdir import Workdir
from trueup.install.events import Transfer
from trueup.install.packages.signatures import signing_key
from trueup.install.providers.installed import installed_packages
from trueup.install.providers.installer import InstallOptions, install_providers
from trueup.install.providers.platforms import lock_providers, mirror_providers

pytestmark = pytest.mark.slow

ZIP = f"/files/terraform-provider-dns_1.0.0_{HERE}.zip"
SUMS = "/files/terraform-provider-dns_1.0.0_SHA256SUMS"


@pytest.fixture
def release(user, site, key):
    user.require(f"{site.host}/acme/dns")
    return site.publish("acme/dns", "1.0.0", key)


def as_public_registry(user, site):
    user.configure(f'host "registry.opentofu.org" {{ services = {{ "providers.v1" = "{site.url}/p/" }} }}')


@pytest.mark.real_parts
def test_opentofu_locks_the_same_from_the_same_registry(user, key, release):
    user.init()
    assert any(str(line).endswith(f"v1.0.0 (signed, key ID {key.id})") for line in user.reports)
    transfer = [report for report in user.reports if isinstance(report, Transfer)][-1]
    assert transfer.finished and transfer.done == transfer.total > 0
    ours = user.lock_file.read_text()
    assert "previously-installed" in user.run("tofu", "init", "-no-color")
    user.lock_file.unlink()
    shutil.rmtree(user.root / ".terraform")
    assert key.id in user.run("tofu", "init", "-no-color")
    assert user.lock_file.read_text() == ours.replace("trueup init", "tofu init")


def test_a_second_init_asks_nothing(user, site, release):
    user.init()
    site.requests.clear()
    user.init()
    assert site.requests == []


def details(reply, *hashes, size=0):
    reply["packages"] = {HERE: {"hashes": list(hashes), "package_size": size}}


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda pages, reply: pages.update({ZIP: plugin_zip("dns", b"other")}), "fails its checksum"),
        (lambda pages, reply: pages.update({SUMS: pages[SUMS] + b"\n"}), "fails its signature"),
        (lambda pages, reply: pages.update({reply["shasums_signature_url"]: b""}), "fails its signature"),
        (lambda pages, reply: reply.update(signing_keys={}), "fails its signature"),
        (lambda pages, reply: reply.update(shasum="0" * 64), "SHA256SUMS doesn't have"),
        (lambda pages, reply: reply.update(os="plan9"), "another platform"),
        (lambda pages, reply: reply.update(protocols=["4.0"]), "Incompatible"),
        (lambda pages, reply: reply.update(download_url="ftp://127.0.0.1/a.zip"), "Invalid URL"),
        (lambda pages, reply: reply.update(shasum=7), "form that the protocol requires"),
        (lambda pages, reply: details(reply, "h1:abc="), "don't include"),
        (lambda pages, reply: details(reply, f"zh:{reply['shasum']}", "h1:abc="), "fails its checksum"),
        (lambda pages, reply: details(reply, f"zh:{reply['shasum']}", 'h1:"]'), "form that"),
        (lambda pages, reply: details(reply, f"zh:{reply['shasum']}", size=3), "promises 3 bytes"),
        (lambda pages, reply: pages.update({ZIP: (200, {"Content-Length": 1 << 40}, b"x")}), "limit"),
        (lambda pages, reply: pages.update({ZIP: (302, {"Location": ZIP}, b"")}), "Too many redirects"),
        (lambda pages, reply: pages.update({ZIP: (302, {"Location": "http://127.0.0.1/"}, b"")}), "Insecure"),
        (lambda pages, reply: pages.update({"/p/acme/dns/versions": b"[" * 10**5}), "form that"),
        (lambda pages, reply: pages.update({"/p/acme/dns/versions": (401, {}, b"")}), "credentials"),
        (lambda pages, reply: pages.pop("/p/acme/dns/versions"), "was not found"),
        (lambda pages, reply: pages.pop("/.well-known/terraform.json"), "doesn't offer"),
    ],
)
def test_a_bad_release_leaves_nothing_behind(user, site, release, spoil, message):
    spoil(site.pages, release)
    with pytest.raises(TrueupError, match=message):
        user.init()
    assert [path for path in user.root.rglob("*") if path.is_file()] == [user.root / "providers.tf.json"]


def test_an_untrusted_certificate_is_refused(user, release):
    del user.env["SSL_CERT_FILE"]
    with pytest.raises(TrueupError, match="CERTIFICATE_VERIFY_FAILED"):
        user.init()


def test_keys_as_authors_really_have_them(keyring, key):
    long_ago = "--faked-system-time=20200101T000000!"
    expired, renewed = (Key(keyring, name, long_ago, expires="1y") for name in ("expired", "renewed"))
    old_digest = Key(keyring, "sha1", "--cert-digest-algo=SHA1", "--allow-weak-key-signatures")
    delegating = Key(keyring, "delegating", usage="cert", algorithm="ed25519")
    delegating.gpg("--quick-add-key", delegating.fingerprint, "ed25519", "sign")
    signatures = {signer: signer.sign(b"sums") for signer in (expired, renewed, old_digest, delegating)}
    outdated = renewed.armored()
    renewed.gpg("--quick-set-expire", renewed.fingerprint, "5y")
    for signer, signature in signatures.items():
        listed = ["unreadable", key.armored(), signer.armored()]
        assert signing_key(b"sums", signature, listed, "dns", allow_expired=signer is expired) == signer.id
        with pytest.raises(TrueupError, match="not signed by any key"):
            signing_key(b"sums", signature, listed[:2], "dns", allow_expired=True)
    both = [outdated, renewed.armored()]
    assert signing_key(b"sums", signatures[renewed], both, "dns", allow_expired=False) == renewed.id
    with pytest.raises(TrueupError, match="expired"):
        signing_key(b"sums", signatures[expired], [expired.armored()], "dns", allow_expired=False)


def test_armor_that_was_pasted_from_a_web_page(key):
    pasted = key.armored().replace("\n\n", "\n\xa0\n").replace("\n", "\r\n")
    assert signing_key(b"sums", key.sign(b"sums"), [pasted], "dns", allow_expired=True) == key.id


def test_any_of_several_signatures_will_do(keyring, key):
    signatures = Key(keyring, "unlisted", algorithm="ed25519").sign(b"sums") + key.sign(b"sums")
    assert signing_key(b"sums", signatures, [key.armored()], "dns", allow_expired=True) == key.id


def test_a_revoked_subkey_is_refused_and_its_successor_is_not(keyring):
    key = Key(keyring, "rotated", usage="cert", algorithm="ed25519")
    key.gpg("--quick-add-key", key.fingerprint, "ed25519", "sign")
    old = key.sign(b"sums")
    key.gpg("--command-fd=0", "--edit-key", key.fingerprint, given=b"key 1\nrevkey\ny\n1\n\ny\nsave\n")
    key.gpg("--quick-add-key", key.fingerprint, "ed25519", "sign")
    assert signing_key(b"sums", key.sign(b"sums"), [key.armored()], "dns", allow_expired=True) == key.id
    with pytest.raises(TrueupError, match="revoked"):
        signing_key(b"sums", old, [key.armored()], "dns", allow_expired=True)


def test_a_revoked_key_is_refused(keyring):
    key = Key(keyring, "lost", algorithm="ed25519")
    signature = key.sign(b"sums")
    revocation = Path(keyring, "openpgp-revocs.d", f"{key.fingerprint}.rev").read_bytes()
    key.gpg("--import", given=revocation.replace(b":-----", b"-----"))
    with pytest.raises(TrueupError, match="revoked"):
        signing_key(b"sums", signature, [key.armored()], "dns", allow_expired=True)


def test_the_token_goes_to_the_registrys_api_and_nowhere_else(user, site, other_site, release):
    user.configure(f'credentials "{site.host}" {{ token = "s3cret" }}')
    other_site.pages["/moved"] = site.pages["/p/acme/dns/versions"]
    site.pages["/p/acme/dns/versions"] = (307, {"Location": f"{other_site.url}/moved"}, b"")
    user.init()
    sent = {
        request.path for request in site.requests if request.headers.get("Authorization") == "Bearer s3cret"
    }
    assert sent == {request.path for request in site.requests if not request.path.startswith("/files/")}
    assert [request.headers.get("Authorization") for request in other_site.requests] == [None]


def test_passing_trouble_is_retried(user, site, release, pauses):
    answers = [(503, {}, b"later"), (200, {"Content-Length": 9999}, b"cut short"), site.pages[ZIP]]
    site.pages[ZIP] = lambda request: answers.pop(0)
    user.init()
    assert pauses == [0.5, 1]
    assert user.package().version == "1.0.0"


@pytest.mark.parametrize(
    ("status", "asked", "pause"),
    [(429, "7", 7), (503, "86400", 60), (429, "soon", 0.5), (522, "", 0.5)],
)
def test_a_busy_server_sets_the_pause(user, site, release, pauses, status, asked, pause):
    answers = [(status, {"Retry-After": asked}, b""), site.pages[ZIP]]
    site.pages[ZIP] = lambda request: answers.pop(0)
    user.init()
    assert pauses == [pause]


def test_a_download_may_be_silent_for_longer_than_a_document(user, release, monkeypatch):
    send, limits = httpx.Client.send, {}

    def noting(client, request, **options):
        limits[request.url.path] = request.extensions["timeout"]["read"]
        return send(client, request, **options)

    monkeypatch.setattr(httpx.Client, "send", noting)
    user.init()
    assert (limits[SUMS], limits[ZIP]) == (30, 300)


def test_a_registry_is_asked_for_json(user, site, release):
    user.init()
    assert site.asked("terraform.json")[0].headers["Accept"] == "application/json"


def test_roots_share_a_cache_at_the_same_time(user, site, release):
    (user.home / "cache").mkdir()
    user.configure('plugin_cache_dir = "$HOME/cache"')
    roots = [Workdir(user.home / f"root{n}", user.env, user.home) for n in range(6)]

    def init(workdir):
        install_providers(workdir, user.requirements, InstallOptions(), lambda _: None)
        [package] = installed_packages(workdir, user.requirements, print).values()
        return package.executable.resolve()

    with ThreadPoolExecutor(6) as pool:
        assert list(set(pool.map(init, roots))) == user.plugins_on_disk()
    site.requests.clear()
    shutil.copy(roots[0].root / ".terraform.lock.hcl", user.lock_file)
    user.init()
    assert site.requests == []


def test_only_opentofus_registry_may_list_no_keys(user, site, key):
    as_public_registry(user, site)
    site.publish("acme/dns", "1.0.0", key)["signing_keys"] = {"gpg_public_keys": None}
    user.require("acme/dns")
    user.env["OPENTOFU_ENFORCE_GPG_VALIDATION"] = "true"
    with pytest.raises(TrueupError, match="fails its signature"):
        user.init()
    del user.env["OPENTOFU_ENFORCE_GPG_VALIDATION"]
    user.init()
    assert list(user.locks()) == ["registry.opentofu.org/acme/dns"]


@pytest.mark.real_parts
def test_locking_other_platforms_agrees_with_opentofu(user, release):
    assert lock_providers(user.workdir, user.requirements, [HERE, ELSEWHERE], print)
    assert not lock_providers(user.workdir, user.requirements, [ELSEWHERE], print)
    ours = user.locks()
    user.lock_file.unlink()
    user.run("tofu", "providers", "lock", f"-platform={HERE}", f"-platform={ELSEWHERE}")
    assert user.locks() == ours
    assert user.plugins_on_disk() == []


@pytest.mark.real_parts
def test_our_mirror_serves_us_and_opentofu(user, site, other_site, key):
    as_public_registry(user, site)
    site.publish("acme/dns", "1.0.0", key)
    user.require("acme/dns")
    top = user.home / "mirror"
    for platform in (HERE, ELSEWHERE):
        mirror_providers(user.workdir, user.requirements, [platform], print, top)
    folder = "registry.opentofu.org/acme/dns"
    assert json.loads((top / folder / "1.0.0.json").read_text())["archives"].keys() == {HERE, ELSEWHERE}
    for path in (top / folder).iterdir():
        other_site.pages[f"/{folder}/{path.name}"] = (
            200,
            {"Content-Type": "application/json"},
            path.read_bytes(),
        )
    other_site.pages["/registry.terraform.io/acme/dns/index.json"] = (403, {}, b"")
    user.configure(f'provider_installation {{ network_mirror {{ url = "{other_site.url}/" }} }}')
    assert "verified checksum" in user.run("tofu", "init", "-no-color")
    shutil.rmtree(user.root / ".terraform")
    user.lock_file.unlink()
    user.init()
    assert user.package().version == "1.0.0"
    shutil.rmtree(user.root / ".terraform")
    user.lock_file.unlink()
    other_site.pages[f"/{folder}/terraform-provider-dns_1.0.0_{HERE}.zip"] = plugin_zip("dns", b"other")
    with pytest.raises(TrueupError, match="fails its checksum"):
        user.init()


@pytest.mark.real_parts
def test_an_oci_mirror_behind_a_token_service(user, site):
    archive, kind = plugin_zip("dns"), "application/vnd.opentofu.provider"
    target = site.push("mirror/acme/dns", f"{kind}-target", archive)
    target["platform"] = dict(zip(("os", "architecture"), HERE.split("_"), strict=True))
    site.tag("mirror/acme/dns", "1.1.0", site.manifest("mirror/acme/dns", "index", kind, manifests=[target]))
    more = {"Link": '</v2/mirror/acme/dns/tags/more>; rel="next"'}
    site.pages["/v2/mirror/acme/dns/tags/list"] = (200, more, {"tags": ["latest", "1.0.0"]})
    site.pages["/v2/mirror/acme/dns/tags/more"] = {"tags": ["1.1.0"]}
    site.pages["/v2/"] = {}
    challenge = (401, {"WWW-Authenticate": f'Bearer realm="{site.url}/token",service="oci"'}, b"")
    for path, page in site.pages.items():
        site.pages[path] = lambda r, page=page: (
            page if r.headers.get("Authorization") == "Bearer t" else challenge
        )
    site.pages["/token"] = lambda r: {
        "token": "t" if r.headers.get("Authorization") == "Basic YTpi" else "no"
    }
    user.configure(f"""
        oci_credentials "{site.host}/mirror" {{ username = "a"  password = "b" }}
        provider_installation {{
          oci_mirror {{
            repository_template = "{site.host}/mirror/${{namespace}}/${{type}}"
            include             = ["registry.opentofu.org/*/*"]
          }}
        }}""")
    user.require("acme/dns")
    user.run("tofu", "init")
    theirs = user.locks()
    shutil.rmtree(user.root / ".terraform")
    user.lock_file.unlink()
    user.init()
    assert user.locks() == theirs
    user.lock_file.unlink()
    user.run("trueup", "providers", "lock", f"-oci-mirror={site.host}/mirror/{{namespace}}/{{type}}")
    assert user.locks() == theirs
    shutil.rmtree(user.root / ".terraform")
    site.pages[f"/v2/mirror/acme/dns/blobs/sha256:{sha256(archive)}"] = plugin_zip("dns", b"other")
    with pytest.raises(TrueupError, match="fails its checksum"):
        user.init()
