"""Modules from each kind of source, and the manifest that the peers share."""

import boto3
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.install.site import sha256, tar_of, zip_of
from trueup.base.diagnostics import TrueupError
from trueup.install.packages.sources import parse_source, same_source
from trueup.install.registries.oci import Repository

FILES = {"main.tf": b'module "part" { source = "./part" }\n', "part/main.tf": b"# part\n"}
FOLDERS = {"a": ".terraform/modules/a", "a.part": ".terraform/modules/a/part"}


@pytest.fixture
def repository(user):
    """A repository's URL. Its file `edition` says `v1` at that tag, and `main` at the tip."""
    folder = user.home / "repository"
    (folder / "part").mkdir(parents=True)
    git = ("git", "-C", str(folder), "-c", "user.name=Test", "-c", "user.email=test@example.test")
    user.run(*git, "init", "-b", "main")
    for edition in ("v1", "main"):
        for name, data in {**FILES, "edition": edition.encode()}.items():
            (folder / name).write_bytes(data)
        user.run(*git, "add", ".")
        user.run(*git, "commit", "-m", edition)
    user.run(*git, "tag", "v1", "HEAD~")
    return f"git::file://{folder}"


@pytest.mark.parametrize(
    ("short", "full"),
    [
        ("./a/../b/", "./b"),
        ("acme/vpc/aws//sub", "registry.opentofu.org/acme/vpc/aws//sub"),
        ("github.com/acme/vpc", "git::https://github.com/acme/vpc.git"),
        (
            "github.com/acme/vpc/sub?ref=a/b&depth=1",
            "git::https://github.com/acme/vpc.git//sub?depth=1&ref=a%2Fb",
        ),
        ("bitbucket.org/acme/vpc.git//sub", "git::https://bitbucket.org/acme/vpc.git//sub"),
        ("git@github.com:acme/vpc.git?ref=v1", "git::ssh://git@github.com/acme/vpc.git?ref=v1"),
        ("git::me@example.com:vpc.git//sub", "git::ssh://me@example.com/vpc.git//sub"),
        ("mods.s3.amazonaws.com/a.zip", "s3::https://s3.amazonaws.com/mods/a.zip"),
        ("mods.s3-eu-west-1.amazonaws.com/a.zip", "s3::https://s3-eu-west-1.amazonaws.com/mods/a.zip"),
        ("www.googleapis.com/storage/v1/b/a.zip", "gcs::https://www.googleapis.com/storage/v1/b/a.zip"),
        ("/srv/modules//vpc", "file:///srv/modules//vpc"),
    ],
)
def test_shorthands(short, full):
    assert same_source(full, short)
    assert not same_source(full.replace("b", "x").replace("v", "x").replace(".zip", ".tgz"), short)


@given(st.lists(st.sampled_from([*"/.:@?[]-a1%", "//", "::", "://", "git", "https", "..", "github.com"])))
def test_any_source_is_read_or_refused(parts):
    try:
        source = parse_source("".join(parts))
    except TrueupError:
        return
    assert ".." not in getattr(source, "subfolder", "").split("/")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("modules/vpc", 'write "./modules/vpc"'),
        ("./missing", "no folder missing"),
        ("hg::https://127.0.0.1/a", 'can\'t fetch "hg"'),
        ("REPO//../up", "outside the package"),
        ("REPO//missing", "matches 0"),
        ("REPO?ref=--orphan=x", "dash"),
        ("REPO?ref=missing", "git could not fetch"),
        ("REPO?depth=--all", "whole number"),
        ("REPO?branch=main", "git could not fetch"),
        ("git::--upload-pack=true", "not a local path"),
        ("git::ssh://-oProxyCommand=true/a", "dash"),
        ("git::ssh://me@%2doProxyCommand=true/a", "dash"),
        ("git::ssh://me:word@-oProxyCommand=true/a", "dash"),
        ("git::ext::true", "not a local path"),
        ("oci://127.0.0.1/a?tag=../b", "Invalid OCI module source"),
    ],
)
def test_refused_sources(user, repository, source, message):
    user.call(a=source.replace("REPO", repository))
    with pytest.raises(TrueupError, match=rf"(?s)^calls\.tf\.json:1.*{message}"):
        user.get()


@pytest.mark.parametrize(
    ("query", "edition"),
    [
        ("", "main"),
        ("?ref=v1", "v1"),
        ("?ref=v1&depth=1", "v1"),
        ("?ref=SHA", "v1"),
        ("?ref=SHA&depth=1", "v1"),
    ],
)
def test_git_refs(user, repository, query, edition):
    commit = user.run("git", "-C", str(user.home / "repository"), "rev-parse", "v1").strip()
    user.env["GIT_WORK_TREE"] = str(user.home / "hooked")
    user.call(a=repository + query.replace("SHA", commit))
    assert user.get() == user.modules() == FOLDERS
    assert (user.root / FOLDERS["a"] / "edition").read_text() == edition


