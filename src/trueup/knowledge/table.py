"""Finds what is known about a provider. Drift is detected for any other too, with less noise removed."""

from functools import cache
from importlib import import_module

from trueup.base.addresses import ProviderSource
from trueup.knowledge.model import Knowledge

_PLACES = {"aws": "aws.drift:AWS", "local": "hashicorp:LOCAL", "time": "hashicorp:TIME"}


@cache
def knowledge_of(source: ProviderSource) -> Knowledge:
    """By the provider's own name, so that forks and mirrors are known too."""
    if source.type not in _PLACES:
        return Knowledge()
    module, name = _PLACES[source.type].split(":")
    found: Knowledge = getattr(import_module(f"trueup.knowledge.{module}"), name)
    return found
