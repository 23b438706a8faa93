"""What a root's code says about registries, beyond the addresses of its providers and modules."""

from collections.abc import Mapping
from typing import NamedTuple

from trueup.base.addresses import ProviderSource

GENERIC_HOSTS = ("localterraform.com", "localtofu.com")
"""In a source, these stand for the service that keeps the root's state."""


class Hosts(NamedTuple):
    service: str | None = None
    """The host of the root's `cloud` block or `remote` backend."""
    spelled: Mapping[ProviderSource, str] = {}
    """Both peers lock a provider under the host that its source names, whichever registry is their own."""
