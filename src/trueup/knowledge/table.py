"""Finds what is known about a provider. Drift is detected for any other too, with less noise removed."""

from functools import cache
from importlib import import_module

from trueup.base.addresses import ProviderSource
from trueup.config.settings.file import Drift
from trueup.knowledge.extending import extended
from trueup.knowledge.model import Knowledge

KNOWN_PROVIDERS = {
    "aws": "aws",
    "azurerm": "azure",
    "google": "google",
    "google-beta": "google",
    "helm": "helm",
    "kubernetes": "kubernetes",
    "local": "local",
    "postgresql": "postgresql",
    "time": "time",
    "vault": "vault",
}
"""The folder of each, by the provider's own name, so that forks and mirrors are known too."""


@cache
def knowledge_of(source: ProviderSource, settings: Drift | None = None) -> Knowledge:
    """What trueup knows of a provider, with what these settings add."""
    knowledge = Knowledge()
    if folder := KNOWN_PROVIDERS.get(source.type):
        knowledge = getattr(import_module(f"trueup.knowledge.{folder}.drift"), folder.upper())
    return extended(knowledge, source.type, settings) if settings else knowledge
