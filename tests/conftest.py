"""Fixtures that every part of the suite may use."""

import gc
import os
import re
import signal
import urllib.request
from functools import partial
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

from tests.differential.provider import scripted_provider
from tests.support.browser import chromium, visiting
from tests.support.folder import Folder
from tests.support.kubernetes import kubernetes_server
from tests.support.postgres import postgres_variables
from tests.support.servers import moto_server
from tests.support.vault import vault_variables
from tests.support.warm import WarmTrueup
from trueup.base.workdir import Workdir

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# Hypothesis also draws the constants of whichever modules happen to be loaded, which would undo the seed.
providers._get_local_constants = lambda: providers._local_constants


# As trueup itself does. At the default, each full collection would go through thousands of collected tests.
gc.set_threshold(200_000, 20, 100)

# A suite that was started in the background or under nohup ignores these, and would pass that on to trueup.
for interrupt, handler in (signal.SIGINT, signal.default_int_handler), (signal.SIGHUP, signal.SIG_DFL):
    if signal.getsignal(interrupt) == signal.SIG_IGN:
        signal.signal(interrupt, handler)

SERVER_FIXTURES = {"browse", "kubernetes", "moto", "plugin_mirror", "postgres", "vault"}
# The programs of tests/tools.txt that a machine may also have of its own, and that a test must not count on.
REAL_PROGRAMS = {
    *("terraform", "tofu", "terragrunt", "conftest", "actionlint"),
    *("initdb", "pg_ctl", "postgres", "vault", "consul", "etcd", "kube-apiserver", "kubectl", "helm"),
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the tests whose fixtures show that they need real parts. The others carry the mark themselves."""
    for test in items:
        if SERVER_FIXTURES.intersection(test.fixturenames):
            test.add_marker(pytest.mark.real_parts)


@pytest.fixture(scope="session")
def _path_without_real_parts(tmp_path_factory):
    """PATH without what `make tools` installs, and without the machine's own copies of those programs."""
    folders = []
    for folder in dict.fromkeys(Path(name).resolve() for name in os.get_exec_path()):
        if ".tools" in folder.parts:
            continue
        if any(os.path.exists(folder / name) for name in REAL_PROGRAMS):
            # It may be /usr/bin, whose other programs are needed.
            links = tmp_path_factory.mktemp("bin")
            for name in set(os.listdir(folder)) - REAL_PROGRAMS:
                (links / name).symlink_to(folder / name)
            folder = links
        folders.append(str(folder))
    return os.pathsep.join(folders)


@pytest.fixture(autouse=True)
def _hide_real_parts_unless_marked(request, monkeypatch, _path_without_real_parts):
    """Keep the peers and plugins from an unmarked test, so that it fails here as it would in `make quick`."""
    if not request.node.get_closest_marker("real_parts"):
        monkeypatch.setenv("PATH", _path_without_real_parts)
        monkeypatch.setenv("TF_CLI_CONFIG_FILE", os.devnull)


@pytest.fixture
def workdir(tmp_path):
    return Workdir(tmp_path, dict(os.environ), tmp_path)


@pytest.fixture(scope="session")
def plugin_mirror():
    """The folder of real provider plugins that `make test` installs."""
    cli_config = Path(os.environ["TF_CLI_CONFIG_FILE"]).read_text()
    return Path(re.search(r'path\s*=\s*"([^"]+)"', cli_config)[1])


@pytest.fixture(scope="session")
def _moto_process():
    with moto_server() as variables:
        yield variables


@pytest.fixture
def moto(_moto_process):
    """The environment variables for an empty AWS account on loopback."""
    urllib.request.urlopen(f"{_moto_process['AWS_ENDPOINT_URL']}/moto-api/reset", data=b"").close()
    return dict(_moto_process)


@pytest.fixture
def kubernetes(tmp_path_factory):
    """The environment variables for an empty Kubernetes cluster on loopback."""
    with kubernetes_server(tmp_path_factory.mktemp("cluster")) as variables:
        yield variables


@pytest.fixture
def sim():
    """The environment variables for the scripted provider, whose cloud is a folder."""
    with scripted_provider() as variables:
        yield variables


@pytest.fixture
def postgres():
    """The environment variables for an empty PostgreSQL on loopback."""
    with postgres_variables() as variables:
        yield variables


@pytest.fixture
def vault(tmp_path_factory):
    """The environment variables for an empty Vault on loopback."""
    with vault_variables(tmp_path_factory.mktemp("vault")) as variables:
        yield variables


@pytest.fixture(scope="session")
def warm_trueup():
    """Runs a command cheaply: `warm_trueup(words, cwd, env, stdin=b"")` gives a `CompletedProcess`."""
    trueup = WarmTrueup()
    yield trueup
    trueup.close()


@pytest.fixture
def folder(tmp_path, warm_trueup):
    """An empty root: `folder.write(text)`, then `folder("plan", code=0)`."""
    return Folder(tmp_path, warm_trueup)


@pytest.fixture
def browse():
    """Opens a file in Chromium: `with browse(path) as page`. Playwright runs an event loop while it lasts,
    so it ends with each test, and `asyncio.run` can't be called beside it."""
    with chromium() as browser:
        yield partial(visiting, browser)
