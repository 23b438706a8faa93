"""Whether each module call fits the module that it calls: its arguments, and the providers it passes."""

from __future__ import annotations

from trueup.base.addresses import module_text
from trueup.base.diagnostics import (
    Problems,
    Span,
    deprecated_variable,
    error,
    suggestion,
    warning,
)
from trueup.config.blocks.body import missing_argument
from trueup.config.blocks.meta import Warn
from trueup.config.model import Config, Module, ModuleCall, ProviderBlock, ProviderName


def check_arguments(config: Config) -> None:
    """Check that every call in the tree sets all its module's required variables, and no others."""
    problems = Problems()
    for child in config.walk():
        if child.call is None:
            continue
        variables = child.module.variables
        for name, variable in variables.items():
            if variable.default is None and name not in child.call.arguments:
                problems.add(missing_argument(name, child.call.block.body))
        for name, argument in child.call.arguments.items():
            if name not in variables:
                detail = f'An argument named "{name}" is not expected here.{suggestion(name, variables)}'
                problems.add(error("Unsupported argument", detail, argument.name_span))
    problems.raise_if_any()


def check_child(config: Config, warn: Warn) -> None:
    """Check what holds only for a module that is called, and the providers that it is given."""
    assert config.call and config.parent
    module = config.module
    if module.backend:
        detail = "Only the root module's backend is used. Remove this one, unless the module is also a root."
        warn(warning("Backend configuration ignored", detail, module.backend.block.header))
    _warn_of_deprecated(module, config.call, warn)
    problems = Problems()
    with problems.collect():
        _check_own_providers(config, warn)
    with problems.collect():
        _check_aliases(config, config.call)
    for name in config.call.providers:
        with problems.collect():
            _check_passed(config, config.call, config.parent.module, name, warn)
    problems.raise_if_any()


def _warn_of_deprecated(module: Module, call: ModuleCall, warn: Warn) -> None:
    for name, argument in call.arguments.items():
        variable = module.variables.get(name)
        if variable and variable.deprecated and argument.expr.span.text != "null":
            # A warning shows its line, which could hold the secret.
            span = call.block.header if variable.is_secret else argument.expr.span
            warn(deprecated_variable(variable.deprecated, span))


def _label(config: Config) -> str:
    return module_text(tuple((name, None) for name in config.path))


def _is_configured(provider: ProviderBlock | None) -> bool:
    """An empty block only stands for a configuration that the caller passes in."""
    return provider is not None and any((provider.for_each, provider.version, *provider.body.content({})))


def _check_own_providers(config: Config, warn: Warn) -> None:
    for name, provider in config.module.providers.items():
        if not _is_configured(provider):
            if config.call and name in config.call.providers:
                detail = f"Declare {name} in required_providers instead, and remove this block."
                warn(warning("Redundant empty provider block", detail, provider.block.header))
        elif span := _repeating_argument(config):
            detail = (
                f"{_label(config)} configures a provider itself, at {provider.block.header}, so no call that "
                "leads to it can have count, for_each, enabled or depends_on. Configure the provider in the "
                "caller and pass it in."
            )
            raise error("Module is incompatible with count, for_each, and depends_on", detail, span)


def _repeating_argument(config: Config) -> Span | None:
    while config.call and config.parent:
        repetition = config.call.repetition
        for expr in (repetition.count, repetition.for_each, repetition.enabled, *config.call.depends_on):
            if expr:
                return expr.span
        config = config.parent
    return None


def _check_aliases(config: Config, call: ModuleCall) -> None:
    for local_name, requirement in config.module.required_providers.items():
        for alias in requirement.aliases:
            name = ProviderName(local_name, alias)
            if name not in call.providers and not _is_configured(config.module.providers.get(name)):
                detail = f"{_label(config)} needs {name}. Pass it in: providers = {{ {name} = {local_name} }}"
                raise error("Missing required provider configuration", detail, call.block.header)


def _check_passed(config: Config, call: ModuleCall, caller: Module, name: ProviderName, warn: Warn) -> None:
    module, passed = config.module, call.providers[name]
    if _is_configured(module.providers.get(name)):
        detail = f"{_label(config)} has its own provider block for {name}. Remove that block, or this entry."
        raise error("Cannot override provider configuration", detail, passed.span)
    required = module.required_providers.get(name.name)
    wanted, given = module.provider_source(name.name), caller.provider_source(passed.name.name)
    if name not in module.providers and not (required and name.alias in (None, *required.aliases)):
        listing = "configuration_aliases" if name.alias else "required_providers"
        detail = f"{_label(config)} doesn't declare {name}. Add it to that module's {listing}."
        if wanted.short != f"hashicorp/{wanted.type}":
            raise error("Reference to undefined provider", detail, passed.span)
        warn(warning("Reference to undefined provider", detail, passed.span))
    if wanted != given:
        detail = (
            f"{passed.name} is a configuration of {given.short}, but in {_label(config)} {name} stands for "
            f"{wanted.short}. Give both modules the same source in required_providers."
        )
        raise error("Provider type mismatch", detail, passed.span)
