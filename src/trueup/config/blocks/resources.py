"""`resource`, `data`, `ephemeral`, `action`, `list` and `check` blocks."""

from __future__ import annotations

from trueup.base.addresses import MODE_PREFIXES, Mode, Resource
from trueup.base.diagnostics import error
from trueup.config.blocks.body import Parts, Shape
from trueup.config.blocks.lifecycle import fill_lifecycle
from trueup.config.blocks.merge import Overridden, empty_body
from trueup.config.blocks.meta import (
    Warn,
    check_name,
    read_condition,
    read_depends_on,
    refuse_overriding,
    refuse_reserved,
    set_repetition,
    with_escaped,
)
from trueup.config.blocks.providers import check_local_name, implied_choice, read_choice
from trueup.config.blocks.provisioning import read_connection, read_provisioner
from trueup.config.model import Check, ResourceBlock
from trueup.hcl.syntax.tree import Block, Body

_META = ("count", "for_each", "provider", "depends_on")
_BLOCKS = {"lifecycle": 0, "locals": 0, "_": 0}
_PROVISIONED = Shape(_META, blocks=_BLOCKS | {"connection": 0, "provisioner": 1})
_SHAPES = {
    Mode.MANAGED: _PROVISIONED,
    Mode.EPHEMERAL: _PROVISIONED,
    Mode.DATA: Shape(_META, blocks=_BLOCKS),
    Mode.ACTION: Shape(("count", "for_each", "provider"), blocks={"config": 0}),
    Mode.LIST: Shape(
        ("count", "for_each", "depends_on", "include_resource", "limit"), ("provider",), {"config": 0}
    ),
}
_NOUNS = {Mode.MANAGED: "resource", Mode.DATA: "data source", Mode.EPHEMERAL: "ephemeral resource"}
_CHECK = Shape(blocks={"data": 2, "assert": 0})


def resource_address(block: Block) -> Resource:
    return Resource(MODE_PREFIXES[block.type], *block.labels)


def read_resource(block: Block, warn: Warn) -> ResourceBlock:
    address = resource_address(block)
    noun = _NOUNS.get(address.mode, block.type)
    check_name(address.type, f"{noun} type name", block.label_spans[0])
    check_name(address.name, f"{noun} name", block.label_spans[1])
    parts, body = _split(block)
    resource = ResourceBlock(address, block, body, implied_choice(address.type))
    resource.depends_on = read_depends_on(parts, warn)
    _fill(resource, parts, warn, overriding=False)
    check_local_name(resource.provider.name.name, block.header)
    return resource


def override_resource(resource: ResourceBlock, block: Block, warn: Warn) -> None:
    parts, body = _split(block)
    refuse_overriding(parts)
    resource.body = Overridden(resource.body, body)
    _fill(resource, parts, warn, overriding=True)


def read_check(block: Block, warn: Warn) -> tuple[Check, ResourceBlock | None]:
    """A check, and the data source that it holds."""
    (name,) = block.labels
    check_name(name, "check block name", block.label_spans[0])
    parts = _CHECK.read(block.body)
    check = Check(name, block, [read_condition(rule) for rule in parts.all("assert")])
    if not check.assertions:
        raise error("Zero assert blocks", "Give the check at least one assert block.", block.header)
    scoped = parts.one("data")
    if scoped is None:
        return check, None
    _check_scoped(scoped)
    data = read_resource(scoped, warn)
    data.check, check.data = name, data.address
    return check, data


def _check_scoped(block: Block) -> None:
    parts, _ = _split(block)
    for name in ("count", "for_each"):
        if name in parts:
            detail = f"A data source in a check block has exactly one instance. Remove {name}."
            raise error(f'Invalid "{name}" attribute', detail, parts[name].name_span)
    for lifecycle in parts.all("lifecycle"):
        detail = "A data source in a check block has no lifecycle. Put its conditions in assert blocks."
        raise error("Invalid lifecycle block", detail, lifecycle.header)


def _split(block: Block) -> tuple[Parts, Body]:
    """The meta-arguments, and the body that belongs to the provider."""
    shape = _SHAPES[MODE_PREFIXES[block.type]]
    if "config" in shape.blocks:
        parts = shape.read(block.body)
        config = parts.one("config")
        return parts, config.body if config else empty_body(block.body.span)
    parts, rest = shape.split(block.body)
    refuse_reserved(parts, block.type, ["locals"])
    return parts, with_escaped(parts, rest)


def _fill(resource: ResourceBlock, parts: Parts, warn: Warn, overriding: bool) -> None:
    lifecycle = parts.one("lifecycle")
    enabled = fill_lifecycle(resource, lifecycle, warn, overriding) if lifecycle else None
    set_repetition(resource.repetition, parts, enabled, overriding)
    if provider := parts.expr("provider"):
        resource.provider = read_choice(provider, warn)
    resource.include_resource = parts.expr("include_resource")
    resource.limit = parts.expr("limit")
    if resource.address.mode is Mode.EPHEMERAL:
        for block in parts.all("provisioner") + parts.all("connection"):
            detail = f'Only resource blocks can have a "{block.type}" block. Remove it.'
            raise error("Invalid ephemeral resource block", detail, block.header)
    resource.connection = read_connection(parts) or resource.connection
    provisioners = [read_provisioner(block, warn) for block in parts.all("provisioner")]
    resource.provisioners = provisioners or resource.provisioners
