"""`provider` blocks, `required_providers`, and the references that choose a provider configuration."""

from __future__ import annotations

import re
from collections.abc import Callable

from msgspec.structs import replace

from trueup.base.addresses import ProviderSource
from trueup.base.diagnostics import Problems, Span, error, errors_at, suggestion, warning
from trueup.config.blocks.body import Shape, only_arguments
from trueup.config.blocks.meta import Warn, check_name, refuse_reserved, unquoted, with_escaped
from trueup.config.model import ProviderBlock, ProviderChoice, ProviderName, ProviderRequirement
from trueup.config.versions import Constraints
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.syntax.references import references
from trueup.hcl.syntax.static import as_list, as_map, as_reference
from trueup.hcl.syntax.tree import Attribute, Block, Expr, Index, Literal, ObjectExpr
from trueup.values.convert import convert
from trueup.values.types import NUMBER, STRING
from trueup.values.value import Value, string

_RESERVED = ("count", "depends_on", "source", "lifecycle", "locals")
_PROVIDER = Shape(
    ("alias", "version", "for_each", "count", "depends_on", "source"),
    blocks={"_": 0, "lifecycle": 0, "locals": 0},
)
_REQUIREMENT_KEYS = ("source", "version", "configuration_aliases")
_NAME_PART = re.compile(r"[^\W_]+(?:-[^\W_]+)*")


def check_local_name(name: str, span: Span) -> None:
    if not _NAME_PART.fullmatch(name) or name != name.lower():
        detail = (
            f'"{name}" can\'t name a provider. Use lowercase letters and digits, with single dashes between.'
        )
        raise error("Invalid provider local name", detail, span)


def read_provider(block: Block, warn: Warn) -> ProviderBlock:
    check_local_name(block.labels[0], block.header)
    parts, rest = _PROVIDER.split(block.body)
    refuse_reserved(parts, "provider", _RESERVED)
    alias = parts.text("alias") if "alias" in parts else None
    if alias is not None:
        check_name(alias, "provider configuration alias", parts["alias"].expr.span)
    elif "for_each" in parts:
        detail = "A provider's default configuration has exactly one instance. Give this block an alias."
        raise error('Alias required when using "for_each"', detail, parts["for_each"].expr.span)
    name = ProviderName(block.labels[0], alias)
    provider = ProviderBlock(name, block, with_escaped(parts, rest), parts.expr("for_each"))
    if "version" in parts:
        summary = "Version constraints inside provider configuration blocks are deprecated"
        warn(warning(summary, "Move it to the required_providers block.", parts["version"].expr.span))
        provider.version = read_version(parts["version"].expr)
    return provider


def read_choice(expr: Expr, warn: Warn) -> ProviderChoice:
    """Read `aws`, `aws.west` or `aws.region[each.key]`."""
    target = unquoted(expr, warn)
    key: Expr | None = None
    if isinstance(target, Index):
        key, target = target.key, target.source
    if reference := as_reference(target):
        steps = list(reference.steps)
        if key is None and steps and isinstance(fixed := steps[-1].key, Value):
            key = Literal(steps.pop().span, fixed)
        check_local_name(reference.root, expr.span)
        match [step.key for step in steps]:
            case [] if key is None:
                return ProviderChoice(ProviderName(reference.root), None, expr.span)
            case [str(alias)]:
                return ProviderChoice(ProviderName(reference.root, alias), key, expr.span)
    detail = "Name a provider, then its alias if it has one, like aws or aws.west."
    raise error("Invalid provider configuration reference", detail, expr.span)


def implied_choice(resource_type: str) -> ProviderChoice:
    return ProviderChoice(ProviderName(resource_type.partition("_")[0].lower()))


def read_version(expr: Expr) -> str:
    """A version constraint, checked. Null constrains nothing."""
    value = evaluate(expr, None)
    if value.is_null:
        return ""
    if value.type not in (STRING, NUMBER):
        raise error("Invalid version constraint", 'Write it as a string, like ">= 1.2".', expr.span)
    text: str = convert(value, STRING).data
    if not text.strip():
        raise error("Invalid version constraint", "It is empty. Give one, or remove the argument.", expr.span)
    with errors_at(expr.span):
        Constraints.parse(text)
    return text


def read_requirements(block: Block) -> dict[str, ProviderRequirement]:
    requirements = {}
    problems = Problems()
    for name, attribute in only_arguments(block.body).items():
        with problems.collect():
            requirements[name] = _read_requirement(attribute)
    problems.raise_if_any()
    return requirements


def evaluated_requirement(
    requirement: ProviderRequirement, text_of: Callable[[Expr, str], str]
) -> ProviderRequirement:
    """The requirement with its expressions worked out. `text_of` takes one, and what errors call it."""
    source, version, host = requirement.source, requirement.version, requirement.host
    if expr := requirement.expressions.get("source"):
        written = text_of(expr, "provider source")
        source, host = _read_source(Literal(expr.span, string(written))), _spelled_host(written)
    if (expr := requirement.expressions.get("version")) and (text := text_of(expr, "provider version")):
        version = ", ".join(filter(None, (read_version(Literal(expr.span, string(text))), version)))
    return replace(requirement, source=source, version=version, host=host)


def _read_requirement(attribute: Attribute) -> ProviderRequirement:
    name, expr = attribute.name, attribute.expr
    check_local_name(name, expr.span)
    requirement = ProviderRequirement(ProviderSource.implied(name), attribute.span)
    if not isinstance(expr, ObjectExpr):
        requirement.version = read_version(expr)
        return requirement
    for key, item in as_map(expr):
        match evaluate(key, None).data:
            case "source" | "version" as argument if any(references(item)):
                requirement.expressions[argument] = item
            case "source":
                requirement.source = _read_source(item)
                requirement.host = _spelled_host(evaluate(item, None).data)
            case "version":
                requirement.version = read_version(item)
            case "configuration_aliases":
                requirement.aliases = list(
                    filter(None, (_read_alias(name, alias) for alias in as_list(item)))
                )
            case other:
                hint = suggestion(str(other), _REQUIREMENT_KEYS)
                detail = f"A requirement can only have source, version and configuration_aliases.{hint}"
                raise error("Invalid required_providers object", detail, key.span)
    return requirement


def _spelled_host(source: str) -> str:
    return source.partition("/")[0].lower() if source.count("/") == 2 else ""


def _read_source(expr: Expr) -> ProviderSource:
    value = evaluate(expr, None)
    if value.type is not STRING or value.is_null:
        raise error("Invalid source", 'Write it as a string, like "hashicorp/aws".', expr.span)
    with errors_at(expr.span):
        source = ProviderSource.parse(value.data)
    for what, part in (("namespace", source.namespace), ("type", source.type)):
        # Private registries allow underscores in an organization's name.
        if not _NAME_PART.fullmatch(part.replace("_", "x") if what == "namespace" else part):
            detail = f'"{part}" may only have letters and digits, with single dashes between them.'
            raise error(f"Invalid provider {what}", detail, expr.span)
    if source.type.startswith("terraform-"):
        detail = 'Give the provider\'s own name, without the "terraform-provider-" of its repository.'
        raise error("Invalid provider type", detail, expr.span)
    return source


def _read_alias(name: str, expr: Expr) -> str | None:
    """None for the default configuration, which every module has anyway."""
    reference = as_reference(expr)
    if reference and reference.root == name:
        match [step.key for step in reference.steps]:
            case []:
                return None
            case [str(alias)]:
                return alias
    detail = f"Write each one as this provider's local name and an alias, like {name}.west."
    raise error("Invalid configuration_aliases value", detail, expr.span)
