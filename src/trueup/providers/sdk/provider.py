"""The class that a provider's author extends."""

from trueup.providers.sdk.kinds import ProviderBase


class Provider(ProviderBase):
    """A provider. Its attributes are the arguments of the `provider` block."""

    @classmethod
    def serve(cls) -> None:
        """Run as a protocol 6 plugin for Terraform or OpenTofu, and then exit."""
        from trueup.providers.sdk.serving.main import serve

        serve(cls)