@pytest.mark.real_parts
@pytest.mark.parametrize("peer", ["terraform", "tofu"])
def test_taking_turns_with_a_peer(user, site, repository, peer):
    services = f'services = {{ "modules.v1" = "{site.url}/m/" }}'
    user.configure(
        f'host "registry.opentofu.org" {{ {services} }} host "registry.terraform.io" {{ {services} }}'
    )
    site.pages["/m/acme/vpc/aws/versions"] = {"modules": [{"versions": [{"version": "1.0.0"}]}]}
    site.pages["/m/acme/vpc/aws/1.0.0/download"] = (204, {"X-Terraform-Get": f"{site.url}/a.zip"}, b"")
    site.pages["/a.zip"] = zip_of(FILES)
    remotes = ("https://github.com/acme/vpc.git", "ssh://git@github.com/acme/vpc.git")
    for remote in remotes:
        user.run("git", "config", "--global", "--add", f"url.{repository[5:]}.insteadOf", remote)
    user.env["GIT_ALLOW_PROTOCOL"] = "file"
    user.call(
        a="acme/vpc/aws",
        b=f"{repository}//part?ref=v1",
        c=str(user.home / "repository"),
        d="github.com/acme/vpc/part?ref=v1&depth=1",
        e="git@github.com:acme/vpc.git//part?ref=v1",
        f=f"{site.url}/a.zip//part",
    )
    ours = user.get()
    user.run(peer, "validate")
    (user.root / ".terraform/modules/modules.json").unlink()
    user.run(peer, "get")
    assert user.modules() == ours


def test_registry_versions_and_one_download_for_many_calls(user, site):
    listed = [{"version": version} for version in ("1.0.0", "v1.2.0", "1.3.0-rc1", "2.0.0", "junk")]
    site.pages["/m/acme/vpc/aws/versions"] = {"modules": [{"versions": listed}]}
    for version in ("v1.2.0", "2.0.0"):
        site.pages[f"/m/acme/vpc/aws/{version}/download"] = {"location": "./archive//*?archive=tar.gz"}
        site.pages[f"/m/acme/vpc/aws/{version}/archive"] = tar_of(
            {f"{version}/{k}": v for k, v in FILES.items()}
        )
    source = f"{site.host}/acme/vpc/aws"
    user.call("~> 1.0", a=source, b=f"{source}//part")
    assert user.get()["b"] == ".terraform/modules/b/v1.2.0/part"
    user.get()
    assert [len(site.asked(ending)) for ending in ("versions", "download", "archive")] == [1, 1, 1]
    user.call(">= 2", a=source)
    with pytest.raises(TrueupError, match="version requirements have changed"):
        user.modules()
    assert user.get()["a.part"] == ".terraform/modules/a/2.0.0/part"
    user.call(">= 3", a=source)
    with pytest.raises(TrueupError, match=r"newest on offer is 2\.0\.0"):
        user.get()


@pytest.mark.parametrize("names", [("1.0.0", "1.0", "1", "1.0.0+b"), ("1.0.0+b", "1", "1.0", "1.0.0")])
def test_a_moving_tag_does_not_stand_for_a_release(user, site, names):
    site.pages["/m/acme/vpc/aws/versions"] = {"modules": [{"versions": [{"version": one} for one in names]}]}
    site.pages |= {"/m/acme/vpc/aws/1.0.0/download": {"location": "/a.zip"}, "/a.zip": zip_of(FILES)}
    user.call("1.0.0", a=f"{site.host}/acme/vpc/aws")
    assert user.get() == FOLDERS


def host_module(user, site, **reply):
    site.pages["/m/acme/vpc/aws/versions"] = {"modules": [{"versions": [{"version": "1.0.0"}]}]}
    site.pages["/m/acme/vpc/aws/1.0.0/download"] = reply
    user.configure(f'credentials "{site.host}" {{ token = "registry-token" }}')
    user.call("1.0.0", a=f"{site.host}/acme/vpc/aws")


