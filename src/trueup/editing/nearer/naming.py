"""What to call a new variable: as little as tells a reader what it sets."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import groupby

from trueup.config.model import Module
from trueup.editing.nearer.sites import Site, constant
from trueup.editing.origins.likeness import text_of
from trueup.hcl.syntax import tree

_SAYS_NOTHING = ("this", "main", "default", "dynamic", "content", "spec", "template", "metadata")
_IN_EVERY_TYPE = re.compile(r"^[^_]+_|_v\d+(beta\d+)?$|_(auth|secret)_backend(?=_)|_configuration$")
"""The provider, the version of an API, and words that many of a provider's types have."""
_VAGUE = re.compile(
    r"(\w+_)?value|status|state|type|name|count|enabled|disabled|data|read|write|all|deny|allow"
)
_IDENTITIES = ("name", "sid")


def inner_words(site: Site, is_short: bool) -> list[str]:
    """The way from a site's resource or call to it. The short form has only the steps that say most."""
    blocks = [
        (outer, block)
        for outer, block in zip(site.enclosing, site.enclosing[1:], strict=False)
        if _kind(block) not in _SAYS_NOTHING and not _kind(block).endswith("_template")
    ]
    if not is_short:
        return [*(_kind(block) for _, block in blocks), site.argument, *site.keys]
    if site.argument == "value" and blocks and (setting := _identity(blocks[-1][1])):
        return [setting]
    # A block is named by what tells it from its namesakes. Of the others, the nearest will do.
    words = [name for outer, block in blocks if _has_namesake(outer, block) and (name := _identity(block))]
    if not site.keys:
        return [*words, *(_kind(block) for _, block in blocks[-1:]), _elements(site) or site.argument]
    *outer_keys, key = site.keys
    domain, _, name = key.rpartition("/")
    last = snake_case([name] if "_" in snake_case([name]) else [domain.partition(".")[0], name])
    return [*words, last] if "_" in last else [*words, (outer_keys or [site.argument])[-1], last]


def owner_words(block: tree.Block, module: Module, own_name: str) -> list[list[str]]:
    """The ways to say which block of a module a variable is for, the best first."""
    (*types, name), owner = block.labels or [""], own_label(block)
    if not types:
        return [owner]
    typed, full = [*owner, noun_of(block)], [*owner, re.sub(r"^[^_]+_|_v\d+$", "", types[0])]
    if not owner:
        return [[], typed, full] if len(module.resources) < 2 else [typed, full]
    has_namesake = sum(resource.name == name for resource in module.resources) > 1
    has_other_types = any(resource.type != types[0] for resource in module.resources)
    is_vague = has_other_types and (_VAGUE.fullmatch(own_name) or _VAGUE.fullmatch(name))
    return [typed, full] if has_namesake or is_vague else [owner, typed, full]


def own_label(block: tree.Block) -> list[str]:
    """A block's name, unless that is one such as "this"."""
    return [name for name in block.labels[-1:] if name not in _SAYS_NOTHING]


def noun_of(block: tree.Block) -> str:
    """What a block makes, such as `disruption_budget` for a `kubernetes_pod_disruption_budget_v1`."""
    if len(block.labels) < 2:
        return "instance"
    return "_".join(_IN_EVERY_TYPE.sub("", block.labels[0]).split("_")[-2:])


def object_words(block: tree.Block) -> list[str]:
    """A resource as a person would call it, such as `logs` and `s3_bucket` for `aws_s3_bucket.logs`."""
    noun = noun_of(block)
    return [*(name for name in own_label(block) if name not in noun.split("_")), noun]


def plural(noun: str) -> str:
    if noun.endswith("s"):
        return noun
    if re.search(r"[^aeiou]y$", noun):
        return f"{noun[:-1]}ies"
    return f"{noun}es" if noun.endswith(("x", "ch", "sh")) else f"{noun}s"


def snake_case(names: Sequence[str]) -> str:
    words = re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", " ".join(names)).lower())
    name = "_".join(word for word, _ in groupby(words))
    return name if name[:1].isalpha() else f"value_{name}"


def _kind(block: tree.Block) -> str:
    return block.labels[0] if block.labels else block.type


def _elements(site: Site) -> str | None:
    """What a `dynamic` block goes through, such as `ports` if each is a `from_port` and a `to_port`."""
    block = site.enclosing[-1]
    if block.type != "dynamic" or site.argument != "for_each":
        return None
    nouns = {
        name.rpartition("_")[2]
        for content in block.body.content({}).blocks
        for name, attribute in content.body.content({}).attributes.items()
        if attribute.expr.span.text == f"{_kind(block)}.value"
    }
    return plural(nouns.pop()) if len(nouns) == 1 else None


def _has_namesake(outer: tree.Block, block: tree.Block) -> bool:
    return sum(_kind(other) == _kind(block) for other in outer.body.content({}).blocks) > 1


def _identity(block: tree.Block) -> str | None:
    attributes = block.body.content({}).attributes
    values = (constant(attributes[name].expr) for name in _IDENTITIES if name in attributes)
    return next((text_of(value) for value in values if value), None)
