"""What a test file puts in place of real things: its providers, real or mocked, and its overrides."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from msgspec import structs

from trueup.base.addresses import Mode, Target, key_text
from trueup.base.diagnostics import Span, error, errors_at
from trueup.config.blocks.body import Parts, Shape
from trueup.config.blocks.merge import without
from trueup.config.blocks.meta import Warn, duplicate, read_keyword, static_reference
from trueup.config.blocks.providers import read_provider
from trueup.config.files import Files, parse_file
from trueup.config.model import ProviderBlock
from trueup.hcl.syntax.static import as_native
from trueup.hcl.syntax.tree import Block, Expr, Splat, SplatItem, Step, Traversal

OVERRIDE_BLOCKS = dict.fromkeys(
    ["override_resource", "override_data", "override_ephemeral", "override_module"], 0
)

_MODES = {"resource": Mode.MANAGED, "data": Mode.DATA, "ephemeral": Mode.EPHEMERAL, "module": None}
_MOCK_BLOCKS = {"mock_resource": 1, "mock_data": 1, "mock_ephemeral": 1} | {
    name: 0 for name in OVERRIDE_BLOCKS if name != "override_module"
}
_MOCK_FILE = Shape(blocks=_MOCK_BLOCKS)
_MOCK_PROVIDER = Shape(("alias", "source", "for_each", "override_during"), blocks=_MOCK_BLOCKS)
_DEFAULTS = Shape(("defaults", "override_during"))
_MOCK_SUFFIXES = (".tfmock.hcl", ".tfmock.json")


@dataclass(frozen=True)
class Canned:
    """The values that stand for what a provider or a module would have given."""

    values: Expr | None
    during: str | None
    """`plan` or `apply`: when they become known, if the test says."""
    span: Span


@dataclass(eq=False)
class Mock:
    during: str | None
    defaults: dict[tuple[Mode, str], Canned] = field(default_factory=dict)
    overrides: dict[Target, Canned] = field(default_factory=dict)


@dataclass(eq=False)
class SuppliedProvider:
    """A test file's `provider` or `mock_provider` block."""

    block: ProviderBlock
    mock: Mock | None = None


def read_mock_provider(block: Block, files: Files, warn: Warn) -> SuppliedProvider:
    parts = _MOCK_PROVIDER.read(block.body)
    mock = Mock(_during(parts, warn))
    _add_mocks(mock, parts.blocks, warn)
    if "source" in parts:
        shared = Mock(mock.during)
        with errors_at(parts["source"].expr.span):
            for name in _mock_files(files, parts.text("source")):
                _add_mocks(shared, _MOCK_FILE.read(parse_file(files.read(name))).blocks, warn)
        mock.defaults, mock.overrides = shared.defaults | mock.defaults, shared.overrides | mock.overrides
    naming = without(block.body, ("source",), _MOCK_BLOCKS)
    return SuppliedProvider(
        structs.replace(read_provider(replace(block, body=naming), warn), block=block), mock
    )


def add_overrides(
    overrides: dict[Target, Canned], blocks: Iterable[Block], warn: Warn, during: str | None = None
) -> None:
    """Read the override blocks among these."""
    for block in blocks:
        if block.type not in OVERRIDE_BLOCKS:
            continue
        kind = block.type.removeprefix("override_")
        argument = "outputs" if kind == "module" else "values"
        parts = Shape((argument, "override_during"), ("target",)).read(block.body)
        target = _read_overridden(parts["target"].expr)
        if (target.resource.mode if target.resource else None) is not _MODES[kind]:
            noun = {"data": "data source", "ephemeral": "resource that is ephemeral"}.get(kind, kind)
            detail = f"{block.type} takes the address of a {noun}, and {target} is not one."
            raise error("Invalid override target", detail, parts["target"].expr.span)
        if target in overrides:
            what = f"An override of {target}"
            raise duplicate(f"Duplicate {block.type} block", what, overrides[target].span, block.header)
        overrides[target] = Canned(
            parts.expr(argument), _during(parts, warn) or during, parts["target"].expr.span
        )


def read_target(expr: Expr) -> Target:
    with errors_at(expr.span):
        return Target.parse(address_text(expr))


def _read_overridden(expr: Expr) -> Target:
    """An address in which `[*]` may stand for every key, as the lack of a key does."""
    with errors_at(expr.span):
        return Target.parse(_without_wildcards(as_native(expr)))


def _without_wildcards(expr: Expr) -> str:
    match expr:
        case Splat():
            return _without_wildcards(expr.source) + _without_wildcards(expr.each)
        case Traversal():
            return _without_wildcards(expr.source) + _steps_text(expr.steps)
        case SplatItem():
            return ""
    return address_text(expr)


def address_text(expr: Expr) -> str:
    """A fixed reference, spelt as addresses are printed."""
    reference = static_reference(expr)
    return reference.root + _steps_text(reference.steps)


def _steps_text(steps: Iterable[Step]) -> str:
    return "".join(f".{key}" if isinstance(key, str) else key_text(_index(key.data)) for key, _ in steps)


def _index(key: object) -> int | str:
    return key if isinstance(key, int) else str(key)


def _add_mocks(mock: Mock, blocks: list[Block], warn: Warn) -> None:
    add_overrides(mock.overrides, blocks, warn, mock.during)
    for block in blocks:
        if block.type in OVERRIDE_BLOCKS:
            continue
        mode = _MODES[block.type.removeprefix("mock_")]
        assert mode
        key = mode, block.labels[0]
        if first := mock.defaults.get(key):
            raise duplicate(f"Duplicate {block.type} block", f"A mock of {key[1]}", first.span, block.header)
        parts = _DEFAULTS.read(block.body)
        mock.defaults[key] = Canned(parts.expr("defaults"), _during(parts, warn) or mock.during, block.header)


def _mock_files(files: Files, source: str) -> list[str]:
    if source.endswith(_MOCK_SUFFIXES):
        return [source]
    return [posixpath.join(source, name) for name in files.names(source) if name.endswith(_MOCK_SUFFIXES)]


def _during(parts: Parts, warn: Warn) -> str | None:
    if "override_during" not in parts:
        return None
    return read_keyword(parts["override_during"], ("plan", "apply"), warn)
