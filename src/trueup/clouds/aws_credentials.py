"""AWS credentials, picked in the order of the AWS SDK for Go, and renewed however long an apply takes.

The first of these wins: keys in the settings, a web identity in the settings, the `profile` setting, keys in
the environment, a web identity there, and the profile that the environment names. A profile with no
credentials leaves those of the container or the machine. botocore only fetches what has been picked.
"""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from types import SimpleNamespace
from typing import Any

from trueup.base.diagnostics import TrueupError, error
from trueup.base.durations import parse_seconds
from trueup.base.workdir import Workdir
from trueup.clouds.aws_login import login_credentials
from trueup.clouds.aws_profiles import Profiles, Section, located

_STS_ARGUMENTS = {
    "role_arn": "RoleArn",
    "session_name": "RoleSessionName",
    "external_id": "ExternalId",
    "policy": "Policy",
    "source_identity": "SourceIdentity",
    "transitive_tag_keys": "TransitiveTagKeys",
}
# botocore would renew from 15 minutes before the end, which is all of the shortest session, and give up
# at 10. A CI job's identity token often expires long before the session that it bought.
_RENEW_SECONDS = 300
_GIVE_UP_SECONDS = 30
_PROCESS_SECONDS = 60

_SOURCES = ("source_profile", "credential_source", "credential_process", "web_identity_token_file")
_SSO = ("sso_session", "sso_region", "sso_start_url", "sso_account_id", "sso_role_name")
_ROLE = ("role_arn", "source_profile", "mfa_serial")
_ASSUMED_ROLE = ("role_arn", "session_name", "external_id", "duration")
_WEB_ROLE = ("role_arn", "session_name", "web_identity_token_file")


