"""One test file: its `run` blocks, and what they share."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from trueup.base.addresses import Instance, Mode, Target
from trueup.base.diagnostics import Problems, Span, error, suggestion
from trueup.config.blocks.body import Parts, Shape, only_arguments
from trueup.config.blocks.meta import Warn, check_name, duplicate, read_condition, read_keyword
from trueup.config.blocks.named_values import read_variable
from trueup.config.blocks.providers import read_choice, read_provider, read_version
from trueup.config.files import Files, parse_file
from trueup.config.model import Condition, ProviderName, Variable
from trueup.config.tests.mocks import (
    OVERRIDE_BLOCKS,
    Canned,
    SuppliedProvider,
    add_overrides,
    address_text,
    read_mock_provider,
    read_target,
)
from trueup.hcl.syntax.static import as_list, as_map
from trueup.hcl.syntax.tree import Attribute, Block, Expr

_FILE = Shape(
    blocks={"test": 0, "variables": 0, "variable": 1, "provider": 1, "mock_provider": 1, "run": 1}
    | OVERRIDE_BLOCKS
)
_TEST = Shape(("parallel",))
_RUN = Shape(
    ("command", "providers", "expect_failures", "state_key", "parallel"),
    blocks=dict.fromkeys(["plan_options", "variables", "module", "assert"], 0) | OVERRIDE_BLOCKS,
)
_PLAN_OPTIONS = Shape(("mode", "refresh", "replace", "target"))
_MODULE = Shape(("version",), ("source",))


@dataclass(frozen=True)
class ModuleChoice:
    """A module to run in place of the root."""

    source: str
    version: str
    span: Span


@dataclass(eq=False)
class RunBlock:
    name: str
    header: Span
    applies: bool = True
    parallel: bool = False
    state_key: str = ""
    """Runs with the same key share a state. The root's is empty, and a module's is its source."""
    module: ModuleChoice | None = None
    variables: Mapping[str, Attribute] = field(default_factory=dict)
    providers: dict[ProviderName, SuppliedProvider] | None = None
    """By the module's name for each. None passes all of the file's."""
    overrides: dict[Target, Canned] = field(default_factory=dict)
    assertions: list[Condition] = field(default_factory=list)
    expected_failures: dict[str, Span] = field(default_factory=dict)
    refresh_only: bool = False
    refresh: bool = True
    replace: tuple[Instance, ...] = ()
    targets: tuple[Target, ...] = ()


@dataclass(eq=False)
class RunFile:
    name: str
    declared: dict[str, Variable] = field(default_factory=dict)
    variables: Mapping[str, Attribute] = field(default_factory=dict)
    providers: dict[ProviderName, SuppliedProvider] = field(default_factory=dict)
    overrides: dict[Target, Canned] = field(default_factory=dict)
    runs: list[RunBlock] = field(default_factory=list)
    """OpenTofu lets two share a name. A reference then means the latest that has finished."""


def read_run_file(files: Files, name: str, warn: Warn) -> RunFile:
    parts = _FILE.read(parse_file(files.read(name)))
    file, problems = RunFile(name, variables=_variables(parts)), Problems()
    settings = parts.one("test")
    parallel = _TEST.read(settings.body).flag("parallel") if settings else False
    add_overrides(file.overrides, parts.blocks, warn)
    for block in parts.blocks:
        with problems.collect():
            _add_shared(file, block, files, warn)
    problems.raise_if_any()
    for block in parts.all("run"):
        with problems.collect():
            file.runs.append(_read_run(block, file, parallel, warn))
    problems.raise_if_any()
    return file


def _add_shared(file: RunFile, block: Block, files: Files, warn: Warn) -> None:
    if block.type == "variable":
        variable = read_variable(block)
        if first := file.declared.get(variable.name):
            what = f'Variable "{variable.name}"'
            raise duplicate("Duplicate variable declaration", what, first.block.header, block.header)
        file.declared[variable.name] = variable
    elif block.type in ("provider", "mock_provider"):
        supplied = (
            SuppliedProvider(read_provider(block, warn))
            if block.type == "provider"
            else read_mock_provider(block, files, warn)
        )
        name = supplied.block.name
        if other := file.providers.get(name):
            first_header = other.block.block.header
            raise duplicate("Duplicate provider block", f"Provider {name}", first_header, block.header)
        file.providers[name] = supplied


def _variables(parts: Parts) -> Mapping[str, Attribute]:
    block = parts.one("variables")
    return only_arguments(block.body) if block else {}


def _read_run(block: Block, file: RunFile, parallel: bool, warn: Warn) -> RunBlock:
    check_name(block.labels[0], "run block name", block.label_spans[0])
    parts = _RUN.read(block.body)
    run = RunBlock(block.labels[0], block.header, variables=_variables(parts))
    run.parallel = parts.flag("parallel", parallel)
    if "command" in parts:
        run.applies = read_keyword(parts["command"], ("apply", "plan"), warn) == "apply"
    if chosen := parts.one("module"):
        module = _MODULE.read(chosen.body)
        version = read_version(module["version"].expr) if "version" in module else ""
        run.module = ModuleChoice(module.text("source"), version, module["source"].expr.span)
    run.state_key = parts.text("state_key", run.module.source if run.module else "")
    if "providers" in parts:
        run.providers = {
            read_choice(key, warn).name: _supplied(file, value, warn)
            for key, value in as_map(parts["providers"].expr)
        }
    if options := parts.one("plan_options"):
        _read_plan_options(run, options, warn)
    add_overrides(run.overrides, parts.blocks, warn)
    run.assertions = [read_condition(rule) for rule in parts.all("assert")]
    run.expected_failures = {_checkable(item): item.span for item in _items(parts, "expect_failures")}
    return run


def _supplied(file: RunFile, expr: Expr, warn: Warn) -> SuppliedProvider:
    name = read_choice(expr, warn).name
    if name not in file.providers:
        hint = suggestion(str(name), map(str, file.providers))
        detail = f"{file.name} has no provider or mock_provider block for {name}.{hint}"
        raise error(f"Missing provider definition for {name}", detail, expr.span)
    return file.providers[name]


def _read_plan_options(run: RunBlock, block: Block, warn: Warn) -> None:
    parts = _PLAN_OPTIONS.read(block.body)
    if "mode" in parts:
        run.refresh_only = read_keyword(parts["mode"], ("normal", "refresh-only"), warn) != "normal"
    run.refresh = parts.flag("refresh", True)
    if run.refresh_only and not run.refresh:
        detail = "With refresh = false, a refresh-only plan would have nothing to do."
        raise error("Incompatible plan options", detail, block.header)
    run.targets = tuple(map(read_target, _items(parts, "target")))
    run.replace = tuple(map(_managed_instance, _items(parts, "replace")))


def _managed_instance(expr: Expr) -> Instance:
    module, resource, key = read_target(expr)
    if resource is None or resource.mode is not Mode.MANAGED:
        raise error("Invalid force-replace address", "Only a managed resource can be replaced.", expr.span)
    return Instance(module, resource, key)


def _checkable(expr: Expr) -> str:
    text = address_text(expr)
    root, _, name = text.partition(".")
    if root in ("var", "output", "check"):
        if name and not {".", "["} & set(name):
            return text
    elif root not in ("local", "module", "run", "path"):
        return str(read_target(expr))
    detail = f"{text} has no conditions. Name a variable, an output, a check, a resource or a data source."
    raise error("Invalid `expect_failures` reference", detail, expr.span)


def _items(parts: Parts, name: str) -> list[Expr]:
    return list(as_list(parts[name].expr)) if name in parts else []
