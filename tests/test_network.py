"""Proxies and certificates, as the peers read them from the environment."""

import ssl
import sys
from contextlib import suppress

import pytest
import trustme

from trueup.base.diagnostics import TrueupError
from trueup.base.network import proxy_for, trusted_certificates


@pytest.mark.parametrize(
    ("url", "no_proxy", "direct"),
    [
        ("https://a.corp.test/x", "other.test, corp.test", True),
        ("https://a.corp.test", "*.corp.test", True),
        ("https://a.corp.test", "other.test,*", True),
        ("https://me@a.corp.test", "a.corp.test:443", True),
        ("https://a.corp.test:8443", "a.corp.test:443", False),
        ("https://notcorp.test", "*.corp.test,10.0.0.0/8,", False),
        ("https://192.0.2.7:8200", "corp.test,192.0.2.1/24", True),
        ("https://192.0.2.7", "192.0.2.8/30,2001:db8::/32", False),
        ("https://[2001:db8::1]", "2001:db8::/32", True),
        ("https://localhost:8200", "", True),
    ],
)
def test_no_proxy(url, no_proxy, direct):
    proxy = proxy_for(url, {"HTTPS_PROXY": "proxy.test:3128", "no_proxy": no_proxy})
    assert proxy == (None if direct else "http://proxy.test:3128")


def test_a_socks_proxy_names_what_it_needs(monkeypatch):
    monkeypatch.setitem(sys.modules, "socksio", None)
    with pytest.raises(TrueupError, match=r"httpx\[socks\]") as failure:
        proxy_for("https://a.test", {"HTTPS_PROXY": "socks5://me:s3cret@proxy.test"})
    assert "s3cret" not in str(failure.value)


def shake_hands(client_context, authority):
    """In memory. It raises unless the client trusts a certificate from this authority."""
    server_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("a.test").configure_cert(server_context)
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    client = client_context.wrap_bio(down, up, server_hostname="a.test")
    for side in client, server_context.wrap_bio(up, down, server_side=True):
        with suppress(ssl.SSLWantReadError):
            side.do_handshake()
    client.do_handshake()


def test_folders_of_certificates_need_no_hashed_names(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "corp.crt")
    (tmp_path / "README").write_text("Not a certificate")
    context = trusted_certificates({"SSL_CERT_DIR": f"{tmp_path}/missing:{tmp_path}"})
    shake_hands(context, authority)
    with pytest.raises(ssl.SSLCertVerificationError):
        shake_hands(context, trustme.CA())


def test_an_intermediate_authority_may_be_all_that_is_trusted(tmp_path):
    authority = trustme.CA().create_child_ca()
    authority.cert_pem.write_to_path(tmp_path / "corp.crt")
    shake_hands(trusted_certificates({"SSL_CERT_FILE": str(tmp_path / "corp.crt")}), authority)


def test_it_takes_both_variables_to_distrust_the_public_authorities(tmp_path):
    trustme.CA().cert_pem.write_to_path(tmp_path / "corp.crt")
    file, folder = {"SSL_CERT_FILE": str(tmp_path / "corp.crt")}, {"SSL_CERT_DIR": str(tmp_path)}
    counts = [len(trusted_certificates(env).get_ca_certs()) for env in ({}, file, folder, file | folder)]
    assert counts[0] > 1 and counts[1:] == [counts[0] + 1, counts[0] + 1, 1]
