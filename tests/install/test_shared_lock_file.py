"""One lock file for trueup and the team's tool, with two registries that serve different builds."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from tests.install.site import ELSEWHERE, HERE
from trueup.base.diagnostics import TrueupError
from trueup.install.providers.installed import installed_packages
from trueup.install.providers.installer import install_providers
from trueup.install.providers.platforms import lock_providers, mirror_providers
from trueup.install.registries.hosts import Hosts
from trueup.refactor.split.folder import shared_providers

TERRAFORM, TOFU = "registry.terraform.io", "registry.opentofu.org"
HOSTS = {"terraform": TERRAFORM, "tofu": TOFU}


@pytest.fixture
def publish(user, site, other_site, key):
    """As in public, only the providers of `hashicorp` are built twice."""
    sites = {TERRAFORM: site, TOFU: other_site}
    services = 'host "{}" {{ services = {{ "providers.v1" = "{}/p/" }} }}\n'
    user.configure("".join(services.format(host, served.url) for host, served in sites.items()))

    def release(name, version, hosts=(TERRAFORM, TOFU)):
        for host in hosts:
            build = host if name.startswith("hashicorp/") else "the author's"
            sites[host].publish(name, version, key, build.encode())

    return release


def locked_by_terraform(user, name="hashicorp/dns"):
    user.require(name)
    user.lock_file.write_text(
        f'provider "{TERRAFORM}/{name}" {{\n version = "1.0.0"\n hashes = ["h1:a="]\n}}\n'
    )
    return user.lock_file.read_text()


def fresh_checkout(user):
    shutil.rmtree(user.root / ".terraform", ignore_errors=True)


def colleague_works(user, tool):
    """In a checkout of their own, the team's tool installs what is locked and has nothing to change."""
    ours = user.lock_file.read_text()
    fresh_checkout(user)
    assert "lock file not updated" not in user.run(tool, "init", "-no-color", "-lockfile=readonly")
    # The packages hold no real plugin, so getting as far as starting one shows that its check has passed.
    said = user.run(tool, "providers", "schema", "-json", "-no-color", code=1)
    assert "exec format error" in " ".join(said.replace("│", "").split())
    user.run(tool, "init")
    assert user.lock_file.read_text() == ours


@pytest.mark.real_parts
@pytest.mark.parametrize("tool", HOSTS)
def test_the_teams_tool_works_after_each_command_and_the_reverse(user, publish, tool):
    for name in "hashicorp/dns", "acme/mail", "hashicorp/ldap", "hashicorp/random":
        publish(name, "1.0.0")
    user.require("hashicorp/dns", ">= 1.0")
    user.run(tool, "init")
    theirs = user.lock_file.read_text()
    for readonly in True, False:
        fresh_checkout(user)
        user.init(readonly=readonly)
        assert user.lock_file.read_text() == theirs
        assert user.package().executable.read_bytes().startswith(TOFU.encode())
    user.run(tool, "init", "-lockfile=readonly")
    assert user.package().executable.read_bytes().startswith(HOSTS[tool].encode())

    for name in "acme/mail", "hashicorp/ldap", "hashicorp/random":
        user.require(name)
    user.init()
    assert len(user.locks()) == 4
    colleague_works(user, tool)

    publish("hashicorp/dns", "1.1.0")
    publish("acme/mail", "1.1.0")
    user.init(upgrade=True)
    assert sorted(str(entry.version) for entry in user.locks().values()) == ["1.0.0"] * 2 + ["1.1.0"] * 2
    colleague_works(user, tool)

    before = user.lock_file.read_text()
    lock_providers(user.workdir, user.requirements, [HERE, ELSEWHERE], print)
    ours = user.lock_file.read_text()
    user.lock_file.write_text(before)
    user.run(tool, "providers", "lock", f"-platform={HERE}", f"-platform={ELSEWHERE}")
    assert before != user.lock_file.read_text() == ours

    mirror_providers(user.workdir, user.requirements, [HERE], print, user.home / "mirror")
    user.configure(f'provider_installation {{ filesystem_mirror {{ path = "{user.home}/mirror" }} }}')
    fresh_checkout(user)
    user.init(readonly=True)
    colleague_works(user, tool)


def test_a_stand_in_is_checked_before_every_run(user, publish, site, other_site):
    for version in "1.0.0", "1.1.0":
        publish("hashicorp/dns", version)
    theirs = locked_by_terraform(user)
    user.init()
    assert (user.package().version, user.lock_file.read_text(), site.requests) == ("1.0.0", theirs, [])
    other_site.requests.clear()
    user.init()
    assert other_site.requests == []
    user.package().executable.write_bytes(b"changed")
    with pytest.raises(TrueupError, match="doesn't match"):
        user.package()
    user.init()
    record = user.root / ".terraform/trueup-providers.json"
    sample = (Path(__file__).parents[1] / "formats/stand-ins-1.json").read_text()
    record.write_text(sample.replace("h1:HASH", user.package().hash))
    assert user.package().version == "1.0.0"
    # What is committed for OpenTofu's build outranks the record.
    user.lock_file.write_text(theirs.replace(TERRAFORM, TOFU))
    for command in user.package, user.init:
        with pytest.raises(TrueupError, match="doesn't match"):
            command()
    user.lock_file.write_text(theirs)
    record.write_text("{")
    with pytest.raises(TrueupError, match="trueup init"):
        user.package()


