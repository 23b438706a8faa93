"""Whether a revert would reach an object as the apply that made it did: in its place, with its variables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

from trueup.base.addresses import Instance, ObjectAddress, ProviderConfig
from trueup.drift.survey import Observation, Survey
from trueup.knowledge.model import Location, are_apart
from trueup.run.variable_record import Digests, VariableRecord, provider_variables, provisioner_variables


class Safeguard:
    """Each method gives the reason to refuse an object's findings, or None."""

    def __init__(self, survey: Survey, record: VariableRecord) -> None:
        self._survey = survey
        self._record = record

    def provider_doubt(self, seen: Observation) -> str | None:
        """Why the object's provider may not be configured as it was."""
        if seen.provider in self._misplaced:
            return f"{seen.provider} finds its objects in another account or region than the state has them"
        if not (subject := seen.subject):
            return None
        if not (names := provider_variables(subject.node, subject.frame.module.nodes)):
            return None
        if recorded := self._recorded(seen):
            if recorded.provider == self._record.digest(names):
                return None
            return f"its provider depends on {_listed(names)}, and its last apply had other values"
        if self._is_placed(seen):
            return None
        return (
            f"its provider depends on {_listed(names)}, and trueup has no record of the values that it was "
            'made with. "trueup apply" records them'
        )

    def provisioner_doubt(self, seen: Observation) -> str | None:
        """Why creating the object again may run its provisioners with other values."""
        assert seen.subject and self._survey.plan.config
        if not (names := provisioner_variables(seen.subject.node)):
            return None
        declared, recorded = self._survey.plan.config.module.variables, self._recorded(seen)
        reason = f"that would run provisioners that depend on {_listed(names)}, and "
        if not (recorded and recorded.provisioners) or any(declared[name].ephemeral for name in names):
            return reason + 'trueup has no record of the values that it was made with. Use "trueup apply"'
        if recorded.provisioners != self._record.digest(names):
            return reason + "it was made with other values"
        return None

    def _recorded(self, seen: Observation) -> Digests | None:
        stored = self._survey.stored.objects.get(ObjectAddress(seen.address))
        return self._record.recorded(self._origins.get(seen.address, seen.address), stored)

    def _is_placed(self, seen: Observation) -> bool:
        """Whether the provider has been seen to reach the account and the region that the object is in."""
        home = seen.place(seen.state)
        reached = [live for _, live in self._places.get(seen.provider, ())]
        return any("account" in live for live in reached) and all(
            any(live.get(part) == name for live in reached) for part, name in home.items()
        )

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


def _listed(names: Sequence[str]) -> str:
    return ", ".join(f"var.{name}" for name in names)
