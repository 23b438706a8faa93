"""The container that an azurerm backend's settings name, and the way in to it."""

from __future__ import annotations

import json
import re
import subprocess
from collections.abc import Mapping
from contextlib import closing
from typing import Any
from urllib.parse import quote

from azure.storage.blob import ContainerClient

from trueup.base.diagnostics import error
from trueup.base.workdir import Workdir
from trueup.state.access.clock import Clock
from trueup.state.access.transport import Transport, document
from trueup.state.backends.azurerm.identity import Cloud, client_options, entra_credential, find_cloud

_NAMES = {
    "storage_account_name": (r"[0-9a-z]{3,24}", "3 to 24 lowercase letters and digits"),
    "container_name": (
        r"(?=.{3,63}$)[0-9a-z]+(-[0-9a-z]+)*",
        "3 to 63 lowercase letters and digits, with single dashes between them",
    ),
    "key": (r".{1,1024}", "1 to 1024 characters"),
}


def container_client(settings: Mapping[str, Any], workdir: Workdir) -> ContainerClient:
    for name, (pattern, rule) in _NAMES.items():
        if not re.fullmatch(pattern, settings.get(name, "")):
            raise error(f"Invalid {name} value", f'The azurerm backend\'s "{name}" must be {rule}.')
    account, cloud = settings["storage_account_name"], find_cloud(settings, workdir)
    url = f"https://{account}.blob.{cloud.storage}"
    key, token = settings.get("access_key"), settings.get("sas_token")
    credential: Any = token
    if not (key or token):
        credential = entra_credential(settings, cloud, workdir)
        manager = _ResourceManager(settings, cloud, credential, workdir)
        if settings.get("lookup_blob_endpoint"):
            url = Clock().retry(manager.blob_endpoint)
        if not settings.get("use_azuread_auth"):
            key = Clock().retry(manager.access_key)
    return ContainerClient(
        url,
        settings["container_name"],
        {"account_name": account, "account_key": key} if key else credential,
        # The library's own choice is the newest, which reaches some regions and clouds months late.
        api_version="2023-11-03",
        # The caller tries again, and checks its lease before each try.
        retry_total=0,
        connection_timeout=10,
        read_timeout=settings.get("timeout_seconds") or 300,
        **client_options(url, workdir),
    )


class _ResourceManager:
    def __init__(self, settings: Mapping[str, Any], cloud: Cloud, credential: Any, workdir: Workdir) -> None:
        self._settings, self._cloud, self._credential, self._workdir = settings, cloud, credential, workdir

    def blob_endpoint(self) -> str:
        with document(self._ask("GET", "")) as account:
            return str(account["properties"]["primaryEndpoints"]["blob"])

    def access_key(self) -> str:
        with document(self._ask("POST", "/listKeys")) as found:
            return str(found["keys"][0]["value"])

    def _ask(self, method: str, action: str) -> Any:
        settings = self._settings
        if "resource_group_name" not in settings:
            raise error(
                "Missing required argument",
                'Looking up the storage account\'s key or endpoint needs "resource_group_name". Set that, or '
                "use_azuread_auth, access_key or sas_token.",
            )
        subscription = settings.get("subscription_id") or _cli_subscription(self._workdir)
        url = (
            f"{self._cloud.manager.rstrip('/')}/subscriptions/{quote(subscription, safe='')}"
            f"/resourceGroups/{quote(settings['resource_group_name'], safe='')}"
            f"/providers/Microsoft.Storage/storageAccounts/{settings['storage_account_name']}{action}"
        )
        token = self._credential.get_token(f"{self._cloud.audience}/.default").token
        with closing(Transport(self._workdir, {"Authorization": f"Bearer {token}"})) as transport:
            return transport.send(method, url, params={"api-version": "2023-05-01"})


def _cli_subscription(workdir: Workdir) -> str:
    try:
        shown = subprocess.run(
            ["az", "account", "show", "--output", "json"],
            env=workdir.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        return str(json.loads(shown.stdout)["id"])
    except (OSError, ValueError, LookupError, TypeError):
        raise error(
            "Missing required argument",
            'Set "subscription_id" or ARM_SUBSCRIPTION_ID, or choose a subscription with "az login".',
        ) from None
