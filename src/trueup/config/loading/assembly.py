"""Putting a folder's blocks together as one module: names that clash, and what override files change."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Protocol, TypeVar

from trueup.base.addresses import Target
from trueup.base.diagnostics import Problems, Span, TrueupError, error
from trueup.config.blocks.body import only_arguments
from trueup.config.blocks.calls import override_call, read_call
from trueup.config.blocks.merge import Overridden
from trueup.config.blocks.meta import Warn, cannot_override, check_name, duplicate
from trueup.config.blocks.named_values import override_output, override_variable, read_output, read_variable
from trueup.config.blocks.providers import read_provider
from trueup.config.blocks.provisioning import connect
from trueup.config.blocks.refactoring import read_import, read_moved, read_removed, read_target
from trueup.config.blocks.resources import override_resource, read_check, read_resource, resource_address
from trueup.config.blocks.terraform_block import (
    check_language_block,
    check_required_versions,
    fill_terraform,
    read_opentofu_versions,
    read_required_versions,
)
from trueup.config.loading.folder import ModuleFile
from trueup.config.model import Module, ProviderChoice, ProviderName, ProviderRequirement, ResourceBlock
from trueup.hcl.syntax.tree import Block, Reference
from trueup.version import OPENTOFU_VERSION


class _Declared(Protocol):
    block: Block


K = TypeVar("K")
V = TypeVar("V")
D = TypeVar("D", bound=_Declared)


def assemble(files: list[ModuleFile], warn: Warn, problems: Problems) -> Module:
    """`problems` holds the syntax errors of the folder's other files."""
    module = Module(files=[file.name for file in files])
    ordinary = [file for file in files if not file.is_override]
    overrides = [file for file in files if file.is_override]
    layers = [ordinary, *([file] for file in overrides)]
    for layer in layers:
        with problems.collect():
            blocks = [block for file in layer for block in file.blocks_of_type("terraform")]
            module.required_versions = read_required_versions(blocks) or module.required_versions
    with problems.collect():
        blocks = [block for file in ordinary for block in file.blocks_of_type("language")]
        module.opentofu_versions = read_opentofu_versions(blocks)
    # If the module is for another version of the language, that explains any other error.
    _check_versions(module)
    for layer in layers:
        _add_layer(module, layer, warn, problems)
        problems.raise_if_any()
    _finish(module, problems)
    problems.raise_if_any()
    return module


def _check_versions(module: Module) -> None:
    """A module that names versions of both tools needs only one of them."""
    try:
        check_required_versions(module.opentofu_versions, OPENTOFU_VERSION)
        if module.opentofu_versions:
            return
    except TrueupError:
        if not module.required_versions:
            raise
    check_required_versions(module.required_versions)


def _add_layer(module: Module, files: list[ModuleFile], warn: Warn, problems: Problems) -> None:
    overriding = any(file.is_override for file in files)
    add = _override if overriding else _declare
    settings = []
    for file in files:
        with problems.collect():
            # The peers blame the check when its data source has the name of another.
            for block in sorted(file.blocks(), key=lambda block: block.type == "check"):
                with problems.collect():
                    if block.type == "terraform":
                        settings.append(block)
                    else:
                        add(module, block, warn)
    with problems.collect():
        fill_terraform(module, settings, warn, overriding)


def _declare(module: Module, block: Block, warn: Warn) -> None:
    match block.type:
        case "variable":
            _put(module.variables, block.labels[0], read_variable(block), "variable declaration")
        case "output":
            _put(module.outputs, block.labels[0], read_output(block, warn), "output definition")
        case "module":
            _put(module.calls, block.labels[0], read_call(block, warn), "module call")
        case "provider":
            provider = read_provider(block, warn)
            _put(module.providers, provider.name, provider, "provider configuration")
        case "check":
            check, data = read_check(block, warn)
            _put(module.checks, check.name, check, f'check "{check.name}" configuration')
            if data:
                _put_resource(module, data)
        case "locals":
            _declare_locals(module, block)
        case "language":
            check_language_block(block)
        case "moved":
            module.moved.append(read_moved(block))
        case "removed":
            module.removed.append(read_removed(block, warn))
        case "import":
            module.imports.append(read_import(block, warn))
        case _:
            _put_resource(module, read_resource(block, warn))


