"""Installing from folders and caches, the lock file, and taking turns with the peers."""

import json
import os
import shutil

import pytest

from tests.install.site import HERE, plugin_zip
from trueup.base.diagnostics import TrueupError
from trueup.install.packages import hashes

TERRAFORM, TOFU = "registry.terraform.io", "registry.opentofu.org"


def stock(top, address, version, build=b"build"):
    folder = top / address / version / HERE
    folder.mkdir(parents=True)
    plugin = folder / f"terraform-provider-{address.split('/')[-1]}_v{version}"
    plugin.write_bytes(build)
    return plugin


def use_mirror(user, path):
    user.configure(f'provider_installation {{ filesystem_mirror {{ path = "{path}" }} }}')


@pytest.fixture
def mirror(user):
    use_mirror(user, user.home / "mirror")
    return user.home / "mirror"


@pytest.mark.parametrize("peer", ["terraform", "tofu"])
def test_a_folder_that_a_peer_initialised_is_used_and_left_as_it_is(user, plugin_mirror, peer):
    use_mirror(user, plugin_mirror)
    user.require("hashicorp/null", ">= 3.0, < 9")
    user.run(peer, "init")
    theirs = user.lock_file.read_bytes()
    assert user.package().executable.name.startswith("terraform-provider-null")
    shutil.rmtree(user.root / ".terraform")
    user.init()
    assert user.lock_file.read_bytes() == theirs
    user.require("hashicorp/time")
    user.init()
    user.run(peer, "plan")


def test_the_peers_take_over_a_folder_that_we_initialised(user, plugin_mirror):
    use_mirror(user, plugin_mirror)
    user.require("hashicorp/null", "~> 3.0")
    user.init()
    ours = user.lock_file.read_text()
    user.run("terraform", "plan")
    user.run("tofu", "init")
    assert user.package().version == "3.3.0"
    user.lock_file.unlink()
    user.run("terraform", "init")
    assert user.lock_file.read_text() == ours.replace("trueup init", "terraform init")


def test_the_version_stays_until_upgrade(user, mirror):
    stock(mirror, f"{TERRAFORM}/acme/dns", "1.0.0")
    user.require("acme/dns", "< 2")
    user.init()
    for version in ("1.2.0", "1.3.0-beta", "2.0.0"):
        stock(mirror, f"{TERRAFORM}/acme/dns", version, version.encode())
    user.init()
    assert user.package().version == "1.0.0"
    user.init(upgrade=True)
    assert user.package().version == "1.2.0"
    assert len(user.locks()[f"{TERRAFORM}/acme/dns"].hashes) == 1
    user.require("acme/dns", ">= 2")
    for attempt in (user.init, user.package):
        with pytest.raises(TrueupError, match="init -upgrade"):
            attempt()


def test_a_packed_mirror_may_spell_the_namespace_in_capitals(user, mirror):
    (mirror / TOFU / "Acme/dns").mkdir(parents=True)
    (mirror / TOFU / f"Acme/dns/terraform-provider-dns_1.0.0_{HERE}.zip").write_bytes(plugin_zip("dns"))
    user.require("acme/dns")
    user.init()
    assert os.access(user.package().executable, os.X_OK)


def test_a_changed_plugin_is_neither_run_nor_installed(user, mirror):
    plugin = stock(mirror, f"{TERRAFORM}/hashicorp/dns", "1.0.0", b"a" * (1 << 20))
    stock(mirror, f"{TOFU}/hashicorp/dns", "1.0.0", b"another build, with no signature")
    user.require("hashicorp/dns")
    user.init()
    locked, before = user.lock_file.read_text(), plugin.stat()
    plugin.write_bytes(b"b" * (1 << 20))
    os.utime(plugin, ns=(before.st_atime_ns, before.st_mtime_ns))
    for attempt in (user.package, user.init):
        with pytest.raises(TrueupError, match="doesn't match any of the checksums"):
            attempt()
    assert user.lock_file.read_text() == locked


def test_a_large_plugin_is_read_once(user, mirror, monkeypatch):
    stock(mirror, f"{TERRAFORM}/acme/dns", "1.0.0", b"a" * (1 << 20))
    user.require("acme/dns")
    user.init()
    monkeypatch.delattr(hashes, "file_digest")
    assert user.package().hash in user.locks()[f"{TERRAFORM}/acme/dns"].hashes


def test_readonly_installs_what_is_locked_and_nothing_else(user, mirror):
    for name in ("dns", "mail"):
        stock(mirror, f"{TERRAFORM}/acme/{name}", "1.0.0")
    user.require("acme/dns")
    user.init()
    locked = user.lock_file.read_text()
    shutil.rmtree(user.root / ".terraform")
    user.require("acme/dns", ">= 1")
    user.init(readonly=True)
    assert user.package().version == "1.0.0"
    with pytest.raises(TrueupError, match="conflicts"):
        user.init(readonly=True, upgrade=True)
    user.require("acme/mail")
    with pytest.raises(TrueupError, match="read-only"):
        user.init(readonly=True)
    assert user.lock_file.read_text() == locked


def test_a_built_in_provider_serves_when_nothing_else_is_at_hand(user):
    user.env["TF_CLI_CONFIG_FILE"] = os.devnull
    user.require("hashicorp/random", "~> 3.0")
    user.init()
    assert user.reports == ["- Using the built-in hashicorp/random v3.9.0 (nothing to download)"]
    assert user.package().executable is None
    assert not user.lock_file.exists()


