"""Clients for AWS, from the run's environment and from settings named as the s3 backend names them."""

from __future__ import annotations

import os
import ssl
from collections.abc import Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from trueup.clouds.aws_credentials import (
    assumed,
    assumed_with_token,
    found_credentials,
    retrieving,
    web_identity,
)
from trueup.diagnostics import error
from trueup.extras import needs_extra
from trueup.network import proxy_for
from trueup.version import VERSION
from trueup.workdir import Workdir


class Aws:
    """`settings` may be empty, and may map services to URLs under `endpoints`.

    `region` is used if nothing else names one. Making a client can raise botocore's errors, as using one can.
    """

    def __init__(self, settings: Mapping[str, Any], workdir: Workdir, feature: str, region: str = "") -> None:
        with needs_extra("s3", feature):
            import botocore.session
        self._settings = settings
        self._workdir = workdir
        self._session = botocore.session.Session()
        self._session.register_component("data_loader", _models())
        # botocore makes clients of its own for a profile's role or SSO, and the settings hold for those too.
        self._create, self._session.create_client = self._session.create_client, self._configured_client
        self._configure()
        self.region: str = (
            settings.get("region")
            or workdir.env.get("AWS_REGION")
            or self._session.get_config_variable("region")
            or region
        )
        if not self.region:
            raise error(
                "Missing region value", f'{feature} needs "region", or AWS_REGION in the environment.'
            )

    def client(self, service: str, **options: Any) -> Any:
        """`options` are those of botocore's `Config`."""
        if service == "s3":
            # The peers never use the global host, so a firewall may not let it through.
            options["s3"] = {"us_east_1_regional_endpoint": "regional", **options.get("s3", {})}
        return self._client(service, self._credentials, **options)

    def check_account(self) -> None:
        allowed, forbidden = (self._settings.get(f"{kind}_account_ids") for kind in ("allowed", "forbidden"))
        if allowed or forbidden:
            account = self.client("sts").get_caller_identity()["Account"]
            if account in (forbidden or ()) or (allowed and account not in allowed):
                raise error(
                    "Invalid account ID",
                    f"The credentials are for the AWS account {account}, which allowed_account_ids or "
                    "forbidden_account_ids rules out.",
                )

    def _configure(self) -> None:
        """Have botocore read the run's environment, where it would read the process's."""
        from botocore import configprovider
        from botocore.configloader import load_config, raw_config_parse

        settings, session = self._settings, self._session
        factory = configprovider.ConfigChainFactory(session, self._workdir.env)
        store = session.get_component("config_store")
        for name, (key, variables, default, convert) in session.SESSION_VARIABLES.items():
            store.set_config_provider(
                name, factory.create_config_chain(name, variables, key, default, convert)
            )
        for name in ("profile", "ec2_metadata_service_endpoint", "ec2_metadata_service_endpoint_mode"):
            if settings.get(name):
                session.set_config_variable(name, settings[name])
        configs = self._files("shared_config_files", "AWS_CONFIG_FILE", "config")
        credentials = self._files("shared_credentials_files", "AWS_SHARED_CREDENTIALS_FILE", "credentials")
        # botocore takes one file of each kind, so it gets the last that has the profile.
        profile = session.get_config_variable("profile") or "default"
        for name, paths, profiles in (
            ("config_file", configs, lambda path: load_config(path)["profiles"]),
            ("credentials_file", credentials, raw_config_parse),
        ):
            having = [path for path in paths if os.path.isfile(path) and profile in profiles(path)]
            session.set_config_variable(name, (having or paths)[-1])

    def _files(self, setting: str, variable: str, usual: str) -> list[str]:
        names = self._settings.get(setting) or [self._workdir.env.get(variable) or f"~/.aws/{usual}"]
        return [str(self._path(name)) for name in names]

    def _path(self, name: str) -> Path:
        return self._workdir.home / name[2:] if name.startswith("~/") else self._workdir.root / name

    @cached_property
    def _credentials(self) -> Any:
        from botocore import UNSIGNED

        settings, env = self._settings, self._workdir.env
        if role := web_identity(settings, env):
            sts = self._client("sts", None, signature_version=UNSIGNED)
            credentials = assumed_with_token(sts, role, self._path)
        else:
            credentials = found_credentials(self._session, settings, env, self.region)
        roles = settings.get("assume_role") or []
        # The provider's configuration may have a chain of them.
        for each in roles if isinstance(roles, list) else [roles]:
            credentials = assumed(self._client("sts", credentials), each)
        return credentials

    def _client(self, service: str, credentials: Any, **options: Any) -> Any:
        from botocore.config import Config
        from botocore.credentials import CredentialResolver

        def renew(**_: Any) -> None:
            with retrieving(credentials.method):
                credentials.get_frozen_credentials()

        # A session keeps the first credentials that it finds, and each role needs others.
        self._session.register_component("credential_provider", CredentialResolver([_Given(credentials)]))
        self._session._credentials = None
        client = self._configured_client(service, config=Config(**options))
        if credentials:
            client.meta.events.register("provide-client-params", renew)
        return client

    def _configured_client(
        self, service: str, region_name: str | None = None, config: Any = None, **arguments: Any
    ) -> Any:
        from botocore.config import Config

        settings, endpoint = self._settings, self._endpoint(service)
        region = region_name or (config and config.region_name) or self.region
        region = (service == "sts" and settings.get("sts_region")) or region
        usual = Config(
            user_agent_extra=f"trueup/{VERSION}",
            connect_timeout=10,
            max_pool_connections=16,
            retries={
                "mode": settings.get("retry_mode", "standard"),
                "max_attempts": int(settings.get("max_retries", 2)),
            },
            proxies=self._proxies(endpoint or f"https://{service}.{region}.amazonaws.com"),
            use_dualstack_endpoint=None if endpoint else settings.get("use_dualstack_endpoint"),
            use_fips_endpoint=None if endpoint else settings.get("use_fips_endpoint"),
        )
        arguments = {"endpoint_url": endpoint, "verify": self._verify()} | arguments
        try:
            return self._create(service, region, config=usual.merge(config or Config()), **arguments)
        except ValueError as problem:
            raise error("Invalid AWS settings", f"No client for {service} can be made. {problem}") from None

    def _endpoint(self, service: str) -> str | None:
        env, name = self._workdir.env, service.upper().replace("-", "_")
        endpoint = (
            self._settings.get("endpoints", {}).get(service)
            or env.get(f"AWS_ENDPOINT_URL_{name}")
            or env.get(f"AWS_{name}_ENDPOINT")
            or env.get("AWS_ENDPOINT_URL")
        )
        return (endpoint if "://" in endpoint else f"https://{endpoint}") if endpoint else None

    def _verify(self) -> str | bool:
        """botocore would trust only its own bundle, where the peers trust the system's."""
        if self._settings.get("insecure"):
            return False
        bundle = (
            self._settings.get("custom_ca_bundle")
            or self._session.get_config_variable("ca_bundle")
            or self._workdir.env.get("SSL_CERT_FILE")
            or ssl.get_default_verify_paths().cafile
        )
        return str(self._path(bundle)) if bundle else True

    def _proxies(self, url: str) -> dict[str, str]:
        names = ("http_proxy", "https_proxy", "no_proxy")
        given = {name.upper(): self._settings[name] for name in names if self._settings.get(name)}
        proxy = proxy_for(url, {**self._workdir.env, **given})
        return {url.partition(":")[0]: proxy} if proxy else {}


class _Given:
    METHOD = "trueup"

    def __init__(self, credentials: Any) -> None:
        self.load = lambda: credentials


@cache
def _models() -> Any:
    """Reading the services' models is most of a client's cost, and each remote state needs a client."""
    from botocore.loaders import create_loader

    return create_loader()
