"""What `init` does: modules, then the backend, then the providers that the code and the state need."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from trueup.base.diagnostics import Severity, TrueupError
from trueup.config.loading.folder import module_file_names
from trueup.config.loading.load import load_config
from trueup.config.tests.suite import Suite
from trueup.install.events import Report
from trueup.install.modules.installer import ModuleInstaller
from trueup.install.providers.installer import InstallOptions, install_providers
from trueup.run.hosts import hosts_of, service_host
from trueup.run.plugins import state_requirements
from trueup.run.root import Root
from trueup.state.format.model import State
from trueup.state.setup.init import BackendOptions, init_backend
from trueup.state.setup.migration import Dialog


@dataclass(frozen=True)
class InitOptions:
    backend: BackendOptions | None = field(default_factory=BackendOptions)
    """None leaves the backend as it is."""
    install: InstallOptions = field(default_factory=InstallOptions)
    get_modules: bool = True


def initialize(
    root: Root,
    options: InitOptions,
    report: Report = lambda line: None,
    stage: Callable[[str], None] = lambda name: None,
    ask: Callable[[str], str] | None = None,
) -> bool:
    """False if the folder has no configuration. `stage` is told `backend`, `modules` and `providers`."""
    if not module_file_names(root.files, "."):
        return False
    backend = None
    if options.backend:
        block = root.module.backend
        stage("backend")
        config = (*(root.code.stated_backend_config or ()), *options.backend.config)
        settings = options.backend._replace(config=config, locking=root.locking)
        dialog = Dialog(report, root.warn, ask)
        backend = init_backend(root.workdir, block, root.code.scope, settings, dialog, root.encryption)
    if options.get_modules and root.module.calls:
        stage("modules")
    suite = install_modules(root, options.install.upgrade, report) if options.get_modules else root.code.suite
    stage("providers")
    # Setting the backend up may have selected another workspace.
    requirements = state_requirements(_readable_state(root.reread().with_request(chosen_backend=backend)))
    install = replace(options.install, hosts=hosts_of(root, suite.root))
    install_providers(root.workdir, requirements | suite.requirements(), install, report)
    return True


def install_modules(root: Root, upgrade: bool, report: Report) -> Suite:
    installer = ModuleInstaller(root.workdir, upgrade, report, service_host(root))
    try:
        config = load_config(root.files, root.code.inputs, installer.locate, root.warn, root.workspace)
        return root.code.load_suite(config, installer.locate)
    finally:
        installer.save()


def _readable_state(root: Root) -> State:
    """A damaged state mustn't stop `init`, since recovering it needs a folder that is initialized."""
    with root:
        try:
            return root.store.read()
        except TrueupError as problem:
            if root.request.chosen_backend:
                for diagnostic in problem.diagnostics:
                    root.warn(replace(diagnostic, severity=Severity.WARNING))
            return State()