@pytest.mark.parametrize(("asked", "sent"), [(True, "Bearer registry-token"), (False, None)])
@pytest.mark.parametrize(
    "archive",
    [zip_of(FILES), tar_of(FILES, "xz"), tar_of(FILES | {"code.zip": zip_of({"a": b""})}, "")],
    ids=["zip", "tar.xz", "tar that ends with a zip"],
)
def test_a_registry_that_hosts_its_packages(user, site, archive, asked, sent):
    host_module(user, site, location="package?archive=7&checksum=x", use_registry_credentials=asked)
    site.pages["/m/acme/vpc/aws/1.0.0/package"] = archive
    assert user.get() == FOLDERS
    [request] = site.asked("package")
    assert request.headers.get("Authorization") == sent
    assert request.query == {"archive": "7", "checksum": "x"}


def test_a_hosted_package_s_redirect_drops_the_token(user, site, other_site):
    host_module(user, site, location="/package", use_registry_credentials=True)
    site.pages["/package"] = (302, {"Location": f"{other_site.url}/blob"}, b"")
    other_site.pages["/blob"] = zip_of(FILES)
    assert user.get() == FOLDERS
    assert "Authorization" not in other_site.asked("blob")[0].headers


@pytest.mark.parametrize(
    ("location", "asked", "message"),
    [
        ("/a.zip", "yes", "neither true nor false"),
        ("file:///a.zip", True, "Invalid URL"),
        ("https://[", False, "form that the protocol requires"),
        ("/m/acme/vpc/aws/versions", False, "Invalid archive"),
    ],
)
def test_a_hosted_package_that_is_misdescribed(user, site, location, asked, message):
    host_module(user, site, location=location, use_registry_credentials=asked)
    with pytest.raises(TrueupError, match=message):
        user.get()


@pytest.mark.parametrize(
    "path",
    [
        "/a.zip",
        "/a.tgz",
        "/a.tar.xz",
        "/plain?archive=zip",
        "/squeezed?archive=tar.tbz2",
        "/header",
        "/page",
        "/a.zip?checksum=SUM",
    ],
)
def test_http(user, site, path):
    site.pages |= {
        "/a.zip": zip_of(FILES),
        "/plain": zip_of(FILES),
        "/squeezed": tar_of(FILES, "bz2"),
        "/a.tgz": (200, {"Content-Encoding": "gzip"}, tar_of(FILES)),
        "/a.tar.xz": tar_of(FILES, "xz"),
        "/header": (200, {"X-Terraform-Get": "./a.zip"}, b""),
        "/page": f'<html><meta name="terraform-get" content="{site.url}/header">'.encode(),
    }
    (user.home / ".netrc").write_text("machine 127.0.0.1 login a password b\n")
    user.call(a=site.url + path.replace("SUM", f"sha256:{sha256(site.pages['/a.zip'])}"))
    assert user.get() == FOLDERS
    assert site.requests[-1].query == {}
    assert site.requests[-1].headers["Authorization"] == "Basic YTpi"


def test_a_failed_download_keeps_the_old_module_and_tells_no_secret(user, site):
    site.pages["/a.zip"] = zip_of(FILES)
    user.call(a=f"{site.url}/a.zip")
    user.get()
    for source in (f"a.zip?sig=s3cret&checksum=md5:{'0' * 32}", "gone.zip?sig=s3cret"):
        user.call(a=f"https://me:s3cret@{site.host}/{source}")
        with pytest.raises(TrueupError, match=r"fails its checksum|404") as failure:
            user.get()
        assert "s3cret" not in f"{failure.value}{user.reports}"
        with pytest.raises(TrueupError, match="source has changed"):
            user.modules()
    user.call(a=f"{site.url}/a.zip")
    assert user.modules() == FOLDERS


@pytest.mark.parametrize(
    ("page", "message"),
    [
        (zip_of({"main.tf": b'module "up" { source = "../.." }'}), "escapes module package"),
        (b"<html>", "can't be read as a zip"),
    ],
)
def test_bad_packages(user, site, page, message):
    site.pages["/a.zip"] = page
    user.call(a=f"{site.url}/a.zip")
    with pytest.raises(TrueupError, match=message):
        user.get()


def test_a_server_may_not_point_to_local_files(user, site):
    site.pages["/a"] = (200, {"X-Terraform-Get": f"file://{user.home}"}, b"")
    user.call(a=f"{site.url}/a")
    with pytest.raises(TrueupError, match="on this machine"):
        user.get()


@pytest.mark.parametrize("query", ["", "?tag=latest", "?digest=DIGEST"])
def test_oci(user, site, query):
    manifest = site.push("team/vpc", "application/vnd.opentofu.modulepkg", zip_of(FILES))
    site.tag("team/vpc", "latest", manifest)
    user.call(a=f"oci://{site.host}/team/vpc{query.replace('DIGEST', manifest['digest'])}")
    assert user.get() == FOLDERS


