"""`moved`, `removed` and `import` blocks."""

from __future__ import annotations

from typing import NamedTuple

from trueup.base.addresses import MODE_PREFIXES, Key, Mode, Resource, Target
from trueup.base.diagnostics import Span, TrueupError, error, warning
from trueup.config.blocks.body import Shape
from trueup.config.blocks.meta import Warn, static_reference
from trueup.config.blocks.providers import read_choice
from trueup.config.blocks.provisioning import connect, read_connection, read_provisioner
from trueup.config.model import Import, Moved, Removed
from trueup.hcl.syntax.static import as_native
from trueup.hcl.syntax.tree import Block, Expr, Index, Literal, Reference, Traversal

_MOVED = Shape(required=("from", "to"))
_REMOVED = Shape(required=("from",), blocks={"lifecycle": 0, "connection": 0, "provisioner": 1})
_REMOVED_LIFECYCLE = Shape(("destroy",))
_IMPORT = Shape(("id", "identity", "for_each", "provider"), required=("to",))


class _Address(NamedTuple):
    """A `Target` whose keys are still expressions."""

    module: tuple[tuple[str, Expr | None], ...]
    resource: Resource | None
    key: Expr | None


def read_moved(block: Block) -> Moved:
    parts = _MOVED.read(block.body)
    source, destination = read_target(parts["from"].expr), read_target(parts["to"].expr)
    if (source.resource is None) != (destination.resource is None):
        detail = '"from" and "to" must both be resources, or both be modules.'
        raise error('Invalid "moved" addresses', detail, block.header)
    for end in filter(None, (source.resource, destination.resource)):
        if end.mode not in (Mode.MANAGED, Mode.DATA):
            detail = f"{end} is never in the state, so there is nothing to move. Remove this block."
            raise error('Invalid "moved" addresses', detail, block.header)
    return Moved(source, destination, block)


def read_removed(block: Block, warn: Warn) -> Removed:
    parts = _REMOVED.read(block.body)
    removed = Removed(_read_removed_target(parts["from"].expr), block)
    if lifecycle := parts.one("lifecycle"):
        removed.destroy = _REMOVED_LIFECYCLE.read(lifecycle.body).flag("destroy", default=True)
    else:
        # Terraform destroys here and OpenTofu forgets. Only forgetting can be undone.
        removed.destroy = False
        detail = (
            f"{removed.target} will be forgotten, not destroyed. Add lifecycle {{ destroy = false }} "
            "to confirm that, or lifecycle { destroy = true } to destroy it."
        )
        warn(warning("Missing lifecycle from the removed block", detail, block.header))
    removed.provisioners = [read_provisioner(found, warn) for found in parts.all("provisioner")]
    for provisioner in removed.provisioners:
        if removed.target.resource is None or not provisioner.on_destroy:
            detail = (
                "A removed block can only have provisioners with when = destroy, and only for a resource."
            )
            raise error("Invalid provisioner block", detail, provisioner.block.header)
    connect(removed.provisioners, read_connection(parts))
    return removed


def read_import(block: Block, warn: Warn) -> Import:
    parts = _IMPORT.read(block.body)
    to = as_native(parts["to"].expr)
    module, resource, key = _read_address(to)
    if resource is None or resource.mode is not Mode.MANAGED:
        raise error(
            "Invalid import address", "Only an instance of a resource block can be imported.", to.span
        )
    if ("id" in parts) == ("identity" in parts):
        raise error("Invalid import block", 'Set exactly one of "id" and "identity".', block.header)
    found = Import(block, to, module, resource, key, parts.expr("id"), parts.expr("identity"))
    found.for_each = parts.expr("for_each")
    if provider := parts.expr("provider"):
        if module:
            detail = "A resource in a module gets its provider from the module block. Remove this argument."
            raise error("Invalid import provider argument", detail, provider.span)
        found.provider = read_choice(provider, warn)
    return found


def read_target(expr: Expr) -> Target:
    """The module, resource or instance that a reference with constant keys names."""
    module, resource, key = _read_address(static_reference(expr))
    return Target(tuple((name, _constant_key(index)) for name, index in module), resource, _constant_key(key))


def _read_removed_target(expr: Expr) -> Target:
    target = read_target(expr)
    if target.key is not None or any(key is not None for _, key in target.module):
        kind = "Module" if target.key is None else "Resource"
        detail = "A removed block covers every instance. Take the keys out of the address."
        raise error(f"{kind} instance keys not allowed", detail, expr.span)
    if target.resource and target.resource.mode is not Mode.MANAGED:
        detail = f"{target.resource} manages no object, so deleting its block is enough."
        raise error("Data source address not allowed", detail, expr.span)
    return target


def _read_address(expr: Expr) -> _Address:
    steps = _named_steps(expr)
    module = []
    while len(steps) >= 2 and steps[0] == ("module", None):
        module.append(steps[1])
        del steps[:2]
    if not steps:
        return _Address(tuple(module), None, None)
    mode = Mode.MANAGED
    if steps[0][0] in MODE_PREFIXES and steps[0][1] is None and (len(steps) == 3 or steps[0][0] == "data"):
        mode = MODE_PREFIXES[steps.pop(0)[0]]
    if len(steps) != 2 or steps[0][1] is not None:
        raise _invalid_address(expr.span)
    return _Address(tuple(module), Resource(mode, steps[0][0], steps[1][0]), steps[1][1])


def _named_steps(expr: Expr) -> list[tuple[str, Expr | None]]:
    """Each name in a chain such as `a.b[k].c`, with the key that follows it."""
    backwards: list[str | Expr] = []
    rest = expr
    while isinstance(rest, Reference | Traversal | Index):
        if isinstance(rest, Index):
            backwards.append(rest.key)
        else:
            backwards += [
                key if isinstance(key, str) else Literal(at, key) for key, at in reversed(rest.steps)
            ]
        if isinstance(rest, Reference):
            break
        rest = rest.source
    else:
        raise _invalid_address(expr.span)
    steps: list[tuple[str, Expr | None]] = [(rest.root, None)]
    for part in reversed(backwards):
        if isinstance(part, str):
            steps.append((part, None))
        elif steps[-1][1] is None:
            steps[-1] = steps[-1][0], part
        else:
            raise _invalid_address(expr.span)
    return steps


def _constant_key(expr: Expr | None) -> Key:
    if expr is None:
        return None
    key = expr.value.data if isinstance(expr, Literal) else None
    if type(key) is int or type(key) is str:
        return key
    raise error("Invalid address", "An instance's key must be a whole number or a string.", expr.span)


def _invalid_address(span: Span) -> TrueupError:
    detail = 'Name a module or a resource, like module.app, aws_instance.web or aws_instance.web["a"].'
    return error("Invalid address", detail, span)
