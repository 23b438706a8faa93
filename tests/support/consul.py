"""A real Consul agent on loopback, with access control."""

import json
import time
from contextlib import contextmanager, suppress

import httpx
import trustme

from tests.support.servers import free_port, serving

TOKEN = "root-token"


@contextmanager
def consul_agent(folder):
    """Gives its HTTP and HTTPS addresses. The second wants `client.pem`, and `ca.pem` vouches for it."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    for name, host in ("server", "server.dc1.consul"), ("client", "client.dc1.consul"):
        authority.issue_cert(host).private_key_and_cert_chain_pem.write_to_path(folder / f"{name}.pem")
    ports = {name: free_port() for name in ("http", "https", "server", "serf_lan")}
    settings = {
        "bind_addr": "127.0.0.1",
        "ports": ports | {"dns": -1, "grpc": -1, "serf_wan": -1},
        "disable_update_check": True,
        "acl": {"enabled": True, "default_policy": "deny", "tokens": {"master": TOKEN, "agent": TOKEN}},
        "ca_file": "ca.pem",
        "cert_file": "server.pem",
        "key_file": "server.pem",
        "verify_incoming_https": True,
    }
    (folder / "consul.json").write_text(json.dumps(settings))
    address = f"127.0.0.1:{ports['http']}"
    with serving(["consul", "agent", "-dev", "-config-file=consul.json"], ports["http"], cwd=folder) as agent:
        for _ in range(600):
            with suppress(httpx.HTTPError):
                reply = httpx.put(f"http://{address}/v1/session/create?token={TOKEN}", trust_env=False)
                if reply.is_success:
                    break
            time.sleep(0.1)
        yield address, f"127.0.0.1:{ports['https']}"
        agent.kill()  # A graceful stop takes many seconds, and there is nothing to keep.
