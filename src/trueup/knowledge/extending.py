"""Adds the facts in the `drift` block of `trueup.hcl` to what is known of a provider."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any

from trueup.config.settings.file import Drift, DriftPart, DriftRisk
from trueup.knowledge.conditions import always, items
from trueup.knowledge.model import Filled, Hazard, Knowledge, Plain, Risk, Sibling
from trueup.values import json


def extended(knowledge: Knowledge, provider: str, settings: Drift) -> Knowledge:
    """Where the settings and the built-in facts disagree, the settings win, and of those the first."""
    filled = {type: dict(attributes) for type, attributes in knowledge.filled.items()}
    for part in settings.parts:
        attributes = filled.setdefault(part.parent, {})
        attributes[part.attribute] = _with_part(attributes.get(part.attribute), part)
    blind_spots = dict(knowledge.blind_spots)
    for spot in settings.blind_spots:
        blind_spots[spot.type] = (*blind_spots.get(spot.type, ()), spot.what)
    identities = {own.list: own.keys for own in reversed(settings.identities) if own.provider == provider}
    return replace(
        knowledge,
        volatile=(*knowledge.volatile, *(glob for text in settings.noise for glob in _globs(text))),
        hazards=(*(hazard for risk in settings.risks for hazard in _hazards(risk)), *knowledge.hazards),
        identities={**knowledge.identities, **identities},
        filled=filled,
        blind_spots=blind_spots,
    )


def _globs(pattern: str) -> list[str]:
    """The globs for what a pattern names and all that lies within it. Only `*` is special in a pattern."""
    glob = pattern.replace("[", "[[]").replace("?", "[?]")
    return [glob, f"{glob}[.[]*"]


def _hazards(risk: DriftRisk) -> list[Hazard]:
    def gains_match(state: Any, live: Any) -> bool:
        old, new = ([*map(_text, value if isinstance(value, list) else [value])] for value in (state, live))
        return any(risk.gains and risk.gains.search(text) for text in new if text not in old)

    applies = gains_match if risk.gains else always
    return [Hazard(glob, applies, Risk[risk.level.upper()], risk.reason) for glob in _globs(risk.match)]


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value).decode()


def _with_part(known: Filled | None, part: DriftPart) -> Filled:
    def claims(sibling: Plain) -> Iterable[Hashable]:
        held = sibling.get(part.member or "")
        return held.keys() if isinstance(held, dict) else map(_text, items(held))

    sibling = Sibling(part.type, part.link, claims if part.member else None)
    known = known or Filled(())
    identify = known.identify or ((lambda _, element: _text(element)) if part.member else None)
    return replace(known, siblings=(*known.siblings, sibling), identify=identify)
