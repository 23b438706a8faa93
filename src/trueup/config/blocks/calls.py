"""`module` blocks."""

from __future__ import annotations

from trueup.base.diagnostics import error
from trueup.config.blocks.body import Parts, Shape, missing_argument, only_arguments
from trueup.config.blocks.meta import (
    Warn,
    check_name,
    read_depends_on,
    refuse_overriding,
    refuse_reserved,
    set_repetition,
    with_escaped,
)
from trueup.config.blocks.providers import read_choice
from trueup.config.model import ModuleCall, ProviderChoice, ProviderName
from trueup.hcl.syntax.static import as_map
from trueup.hcl.syntax.tree import Block, Body, Expr

_CALL = Shape(
    ("source", "version", "count", "for_each", "depends_on", "providers"),
    blocks={"_": 0, "lifecycle": 0, "locals": 0, "provider": 1},
)
_LIFECYCLE = Shape(("enabled",))


def read_call(block: Block, warn: Warn) -> ModuleCall:
    check_name(block.labels[0], "module instance name", block.label_spans[0])
    parts, rest = _CALL.split(block.body)
    if "source" not in parts:
        raise missing_argument("source", block.body)
    call = ModuleCall(block.labels[0], block, parts["source"].expr, None, {})
    call.depends_on = read_depends_on(parts, warn)
    _fill(call, parts, rest, warn, overriding=False)
    return call


def override_call(call: ModuleCall, block: Block, warn: Warn) -> None:
    parts, rest = _CALL.split(block.body)
    refuse_overriding(parts)
    call.source = parts.expr("source") or call.source
    _fill(call, parts, rest, warn, overriding=True)


def _fill(call: ModuleCall, parts: Parts, rest: Body, warn: Warn, overriding: bool) -> None:
    refuse_reserved(parts, "module", ["locals", "provider"])
    call.version = parts.expr("version") or call.version
    call.arguments |= only_arguments(with_escaped(parts, rest))
    lifecycle = parts.one("lifecycle")
    enabled = _LIFECYCLE.read(lifecycle.body).attributes.get("enabled") if lifecycle else None
    set_repetition(call.repetition, parts, enabled, overriding)
    if passed := parts.expr("providers"):
        _fill_providers(call, passed, warn)


def _fill_providers(call: ModuleCall, expr: Expr, warn: Warn) -> None:
    passed: dict[ProviderName, ProviderChoice] = {}
    for key, item in as_map(expr):
        name = _read_child_name(key, warn)
        if name in passed:
            raise error(
                "Duplicate provider address", f"{name} is passed twice. Remove one of them.", key.span
            )
        passed[name] = read_choice(item, warn)
    call.providers = passed or call.providers


def _read_child_name(key: Expr, warn: Warn) -> ProviderName:
    choice = read_choice(key, warn)
    if choice.key is not None:
        detail = "A module receives one instance of a provider. Put the key on the right of the equals sign."
        raise error("Invalid provider configuration reference", detail, key.span)
    return choice.name
