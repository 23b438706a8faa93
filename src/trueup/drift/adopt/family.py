"""The parts that come with a hand-made object, such as a bucket's policy or a role's attachments.

A block for the bucket alone would look like the whole bucket, and leave out who may read it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from trueup.base.addresses import Mode
from trueup.config.settings.file import Settings
from trueup.drift.detect.advice import advised
from trueup.drift.detect.hiding import with_secrets_marked
from trueup.drift.detect.importable import Addresses
from trueup.drift.detect.lookups import Lookups, Parent, settled
from trueup.drift.detect.parts import PartSearch
from trueup.drift.detect.siblings import Siblings, elements
from trueup.drift.detect.successors import Successors
from trueup.drift.findings import Finding, Importable, Kind
from trueup.drift.survey import Survey
from trueup.knowledge.model import Filled
from trueup.knowledge.table import knowledge_of
from trueup.values.json import to_plain
from trueup.values.likeness import is_blank
from trueup.values.value import NULL, Value


@dataclass
class Families:
    findings: list[Finding]
    """All that are adopted together. A parent comes before its parts."""
    parents: dict[Finding, Finding] = field(default_factory=dict)
    left_to_parts: dict[Finding, set[str]] = field(default_factory=dict)
    """The attributes that a parent's block must leave out, since other blocks fill them."""
    notes: list[str] = field(default_factory=list)


async def with_parts(survey: Survey, findings: Sequence[Finding], settings: Settings) -> Families:
    """The findings, and one more for each part of an unmanaged object among them."""
    generation = [finding for finding in findings if finding.kind is Kind.UNMANAGED]
    if not generation:
        return Families(list(findings))
    finder = _PartFinder(survey, settings)
    families, searched = finder.families, set(generation)
    failed_before = set(survey.coverage.failures)
    while generation:
        found = await settled(map(finder.parts_of, generation))
        parts = [
            (parent, finder.finding_for(part))
            for parent, own in zip(generation, found, strict=True)
            for part in own
        ]
        generation = []
        for parent, part in parts:
            if (
                part.kind is Kind.UNMANAGED
                and part not in families.parents
                and part not in _line(families, parent)
            ):
                families.parents[part] = parent
                if part not in searched:
                    searched.add(part)
                    generation.append(part)
    everything = dict.fromkeys([*findings, *families.parents])
    families.findings = sorted(everything, key=lambda finding: len(_line(families, finding)))
    families.notes = [
        f"Parts of the type {type} could not be looked up, and are not adopted: {reason}"
        for type, reason in survey.coverage.failures.items()
        if type not in failed_before
    ]
    return families


def _line(families: Families, finding: Finding) -> list[Finding]:
    """A finding, its parent, and so on."""
    line = [finding]
    while parent := families.parents.get(line[-1]):
        line.append(parent)
    return line


class _PartFinder:
    def __init__(self, survey: Survey, settings: Settings) -> None:
        self.families = Families([])
        self._survey = survey
        self._settings = settings
        self._known = {
            _identity(finding.importable): finding for finding in survey.findings if finding.importable
        }
        assert survey.planning
        offered = [finding.importable.address.block for finding in survey.findings if finding.importable]
        stored = (address.instance.block for address in survey.stored.objects)
        self._addresses = Addresses({*survey.planning.graph.resources, *stored, *offered})
        self._search = PartSearch(survey, Lookups(survey.gate))
        self._successors = Successors(survey, self._search.lookups, self._addresses)
        self._siblings = Siblings([survey.stored, survey.refreshed, *survey.elsewhere])

    async def parts_of(self, finding: Finding) -> list[Importable]:
        importable = finding.importable
        assert importable
        live = importable.remote.value if importable.remote else NULL
        if live.is_null:
            return []
        connection, type = self._survey.connections[importable.provider], importable.address.resource.type
        parent = Parent(connection, to_plain(live.deeply_unmarked()))
        parts = []
        for name, filled in parent.knowledge.filled_in(type).items():
            if name in live.data and self._is_left_to_siblings(parent, type, name, filled):
                self.families.left_to_parts.setdefault(finding, set()).add(name)
                for element, older in self._held(importable, parent, filled, live.data[name]):
                    parts.append(await self._successors.importable(parent, filled, element, older))
        # A part with no lookup is a passing condition, such as a machine that is stopped.
        wanted = [
            part
            for part in parent.knowledge.parts.get(type, ())
            if part.lookup and part.applies(parent.attributes)
        ]
        for strays in await settled(self._search.strays(parent, part) for part in wanted):
            for (member, part_type, id), remote in strays:
                address = self._addresses.beside(
                    importable.address, part_type, member.label, (importable.provider, id)
                )
                parts.append(Importable(address, importable.provider, id, remote))
        return parts

    def finding_for(self, part: Importable) -> Finding:
        """The survey's own finding if it has one, so that a part is adopted once and a rule for it holds."""
        if _identity(part) not in self._known:
            finding = Finding(
                part.address, Kind.UNMANAGED, live=part.remote.value if part.remote else NULL, importable=part
            )
            drift = self._settings.drift
            finding = advised(finding, knowledge_of(part.provider.source, drift), drift.rules)
            (self._known[_identity(part)],) = with_secrets_marked([finding], {})
        return self._known[_identity(part)]

    def _is_left_to_siblings(self, parent: Parent, type: str, name: str, filled: Filled) -> bool:
        """Whether the provider, another resource or the code's habit keeps it out of the parent's block."""
        if not filled.adopt:
            return False
        shape = parent.connection.schema.types[Mode.MANAGED][type].block
        is_deprecated = (
            shape.attributes[name].deprecated
            if name in shape.attributes
            else shape.blocks[name].block.deprecated
        )
        is_claimed = self._siblings.claims(filled, parent.attributes, parent.knowledge) != set()
        return bool(
            is_deprecated or is_claimed or (filled.starts_empty and self._successors.uses_siblings(filled))
        )

    def _held(
        self, owner: Importable, parent: Parent, filled: Filled, value: Value
    ) -> Iterator[tuple[Value, Importable]]:
        """What a person put in an attribute, and that no resource manages."""
        assert filled.adopt
        claims = self._siblings.claims(filled, parent.attributes, parent.knowledge)
        is_initial = filled.is_default(parent.attributes) or filled.is_initial(parent.attributes)
        if claims is None or is_blank(value) or is_initial:
            return
        for element in elements(filled, value) if filled.identify else [value]:
            plain = to_plain(element.deeply_unmarked())
            if not (filled.identify and filled.identify(parent.attributes, plain) in claims):
                type, id, label = filled.adopt(parent.attributes, plain)
                label = "" if element.deep_marks else label
                address = self._addresses.beside(owner.address, type, label, (owner.provider, id))
                yield element, Importable(address, owner.provider, id)


def _identity(importable: Importable) -> tuple[object, ...]:
    return importable.provider, importable.address.resource.type, importable.id