@pytest.mark.parametrize("name", ["hashicorp/dns", "acme/dns"])
def test_only_a_signed_build_of_opentofus_own_may_stand_in(user, publish, other_site, name):
    publish(name, "1.0.0")
    if name == "hashicorp/dns":
        other_site.pages[f"/p/{name}/1.0.0/download/{HERE.replace('_', '/')}"]["signing_keys"] = {}
    locked_by_terraform(user, name)
    with pytest.raises(TrueupError, match="doesn't match"):
        user.init()
    assert user.plugins_on_disk() == []


def test_an_upgrade_that_terraform_could_not_follow_is_not_made(user, publish):
    publish("hashicorp/dns", "1.0.0")
    publish("hashicorp/dns", "1.1.0", hosts=[TOFU])
    theirs = locked_by_terraform(user)
    user.init()
    with pytest.raises(TrueupError, match='let "terraform init" change'):
        user.init(upgrade=True)
    assert (user.lock_file.read_text(), user.package().version) == (theirs, "1.0.0")


def test_terraforms_registry_is_not_asked_without_a_host_block(user, publish, other_site):
    """A request would get no further than the user's proxy, on loopback, and fail in other words."""
    for version in "1.0.0", "1.1.0":
        publish("hashicorp/dns", version, hosts=[TOFU])
    user.configure(f'host "{TOFU}" {{ services = {{ "providers.v1" = "{other_site.url}/p/" }} }}')
    theirs = locked_by_terraform(user)
    user.init()
    for command in (
        lambda: user.init(upgrade=True),
        lambda: lock_providers(user.workdir, user.requirements, [HERE], print),
        lambda: mirror_providers(user.workdir, user.requirements, [HERE], print, user.home / "mirror"),
    ):
        with pytest.raises(TrueupError, match=r"not found\. The terms of Terraform's registry"):
            command()
    assert (user.lock_file.read_text(), user.package().version) == (theirs, "1.0.0")


def test_an_entry_without_checksums_gets_its_own_builds(user, publish):
    publish("hashicorp/dns", "1.0.0")
    user.require("hashicorp/dns")
    user.lock_file.write_text(f'provider "{TERRAFORM}/hashicorp/dns" {{\n version = "1.0.0"\n}}\n')
    user.init()
    [entry] = user.locks().values()
    assert len(entry.hashes) == 3 and user.package().hash not in entry.hashes


def test_the_built_in_provider_serves_where_no_entry_can_be_made(user, publish):
    publish("hashicorp/dns", "1.0.0")
    theirs = locked_by_terraform(user)
    user.require("hashicorp/random")
    user.init()
    assert user.lock_file.read_text() == theirs
    assert any("no entry for hashicorp/random" in str(report) for report in user.reports)


@pytest.mark.real_parts
@pytest.mark.parametrize(("tool", "host"), [("tofu", TERRAFORM), ("terraform", TOFU)])
def test_a_source_that_names_the_other_registry_is_locked_under_it(user, publish, tool, host):
    publish("hashicorp/dns", "1.0.0")
    user.lock_file.write_text(f'# This file is maintained automatically by "{tool} init".\n')
    with user.lock_file.open("a") as file:
        file.write("# Manual edits may be lost in future updates.\n")
    required = f'dns = {{ source = "{host}/hashicorp/dns" }}'
    (user.root / "main.tf").write_text(f"terraform {{\n required_providers {{\n {required}\n }}\n}}\n")
    user.run("trueup", "init")
    assert list(user.locks()) == [f"{host}/hashicorp/dns"]
    ours = user.lock_file.read_text()
    user.lock_file.unlink()
    fresh_checkout(user)
    user.run(tool, "init")
    assert user.lock_file.read_text() == ours


def test_trueups_own_file_needs_no_build_of_hashicorps(user, publish):
    for name in "hashicorp/dns", "hashicorp/ldap":
        publish(name, "1.0.0", hosts=[TOFU])
        user.require(name)
        user.init(hosts=Hosts(None, dict.fromkeys(user.requirements, TERRAFORM)))
    assert list(user.locks()) == [f"{TOFU}/hashicorp/dns", f"{TOFU}/hashicorp/ldap"]


def test_a_root_that_is_split_off_shares_the_stand_in(user, publish):
    publish("hashicorp/dns", "1.0.0")
    theirs = locked_by_terraform(user)
    user.init()
    (user.home / ".terraform.lock.hcl").write_text(theirs)
    new = replace(user.workdir, root=user.home)
    install_providers(new, user.requirements, shared_providers(user.workdir), print)
    [package] = installed_packages(new, user.requirements, print).values()
    assert package.hash == user.package().hash
