"""What another writer added to an object that is merged on the server. No apply takes that away."""

from trueup.drift.findings import Finding
from trueup.drift.survey import Observation
from trueup.knowledge.reverting import OVERRIDES
from trueup.values.likeness import is_blank
from trueup.values.paths import part_at, parts
from trueup.values.value import Value


def step_to_remove(seen: Observation, finding: Finding) -> str | None:
    """Why a finding can't be reverted, and what to do by hand, if it is such an addition."""
    override = OVERRIDES.get(seen.address.resource.type)
    if not override or not finding.path:
        return None
    keys = seen.knowledge.identities.get(str(finding.path[-1]), ())

    def identities(elements: Value) -> set[tuple[Value, ...]]:
        unmarked = parts(elements.deeply_unmarked()).values()
        return {tuple(part_at(element, (key,)) for key in keys) for element in unmarked}

    is_new_field = finding.code.is_null and is_blank(finding.state)
    has_new_element = bool(keys) and not identities(finding.live) <= identities(finding.state)
    return override.removal if is_new_field or has_new_element else None