@pytest.mark.parametrize(
    ("constraint", "lock"),
    [("< 3", ""), ("", f'provider "{TOFU}/hashicorp/random" {{\n version = "3.9.0"\n}}')],
)
def test_a_built_in_provider_yields_to_a_constraint_or_a_pin(user, mirror, constraint, lock):
    user.require("hashicorp/random", constraint)
    user.lock_file.write_text(lock)
    with pytest.raises(TrueupError, match="trueup init"):
        user.package()
    with pytest.raises(TrueupError, match="Searched"):
        user.init()


@pytest.mark.parametrize("place", ["terraform.d/plugins", "../home/.terraform.d/plugins", "flag", "cache"])
def test_a_plugin_at_hand_outranks_the_built_in_one(user, place):
    stock(user.root / place, f"{TERRAFORM}/hashicorp/random", "3.1.0")
    if place == "cache":
        user.env["TF_PLUGIN_CACHE_DIR"] = "cache"
    user.require("hashicorp/random")
    user.init(plugin_dirs=["flag"] if place == "flag" else [])
    assert user.package().version == "3.1.0"


def test_exclude_names_both_public_hosts(user):
    stock(user.root / "mirror", f"{TOFU}/acme/dns", "1.0.0")
    user.configure(
        f'provider_installation {{ filesystem_mirror {{ path="mirror" exclude=["{TERRAFORM}/*/*"] }} }}'
    )
    user.require("acme/dns")
    with pytest.raises(TrueupError, match="No method"):
        user.init()


def test_a_development_override_needs_no_lock_and_is_announced(user):
    plugin = stock(user.root, "work/dns", "0.0.1")
    user.configure(f'provider_installation {{\n dev_overrides {{\n "acme/dns" = "{plugin.parent}"\n }}\n}}')
    user.require("acme/dns", "5.0.0")
    user.init()
    user.reports.clear()
    assert user.package().executable == plugin
    assert [warning.summary for warning in user.reports] == ["Provider development overrides are in effect"]


def test_a_python_provider_is_named_in_the_settings(user):
    (user.root / "trueup.hcl").write_text(
        'provider "dns" {\n source = "acme/dns"\n python = "zones:Dns"\n}\n'
    )
    user.require("acme/dns")
    user.init()
    assert user.package().python == "zones:Dns"
    assert not user.lock_file.exists()


def test_an_entry_point_serves_unless_the_provider_is_locked(user, monkeypatch):
    info = user.home / "zones-1.4.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: zones\nVersion: 1.4\n")
    (info / "entry_points.txt").write_text("[trueup.providers]\nacme/dns = zones:Dns\n")
    monkeypatch.syspath_prepend(user.home)
    user.require("acme/dns")
    user.init()
    assert (user.package().python, user.package().version) == ("zones:Dns", "1.4")
    user.lock_file.write_text(f'provider "{TOFU}/acme/dns" {{\n version = "1.0.0"\n}}\n')
    with pytest.raises(TrueupError, match="not installed"):
        user.package()


@pytest.mark.parametrize(
    "text",
    [
        "version = 1",
        'provider "acme/dns" {\n version = "1.0.0"\n}',
        'provider "a.b/acme/dns" {}',
        'provider "a.b/acme/dns" {\n version = "one"\n}',
        'provider "a.b/acme/dns" {\n version = "1.0.0"\n hashes = [1]\n}',
        'provider "a.b/acme/dns" {\n version = "1.0.0"\n}\n' * 2,
        "<<<<<<< HEAD",
    ],
)
def test_a_damaged_lock_file_is_reported_with_its_line(user, text):
    user.lock_file.write_text(text)
    with pytest.raises(TrueupError, match=r"^\.terraform\.lock\.hcl:\d"):
        user.init()
    assert user.lock_file.read_text() == text


def test_a_lock_file_with_a_bom_and_crlf_is_read(user, mirror):
    stock(mirror, f"{TERRAFORM}/acme/dns", "1.0.0")
    user.require("acme/dns")
    user.init()
    user.lock_file.write_bytes(b"\xef\xbb\xbf" + user.lock_file.read_bytes().replace(b"\n", b"\r\n").strip())
    assert user.package().version == "1.0.0"


def test_a_provider_that_a_debugger_runs_needs_no_package(user):
    running = {f"{TERRAFORM}/acme/dns": {"Addr": {"Network": "unix", "String": str(user.root / "socket")}}}
    user.env["TF_REATTACH_PROVIDERS"] = json.dumps(running)
    user.require("acme/dns")
    user.init()
    assert user.package().executable is None
    assert not user.lock_file.exists()


def test_a_second_entry_at_another_version_is_left_alone(user, mirror):
    stock(mirror, f"{TERRAFORM}/acme/dns", "1.0.0")
    user.require("acme/dns")
    user.init()
    other = f'provider "{TOFU}/acme/dns" {{\n version = "2.0.0"\n hashes = ["h1:abc="]\n}}\n'
    user.lock_file.write_text(both := user.lock_file.read_text() + other)
    user.init()
    assert (user.lock_file.read_text(), user.package().version) == (both, "1.0.0")
