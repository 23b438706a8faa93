"""State in memory: the objects that a configuration manages, and its outputs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from trueup.base.addresses import Mode, ObjectAddress, ProviderConfig, ProviderSource
from trueup.values.paths import Path
from trueup.values.value import Value


class StoredObject(NamedTuple):
    provider: ProviderConfig
    schema_version: int
    attributes: bytes
    """Compact JSON, which only the provider's schema can give types to. Empty if `flat` is set."""
    sensitive_paths: tuple[Path, ...] = ()
    private: bytes = b""
    dependencies: tuple[str, ...] = ()
    """The blocks that it depends on, directly or not, as sorted `ConfigResource` addresses."""
    create_before_destroy: bool = False
    tainted: bool = False
    identity: bytes | None = None
    """Compact JSON."""
    identity_version: int = 0
    flat: dict[str, str] | None = None
    """The attributes as Terraform 0.11 stored them."""
    skip_destroy: bool = False
    """Its block said `destroy = false`, which still holds once the block is gone."""


@dataclass
class State:
    lineage: str = ""
    """Empty until the state is first stored."""
    serial: int = 0
    objects: dict[ObjectAddress, StoredObject] = field(default_factory=dict)
    outputs: dict[str, Value] = field(default_factory=dict)
    """The root module's. A sensitive output is marked as a whole."""
    check_results: list[dict[str, Any]] | None = None
    """As the file holds them."""
    registry: str | None = field(default=None, compare=False)
    """The public registry that the file names in its provider addresses. None if it names neither yet."""
    default_registry_for: frozenset[ProviderSource] = frozenset()
    """The providers that it names under `DEFAULT_REGISTRY` all the same, as their `source` spells out."""
    writer: str = field(default="", compare=False)
    """The version of the tool that wrote the file, if the state was read from one."""

    @property
    def managed_count(self) -> int:
        return sum(address.instance.resource.mode is Mode.MANAGED for address in self.objects)

    def managed_addresses(self) -> list[ObjectAddress]:
        """Where the managed objects are, in the order in which they are listed."""
        managed = (address for address in self.objects if address.instance.resource.mode is Mode.MANAGED)
        return sorted(managed, key=ObjectAddress.sort_key)

    def update(self, changes: Mapping[ObjectAddress, StoredObject | None]) -> None:
        """Store these objects, and drop those that are given as None."""
        for address, stored in changes.items():
            if stored is None:
                self.objects.pop(address, None)
            else:
                self.objects[address] = stored

    def copy(self) -> State:
        return replace(self, objects=dict(self.objects), outputs=dict(self.outputs))
