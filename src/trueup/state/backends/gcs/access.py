"""The client and the keys that a gcs backend's settings ask for."""

from __future__ import annotations

import base64
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from trueup.base.diagnostics import error
from trueup.base.workdir import Workdir
from trueup.clouds.google import file_or_text, google_credentials

_STORAGE = ["https://www.googleapis.com/auth/devstorage.read_write"]


def storage_client(settings: Mapping[str, Any], workdir: Workdir) -> Any:
    from google.auth.credentials import AnonymousCredentials
    from google.auth.transport.requests import AuthorizedSession, Request
    from google.cloud import storage
    from requests import Session

    from trueup.state.backends.trust import trusting

    endpoint = settings.get("storage_custom_endpoint", "").rstrip("/").removesuffix("/storage/v1")
    if emulator := workdir.env.get("STORAGE_EMULATOR_HOST"):
        credentials: Any = AnonymousCredentials()  # type: ignore[no-untyped-call]
        endpoint = endpoint or (emulator if "://" in emulator else f"http://{emulator}")
    else:
        credentials = google_credentials(settings, workdir, _STORAGE)
    # A bare token can't be renewed, and the attempt would hide what the server said of it.
    renewing = () if "access_token" in settings else (401,)
    signing_in = Request(trusting(Session(), workdir.env))
    session = AuthorizedSession(credentials, renewing, auth_request=signing_in)  # type: ignore[no-untyped-call]
    trusting(session, workdir.env)
    options = {"api_endpoint": endpoint or None, "universe_domain": settings.get("universe_domain")}
    try:
        client = storage.Client(project=None, credentials=credentials, _http=session, client_options=options)
    except ValueError as problem:
        raise error("Invalid gcs backend settings", str(problem)) from None
    # For its traces, the library would ask about the bucket after each miss, which few roles allow.
    client._bucket_metadata_cache = None
    return client


def customer_key(settings: Mapping[str, Any], workdir: Workdir) -> bytes | None:
    if "encryption_key" not in settings:
        return None
    if "kms_encryption_key" in settings:
        raise error("Invalid encryption configuration", "Set encryption_key or kms_encryption_key, not both.")
    with suppress(ValueError):
        key = base64.b64decode(file_or_text(settings["encryption_key"], workdir).strip(), validate=True)
        if len(key) == 32:
            return key
    raise error("Invalid encryption_key value", "It must be 32 bytes in base64, or a file that holds them.")
