"""The `configuration` part of the JSON plan: each block, with what its expressions hold or refer to."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from trueup.base.addresses import Mode, ProviderSource, module_path_text
from trueup.base.diagnostics import TrueupError
from trueup.config.model import Config, Output, ProviderName, Repetition, ResourceBlock, Variable
from trueup.config.versions import Constraints
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.syntax.references import references
from trueup.hcl.syntax.tree import Body, Expr, Reference
from trueup.render.json.masks import without_empty
from trueup.schema import Block, Nesting, ProviderSchema
from trueup.values.json import to_plain
from trueup.values.numbers import number_text
from trueup.values.quoting import quoted
from trueup.values.types import NUMBER, Type
from trueup.values.value import Value

# How many steps after its first name a reference needs in order to name something. Most need one.
_STEPS_TO_SUBJECT = {"self": 0, "data": 2, "ephemeral": 2, "action": 2, "list": 2, "resource": 2}


def config_json(config: Config, schemas: Mapping[ProviderSource, ProviderSchema]) -> dict[str, Any]:
    providers = {key: found for each in config.walk() for key, found in _providers(each, schemas)}
    return without_empty(provider_config=dict(sorted(providers.items()))) | {
        "root_module": _module(config, schemas)
    }


def _module(config: Config, schemas: Mapping[ProviderSource, ProviderSchema]) -> dict[str, Any]:
    module = config.module

    def blocks(mode: Mode) -> list[ResourceBlock]:
        return [module.resources[address] for address in sorted(module.resources) if address.mode is mode]

    resources = [*blocks(Mode.MANAGED), *blocks(Mode.DATA), *blocks(Mode.EPHEMERAL)]
    return without_empty(
        outputs={name: _output(output) for name, output in sorted(module.outputs.items())},
        resources=[_resource(block, config, schemas) for block in resources],
        module_calls={name: _call(child, schemas) for name, child in sorted(config.children.items())},
        variables={name: _variable(variable) for name, variable in sorted(module.variables.items())},
        actions=[_names(block, config) | _repetition(block.repetition) for block in blocks(Mode.ACTION)],
    )


def _output(output: Output) -> dict[str, Any]:
    return (
        without_empty(sensitive=output.sensitive, deprecated=output.deprecated)
        | {"expression": _expression(output.expr)}
        | without_empty(depends_on=_depends_on(output.depends_on), description=output.description)
    )


def _variable(variable: Variable) -> dict[str, Any]:
    default = {} if variable.default is None else {"default": to_plain(variable.default)}
    return default | without_empty(
        description=variable.description, sensitive=variable.sensitive, deprecated=variable.deprecated
    )


def _call(child: Config, schemas: Mapping[ProviderSource, ProviderSchema]) -> dict[str, Any]:
    call = child.call
    assert call is not None
    arguments = {name: _expression(argument.expr) for name, argument in sorted(call.arguments.items())}
    return (
        without_empty(source=child.source, expressions=arguments)
        | _repetition(call.repetition)
        | {"module": _module(child, schemas)}
        | without_empty(version_constraint=child.version, depends_on=_depends_on(call.depends_on))
    )


def _names(block: ResourceBlock, config: Config) -> dict[str, Any]:
    mode, type, name = block.address
    return without_empty(
        address=str(block.address),
        mode=mode is not Mode.ACTION and mode.value,
        type=type,
        name=name,
        provider_config_key=_provider_key(*_origin(config, block.provider.name)),
    )


def _resource(
    block: ResourceBlock, config: Config, schemas: Mapping[ProviderSource, ProviderSchema]
) -> dict[str, Any]:
    provider = schemas.get(config.module.provider_source(block.provider.name.name))
    schema = provider.types[block.address.mode].get(block.address.type) if provider else None
    provisioners = [
        without_empty(type=provisioner.type, expressions=_body(provisioner.body, None))
        for provisioner in block.provisioners
    ]
    return (
        _names(block, config)
        | without_empty(
            provisioners=provisioners, expressions=_body(block.body, schema.block if schema else None)
        )
        | {"schema_version": schema.version if schema else 0}
        | _repetition(block.repetition)
        | without_empty(depends_on=_depends_on(block.depends_on))
    )


def _repetition(repetition: Repetition) -> dict[str, Any]:
    return without_empty(
        count_expression=repetition.count and _expression(repetition.count),
        for_each_expression=repetition.for_each and _expression(repetition.for_each),
    )


def _depends_on(named: Iterable[Reference]) -> list[str]:
    return [next(_prefixes(reference), reference.root) for reference in named]


def _providers(
    config: Config, schemas: Mapping[ProviderSource, ProviderSchema]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """The configurations that start in this module, whether a block declares them or not."""
    module = config.module
    used = {block.provider.name.name for block in module.resources.values()}
    implied = used | set(module.required_providers) | {name.name for name in module.providers}
    for name in {*module.providers, *map(ProviderName, implied)}:
        if _origin(config, name)[0] is not config:
            continue
        source = module.provider_source(name.name)
        block, schema = module.providers.get(name), schemas.get(source)
        required = module.required_providers.get(name.name)
        yield (
            _provider_key(config, name),
            without_empty(
                name=name.name,
                full_name=str(source),
                alias=name.alias,
                version_constraint=required and required.version and str(Constraints.parse(required.version)),
                module_address=module_path_text(config.path),
                expressions=block and _body(block.body, schema.provider if schema else None),
            ),
        )


def _origin(config: Config, name: ProviderName) -> tuple[Config, ProviderName]:
    """Follow a provider configuration up through the calls that pass it on, or that inherit it."""
    parent, call = config.parent, config.call
    if parent is None or call is None:
        return config, name
    if name in call.providers:
        return _origin(parent, call.providers[name].name)
    if name not in config.module.providers and name.alias is None:
        above = _origin(parent, name)
        if _mentions(*above, config.module.provider_source(name.name)):
            return above
    return config, name


def _mentions(config: Config, name: ProviderName, source: ProviderSource) -> bool:
    module = config.module
    return module.provider_source(name.name) == source and (
        name.name in module.required_providers
        or any(declared.name == name.name for declared in module.providers)
        or any(block.provider.name.name == name.name for block in module.resources.values())
    )


def _provider_key(config: Config, name: ProviderName) -> str:
    return f"{module_path_text(config.path)}:{name}" if config.path else str(name)


def _body(body: Body, schema: Block | None) -> dict[str, Any]:
    """As in the peers, `dynamic` blocks are left out."""
    known = schema or Block()
    labels = {name: int(nested.nesting is Nesting.MAP) for name, nested in known.blocks.items()}
    attributes, blocks = body.content(labels | {"dynamic": 1})
    found: dict[str, Any] = {name: _expression(attribute.expr) for name, attribute in attributes.items()}
    for name in {block.type for block in blocks} & known.attributes.keys():
        bodies = [block.body for block in blocks if block.type == name]
        found[name] = _blocks_as_attribute(bodies, known.attributes[name].type)
    for block in blocks:
        if nested := known.blocks.get(block.type):
            inner = _body(block.body, nested.block)
            if nested.nesting is Nesting.MAP:
                found.setdefault(block.type, {})[block.labels[0]] = inner
            elif nested.nesting in (Nesting.LIST, Nesting.SET):
                found.setdefault(block.type, []).append(inner)
            else:
                found[block.type] = inner
    return dict(sorted(found.items()))


def _blocks_as_attribute(bodies: list[Body], type: Type) -> dict[str, Any]:
    """Blocks that stand for the elements of an attribute, such as a security group's `ingress`."""
    elements = [_body(body, None) for body in bodies]
    parts = [part for element in elements for part in element.values()]
    if not all("constant_value" in part for part in parts):
        return without_empty(references=[name for part in parts for name in part.get("references", ())])
    names = type.element.attributes if type.is_collection else {}
    constants = [{name: each.get(name, {}).get("constant_value") for name in names} for each in elements]
    return {"constant_value": constants}


def _expression(expr: Expr) -> dict[str, Any]:
    found = without_empty(
        references=[name for reference in references(expr) for name in _prefixes(reference)]
    )
    try:
        value = evaluate(expr, None)
    except TrueupError:
        return found
    return {"constant_value": to_plain(value)} | found if value.is_wholly_known else found


def _prefixes(reference: Reference) -> Iterator[str]:
    """The whole reference, and then each shorter one down to the thing that it names."""
    steps = [_step(step.key) for step in reference.steps]
    shortest = _STEPS_TO_SUBJECT.get(reference.root, 1)
    # A module's output is followed by the module's instance, and not by the call as well.
    if reference.root == "module" and len(steps) > 2 and steps[1].startswith("["):
        shortest = 2
    for length in range(len(steps), shortest - 1, -1):
        yield (reference.root + "".join(steps[:length])).removeprefix("resource.")


def _step(key: str | Value) -> str:
    if isinstance(key, str):
        return f".{key}"
    return f"[{number_text(key.data) if key.type is NUMBER else quoted(str(key.data))}]"
