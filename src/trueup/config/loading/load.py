"""Loading one module, or the whole tree of modules that a root calls."""

from __future__ import annotations

import posixpath
from collections.abc import Callable

from msgspec.structs import replace

from trueup.base.diagnostics import Diagnostic, Problems, error, errors_at
from trueup.config.blocks.meta import Warn
from trueup.config.blocks.providers import evaluated_requirement
from trueup.config.files import Files
from trueup.config.loading.assembly import assemble
from trueup.config.loading.folder import parse_folder
from trueup.config.loading.inputs import Inputs
from trueup.config.loading.static import StaticScope, static_scope
from trueup.config.loading.wiring import check_arguments, check_child
from trueup.config.model import Config, Module, ModuleCall, ModuleRequest
from trueup.config.versions import Constraints
from trueup.secrets.known import current
from trueup.secrets.learning import learn_declared
from trueup.values.value import NULL

MAX_MODULE_DEPTH = 64
MAX_MODULE_CALLS = 20_000


def load_module(files: Files, folder: str, warn: Warn, queries: bool = False) -> Module:
    problems = Problems()
    parsed = parse_folder(files, folder, queries, problems)
    module = assemble(parsed, warn, problems)
    current().code.add([file.body.span.source for file in parsed], module.secret_variables)
    for name in module.secret_variables:
        learn_declared(module.variables[name].default or NULL)
    return module


def load_config(
    files: Files,
    inputs: Inputs,
    locate: Callable[[ModuleRequest], str],
    warn: Warn,
    workspace: str = "default",
    folder: str = ".",
    queries: bool = False,
) -> Config:
    """`locate` gives the root-relative folder of each call's module, local ones included."""
    root = Config(load_module(files, folder, warn, queries), folder)
    loader = _Loader(files, locate, warn)
    scope = static_scope(root.module, inputs, files.workdir, workspace, folder)
    _evaluate_requirements(root, scope)
    loader.load_children(root, scope)
    loader.problems.raise_if_any()
    check_arguments(root)
    return root


class _Loader:
    def __init__(self, files: Files, locate: Callable[[ModuleRequest], str], warn: Warn) -> None:
        self.files = files
        self.locate = locate
        self.problems = Problems()
        self._warn = warn
        self._warned: set[Diagnostic] = set()
        self._modules: dict[str, Module | None] = {}
        """By folder, with None for one whose errors are already reported."""
        self._calls = 0

    def load_children(self, parent: Config, scope: StaticScope) -> None:
        for name, call in parent.module.calls.items():
            # Past a limit, stop at once: carrying on with the other calls could take for ever.
            self._check_limits(parent, call)
            with self.problems.collect():
                if child := self._load_child(parent, call, scope):
                    _evaluate_requirements(child, scope.called(call, child.module, child.folder))
                    parent.children[name] = child
                    check_child(child, self._warn_once)
            if child := parent.children.get(name):
                self.load_children(child, scope.called(call, child.module, child.folder))

    def _check_limits(self, parent: Config, call: ModuleCall) -> None:
        self._calls += 1
        if len(parent.path) >= MAX_MODULE_DEPTH:
            detail = f"Modules may nest {MAX_MODULE_DEPTH} deep. Check whether this one calls itself."
            raise error("Modules nested too deeply", detail, call.block.header)
        if self._calls > MAX_MODULE_CALLS:
            detail = f"A root may lead to {MAX_MODULE_CALLS:,} module calls. Use for_each, or split the root."
            raise error("Too many module calls", detail, call.block.header)

    def _load_child(self, parent: Config, call: ModuleCall, scope: StaticScope) -> Config | None:
        path = (*parent.path, call.name)
        source, version = _source_and_version(call, scope)
        request = ModuleRequest(path, source, version, parent.folder, call.block.header, call.source.span)
        with errors_at(call.block.header):
            folder = posixpath.normpath(self.locate(request))
            if folder not in self._modules:
                self.files.names(folder)  # A folder that can't be read is the call's fault.
        self.files.module_folders[".".join(path)] = folder
        if folder not in self._modules:
            self._modules[folder] = None
            self._modules[folder] = load_module(self.files, folder, self._warn_once)
        module = self._modules[folder]
        return Config(module, folder, path, source, version, call, parent) if module else None

    def _warn_once(self, diagnostic: Diagnostic) -> None:
        if diagnostic not in self._warned:
            self._warned.add(diagnostic)
            self._warn(diagnostic)


def _evaluate_requirements(config: Config, scope: StaticScope) -> None:
    """Two calls of one folder may give it different providers, so each gets its own copy of the module."""
    required = config.module.required_providers
    if any(requirement.expressions for requirement in required.values()):
        evaluated = {name: evaluated_requirement(written, scope.text) for name, written in required.items()}
        config.module = replace(config.module, required_providers=evaluated)


def _source_and_version(call: ModuleCall, scope: StaticScope) -> tuple[str, str]:
    source = scope.text(call.source, "module source")
    if not source:
        detail = 'Give the module\'s source, such as "./modules/network".'
        raise error("Invalid module source address", detail, call.source.span)
    if call.version is None:
        return source, ""
    version = scope.text(call.version, "module version")
    with errors_at(call.version.span):
        Constraints.parse(version)
    if version and source.startswith(("./", "../", ".\\", "..\\")):
        detail = "Only a module from a registry has versions. Remove the version argument."
        raise error("Invalid registry module source address", detail, call.source.span)
    return source, version
