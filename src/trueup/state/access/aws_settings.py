"""The settings that the s3 backend and the aws_kms key provider share."""

from collections.abc import Mapping
from typing import Any

from trueup.schema import Attribute, Block, Nested, Nesting
from trueup.state.access.settings import optional
from trueup.values.types import BOOL, NUMBER, STRING, map_type, set_type


def with_config_file(settings: Mapping[str, Any], env: Mapping[str, str]) -> dict[str, Any]:
    """Add the file in AWS_SHARED_CONFIG_FILE, a variable that the peers read and the provider doesn't."""
    file = env.get("AWS_SHARED_CONFIG_FILE")
    return {"shared_config_files": [file], **settings} if file else dict(settings)


def nested(attributes: Mapping[str, Attribute]) -> Attribute:
    inner = Nested(Nesting.SINGLE, Block(attributes))
    return Attribute(inner.attribute_type, optional=True, nested=inner)


_ROLE = optional(STRING, "duration policy session_name") | optional(set_type(STRING), "policy_arns")

AWS_SETTINGS = {
    **optional(STRING, "region sts_region profile access_key secret_key token retry_mode custom_ca_bundle"),
    **optional(STRING, "http_proxy https_proxy no_proxy"),
    **optional(STRING, "ec2_metadata_service_endpoint ec2_metadata_service_endpoint_mode"),
    **optional(BOOL, "insecure use_dualstack_endpoint use_fips_endpoint skip_metadata_api_check"),
    **optional(BOOL, "skip_credentials_validation skip_region_validation skip_requesting_account_id"),
    **optional(NUMBER, "max_retries"),
    **optional(set_type(STRING), "shared_config_files shared_credentials_files"),
    **optional(set_type(STRING), "allowed_account_ids forbidden_account_ids"),
    "assume_role": nested(
        {
            "role_arn": Attribute(STRING, required=True),
            **_ROLE,
            **optional(STRING, "external_id source_identity"),
            **optional(map_type(STRING), "tags"),
            **optional(set_type(STRING), "transitive_tag_keys"),
        }
    ),
    "assume_role_with_web_identity": nested(
        _ROLE | optional(STRING, "role_arn web_identity_token web_identity_token_file")
    ),
}
