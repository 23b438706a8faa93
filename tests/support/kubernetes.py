"""A real Kubernetes API server and its controllers, on loopback."""

import json
import os
import subprocess
import time
from contextlib import ExitStack, contextmanager

import trustme
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.servers import free_port, serving

TOKEN = "admin-token"
_CONTROLLERS = (
    "namespace,serviceaccount,serviceaccount-token,deployment,replicaset,garbagecollector,"
    "root-ca-cert-publisher,clusterrole-aggregation,resourcequota"
)


@contextmanager
def kubernetes_server(folder):
    """Start an empty cluster, and give the variables that point `kubectl`, `helm` and their providers at it.

    Controllers add status, annotations and the objects that each namespace has. No pod ever runs.
    """
    store_port, peer_port, port = free_port(), free_port(), free_port()
    store_url, peer_url, url = (
        f"http://127.0.0.1:{store_port}",
        f"http://127.0.0.1:{peer_port}",
        f"https://127.0.0.1:{port}",
    )
    kubeconfig = _write_credentials(folder, url)
    etcd = [
        "etcd",
        "--data-dir=etcd",
        f"--listen-client-urls={store_url}",
        f"--advertise-client-urls={store_url}",
        f"--listen-peer-urls={peer_url}",
        f"--initial-advertise-peer-urls={peer_url}",
        f"--initial-cluster=default={peer_url}",
    ]
    api_server = [
        "kube-apiserver",
        f"--etcd-servers={store_url}",
        "--bind-address=127.0.0.1",
        f"--secure-port={port}",
        # The server refuses to advertise a loopback address while it keeps its own endpoints up to date.
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--tls-cert-file=server.pem",
        "--tls-private-key-file=server.pem",
        "--token-auth-file=tokens.csv",
        "--allow-privileged",
        "--authorization-mode=RBAC",
        "--service-cluster-ip-range=10.96.0.0/16",
        f"--service-account-issuer={url}",
        "--service-account-key-file=accounts.pem",
        "--service-account-signing-key-file=accounts.pem",
    ]
    controllers = [
        "kube-controller-manager",
        f"--kubeconfig={kubeconfig}",
        "--secure-port=0",
        "--leader-elect=false",
        "--root-ca-file=ca.pem",
        "--service-account-private-key-file=accounts.pem",
        f"--controllers={_CONTROLLERS}",
    ]
    variables = {"KUBECONFIG": str(kubeconfig), "KUBE_CONFIG_PATH": str(kubeconfig)}
    with ExitStack() as servers:
        servers.enter_context(serving(etcd, store_port, cwd=folder))
        # A graceful stop takes many seconds, and there is nothing to keep.
        servers.callback(servers.enter_context(serving(api_server, port, cwd=folder)).kill)
        # The controllers give up on a server that is not ready within ten seconds.
        _wait_for("/readyz", variables)
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        servers.callback(servers.enter_context(subprocess.Popen(controllers, cwd=folder, **quiet)).kill)
        _wait_for("/api/v1/namespaces/default/serviceaccounts/default", variables)
        yield variables


def _write_credentials(folder, url):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    (folder / "accounts.pem").write_bytes(
        rsa.generate_private_key(65537, 2048).private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        )
    )
    (folder / "tokens.csv").write_text(f"{TOKEN},admin,admin,system:masters\n")
    cluster = {"server": url, "certificate-authority": str(folder / "ca.pem")}
    settings = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "test",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "admin", "user": {"token": TOKEN}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
    }
    kubeconfig = folder / "kubeconfig"
    kubeconfig.write_text(json.dumps(settings))
    kubeconfig.chmod(0o600)
    return kubeconfig


def _wait_for(path, variables):
    command = ["kubectl", "get", "--raw", path]
    for _ in range(600):
        reply = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
        if reply.returncode == 0:
            return
        time.sleep(0.3)
    raise AssertionError(f"The cluster never answered for {path}: {reply.stderr}")
