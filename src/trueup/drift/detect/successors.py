"""Imports what was added by hand as the kind of sibling that the code already uses.

A provider may have two types for one thing, as AWS has for a security group's rules. A parent shows enough to
import the older. The newer is imported by an ID that takes a lookup, which is made only if the code uses it.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from trueup.base.addresses import ModuleInstance
from trueup.base.diagnostics import TrueupError
from trueup.drift.detect.importable import Addresses, own_region
from trueup.drift.detect.lookups import Lookups, Parent, settled
from trueup.drift.findings import Finding, Importable
from trueup.drift.survey import Observation, Survey
from trueup.knowledge.model import Filled
from trueup.values.json import to_plain
from trueup.values.paths import part_at
from trueup.values.value import Value


class Successors:
    def __init__(self, survey: Survey, lookups: Lookups, addresses: Addresses) -> None:
        self._survey = survey
        self._lookups = lookups
        self._addresses = addresses

    async def restyled(self, findings: Sequence[Finding]) -> list[Finding]:
        """The findings, each with the import that suits its parent's other siblings."""
        return await settled(map(self._restyled, findings))

    async def importable(
        self, parent: Parent, filled: Filled, element: Value, older: Importable
    ) -> Importable:
        """The import of an element as the newer type if the code uses that, and otherwise `older`."""
        if not (
            filled.successor and filled.identify and self._is_preferred(parent, filled, older.address.module)
        ):
            return older
        part = filled.successor.part
        claims = next(sibling.claims for sibling in filled.siblings if sibling.type == part.type)
        assert claims
        wanted = filled.identify(parent.attributes, to_plain(element.deeply_unmarked()))
        # The older type does the same job, so a lookup that fails is no reason to fail the check.
        with suppress(TrueupError):
            sightings = await self._lookups.sightings(parent, part)
            ids = [
                sighting.import_id for sighting in sightings if sighting.member.id not in self._managed_ids
            ]
            remotes = await settled(self._lookups.read(parent.connection, part.type, id) for id in ids)
            for id, remote in zip(ids, remotes, strict=True):
                if remote and wanted in claims(to_plain(remote.value.deeply_unmarked())):
                    module, name = older.address.module, older.address.resource.name
                    address = self._addresses.free(module, part.type, name, (older.provider, id))
                    return Importable(address, older.provider, id, remote)
        return older

    def uses_siblings(self, filled: Filled) -> bool:
        """Whether the code fills such an attribute of any parent by siblings."""
        kin = filled.successor.kin if filled.successor else ()
        return any(type in self._by_type for type in (*kin, *(sibling.type for sibling in filled.siblings)))

    async def _restyled(self, finding: Finding) -> Finding:
        seen = self._survey.observations.get(finding.address)
        if not (seen and finding.importable and finding.path):
            return finding
        filled = seen.knowledge.filled_in(seen.address.resource.type).get(str(finding.path[0]))
        connection = self._survey.connections.get(seen.provider)
        if not (filled and filled.successor and connection):
            return finding
        parent = Parent(connection, to_plain(seen.live.deeply_unmarked()), own_region(seen))
        return replace(
            finding, importable=await self.importable(parent, filled, finding.live, finding.importable)
        )

    def _is_preferred(self, parent: Parent, filled: Filled, module: ModuleInstance) -> bool:
        """The parent's own siblings decide, or else those of its module, or else all."""
        assert filled.successor
        kin, link = filled.successor.kin, filled.siblings[0].link
        types = {*kin, *(sibling.type for sibling in filled.siblings)}
        everywhere = [seen for type in types for seen in self._by_type.get(type, ())]
        nearest = (
            [seen for seen in everywhere if part_at(seen.live, (link,)).data == parent.attributes["id"]]
            or [seen for seen in everywhere if seen.address.module == module]
            or everywhere
        )
        return bool(nearest) and 2 * sum(seen.address.resource.type in kin for seen in nearest) >= len(
            nearest
        )

    @cached_property
    def _by_type(self) -> dict[str, list[Observation]]:
        by_type: dict[str, list[Observation]] = {}
        for address, seen in self._survey.observations.items():
            if seen.subject:
                by_type.setdefault(address.resource.type, []).append(seen)
        return by_type

    @cached_property
    def _managed_ids(self) -> set[str]:
        ids = (part_at(seen.live, ("id",)).data for seen in self._survey.observations.values())
        return {id for id in ids if isinstance(id, str)}
