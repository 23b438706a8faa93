"""Data keys that the transit engine of OpenBao or Vault makes and unwraps."""

from __future__ import annotations

import base64
import ssl
from collections.abc import Mapping
from contextlib import closing
from typing import Any
from urllib.parse import quote

import msgspec

from trueup.base.diagnostics import error
from trueup.base.network import trusted_certificates
from trueup.base.workdir import Workdir
from trueup.schema import Attribute, Block
from trueup.state.access.clock import Clock
from trueup.state.access.settings import optional
from trueup.state.access.transport import Transport, document, reason, refusal
from trueup.state.backend import BackendError, Unavailable
from trueup.state.encryption.keys import Key
from trueup.values.types import NUMBER, STRING

SCHEMA = Block(
    {
        "key_name": Attribute(STRING, required=True),
        **optional(STRING, "address associated_data token transit_engine_path"),
        **optional(NUMBER, "key_length"),
    }
)


class _Record(msgspec.Struct, omit_defaults=True):
    ciphertext: bytes
    associated_data: str = ""


def configure(settings: Mapping[str, Any], workdir: Workdir) -> Transit:
    if not settings["key_name"] or settings.get("key_length", 32) not in (16, 32, 64):
        detail = '"key_name" must not be empty, and "key_length" must be 16, 32 or 64.'
        raise error("Unable to build encryption key data", detail)
    try:
        base64.b64decode(settings.get("associated_data", ""), validate=True)
    except ValueError:
        raise error("Unable to build encryption key data", '"associated_data" must be Base64.') from None
    return Transit(settings, workdir)


class Transit:
    def __init__(self, settings: Mapping[str, Any], workdir: Workdir) -> None:
        self._workdir = workdir
        server = settings.get("address") or self._variable("ADDR") or "https://127.0.0.1:8200"
        address = self._variable("AGENT_ADDR") or server
        mount = (settings.get("transit_engine_path") or "transit").strip("/")
        self._engine = f"{address.rstrip('/')}/v1/{quote(mount)}"
        self._name = quote(settings["key_name"], safe="")
        self._bits = 8 * settings.get("key_length", 32)
        self._associated = settings.get("associated_data", "")
        headers = {
            "X-Vault-Request": "true",
            "X-Vault-Token": (settings.get("token") or self._variable("TOKEN")).strip(),
            "X-Vault-Namespace": self._variable("NAMESPACE"),
        }
        self._headers = {name: text for name, text in headers.items() if text}
        self._tls = self._tls_context()

    def new_key(self, chained: bytes | None) -> Key:
        secret, wrapped = self._ask("datakey/plaintext", {"bits": self._bits}, self._associated)
        if not wrapped:
            raise error("Unable to fetch encryption key data", "The server gave no wrapped key to store.")
        record = msgspec.json.encode(_Record(wrapped, self._associated))
        if self._associated:
            # Vault ignores it when it makes a key and checks it when it unwraps one, which loses a state.
            try:
                self.old_secret(record, None)
            except BackendError as problem:
                detail = (
                    f'The server can\'t unwrap the key that it made with "associated_data". {problem} '
                    "If it doesn't support that argument for data keys, remove it."
                )
                raise error("Unable to fetch encryption key data", detail) from None
        return Key(secret, record)

    def old_secret(self, record: bytes, chained: bytes | None) -> bytes:
        old = msgspec.json.decode(record, type=_Record)
        body = {"ciphertext": old.ciphertext.decode(errors="replace")}
        return self._ask("decrypt", body, old.associated_data)[0]

    def _ask(self, action: str, body: Mapping[str, object], associated: str) -> tuple[bytes, bytes]:
        """The key in clear, and wrapped if the reply has it so."""
        body = {**body, "associated_data": associated} if associated else body
        url = f"{self._engine}/{action}/{self._name}"
        extensions = {"sni_hostname": self._variable("TLS_SERVER_NAME")}

        def attempt() -> tuple[bytes, bytes]:
            reply = transport.send("POST", url, json=body, extensions=extensions)
            # A replica answers so until it has caught up.
            if reply.status_code == 412:
                raise Unavailable(refusal(reply, reason(reply)).detail)
            with document(reply) as found:
                key = found["data"]
                return base64.b64decode(key["plaintext"]), key.get("ciphertext", "").encode()

        with closing(Transport(self._workdir, self._headers, self._tls)) as transport:
            return Clock().retry(attempt)

    def _variable(self, name: str) -> str:
        return self._workdir.env.get(f"BAO_{name}", self._workdir.env.get(f"VAULT_{name}", ""))

    def _tls_context(self) -> ssl.SSLContext:
        authority, folder, certificate, key = (
            self._workdir.root / text if (text := self._variable(name)) else None
            for name in ("CACERT", "CAPATH", "CLIENT_CERT", "CLIENT_KEY")
        )
        inline = self._variable("CACERT_BYTES") or None
        try:
            if authority or folder or inline:
                context = ssl.create_default_context(cafile=authority, capath=folder, cadata=inline)
            else:
                context = trusted_certificates(self._workdir.env)
            if certificate:
                context.load_cert_chain(certificate, key)
        except (OSError, TypeError) as problem:
            detail = f"A certificate that a BAO_ or VAULT_ variable gives can't be used: {problem}."
            raise error("Unable to build encryption key data", detail) from None
        if self._variable("SKIP_VERIFY").lower() in ("1", "t", "true"):
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context
