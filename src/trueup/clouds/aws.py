"""Clients for AWS, from the run's environment and from settings named as the s3 backend names them."""

from __future__ import annotations

import ssl
from collections.abc import Hashable, Mapping
from copy import copy
from functools import cache, cached_property
from typing import Any
from weakref import WeakValueDictionary

from trueup.base.diagnostics import error
from trueup.base.extras import needs_extra
from trueup.base.network import proxy_for
from trueup.base.workdir import Workdir
from trueup.clouds.aws_credentials import CredentialChain, retrieving
from trueup.clouds.aws_profiles import Profiles, located
from trueup.version import VERSION

_CLIENTS = WeakValueDictionary[Hashable, Any]()
"""Those in use. A run may read many states in one bucket, and a client costs more than a read."""


class Aws:
    """`settings` may be empty, and may map services to URLs under `endpoints`.

    `region` is used if nothing else names one. Making a client can raise botocore's errors, as using one can.
    """

    def __init__(self, settings: Mapping[str, Any], workdir: Workdir, feature: str, region: str = "") -> None:
        with needs_extra("s3", feature):
            import botocore.session
        self._settings = settings
        self._workdir = workdir
        self._profiles = Profiles(settings, workdir)
        self._session = botocore.session.Session(
            event_hooks=copy(_handlers()), include_builtin_handlers=False
        )
        self._session.register_component("data_loader", _models())
        self._isolate()
        self.region: str = (
            settings.get("region")
            or workdir.env.get("AWS_REGION")
            or workdir.env.get("AWS_DEFAULT_REGION")
            or self._profiles.chosen.get("region")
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

    def _isolate(self) -> None:
        """Keep botocore from the environment and the shared files, which it reads by other rules."""
        from botocore.configprovider import ConstantProvider

        store = self._session.get_component("config_store")
        usual = {name: default for name, (_, _, default, _) in self._session.SESSION_VARIABLES.items()}
        usual |= {"s3": None, "proxies_config": None, "config_file": "", "credentials_file": ""}
        usual["ignore_configured_endpoint_urls"] = True
        if checks := self._option("response_checksum_validation"):
            usual["response_checksum_validation"] = checks
        for name, value in usual.items():
            store.set_config_provider(name, ConstantProvider(value))

    def _option(self, name: str) -> Any:
        """A setting that may also be a variable, or part of the profile."""
        env, profile = self._workdir.env, self._profiles.chosen
        return self._settings.get(name) or env.get(f"AWS_{name.upper()}") or profile.get(name)

    def _is_on(self, name: str) -> bool:
        return str(self._option(name)).lower() == "true"

    @cached_property
    def _credentials(self) -> Any:
        return CredentialChain(self._settings, self._workdir, self._profiles, self._client).resolve()

    def _client(self, service: str, credentials: Any, **options: Any) -> Any:
        from botocore import UNSIGNED
        from botocore.config import Config
        from botocore.credentials import CredentialResolver, Credentials

        def renew(**_: Any) -> None:
            with retrieving(credentials.method):
                credentials.get_frozen_credentials()

        if not credentials:
            return self._configured_client(service, Config(**options, signature_version=UNSIGNED))
        # A session keeps the first credentials that it finds, and each role needs others.
        self._session.register_component("credential_provider", CredentialResolver([_Given(credentials)]))
        self._session._credentials = None
        if service == "s3" and type(credentials) is Credentials:
            return self._configured_client(service, Config(**options), credentials.get_frozen_credentials())
        client = self._configured_client(service, Config(**options))
        client.meta.events.register("provide-client-params", renew)
        return client

    def _configured_client(self, service: str, config: Any, fixed_keys: Hashable = None) -> Any:
        """Given the keys that it signs with, a client is shared with whoever asks for just the same one."""
        from botocore.config import Config

        settings, endpoint = self._settings, self._endpoint(service)
        region = config.region_name or self.region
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
            use_dualstack_endpoint=not endpoint and self._is_on("use_dualstack_endpoint"),
            use_fips_endpoint=not endpoint and self._is_on("use_fips_endpoint"),
        )
        config, verify = usual.merge(config), self._verify()
        checks = self._option("response_checksum_validation")
        key = service, region, endpoint, verify, repr(vars(config)), checks, fixed_keys
        if client := _CLIENTS.get(key):
            return client
        try:
            client = self._session.create_client(
                service, region, endpoint_url=endpoint, verify=verify, config=config
            )
        except ValueError as problem:
            raise error("Invalid AWS settings", f"No client for {service} can be made. {problem}") from None
        if fixed_keys:
            _CLIENTS[key] = client
        return client

    def _endpoint(self, service: str) -> str | None:
        env, name = self._workdir.env, service.upper().replace("-", "_")
        endpoint = (
            self._settings.get("endpoints", {}).get(service)
            or env.get(f"AWS_ENDPOINT_URL_{name}")
            or env.get(f"AWS_{name}_ENDPOINT")
        )
        if not endpoint and not self._is_on("ignore_configured_endpoint_urls"):
            endpoint = env.get("AWS_ENDPOINT_URL") or self._profiles.endpoint(service)
        return (endpoint if "://" in endpoint else f"https://{endpoint}") if endpoint else None

    def _verify(self) -> str | bool:
        """botocore would trust only its own bundle, where the peers trust the system's."""
        if self._settings.get("insecure"):
            return False
        bundle = (
            self._settings.get("custom_ca_bundle")
            or self._option("ca_bundle")
            or self._workdir.env.get("SSL_CERT_FILE")
            or ssl.get_default_verify_paths().cafile
        )
        return str(located(bundle, self._workdir)) if bundle else True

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
def _handlers() -> Any:
    """botocore's own, which take far longer to register than to copy."""
    from botocore.hooks import HierarchicalEmitter
    from botocore.session import Session

    handlers = HierarchicalEmitter()
    Session(event_hooks=handlers)
    return handlers


@cache
def _models() -> Any:
    """Reading the services' models is most of a client's cost, and each remote state needs a client."""
    from botocore.loaders import create_loader

    return create_loader()
