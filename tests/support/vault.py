"""A real Vault, in its development mode."""

import os
import time
from contextlib import contextmanager

import httpx

from tests.support.servers import free_port, serving


@contextmanager
def vault_server(folder, engines=("transit",)):
    """Gives a client with the root token. `secret/` holds secrets, and `engines` are mounted too."""
    port = free_port()
    command = ["vault", "server", "-dev", "-dev-no-store-token", "-dev-root-token-id=root"]
    address, token = f"127.0.0.1:{port}", {"X-Vault-Token": "root"}
    with (
        serving(
            [*command, f"-dev-listen-address={address}"],
            port,
            env={"PATH": os.environ["PATH"], "HOME": folder},
        ),
        httpx.Client(base_url=f"http://{address}/v1", headers=token, trust_env=False, timeout=60) as client,
    ):
        for _ in range(600):
            if client.get("secret/config").is_success:
                break
            time.sleep(0.1)
        for engine in engines:
            client.post(f"sys/mounts/{engine}", json={"type": engine}).raise_for_status()
        yield client


@contextmanager
def vault_variables(folder):
    """Start an empty Vault, and give the variables that point `vault` and the provider at it."""
    with vault_server(folder, engines=()) as client:
        yield {"VAULT_ADDR": f"http://127.0.0.1:{client.base_url.port}", "VAULT_TOKEN": "root"}
