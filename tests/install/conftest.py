"""A user with a home of their own, whose only network is the sites that a test starts."""

import json
import os
import subprocess
import tempfile
from types import SimpleNamespace

import pytest
import trustme

from tests.install.site import Key, Site
from tests.support.servers import free_port
from trueup.base.addresses import ProviderSource
from trueup.base.workdir import Workdir
from trueup.config.files import Files
from trueup.config.loading.inputs import Inputs
from trueup.config.loading.load import load_config
from trueup.config.versions import Constraints
from trueup.install.modules.installed import installed_modules
from trueup.install.modules.installer import ModuleInstaller
from trueup.install.modules.manifest import read_manifest
from trueup.install.packages.lockfile import read_locks
from trueup.install.providers.installed import installed_packages
from trueup.install.providers.installer import InstallOptions, install_providers


class User:
    def __init__(self, top, authority):
        self.home, self.root = top / "home", top / "root"
        self.home.mkdir()
        self.root.mkdir()
        authority.cert_pem.write_to_path(top / "ca.pem")
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "SSL_CERT_FILE": str(top / "ca.pem"),
            "CHECKPOINT_DISABLE": "1",
            "XDG_DATA_DIRS": str(self.home),
            # Loopback never goes through a proxy, and nothing listens on this one.
            "HTTPS_PROXY": f"http://127.0.0.1:{free_port()}",
            "TF_REGISTRY_DISCOVERY_RETRY": "0",
        }
        self.workdir = Workdir(self.root, self.env, self.root)
        self.lock_file = self.root / ".terraform.lock.hcl"
        self.requirements = {}
        self.reports = []

    def configure(self, text):
        (self.home / ".terraformrc").write_text(text)

    def require(self, source, version=""):
        self.requirements[ProviderSource.parse(source)] = Constraints.parse(version)
        required = {
            source.type: {"source": source.short} | ({"version": str(wanted)} if wanted else {})
            for source, wanted in self.requirements.items()
        }
        (self.root / "providers.tf.json").write_text(
            json.dumps({"terraform": {"required_providers": required}})
        )

    def init(self, **options):
        install_providers(self.workdir, self.requirements, InstallOptions(**options), self.reports.append)

    def package(self):
        [package] = installed_packages(self.workdir, self.requirements, self.reports.append).values()
        return package

    def locks(self):
        return {str(address): entry for address, entry in read_locks(self.workdir).items()}

    def plugins_on_disk(self):
        return [path for path in self.root.parent.rglob("terraform-provider-*") if path.is_file()]

    def call(self, version=None, **sources):
        versioned = {"version": version} if version else {}
        calls = {name: {"source": source, **versioned} for name, source in sources.items()}
        (self.root / "calls.tf.json").write_text(json.dumps({"module": calls}))

    def modules(self, locate=None):
        """Each module's folder, by its path of calls."""
        locate = locate or installed_modules(self.workdir, read_manifest(self.workdir))
        config = load_config(Files(self.workdir), Inputs(), locate, self.reports.append)
        return {".".join(one.path): one.folder for one in config.walk() if one.path}

    def get(self, upgrade=False):
        installer = ModuleInstaller(self.workdir, upgrade, self.reports.append)
        try:
            return self.modules(installer.locate)
        finally:
            installer.save()

    def run(self, *command, given="", code=0):
        done = subprocess.run(
            command, cwd=self.root, env=self.env, input=given, capture_output=True, text=True
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr


@pytest.fixture(scope="session")
def authority():
    return trustme.CA()


@pytest.fixture(scope="session")
def keyring():
    with tempfile.TemporaryDirectory() as home:  # A short path, since the agent's socket goes in it.
        yield home
        subprocess.run(["gpgconf", "--homedir", home, "--kill", "gpg-agent"], check=True)


@pytest.fixture(scope="session")
def key(keyring):
    return Key(keyring, "releases")


@pytest.fixture
def user(tmp_path, authority):
    return User(tmp_path, authority)


@pytest.fixture
def site(authority):
    with Site(authority) as served:
        yield served


@pytest.fixture
def other_site(authority):
    with Site(authority) as served:
        yield served


@pytest.fixture
def pauses(monkeypatch):
    """The waits between retries, which take no time."""
    waited = []
    monkeypatch.setattr("trueup.install.registries.web.time", SimpleNamespace(sleep=waited.append))
    return waited
