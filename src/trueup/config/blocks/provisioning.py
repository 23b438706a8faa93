"""`provisioner` and `connection` blocks."""

from __future__ import annotations

from trueup.base.diagnostics import Problems, error
from trueup.config.blocks.body import Parts, Shape
from trueup.config.blocks.merge import Overridden
from trueup.config.blocks.meta import Warn, is_instance_key, read_keyword, refuse_reserved, with_escaped
from trueup.config.model import ProvisionerBlock
from trueup.hcl.syntax.references import references
from trueup.hcl.syntax.tree import Block, Body, Reference

_PROVISIONER = Shape(("when", "on_failure"), blocks={"connection": 0, "lifecycle": 0, "_": 0})
_CONNECTION = Shape(blocks={"_": 0})
_WITHDRAWN = ("chef", "habitat", "puppet", "salt-masterless")


def read_provisioner(block: Block, warn: Warn) -> ProvisionerBlock:
    (name,) = block.labels
    if name in _WITHDRAWN:
        detail = "Run the tool with local-exec or remote-exec instead."
        raise error(f'The "{name}" provisioner has been removed', detail, block.header)
    parts, rest = _PROVISIONER.split(block.body)
    refuse_reserved(parts, "provisioner", ["lifecycle"])
    provisioner = ProvisionerBlock(name, block, with_escaped(parts, rest), read_connection(parts))
    if "when" in parts:
        provisioner.on_destroy = read_keyword(parts["when"], ("create", "destroy"), warn) == "destroy"
    if "on_failure" in parts:
        outcome = read_keyword(parts["on_failure"], ("continue", "fail"), warn)
        provisioner.continue_on_failure = outcome == "continue"
    return provisioner


def read_connection(parts: Parts) -> Body | None:
    block = parts.one("connection")
    return with_escaped(*_CONNECTION.split(block.body)) if block else None


def connect(provisioners: list[ProvisionerBlock], shared: Body | None) -> None:
    """Lay each provisioner's connection over its resource's, and check what those that run at destroy use."""
    problems = Problems()
    for provisioner in provisioners:
        own = provisioner.connection
        if provisioner.on_destroy:
            for body in filter(None, (provisioner.body, own, shared)):
                _check_destroy_references(body, problems)
        provisioner.connection = Overridden(shared, own) if shared and own else own or shared
    problems.raise_if_any()


def _check_destroy_references(body: Body, problems: Problems) -> None:
    detail = (
        "Other objects may be gone by the time this runs, so it and its connection can only use self, "
        "count.index, each.key, path and terraform. Store the value in the resource and read it from self."
    )
    for attribute in body.content({}).attributes.values():
        for reference in references(attribute.expr):
            if not _outlives_others(reference):
                problems.add(error("Invalid reference from destroy provisioner", detail, attribute.expr.span))


def _outlives_others(reference: Reference) -> bool:
    return is_instance_key(reference) or reference.root in ("self", "path", "terraform", "tofu")
