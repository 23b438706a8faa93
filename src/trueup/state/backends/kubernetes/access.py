"""Which cluster the backend's settings name, and who they sign in as.

The client library does the signing in. Choosing the cluster is done here, since the library would fall back
on `~/.kube/config`, and lets the last file set the current context where Terraform and OpenTofu take the
first. Either could lead to another cluster's state.
"""

from __future__ import annotations

import logging
import os
import ssl
import tempfile
import threading
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import yaml

from trueup.base.diagnostics import TrueupError, error
from trueup.base.network import proxy_for, trusted_certificates
from trueup.base.workdir import Workdir

_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
_FILE_KEYS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_UNSUPPORTED = {
    "auth-provider": "Use an exec plugin in its place.",
    "as": "Use that user's own credentials.",
    "as-groups": "Use credentials that have those groups.",
}
_loading = threading.Lock()
"""The library shares its temporary files between threads."""


def api_client(settings: Mapping[str, Any], workdir: Workdir) -> Any:
    from kubernetes.client import ApiClient, Configuration
    from kubernetes.config import ConfigException

    configuration = Configuration()
    try:
        # The library writes private keys to files, which are gone once the TLS context has read them.
        with _loading, tempfile.TemporaryDirectory() as scratch:
            _sign_in(configuration, settings, workdir, scratch)
            context = _tls_context(configuration, workdir)
    except (ConfigException, ValueError, LookupError, TypeError, AttributeError) as problem:
        raise _invalid(f"{problem}.") from None
    except OSError as problem:
        raise _invalid(f"A certificate or a key can't be used: {problem}.") from None
    configuration.retries = False  # The caller tries again, and checks its lease before each try.
    configuration.connection_pool_maxsize = 32
    client = ApiClient(configuration)
    options = client.rest_client.pool_manager.connection_pool_kw
    options.update(ssl_context=context, ca_certs=None, cert_file=None, key_file=None)
    return client


def _sign_in(configuration: Any, settings: Mapping[str, Any], workdir: Workdir, scratch: str) -> None:
    from kubernetes.config.incluster_config import InClusterConfigLoader
    from kubernetes.config.kube_config import KubeConfigLoader

    cluster, user = _chosen(settings, workdir)
    for key, advice in _UNSUPPORTED.items():
        if user.get(key):
            raise _invalid(f'trueup does not support "{key}" in a kubeconfig\'s user. {advice}')
    if plugin := user.get("exec"):
        inherited = [{"name": name, "value": text} for name, text in workdir.env.items()]
        user["exec"] = plugin | {"env": [*inherited, *(plugin.get("env") or ())]}
    document = {
        "current-context": "it",
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        "clusters": [{"name": "it", "cluster": cluster}],
        "users": [{"name": "it", "user": user}],
    }
    loader = KubeConfigLoader(document, config_base_path=str(workdir.root), temp_file_path=scratch)
    with _logged_errors() as complaints:
        loader.load_and_set(configuration)
    if complaints:  # The library would go on without signing in.
        raise _invalid(f"Its credential plugin failed: {complaints[0].getMessage().rstrip('.')}.")
    if user.get("tokenFile") == f"{_ACCOUNT}/token" and not user.get("token"):
        # This reads the token again as the pod's is renewed.
        pod = InClusterConfigLoader(f"{_ACCOUNT}/token", f"{_ACCOUNT}/ca.crt", environ=workdir.env)
        account = type(configuration)()
        pod.load_and_set(account)
        configuration.refresh_api_key_hook = lambda own: own.api_key.update(
            BearerToken=account.get_api_key_with_prefix("BearerToken")
        )
    configuration.proxy = cluster.get("proxy-url") or proxy_for(configuration.host, workdir.env)
    configuration.no_proxy = ""


