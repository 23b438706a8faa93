"""A module's `terraform` and `language` blocks: what it requires, and where its state goes."""

from __future__ import annotations

from dataclasses import replace

from trueup.base.addresses import ProviderSource
from trueup.base.diagnostics import Problems, Span, error, warning
from trueup.config.blocks.body import Parts, Shape, only_arguments
from trueup.config.blocks.merge import OverriddenByName
from trueup.config.blocks.meta import Warn, duplicate
from trueup.config.blocks.providers import check_local_name, read_requirements, read_version
from trueup.config.model import BackendBlock, Module
from trueup.config.versions import Constraints, Version
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.syntax.static import as_keyword, as_list
from trueup.hcl.syntax.tree import Block, Expr
from trueup.version import OLDEST_SERIES, OPENTOFU_VERSION, TERRAFORM_VERSION

_TERRAFORM = Shape(
    ("required_version", "experiments", "language"),
    blocks={
        "backend": 1,
        "cloud": 0,
        "required_providers": 0,
        "provider_meta": 1,
        "encryption": 0,
        "state_store": 1,
    },
)
_LANGUAGE = Shape(("edition", "experiments"), blocks={"compatible_with": 0})


def read_required_versions(blocks: list[Block]) -> list[tuple[str, Span]]:
    """Only that one argument, so that it can be read from a module written for a later language."""
    found = [block.body.content(_TERRAFORM.blocks).attributes.get("required_version") for block in blocks]
    return [(read_version(attribute.expr), attribute.span) for attribute in found if attribute]


def read_opentofu_versions(blocks: list[Block]) -> list[tuple[str, Span]]:
    """What `language` blocks ask of OpenTofu. The other names in `compatible_with` are other programs'."""
    nested = [inner for block in blocks for inner in block.body.content(_LANGUAGE.blocks).blocks]
    found = [
        block.body.content({}).attributes.get("opentofu")
        for block in nested
        if block.type == "compatible_with"
    ]
    return [(read_version(attribute.expr), attribute.span) for attribute in found if attribute]


def check_language_block(block: Block) -> None:
    parts = _LANGUAGE.read(block.body)
    _check_edition(parts.expr("edition"), "tofu2024")
    _refuse_experiments(parts)


def check_required_versions(required: list[tuple[str, Span]], newest: str = TERRAFORM_VERSION) -> None:
    problems = Problems()
    for text, span in required:
        constraints = Constraints.parse(text, for_provider=False)
        if any(term.version.prerelease for term in constraints.terms):
            detail = "required_version can't name a prerelease. Remove the part after the dash."
            problems.add(error("Invalid required_version constraint", detail, span))
        elif not constraints.allows_a_release(Version.parse(OLDEST_SERIES), Version.parse(newest)):
            detail = (
                f"trueup stands in for the releases from {OLDEST_SERIES} to Terraform {TERRAFORM_VERSION} "
                f'and OpenTofu {OPENTOFU_VERSION}, and "{text}" allows none of them. If the code suits one, '
                "widen the constraint."
            )
            problems.add(error("Unsupported Terraform Core version", detail, span))
    problems.raise_if_any()


def fill_terraform(module: Module, blocks: list[Block], warn: Warn, overriding: bool) -> None:
    """Add the blocks of all the ordinary files, or of one override file, which replace what came before."""
    nested: list[Block] = []
    for block in blocks:
        parts = _TERRAFORM.read(block.body)
        _check_language(parts)
        nested += parts.blocks
    parts = Parts({}, nested)
    if not overriding:
        _only(parts.all("required_providers"), "required providers")
    for required in parts.all("required_providers"):
        module.required_providers |= read_requirements(required)
        _warn_of_repeats(module, warn)
    if backend := _only([block for block in nested if block.type in ("backend", "cloud")], "backend"):
        module.backend = BackendBlock(backend.labels[0] if backend.labels else "cloud", backend, backend.body)
    if encryption := _only(parts.all("encryption"), "encryption"):
        base = module.encryption
        module.encryption = (
            replace(base, body=OverriddenByName(base.body, encryption.body)) if base else encryption
        )
    module.provider_meta |= _read_provider_meta(parts.all("provider_meta"))


def _only(blocks: list[Block], what: str) -> Block | None:
    if len(blocks) > 1:
        detail = f"A module has only one {what} configuration, and this one's is at {blocks[0].header}."
        raise error(f"Duplicate {what} configuration", detail, blocks[1].header)
    return blocks[0] if blocks else None


def _check_edition(edition: Expr | None, only: str) -> None:
    if edition and as_keyword(edition) != only:
        detail = f"The only edition of the language is {only}, written without quotes."
        raise error("Unsupported language edition", detail, edition.span)


def _refuse_experiments(parts: Parts) -> None:
    if experiments := parts.expr("experiments"):
        for item in as_list(experiments):
            detail = f"trueup has no experiments. Remove {item.span.text}: finished features need no switch."
            raise error("Unknown experiment keyword", detail, item.span)


def _check_language(parts: Parts) -> None:
    _check_edition(parts.expr("language"), "TF2021")
    _refuse_experiments(parts)
    for store in parts.all("state_store"):
        detail = (
            "state_store is an experiment of Terraform's that trueup doesn't support. Use a backend block."
        )
        raise error("Unsupported block type", detail, store.header)


def _warn_of_repeats(module: Module, warn: Warn) -> None:
    first_names: dict[ProviderSource, str] = {}
    for name, requirement in module.required_providers.items():
        first = first_names.setdefault(requirement.source, name)
        if first != name:
            detail = f'{requirement.source.short} is also required as "{first}". Use one name, with aliases.'
            warn(warning("Duplicate required provider", detail, requirement.span))


def _read_provider_meta(blocks: list[Block]) -> dict[str, Block]:
    found: dict[str, Block] = {}
    for block in blocks:
        (name,) = block.labels
        check_local_name(name, block.header)
        if name in found:
            raise duplicate("Duplicate provider_meta block", f'"{name}"', found[name].header, block.header)
        for attribute in only_arguments(block.body).values():
            evaluate(attribute.expr, None)
        found[name] = block
    return found
