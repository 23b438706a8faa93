"""AWS credentials, from the sources that the peers try, renewed however long an apply takes."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from trueup.diagnostics import error
from trueup.durations import parse_seconds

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


def found_credentials(session: Any, settings: Mapping[str, Any], env: Mapping[str, str], region: str) -> Any:
    """Those in the settings, or the first in botocore's chain."""
    from botocore import credentials

    if settings.get("access_key"):
        return credentials.Credentials(
            settings["access_key"], settings.get("secret_key", ""), settings.get("token")
        )
    chain = credentials.create_credential_resolver(session, region_name=region)
    replacements = {"env": credentials.EnvProvider(env), "container-role": credentials.ContainerProvider(env)}
    chain.providers = [replacements.get(provider.METHOD, provider) for provider in chain.providers]
    if settings.get("skip_metadata_api_check") or env.get("AWS_EC2_METADATA_DISABLED", "").lower() == "true":
        chain.remove("iam-role")
    with retrieving("the profile"):
        found = chain.load_credentials()
    if found is None:
        raise error(
            "No valid credential sources found",
            "AWS credentials were looked for in the settings, the environment, the shared files and the "
            "machine's role. Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.",
        )
    if found.method == "assume-role" and "mfa_serial" in session.get_scoped_config():
        raise error(
            "Unsupported AWS profile",
            "The profile has mfa_serial, and a run can't stop to ask for a code. Assume the role first, and "
            "put its credentials in the environment.",
        )
    return found


def web_identity(settings: Mapping[str, Any], env: Mapping[str, str]) -> Mapping[str, Any] | None:
    """The role to assume with a token, if the settings have one or the environment has nothing better."""
    role = settings.get("assume_role_with_web_identity")
    has_keys = settings.get("access_key") or settings.get("profile") or env.get("AWS_ACCESS_KEY_ID")
    if role is None and (
        has_keys or not (env.get("AWS_ROLE_ARN") and env.get("AWS_WEB_IDENTITY_TOKEN_FILE"))
    ):
        return None
    variables = {
        "role_arn": "AWS_ROLE_ARN",
        "session_name": "AWS_ROLE_SESSION_NAME",
        "web_identity_token": "AWS_WEB_IDENTITY_TOKEN",
        "web_identity_token_file": "AWS_WEB_IDENTITY_TOKEN_FILE",
    }
    role = {name: env.get(variable) for name, variable in variables.items()} | (role or {})
    if not (role["role_arn"] and (role["web_identity_token"] or role["web_identity_token_file"])):
        raise error(
            "Invalid assume_role_with_web_identity",
            "It needs role_arn, and either web_identity_token or web_identity_token_file.",
        )
    return dict(role)


def assumed(sts: Any, role: Mapping[str, Any]) -> Any:
    return _renewing(partial(sts.assume_role, **_role_arguments(role)))


def assumed_with_token(sts: Any, role: Mapping[str, Any], locate: Callable[[str], Path]) -> Any:
    arguments = _role_arguments(role)

    def assume() -> Any:
        # The file is read for each renewal, since whoever issues the token replaces it.
        token = role["web_identity_token"] or locate(role["web_identity_token_file"]).read_text().strip()
        return sts.assume_role_with_web_identity(**arguments, WebIdentityToken=token)

    return _renewing(assume)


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


def _renewing(assume: Callable[[], Any]) -> Any:
    from botocore.credentials import RefreshableCredentials

    def renew() -> dict[str, str]:
        found = assume()["Credentials"]
        return {
            "access_key": found["AccessKeyId"],
            "secret_key": found["SecretAccessKey"],
            "token": found["SessionToken"],
            "expiry_time": found["Expiration"].isoformat(),
        }

    # They begin expired, so the first request gets them.
    return RefreshableCredentials(
        *("", "", "", datetime.fromtimestamp(0, UTC), renew, "assume-role"),
        advisory_timeout=_RENEW_SECONDS,
        mandatory_timeout=_GIVE_UP_SECONDS,
    )
