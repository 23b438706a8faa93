"""Whether a revert would reach an object as the apply that made it did: in its place, with its variables."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property

from trueup.base.addresses import Instance, ObjectAddress, ProviderConfig
from trueup.drift.findings import Kind
from trueup.drift.survey import Observation, Survey
from trueup.engine.objects import encode_object
from trueup.knowledge.model import Location, are_apart
from trueup.providers.protocol import Remote
from trueup.run.variable_record import Digests, VariableRecord, provider_variables, provisioner_variables
from trueup.values.paths import part_at

_IDENTIFIERS = ("id",), ("arn",), ("accessor",), ("metadata", 0, "uid")


class Safeguard:
    """Each method gives the reason to refuse an object's findings, or None."""

    def __init__(
        self, survey: Survey, record: VariableRecord, apply_command: str, named: bool = False
    ) -> None:
        """`apply_command` is what a refusal advises. `named` says that a person chose the findings."""
        self.apply_command = apply_command
        self._named = named or bool(survey.options.targets)
        self._survey = survey
        self._record = record

    def provider_doubt(self, seen: Observation) -> str | None:
        """Why the object's provider may not be configured as it was."""
        if seen.provider in self._misplaced:
            return f"{seen.provider} finds its objects in another account or region than the state has them"
        if reason := self._variable_doubt(seen):
            return reason
        if not self._named and self._finds_none(seen.provider):
            return (
                f"{seen.provider} finds none of its objects, so it may be reaching another account or "
                f'cluster. If they really are all gone, name them, or use "{self.apply_command}"'
            )
        return None

    def _variable_doubt(self, seen: Observation) -> str | None:
        if not (subject := seen.subject):
            return None
        if not (names := provider_variables(subject.node, subject.frame.module.nodes)):
            return None
        if recorded := self._recorded(seen):
            if recorded.provider == self._record.digest(names):
                return None
            return f"its provider depends on {_listed(names)}, and its last apply had other values"
        if self._is_placed(seen) or seen.provider in self._recognized:
            return None
        return (
            f"its provider depends on {_listed(names)}, and finds few of its objects as the state has them. "
            "trueup has no record of the values that they were made with. "
            f'Check those, or use "{self.apply_command}"'
        )

    def provisioner_doubt(self, seen: Observation) -> str | None:
        """Why creating the object again may run its provisioners with other values."""
        assert seen.subject and self._survey.plan.config
        if not (names := provisioner_variables(seen.subject.node)):
            return None
        declared, recorded = self._survey.plan.config.module.variables, self._recorded(seen)
        reason = f"that would run provisioners that depend on {_listed(names)}, and "
        if not (recorded and recorded.provisioners) or any(declared[name].ephemeral for name in names):
            reason += "trueup has no record of the values that it was made with. "
            return reason + f'Use "{self.apply_command}"'
        if recorded.provisioners != self._record.digest(names):
            return reason + "it was made with other values"
        return None

    def _recorded(self, seen: Observation) -> Digests | None:
        stored = self._survey.stored.objects.get(ObjectAddress(seen.address))
        if stored is None and seen.state.is_present:  # A refresh has dropped it.
            stored = encode_object(Remote(seen.state), seen.schema, seen.provider)
        return self._record.recorded(self._origins.get(seen.address, seen.address), stored)

    def _is_placed(self, seen: Observation) -> bool:
        """Whether the provider has been seen to reach the account and the region that the object is in."""
        home = seen.place(seen.state)
        reached = [live for _, live in self._places.get(seen.provider, ())]
        return any("account" in live for live in reached) and all(
            any(live.get(part) == name for live in reached) for part, name in home.items()
        )

    def _finds_none(self, provider: ProviderConfig) -> bool:
        """Whether all of several objects are gone. A provider with no settings can't be pointed elsewhere."""
        objects, settings = self._objects[provider], self._survey.plan.schemas[provider.source].provider
        is_remote = bool(settings.attributes or settings.blocks)
        return is_remote and len(objects) > 1 and all(seen.live.is_null for seen in objects)

    @cached_property
    def _objects(self) -> Mapping[ProviderConfig, Sequence[Observation]]:
        """Those that each provider is to find."""
        objects: defaultdict[ProviderConfig, list[Observation]] = defaultdict(list)
        for seen in self._survey.observations.values():
            if seen.state.is_present:
                objects[seen.provider].append(seen)
        return objects

    @cached_property
    def _recognized(self) -> set[ProviderConfig]:
        """The providers that find at least half of their objects to be the very ones that the state has.

        Where the code has moved too, the object may be a namesake in the environment that the code now means.
        """
        kinds = Kind.SETTLED, Kind.CONFLICT
        doubtful = {finding.address for finding in self._survey.findings if finding.kind in kinds}
        return {
            provider
            for provider, objects in self._objects.items()
            if 2 * sum(_is_itself(seen) and seen.address not in doubtful for seen in objects) >= len(objects)
        }

    @cached_property
    def _origins(self) -> Mapping[Instance, Instance]:
        changes = self._survey.plan.changes
        return {change.address: change.moved_from for change in changes if change.moved_from}

    @cached_property
    def _places(self) -> Mapping[ProviderConfig, Sequence[tuple[Location, Location]]]:
        """Of the objects that each provider found: where the state has them, and where they are."""
        places: dict[ProviderConfig, list[tuple[Location, Location]]] = {}
        for seen in self._survey.observations.values():
            if seen.state.is_present and seen.live.is_present:
                places.setdefault(seen.provider, []).append((seen.place(seen.state), seen.place(seen.live)))
        return places

    @cached_property
    def _misplaced(self) -> set[ProviderConfig]:
        return {
            provider for provider, pairs in self._places.items() if any(are_apart(*pair) for pair in pairs)
        }


def _is_itself(seen: Observation) -> bool:
    """Whether the object is there, with the identifiers that the state has for it."""
    return seen.live.is_present and all(
        part_at(seen.state, keys).data == part_at(seen.live, keys).data for keys in _IDENTIFIERS
    )


def _listed(names: Sequence[str]) -> str:
    return ", ".join(f"var.{name}" for name in names)