def _put(declared: dict[K, D], key: K, item: D, what: str) -> None:
    first = declared.setdefault(key, item)
    if first is not item:
        raise duplicate(f"Duplicate {what}", f'"{key}"', first.block.header, item.block.header)


def _put_resource(module: Module, resource: ResourceBlock) -> None:
    what = f'{resource.block.type} "{resource.address.type}" configuration'
    _put(module.resources, resource.address, resource, what)


def _declare_locals(module: Module, block: Block) -> None:
    for name, attribute in only_arguments(block.body).items():
        check_name(name, "local value name", attribute.name_span)
        first = module.locals.setdefault(name, attribute)
        if first is not attribute:
            raise duplicate("Duplicate local value definition", f"local.{name}", first.span, attribute.span)


def _override(module: Module, block: Block, warn: Warn) -> None:
    at = block.header
    match block.type:
        case "variable":
            override_variable(
                _base(module.variables, block.labels[0], "base variable declaration", at), block
            )
        case "output":
            override_output(_base(module.outputs, block.labels[0], "base output definition", at), block)
        case "module":
            override_call(_base(module.calls, block.labels[0], "module call", at), block, warn)
        case "provider":
            _override_provider(module, block, warn)
        case "locals":
            for name, attribute in only_arguments(block.body).items():
                _base(module.locals, name, "base local value definition", attribute.span)
                module.locals[name] = attribute
        case "check" | "language" | "moved" | "removed" | "import":
            raise cannot_override(block)
        case _:
            what = "resource" if block.type == "resource" else f"{block.type} resource"
            override_resource(_base(module.resources, resource_address(block), what, at), block, warn)


def _base(declared: Mapping[K, V], key: K, what: str, span: Span) -> V:
    if key not in declared:
        detail = f'No ordinary file declares "{key}", and an override file can only change what one declares.'
        raise error(f"Missing {what} to override", detail, span)
    return declared[key]


def _override_provider(module: Module, block: Block, warn: Warn) -> None:
    provider = read_provider(block, warn)
    if provider.name.alias is None and provider.name not in module.providers:
        # A default configuration exists even where no block spells it out.
        module.providers[provider.name] = provider
        return
    base = _base(module.providers, provider.name, "base provider configuration", block.header)
    base.body = Overridden(base.body, provider.body)
    base.for_each = provider.for_each or base.for_each
    base.version = provider.version or base.version


def _finish(module: Module, problems: Problems) -> None:
    for resource in module.resources.values():
        if resource.provisioners:
            with problems.collect():
                connect(resource.provisioners, resource.connection)
    for (name, _), provider in module.providers.items():
        if provider.version:
            implied = ProviderRequirement(module.provider_source(name), provider.block.header)
            required = module.required_providers.setdefault(name, implied)
            required.version = ", ".join(filter(None, (required.version, provider.version)))
    with problems.collect():
        _check_imports(module)


def _check_imports(module: Module) -> None:
    seen: dict[Target, Span] = {}
    for found in module.imports:
        if isinstance(found.to, Reference):
            target = read_target(found.to)
            if target in seen:
                summary = f'Duplicate import configuration for "{target}"'
                raise duplicate(summary, f"An import to {target}", seen[target], found.block.header)
            seen[target] = found.block.header
        resource = None if found.module else module.resources.get(found.resource)
        if found.provider and resource and not _is_explicitly(resource.provider, found.provider.name):
            detail = f"{found.resource} has a block, so choose its provider there and remove this argument."
            raise error("Invalid import provider argument", detail, found.provider.span)


def _is_explicitly(choice: ProviderChoice, name: ProviderName) -> bool:
    return choice.span is not None and choice.name == name