def test_an_oci_registry_names_the_scope_of_its_tokens(user, site):
    site.tag("vpc", "latest", site.push("vpc", "application/vnd.opentofu.modulepkg", zip_of(FILES)))
    manifest = site.pages["/v2/vpc/manifests/latest"]
    challenge = (401, {"WWW-Authenticate": f'Bearer realm="{site.url}/token",scope="public"'}, b"")
    site.pages["/token"] = lambda request: {"token": request.query["scope"]}
    site.pages["/v2/vpc/manifests/latest"] = lambda request: (
        manifest if request.headers.get("Authorization") == "Bearer public" else challenge
    )
    user.call(a=f"oci://{site.host}/vpc")
    assert user.get() == FOLDERS


def test_docker_hub_has_its_api_on_another_host():
    assert Repository(None, "docker.io/acme/vpc").base == "https://registry-1.docker.io/v2/acme/vpc/"


def test_s3(user, moto):
    user.env |= moto
    endpoint = moto["AWS_ENDPOINT_URL"]
    s3 = boto3.Session("test", "test", region_name="us-east-1").client("s3", endpoint_url=endpoint)
    s3.create_bucket(Bucket="mods")
    for name, data in {"vpc.zip": zip_of(FILES), **{f"vpc/{k}": v for k, v in FILES.items()}}.items():
        s3.put_object(Bucket="mods", Key=name, Body=data)
    for key in ("vpc.zip", "vpc"):
        user.call(a=f"s3::{endpoint}/mods/{key}")
        assert user.get() == FOLDERS
    user.call(a=f"s3::{endpoint}/mods/gone.zip")
    with pytest.raises(TrueupError, match="NoSuchKey"):
        user.get()


@pytest.mark.parametrize("key", ["v1/vpc.zip", "vpc"])
def test_gcs(user, site, key):
    user.env |= {"STORAGE_EMULATOR_HOST": site.url, "GOOGLE_OAUTH_ACCESS_TOKEN": "t"}
    objects = {"v1/vpc.zip": zip_of(FILES), **{f"vpc/{k}": v for k, v in FILES.items()}}
    site.pages |= {f"/storage/v1/b/mods/o/{k.replace('/', '%2F')}": v for k, v in objects.items()}
    site.pages["/storage/v1/b/mods/o"] = lambda request: (
        {"items": [{"name": "vpc/part/main.tf", "size": "7"}]}
        if "pageToken" in request.query
        else {"items": [{"name": "vpc/main.tf", "size": "36"}], "nextPageToken": "2"}
    )
    user.call(a=f"gcs::https://www.googleapis.com/storage/v1/mods/{key}")
    assert user.get() == FOLDERS
    assert {request.headers["Authorization"] for request in site.requests} == {"Bearer t"}


def test_errors_point_at_the_lines_that_the_peers_blame(user, repository):
    def line_blamed(attempt, source, more=""):
        (user.root / "main.tf").write_text(f'module "a" {{\n source = "{source}"\n {more}\n}}\n')
        with pytest.raises(TrueupError) as failure:
            attempt()
        return failure.value.diagnostics[0].span.line

    assert line_blamed(user.get, "nowhere") == 2
    assert line_blamed(user.get, repository, 'version = "1.0"') == 2
    assert line_blamed(user.get, f"{repository}?ref=missing") == 1
    assert line_blamed(user.modules, repository) == 1
    user.get()
    assert line_blamed(user.modules, f"{repository}?ref=v1") == 2


@pytest.mark.real_parts
@pytest.mark.parametrize(
    "source",
    [
        "git::codecommit::eu-west-1://profile@vpc?ref=v1",
        "git::codecommit://vpc",
        "git@ssh.example.test:v3/acme/My%20Project/vpc?ref=v1",
        "git::git@ssh.example.test:v3/acme/My%20Project/vpc//part",
        "git::ssh://git@ssh.example.test/v3/acme/My%20Project/vpc",
        "git::https://example.test/acme/My Project/_git/vpc?ref=v1",
        "git::https://example.test/acme/My%20Project/_git/vpc?key=a%2Fb&ref=v1",
    ],
)
def test_git_is_given_the_url_that_opentofu_gives_it(user, source):
    (user.home / "git").write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" >> {user.home}/asked\nexit 1\n')
    (user.home / "git").chmod(0o755)
    user.env["PATH"] = f"{user.home}:{user.env['PATH']}"
    user.call(a=source)

    def remote():
        words = (user.home / "asked").read_text().splitlines()
        (user.home / "asked").unlink()
        return words[-2]

    user.run("tofu", "get", code=1)
    theirs = remote()
    with pytest.raises(TrueupError, match="git could not fetch"):
        user.get()
    assert remote() == theirs and "vpc" in theirs
