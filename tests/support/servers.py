"""Servers that the tests start on loopback."""

import socket
import subprocess
import time
from contextlib import contextmanager, suppress


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(command, port, **options):
    """Run a server until the block ends, entering it once the port answers."""
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)
    try:
        for _ in range(1200):
            assert server.poll() is None, f"{command[0]} exited with {server.returncode}"
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.1)
        else:
            raise AssertionError(f"{command[0]} never listened on port {port}")
        yield server
    finally:
        server.terminate()
        server.wait()


@contextmanager
def moto_server(program=("moto_server",)):
    """Start moto, and give the variables that point AWS clients at it."""
    port = free_port()
    with serving([*program, "-H", "127.0.0.1", "-p", str(port)], port):
        yield {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_REGION": "us-east-1",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
