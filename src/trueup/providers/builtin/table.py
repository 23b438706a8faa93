"""The built-in providers, each with the version of the plugin that it stands in for."""

from collections.abc import Mapping

from trueup.base.addresses import TERRAFORM_PROVIDER, ProviderSource

BUILTIN_VERSIONS: Mapping[ProviderSource, str] = {
    ProviderSource.implied("local"): "2.9.0",
    ProviderSource.implied("null"): "3.3.0",
    ProviderSource.implied("random"): "3.9.0",
    ProviderSource.implied("time"): "0.14.0",
    # Not the language's version: a saved plan, and the cause of a replacement, go by whether this changed.
    TERRAFORM_PROVIDER: "1.15.5",
}
TERRAFORM_WITH_STORE = "trueup.providers.builtin.terraform:TerraformWithStore"


def builtin_class(source: ProviderSource) -> str:
    """Where a built-in provider's class is, as `module:attribute`."""
    return f"trueup.providers.builtin.{source.type}:{source.type.title()}"
