"""Which provider configuration a block uses, through every module call above it."""

from collections.abc import Mapping

from trueup.base.addresses import ProviderConfig, ProviderSource
from trueup.base.diagnostics import error
from trueup.config.model import Config, ProviderChoice, ProviderName
from trueup.engine.graph.nodes import ProviderLink, ProviderNode
from trueup.hcl.syntax.tree import Expr


def link_provider(
    config: Config, choice: ProviderChoice, providers: Mapping[ProviderConfig, ProviderNode]
) -> ProviderLink:
    source, alias = config.module.provider_source(choice.name.name), choice.name.alias
    key: Expr | None = choice.key
    key_call = None
    span = choice.span
    while True:
        if config.parent and (passed := _passed(config, source, alias)):
            if passed.key is not None:
                key, key_call = passed.key, config
            config, alias, span = config.parent, passed.name.alias, passed.span
        elif node := providers.get(ProviderConfig(config.path, source, alias)):
            break
        elif config.parent and alias is None:
            config = config.parent
        else:
            name = ProviderName(source.type, alias)
            detail = (
                f"There is no provider configuration {name}. Add a provider block with alias = "
                f'"{alias}", or pass one in.'
            )
            raise error("Provider configuration not present", detail, span)
    repeats = node.block is not None and node.block.for_each is not None
    if repeats and key is None:
        detail = (
            f"{node.block and node.block.name} has for_each, so pick one instance with a key in brackets."
        )
        raise error("Missing provider instance key", detail, span)
    if key is not None and not repeats:
        raise error("Unexpected provider instance key", "This provider block has no for_each.", key.span)
    return ProviderLink(node, key, key_call)


def _passed(config: Config, source: ProviderSource, alias: str | None) -> ProviderChoice | None:
    assert config.call is not None
    for name, choice in config.call.providers.items():
        if name.alias == alias and config.module.provider_source(name.name) == source:
            return choice
    return None
