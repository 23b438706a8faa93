"""Which Azure cloud an azurerm backend is in, and who it signs in to Entra ID as."""

from __future__ import annotations

import base64
from collections.abc import Mapping
from contextlib import closing
from typing import Any, NamedTuple

import httpx
from requests import Session

from trueup.base.diagnostics import Source, TrueupError, error
from trueup.base.network import proxy_for
from trueup.base.workdir import Workdir
from trueup.state.access.clock import Clock
from trueup.state.access.transport import Transport, document
from trueup.state.backends.trust import trusting


class Cloud(NamedTuple):
    storage: str
    authority: str
    manager: str
    audience: str


def _cloud(storage: str, authority: str, manager: str) -> Cloud:
    return Cloud(storage, f"https://{authority}", f"https://{manager}", f"https://{manager}")


_PUBLIC = _cloud("core.windows.net", "login.microsoftonline.com", "management.azure.com")
_GOVERNMENT = _cloud("core.usgovcloudapi.net", "login.microsoftonline.us", "management.usgovcloudapi.net")
_CLOUDS = {
    **dict.fromkeys(("public", "global", "canary"), _PUBLIC),
    **dict.fromkeys(("usgovernment", "usgovernmentl4", "usgovernmentl5", "dod"), _GOVERNMENT),
    "china": _cloud("core.chinacloudapi.cn", "login.chinacloudapi.cn", "management.chinacloudapi.cn"),
}


def find_cloud(settings: Mapping[str, Any], workdir: Workdir) -> Cloud:
    if host := settings.get("metadata_host"):
        with closing(Transport(workdir)) as transport:
            url = f"https://{host}/metadata/endpoints?api-version=2022-09-01"
            with document(Clock().retry(lambda: transport.send("GET", url))) as found:
                login = found["authentication"]
                return Cloud(
                    found["suffixes"]["storage"],
                    login["loginEndpoint"],
                    found["resourceManager"],
                    login["audiences"][0],
                )
    if cloud := _CLOUDS.get(settings.get("environment", "public").lower()):
        return cloud
    raise error("Invalid environment value", 'It must be "public", "usgovernment" or "china".')


def client_options(url: str, workdir: Workdir) -> dict[str, Any]:
    """Have an Azure client heed the run's environment, where it would heed the process's."""
    proxy, session = proxy_for(url, workdir.env), trusting(Session(), workdir.env)
    session.trust_env = False
    return {
        "session": session,
        "proxies": {"https": proxy} if proxy else None,
        "connection_verify": workdir.env.get("REQUESTS_CA_BUNDLE") or True,
    }


def entra_credential(settings: Mapping[str, Any], cloud: Cloud, workdir: Workdir) -> Any:
    try:
        return _SignIn(settings, cloud, workdir).credential()
    except ValueError as problem:
        raise _no_credentials(f"{str(problem).rstrip('.')}.") from None


