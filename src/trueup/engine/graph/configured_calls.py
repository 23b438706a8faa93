"""Calls of functions that need a configured provider, which OpenTofu allows.

A call that names an alias, as `provider::lua::main::run()` does, goes to that configuration. So does one of
a function that the provider's schema lacks, since a provider may add functions once it is configured.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from trueup.base.addresses import ProviderConfig, ProviderSource
from trueup.base.diagnostics import suggestion
from trueup.config.model import Condition, Config, ProviderChoice, ProviderName, Repetition
from trueup.engine.graph.nodes import (
    CheckNode,
    ConfiguredCall,
    ExpansionNode,
    ImportNode,
    LocalNode,
    Node,
    OutputNode,
    ProviderNode,
    ResourceNode,
    TriggerNode,
    ValidationNode,
    VariableNode,
)
from trueup.engine.graph.wiring import link_provider
from trueup.hcl.syntax.references import subexpressions
from trueup.hcl.syntax.tree import Call, Expr
from trueup.schema import ProviderSchema


def link_configured_calls(
    node: Node,
    providers: Mapping[ProviderConfig, ProviderNode],
    schemas: Mapping[ProviderSource, ProviderSchema],
) -> None:
    """Make a node need the provider configurations whose functions it calls."""
    # A module's argument is written, and evaluated, in its caller.
    config = node.config.parent if isinstance(node, VariableNode) else node.config
    if config is None or not config.module.required_providers:
        return
    for expr in _expressions(node):
        for call in subexpressions(expr) if expr and "provider::" in expr.span.text else ():
            if isinstance(call, Call) and (provider := _provider_for(call, config, providers, schemas)):
                node.needs[provider] = None
                node.configured_calls += (ConfiguredCall(config.path, call.name, provider),)


def _provider_for(
    call: Call,
    config: Config,
    providers: Mapping[ProviderConfig, ProviderNode],
    schemas: Mapping[ProviderSource, ProviderSchema],
) -> ProviderNode | None:
    """None for a call that any instance can answer, or that names nothing."""
    match call.name.split("::"):
        case ["provider", name, alias, _] if name in config.module.required_providers:
            choice = ProviderChoice(ProviderName(name, alias), None, call.name_span)
            return link_provider(config, choice, providers).node
        case ["provider", name, function] if name in config.module.required_providers:
            known = schemas[config.module.provider_source(name)].functions
            # A near miss is far more likely a slip, which validate should go on finding.
            if function not in known and not suggestion(function, known):
                provider = link_provider(config, ProviderChoice(ProviderName(name)), providers).node
                return provider if provider.decoder else None
    return None


def _expressions(node: Node) -> Iterator[Expr | None]:
    match node:
        case VariableNode() if node.config.call and node.variable.name in node.config.call.arguments:
            yield node.config.call.arguments[node.variable.name].expr
        case ValidationNode():
            yield from _conditions(node.subject.variable.validations)
        case LocalNode():
            yield node.local.expr
        case OutputNode():
            yield from (node.output.expr, *_conditions(node.output.preconditions))
        case ExpansionNode():
            yield from _repetition(node.call.repetition)
        case ProviderNode() if node.block:
            yield from (node.block.for_each, *(node.decoder.expressions() if node.decoder else ()))
        case ResourceNode():
            block = node.block
            yield from (*node.decoder.expressions(), *_repetition(block.repetition), block.protected_if)
            yield from _conditions([*block.preconditions, *block.postconditions])
            for call in node.provisioners:
                yield from call.decoder.expressions()
                yield from call.connection.expressions() if call.connection else ()
        case TriggerNode():
            yield from (trigger.condition for trigger in node.subject.block.action_triggers)
        case CheckNode():
            yield from _conditions(node.check.assertions)
        case ImportNode():
            yield from (node.block.id, node.block.identity, node.block.for_each, node.block.key)


def _conditions(conditions: Iterable[Condition]) -> list[Expr]:
    return [expr for rule in conditions for expr in (rule.condition, rule.message)]


def _repetition(repetition: Repetition) -> list[Expr | None]:
    return [repetition.count, repetition.for_each, repetition.enabled]
