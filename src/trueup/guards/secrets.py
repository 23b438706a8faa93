"""Keeps a plan's sensitive values out of what a policy says. The policy sees them, as with conftest."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from trueup.config.model import Config
from trueup.engine.changes import Plan
from trueup.values.redaction import Redactor, json_texts

_MASKED = {"before": "before_sensitive", "after": "after_sensitive", "values": "sensitive_values"}
_MASKED |= {"value": "sensitive", "config_values": "config_sensitive"}


def plan_redactor(document: Mapping[str, Any], plan: Plan, config: Config) -> Redactor:
    """`document` is the plan's JSON."""
    return Redactor(json_texts([*_marked_in(document), *_declared(document, plan, config)]))


def _marked_in(data: Any) -> Iterator[Any]:
    """Wherever the format has a value with a mask beside it, the parts that the mask picks."""
    if isinstance(data, Mapping):
        for key, item in data.items():
            if _MASKED.get(key) in data:
                yield from _picked(item, data[_MASKED[key]])
            elif key == "default" and data.get("sensitive") is True:
                yield item
            else:
                yield from _marked_in(item)
    elif isinstance(data, list):
        for item in data:
            yield from _marked_in(item)


def _picked(data: Any, mask: Any) -> Iterator[Any]:
    if mask is True:
        yield data
    elif isinstance(mask, dict) and isinstance(data, dict):
        for key, inner in mask.items():
            yield from _picked(data.get(key), inner)
    elif isinstance(mask, list) and isinstance(data, list):
        for item, inner in zip(data, mask, strict=False):
            yield from _picked(item, inner)


def _declared(document: Mapping[str, Any], plan: Plan, config: Config) -> Iterator[Any]:
    """The format has no masks for variables, or for providers' credentials."""
    for name in config.module.secret_variables:
        yield document.get("variables", {}).get(name)
    arguments = (schema.provider.attributes.items() for schema in plan.schemas.values())
    credentials = {name for each in arguments for name, attribute in each if attribute.sensitive}
    for provider in document.get("configuration", {}).get("provider_config", {}).values():
        for name in credentials & provider.get("expressions", {}).keys():
            yield provider["expressions"][name].get("constant_value")
