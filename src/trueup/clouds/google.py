"""Credentials for Google Cloud, from the run's environment and from settings named as the gcs backend's."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any

from trueup.base.diagnostics import Source, error
from trueup.base.workdir import Workdir

_PLATFORM = ["https://www.googleapis.com/auth/cloud-platform"]


def google_credentials(settings: Mapping[str, Any], workdir: Workdir, scopes: list[str]) -> Any:
    from google.auth import impersonated_credentials

    account = settings.get("impersonate_service_account")
    own = _own_credentials(settings, workdir, _PLATFORM if account else scopes)
    if not account:
        return own
    delegates = [
        f"projects/-/serviceAccounts/{name}"
        for name in settings.get("impersonate_service_account_delegates", ())
    ]
    return impersonated_credentials.Credentials(own, account, scopes, delegates or None)  # type: ignore[no-untyped-call]


def _own_credentials(settings: Mapping[str, Any], workdir: Workdir, scopes: list[str]) -> Any:
    import google.auth
    from google.auth.credentials import with_scopes_if_required
    from google.auth.exceptions import GoogleAuthError
    from google.oauth2 import credentials

    auth: Any = google.auth
    if token := settings.get("access_token"):
        universe = settings.get("universe_domain", "googleapis.com")
        return credentials.Credentials(token.strip(), universe_domain=universe)  # type: ignore[no-untyped-call]
    given = settings.get("credentials") or workdir.env.get("GOOGLE_APPLICATION_CREDENTIALS")
    try:
        if not given:
            return auth.default(scopes)[0]
        document = json.loads(file_or_text(given, workdir))
        # A user's credentials have the scopes that they were granted, and can't be renewed with others.
        return with_scopes_if_required(auth.load_credentials_from_dict(document)[0], scopes)  # type: ignore[no-untyped-call]
    except ValueError:
        detail = "The Google credentials are neither a key in JSON nor the path of a file that holds one."
    except GoogleAuthError as problem:
        detail = (
            f"{problem.args[0]}\n\nSet GOOGLE_APPLICATION_CREDENTIALS, or run "
            '"gcloud auth application-default login".'
        )
    raise error("No valid credential sources found", detail)


def file_or_text(text: str, workdir: Workdir) -> str:
    path = workdir.home / text[2:] if text.startswith("~/") else workdir.root / text
    if not os.path.isfile(path):
        return text
    try:
        return Source.decode(str(path), path.read_bytes()).text.removeprefix("\ufeff")
    except OSError as problem:
        raise error("Failed to read file", f"{path}: {problem.strerror}.") from None
