"""Which hosts a root's code names for installing its providers and modules."""

from trueup.config.loading.requirements import spelled_hosts
from trueup.config.model import Config
from trueup.install.registries.hosts import Hosts
from trueup.run.root import Root
from trueup.state.access.settings import read_body
from trueup.state.backends.choice import backend_module
from trueup.state.setup.saved_backend import read_saved


def hosts_of(root: Root, config: Config) -> Hosts:
    return Hosts(service_host(root), spelled_hosts(config))


def service_host(root: Root) -> str | None:
    """That of the `cloud` block or `remote` backend. `init -backend=false` has only the block to go by."""
    declared = root.module.backend
    if declared is None or declared.type not in ("cloud", "remote"):
        return None
    from trueup.state.backends.hcp.api import DEFAULT_HOST

    given = read_body(declared.body, backend_module(declared.type).SCHEMA, root.code.scope).get("hostname")
    # It is read afresh, since `init` has just recorded what -backend-config added.
    saved = read_saved(root.workdir)
    recorded = saved.config.get("hostname") if saved and saved.type == declared.type else None
    by_variable = root.workdir.env.get("TF_CLOUD_HOSTNAME") if declared.type == "cloud" else None
    return str((given.data if given else None) or recorded or by_variable or DEFAULT_HOST)
