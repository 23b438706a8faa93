"""The providers that a configuration needs, whether it lists them or only uses them."""

from trueup.base.addresses import ProviderSource
from trueup.config.blocks.providers import implied_choice
from trueup.config.model import Config, Module
from trueup.config.versions import Constraints


def provider_requirements(config: Config) -> dict[ProviderSource, Constraints]:
    """For the whole tree, sorted by source. The built-in `terraform` provider is among them if it is used."""
    required: dict[ProviderSource, Constraints] = {}
    for module in {found.module: None for found in config.walk()}:
        for source, constraints in module_requirements(module).items():
            required[source] = required.get(source, Constraints()) & constraints
    return dict(sorted(required.items()))


def module_requirements(module: Module) -> dict[ProviderSource, Constraints]:
    """For one module, without those that it calls."""
    names = [name for name, _ in module.providers]
    names += [resource.provider.name.name for resource in module.resources.values()]
    names += [
        (found.provider or implied_choice(found.resource.type)).name.name
        for found in module.imports
        if not found.module and found.resource not in module.resources
    ]
    required = {module.provider_source(name): Constraints() for name in dict.fromkeys(names)}
    for listed in module.required_providers.values():
        required[listed.source] = required.get(listed.source, Constraints()) & Constraints.parse(
            listed.version
        )
    return required


def spelled_hosts(config: Config) -> dict[ProviderSource, str]:
    """The providers whose `source` names a host, with that host."""
    listed = (one for found in config.walk() for one in found.module.required_providers.values())
    return {requirement.source: requirement.host for requirement in listed if requirement.host}