@dataclass
class CredentialChain:
    settings: Mapping[str, Any]
    workdir: Workdir
    profiles: Profiles
    client: Callable[..., Any]
    """Makes a client of a service that signs with the given credentials, or not at all if they are None."""

    def resolve(self) -> Any:
        """botocore's credentials. Those that take a request or a program are fetched when first used."""
        with retrieving("the profile"):
            credentials = self._base()
        roles = self.settings.get("assume_role") or []
        # The provider's configuration may have a chain of them.
        for role in roles if isinstance(roles, list) else [roles]:
            credentials = self._assumed(credentials, role)
        return credentials

    def _base(self) -> Any:
        settings, env = self.settings, self.workdir.env
        keys = [settings.get(name) for name in ("access_key", "secret_key", "token")]
        if any(keys):
            if not all(keys[:2]):
                raise error("Incomplete AWS credentials", "Set both access_key and secret_key, or neither.")
            return _fixed(*keys)
        from_env = {
            "role_arn": env.get("AWS_ROLE_ARN"),
            "session_name": env.get("AWS_ROLE_SESSION_NAME"),
            "web_identity_token_file": env.get("AWS_WEB_IDENTITY_TOKEN_FILE"),
        }
        if (role := settings.get("assume_role_with_web_identity")) is not None:
            from_env["web_identity_token"] = env.get("AWS_WEB_IDENTITY_TOKEN")
            return self._web_identity(from_env | role)
        if not settings.get("profile"):
            if credentials := self._environment():
                return credentials
            if from_env["web_identity_token_file"]:
                return self._web_identity(from_env)
        return self._profile(self.profiles.name, self.profiles.chosen, ())

    def _environment(self) -> Any:
        env = self.workdir.env
        key = env.get("AWS_ACCESS_KEY_ID") or env.get("AWS_ACCESS_KEY")
        secret = env.get("AWS_SECRET_ACCESS_KEY") or env.get("AWS_SECRET_KEY")
        return _fixed(key, secret, env.get("AWS_SESSION_TOKEN")) if key and secret else None

    def _profile(self, name: str, section: Section, users: tuple[str, ...]) -> Any:
        """`users` are the profiles that have led here through their `source_profile`."""
        # A profile that comes round again gives only its own credentials.
        profile = {
            key: text for key, text in section.items() if text and not (name in users and key in _ROLE)
        }
        if users and _has_keys(profile):
            profile = {key: text for key, text in profile.items() if key not in _SOURCES}
        _check_profile(name, profile, is_source=bool(users))
        role = {**profile, "session_name": profile.get("role_session_name")}
        if (seconds := profile.get("duration_seconds", "")).isdecimal() and int(seconds) > 900:
            role["duration"] = f"{seconds}s"
        if source := profile.get("source_profile"):
            credentials = self._profile(source, self.profiles.named(source), (*users, name))
        elif "web_identity_token_file" in profile and not _has_keys(profile):
            return self._web_identity({key: role[key] for key in _WEB_ROLE})
        else:
            credentials = self._own(name, profile)
        if "role_arn" not in profile:
            return credentials
        return self._assumed(credentials, {key: role.get(key) for key in _ASSUMED_ROLE})

    def _own(self, name: str, profile: Section) -> Any:
        """What a profile signs with before it assumes any role."""
        if _has_keys(profile):
            return _fixed(
                profile["aws_access_key_id"],
                profile["aws_secret_access_key"],
                profile.get("aws_session_token"),
            )
        if source := profile.get("credential_source"):
            sources = {
                "Environment": self._environment,
                "EcsContainer": self._container,
                "Ec2InstanceMetadata": self._machine,
            }
            if source not in sources:
                raise _invalid(name, f"has a credential_source that is none of {', '.join(sources)}")
            credentials = sources[source]()
        elif profile.keys() & _SSO:
            credentials = self._sso(name, profile)
        elif session := profile.get("login_session"):
            cache = located(
                self.workdir.env.get("AWS_LOGIN_CACHE_DIRECTORY") or "~/.aws/login/cache", self.workdir
            )
            sign_in = lambda region: self.client("signin", None, region_name=region)  # noqa: E731
            credentials = _renewing("login", partial(login_credentials, cache, session, sign_in))
        elif command := profile.get("credential_process"):
            credentials = _renewing("credential_process", partial(_from_process, command, self.workdir))
        else:
            credentials = self._container() or self._machine()
        if credentials is None:
            raise error(
                "No valid credential sources found",
                "AWS credentials were looked for in the settings, the environment, the shared files and the "
                "machine's role. Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.",
            )
        return credentials

    def _sso(self, name: str, profile: Section) -> Any:
        from botocore.credentials import SSOProvider
        from botocore.tokens import SSOTokenProvider
        from botocore.utils import JSONFileCache

        def client(service: str, config: Any) -> Any:
            return self.client(service, None, region_name=config.region_name)

        files = {"profiles": {name: profile}, "sso_sessions": self.profiles.of_kind("sso-session")}
        # A renewed token goes back in the cache, where the Go SDK takes only this form of a time.
        dumps = partial(json.dumps, default=lambda time: time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"))
        cache = JSONFileCache(str(self.workdir.home / ".aws/sso/cache"), dumps)
        tokens = SSOTokenProvider(
            SimpleNamespace(full_config=files, create_client=client), cache, profile_name=name
        )
        return SSOProvider(lambda: files, client, name, token_cache=cache, token_provider=tokens).load()

    def _container(self) -> Any:
        from botocore.credentials import ContainerProvider

        return ContainerProvider({name: text for name, text in self.workdir.env.items() if text}).load()

    def _machine(self) -> Any:
        from botocore.credentials import InstanceMetadataProvider
        from botocore.utils import InstanceMetadataFetcher

        settings, env = self.settings, self.workdir.env
        if (
            settings.get("skip_metadata_api_check")
            or env.get("AWS_EC2_METADATA_DISABLED", "").lower() == "true"
        ):
            return None
        names = (
            "ec2_metadata_service_endpoint",
            "ec2_metadata_service_endpoint_mode",
            "ec2_metadata_v1_disabled",
        )
        given = [
            settings.get(name) or env.get(f"AWS_{name.upper()}") or self.profiles.chosen.get(name, "")
            for name in names
        ]
        config = dict(zip(names, (given[0], given[1].lower(), given[2].lower() == "true"), strict=True))
        return InstanceMetadataProvider(
            InstanceMetadataFetcher(num_attempts=2, env=env, config=config)
        ).load()

    def _assumed(self, credentials: Any, role: Mapping[str, Any]) -> Any:
        assume = partial(self.client("sts", credentials).assume_role, **_role_arguments(role))
        return _renewing("assume-role", lambda: _from_sts(assume()))

    def _web_identity(self, role: Mapping[str, Any]) -> Any:
        token, file = role.get("web_identity_token"), role["web_identity_token_file"]
        if not (role["role_arn"] and (token or file)):
            raise error(
                "Invalid assume_role_with_web_identity",
                "A web identity needs role_arn or AWS_ROLE_ARN, and web_identity_token or a token file.",
            )
        assume = partial(self.client("sts", None).assume_role_with_web_identity, **_role_arguments(role))

        def fetch() -> dict[str, str]:
            # The file is read for each renewal, since whoever issues the token replaces it.
            return _from_sts(
                assume(WebIdentityToken=token or located(file, self.workdir).read_text().strip())
            )

        return _renewing("assume-role", fetch)


@contextmanager
def retrieving(source: str) -> Iterator[None]:
    """Turn the bare errors that botocore lets through, as it gets or renews credentials, into its own."""
    from botocore.exceptions import BotoCoreError, CredentialRetrievalError

    try:
        yield
    except BotoCoreError:
        raise
    except (RuntimeError, OSError, ValueError) as problem:
        expired = isinstance(problem, RuntimeError)
        reason = "they have expired. Renew the AWS credentials" if expired else str(problem)
        raise CredentialRetrievalError(provider=source, error_msg=reason) from None


def _has_keys(profile: Section) -> bool:
    return "aws_access_key_id" in profile and "aws_secret_access_key" in profile


def _check_profile(name: str, profile: Section, is_source: bool) -> None:
    sources = [key for key in _SOURCES if key in profile]
    if len(sources) > 1:
        raise _invalid(name, f"may have only one of {' and '.join(sources)}")
    if sources and sources != ["credential_process"] and "role_arn" not in profile:
        raise _invalid(name, f"has {sources[0]}, and so needs role_arn")
    if is_source and not (sources or _has_keys(profile) or profile.keys() & {*_SSO, "login_session"}):
        raise _invalid(name, "is a source_profile, but has no credentials of its own or leads back to itself")
    if "role_arn" in profile and "mfa_serial" in profile:
        raise error(
            "Unsupported AWS profile",
            f'The profile "{name}" has mfa_serial, and a run can\'t stop to ask for a code. Assume the role '
            "first, and put its credentials in the environment.",
        )


def _invalid(name: str, reason: str) -> TrueupError:
    return error("Invalid AWS profile", f'The profile "{name}" {reason}.')


def _from_process(command: str, workdir: Workdir) -> dict[str, str]:
    """The program keeps the terminal, on which it may ask for a code."""
    try:
        done = subprocess.run(
            ["/bin/sh", "-c", command],
            cwd=workdir.root,
            env=workdir.env,
            stdout=subprocess.PIPE,
            timeout=_PROCESS_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise ValueError(f"it gave no answer in {_PROCESS_SECONDS} seconds") from None
    if done.returncode:
        raise ValueError(f"it ended with exit code {done.returncode}")
    match json.loads(done.stdout):
        case {"Version": 1, "AccessKeyId": str(key), "SecretAccessKey": str(secret), **rest}:
            expiry = str(rest.get("Expiration") or "9999-01-01T00:00:00Z")
            return {
                "access_key": key,
                "secret_key": secret,
                "token": str(rest.get("SessionToken") or ""),
                "expiry_time": expiry,
            }
    raise ValueError("its answer needs Version 1, AccessKeyId and SecretAccessKey")


def _role_arguments(role: Mapping[str, Any]) -> dict[str, Any]:
    arguments: dict[str, Any] = {"RoleSessionName": f"trueup-{os.urandom(6).hex()}"}
    arguments |= {key: role[name] for name, key in _STS_ARGUMENTS.items() if role.get(name)}
    if role.get("policy_arns"):
        arguments["PolicyArns"] = [{"arn": arn} for arn in role["policy_arns"]]
    if role.get("tags"):
        arguments["Tags"] = [{"Key": key, "Value": value} for key, value in role["tags"].items()]
    if role.get("duration"):
        try:
            arguments["DurationSeconds"] = round(parse_seconds(role["duration"]))
        except ValueError:
            raise error("Invalid duration", 'Write the duration of a role like "1h" or "15m".') from None
    return arguments


def _from_sts(reply: Mapping[str, Any]) -> dict[str, str]:
    issued = reply["Credentials"]
    return {
        "access_key": issued["AccessKeyId"],
        "secret_key": issued["SecretAccessKey"],
        "token": issued["SessionToken"],
        "expiry_time": issued["Expiration"].isoformat(),
    }


def _fixed(*keys: str | None) -> Any:
    from botocore.credentials import Credentials

    return Credentials(*keys)


def _renewing(source: str, fetch: Callable[[], dict[str, str]]) -> Any:
    from botocore.credentials import RefreshableCredentials

    # They begin expired, so the first request gets them.
    return RefreshableCredentials(
        *("", "", "", datetime.fromtimestamp(0, UTC), fetch, source),
        advisory_timeout=_RENEW_SECONDS,
        mandatory_timeout=_GIVE_UP_SECONDS,
    )