def _chosen(settings: Mapping[str, Any], workdir: Workdir) -> tuple[dict[str, Any], dict[str, Any]]:
    """A kubeconfig's cluster and user, with the settings laid over them."""
    if settings.get("in_cluster_config"):
        cluster, user = _from_pod(workdir)
    else:
        cluster, user = _from_files(settings, workdir)
        if plugin := settings.get("exec"):
            env = [{"name": name, "value": text} for name, text in plugin.get("env", {}).items()]
            arguments = [text or "" for text in plugin.get("args", ())]
            user["exec"] = {"apiVersion": plugin["api_version"], "command": plugin["command"]}
            user["exec"] |= {"args": arguments, "env": env}
    for target, key, setting in (
        (cluster, "server", "host"),
        (cluster, "proxy-url", "proxy_url"),
        (cluster, "insecure-skip-tls-verify", "insecure"),
        (user, "token", "token"),
        (user, "username", "username"),
        (user, "password", "password"),
    ):
        if settings.get(setting):
            target[key] = settings[setting]
    for target, key, setting in (
        (cluster, "certificate-authority-data", "cluster_ca_certificate"),
        (user, "client-certificate-data", "client_certificate"),
        (user, "client-key-data", "client_key"),
    ):
        if settings.get(setting):
            target[key] = b64encode(settings[setting].encode()).decode()
    if not cluster.get("server"):
        raise _invalid('It names no cluster. Set "config_path", "in_cluster_config" or "host".')
    if "://" not in cluster["server"]:
        cluster["server"] = f"https://{cluster['server']}"
    return cluster, user


def _from_pod(workdir: Workdir) -> tuple[dict[str, Any], dict[str, Any]]:
    host, port = (workdir.env.get(f"KUBERNETES_SERVICE_{part}") for part in ("HOST", "PORT"))
    if not (host and port):
        raise _invalid('"in_cluster_config" is set, but this is not a pod: KUBERNETES_SERVICE_HOST is not.')
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    return {"server": server, "certificate-authority": f"{_ACCOUNT}/ca.crt"}, {
        "tokenFile": f"{_ACCOUNT}/token"
    }


def _from_files(settings: Mapping[str, Any], workdir: Workdir) -> tuple[dict[str, Any], dict[str, Any]]:
    """Whatever several files define, the first one decides."""
    listed = settings.get("config_paths") or workdir.env.get("KUBE_CONFIG_PATHS", "").split(os.pathsep)
    names = [settings["config_path"]] if settings.get("config_path") else list(filter(None, listed))
    current = settings.get("config_context")
    defined: dict[tuple[str, str], dict[str, Any]] = {}
    for name in names:
        path = workdir.home / name[2:] if name.startswith("~/") else workdir.root / name
        document = _read_kubeconfig(path)
        current = current or document.get("current-context")
        for kind in "context", "cluster", "user":
            for entry in document.get(f"{kind}s") or ():
                defined.setdefault((kind, entry["name"]), _anchored(entry.get(kind) or {}, path.parent))

    def find(kind: str, name: str | None) -> dict[str, Any]:
        if name and (kind, name) not in defined:
            raise _invalid(f'No kubeconfig that it names has the {kind} "{name}".')
        return defined[kind, name] if name else {}

    context = find("context", current)
    cluster = find("cluster", settings.get("config_context_cluster") or context.get("cluster"))
    return cluster, find("user", settings.get("config_context_auth_info") or context.get("user"))


def _read_kubeconfig(path: Path) -> dict[str, Any]:
    try:
        return dict(yaml.safe_load(path.read_bytes()) or {})
    except FileNotFoundError:
        return {}
    except OSError as problem:
        raise _invalid(f"{path} can't be read: {problem.strerror}.") from None
    except (yaml.YAMLError, ValueError, TypeError, RecursionError):  # The message could quote a token.
        raise _invalid(f"{path} is not a kubeconfig.") from None


def _anchored(entry: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Without empty values, and with its paths starting at the folder of the file that has it."""
    found = {key: value for key, value in entry.items() if value}
    found |= {key: str(folder / found[key]) for key in _FILE_KEYS if key in found}
    if os.sep in (command := found.get("exec", {}).get("command", "")):
        found["exec"] = found["exec"] | {"command": str(folder / command)}
    return found


def _tls_context(configuration: Any, workdir: Workdir) -> ssl.SSLContext:
    if configuration.ssl_ca_cert:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        context.load_verify_locations(configuration.ssl_ca_cert)
    else:
        context = trusted_certificates(workdir.env)
    if not configuration.verify_ssl:
        context.check_hostname = False
    if configuration.cert_file:
        context.load_cert_chain(configuration.cert_file, configuration.key_file, password="")
    return context


@contextmanager
def _logged_errors() -> Iterator[list[logging.LogRecord]]:
    handler = BufferingHandler(capacity=100)
    handler.setLevel(logging.ERROR)
    handler.addFilter(lambda record: record.module == "kube_config")
    logging.root.addHandler(handler)
    try:
        yield handler.buffer
    finally:
        logging.root.removeHandler(handler)


def _invalid(detail: str) -> TrueupError:
    return error("Invalid settings for the kubernetes backend", detail)