class _SignIn:
    def __init__(self, settings: Mapping[str, Any], cloud: Cloud, workdir: Workdir) -> None:
        self._workdir = workdir
        self._settings = dict(settings)
        if settings.get("use_aks_workload_identity"):
            for name, variable in (
                ("client_id", "AZURE_CLIENT_ID"),
                ("tenant_id", "AZURE_TENANT_ID"),
                ("oidc_token_file_path", "AZURE_FEDERATED_TOKEN_FILE"),
            ):
                self._settings.setdefault(name, workdir.env.get(variable, ""))
        self._options = {
            "authority": cloud.authority,
            "disable_instance_discovery": "metadata_host" in settings,
            **client_options(cloud.authority, workdir),
        }

    def credential(self) -> Any:
        """The first way that the settings allow, in the order that the peers try them."""
        from azure import identity

        settings, options = self._settings, self._options
        if certificate := self._certificate():
            password = settings.get("client_certificate_password")
            return identity.CertificateCredential(
                *self._application(), certificate_data=certificate, password=password, **options
            )
        if secret := self._text("client_secret"):
            return identity.ClientSecretCredential(*self._application(), secret, **options)
        wants_oidc = settings.get("use_oidc") or settings.get("use_aks_workload_identity")
        # One block often serves both CI, which has what OIDC needs, and people, who have the CLI.
        if wants_oidc and (
            self._has_oidc() or not (settings.get("use_msi") or settings.get("use_cli", True))
        ):
            return identity.ClientAssertionCredential(*self._application(), self._assertion, **options)
        if settings.get("use_msi"):
            if "msi_endpoint" in settings:
                raise error(
                    "Unsupported argument", 'In place of "msi_endpoint", set MSI_ENDPOINT for the run.'
                )
            return identity.ManagedIdentityCredential(client_id=self._text("client_id") or None)
        if settings.get("use_cli", True):
            # The CLI takes a tenant or a subscription, which implies one, but not both.
            tenant = settings.get("tenant_id", "")
            subscription = None if tenant else settings.get("subscription_id")
            return identity.AzureCliCredential(
                tenant_id=tenant, subscription=subscription, process_timeout=120
            )
        raise _no_credentials("Set use_oidc, use_msi or use_cli, or a client secret, a certificate or a key.")

    def _has_oidc(self) -> bool:
        given = {name for name, value in self._settings.items() if value}
        has_token = given & {"oidc_token", "oidc_token_file_path"}
        can_ask = given >= {"oidc_request_url", "oidc_request_token"}
        return bool("tenant_id" in given and self._text("client_id") and (has_token or can_ask))

    def _application(self) -> tuple[str, str]:
        tenant, client = self._settings.get("tenant_id"), self._text("client_id")
        if not (tenant and client):
            raise _no_credentials('Signing in as an application needs "tenant_id" and "client_id".')
        return tenant, client

    def _certificate(self) -> bytes:
        if path := self._settings.get("client_certificate_path"):
            return self._read(path)
        return base64.b64decode(self._settings.get("client_certificate", ""))

    def _assertion(self) -> str:
        """Called for each renewal, since whoever issues these tokens replaces them."""
        settings = self._settings
        if token := self._text("oidc_token"):
            return token
        if not ("oidc_request_url" in settings and "oidc_request_token" in settings):
            raise _no_credentials(
                "OIDC needs oidc_token, its file, or oidc_request_url with oidc_request_token."
            )
        if connection := settings.get("ado_pipeline_service_connection_id"):
            method, field = "POST", "oidcToken"
            query = {"api-version": "7.1", "serviceConnectionId": connection}
        else:
            method, field, query = "GET", "value", {"audience": "api://AzureADTokenExchange"}
        given = httpx.URL(settings["oidc_request_url"])
        url = str(given.copy_with(params=query | dict(given.params)))
        headers = {
            "Authorization": f"Bearer {settings['oidc_request_token']}",
            "Content-Type": "application/json",
        }
        with closing(Transport(self._workdir, headers)) as transport:
            reply = Clock().retry(lambda: transport.send(method, url))
        with document(reply) as found:
            return str(found[field])

    def _text(self, name: str) -> str:
        """A setting that may also be given as a file."""
        text: str = self._settings.get(name, "").strip()
        if not (path := self._settings.get(f"{name}_file_path")):
            return text
        in_file = Source.decode(path, self._read(path)).text.removeprefix("\ufeff").strip()
        if text not in ("", in_file):
            raise _no_credentials(f'"{name}" and "{name}_file_path" disagree. Set only one.')
        return in_file

    def _read(self, path: str) -> bytes:
        try:
            return (self._workdir.root / path).read_bytes()
        except OSError as problem:
            raise _no_credentials(f"{path}: {problem.strerror}.") from None


def _no_credentials(detail: str) -> TrueupError:
    return error("No valid credential sources found", detail)
