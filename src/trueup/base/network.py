"""The proxy and the certificates that a run's environment asks HTTP clients to use."""

import ssl
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from ipaddress import ip_address, ip_network
from pathlib import Path
from urllib.parse import SplitResult, urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

from trueup.base.diagnostics import error

LOOPBACK = {"localhost", "127.0.0.1", "::1"}


def proxy_for(url: str, env: Mapping[str, str]) -> str | None:
    def variable(name: str) -> str:
        return env.get(name.upper()) or env.get(name, "")

    parts = urlsplit(url)
    proxy = variable(f"{parts.scheme}_proxy")
    if not proxy or parts.hostname in LOOPBACK:
        return None
    if any(_exempts(entry.strip(), parts) for entry in variable("no_proxy").split(",")):
        return None
    if proxy.startswith("socks") and "://" in proxy and not find_spec("socksio"):
        raise error(
            "Missing optional dependency",
            f"{parts.scheme.upper()}_PROXY names a SOCKS proxy. Install what that needs beside trueup with "
            "\"pip install 'httpx[socks]'\".",
        )
    return proxy if "://" in proxy else f"http://{proxy}"


def _exempts(entry: str, url: SplitResult) -> bool:
    """Beyond urllib's names, the peers take address ranges, `*.name`, and ports that a URL only implies."""
    with suppress(ValueError):
        return ip_address(url.hostname or "") in ip_network(entry, strict=False)
    place = url.netloc.rpartition("@")[2]
    if ":" not in place.rpartition("]")[2]:
        place += ":443" if url.scheme == "https" else ":80"
    return bool(proxy_bypass_environment(place, {"no": entry.removeprefix("*.")}))


def trusted_certificates(env: Mapping[str, str]) -> ssl.SSLContext:
    """As in the peers, either variable alone leaves the public authorities trusted."""
    # `create_default_context` would refuse the certificates of many company proxies from Python 3.13 on.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    file, folders = env.get("SSL_CERT_FILE"), env.get("SSL_CERT_DIR", "")
    if file:
        try:
            context.load_verify_locations(file)
        except OSError as problem:
            raise error("Failed to read SSL_CERT_FILE", f"{file}: {problem.strerror}.") from None
    # OpenSSL's own search of a folder finds only the files that are named by their hash.
    for folder in filter(None, folders.split(":")):
        for path in Path(folder).glob("*"):
            with suppress(OSError):
                context.load_verify_locations(path)
    if not (file and folders):
        import certifi  # Some builds of Python can't find the system's certificates.

        context.load_default_certs()
        context.load_verify_locations(certifi.where())
    return context
