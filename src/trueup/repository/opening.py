"""An environment as a root that is ready to run: with its own variables, and initialized if it was not."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from trueup.base.diagnostics import Diagnostic, TrueupError, disk_errors
from trueup.base.workdir import Workdir
from trueup.config.loading.inputs import VariableFlag
from trueup.config.loading.requirements import provider_requirements
from trueup.engine.events import Listener, Notice
from trueup.install.events import Fetching
from trueup.install.providers.installed import installed_packages
from trueup.repository.environments import Environment
from trueup.repository.project import Checkout
from trueup.run.hosts import hosts_of
from trueup.run.plugins import state_requirements
from trueup.run.request import RunRequest
from trueup.run.root import Root
from trueup.state.backend import DEFAULT_WORKSPACE
from trueup.state.format.model import State
from trueup.state.setup.init import BackendOptions, configured_backend, init_backend
from trueup.state.setup.migration import Dialog

# These have no default workspace, so `init` selects one of their own.
_NAMED_WORKSPACES = ("cloud", "remote")


def environment_root(
    environment: Environment,
    checkout: Checkout,
    request: RunRequest | None = None,
    emit: Listener = lambda event: None,
) -> Root:
    """Open an environment as if a command ran in its folder. Nothing is installed.

    `request` is what the command says to every environment. Its files are named from the top, and a `-var`
    reaches only the roots that declare it.
    """
    request = request or RunRequest()
    folder = (checkout.top / environment.folder).resolve()

    def from_root(flag: VariableFlag) -> VariableFlag:
        is_moved = flag.kind == "var-file" and not os.path.isabs(flag.text)
        return flag._replace(text=os.path.relpath(checkout.top / flag.text, folder)) if is_moved else flag

    asked = replace(
        request,
        variable_flags=(),
        chosen_workspace=environment.workspace,
        may_create_workspace=environment.is_listed or not request.confirmed_workspace,
    )
    root = Root(Workdir(folder, checkout.env, folder), asked, emit)
    flags = list(request.variable_flags)
    if any(stated.name == environment.name for stated in root.settings.environments_of(folder)):
        asked = replace(asked, chosen_environment=environment.name)
        root = root.with_request(chosen_environment=environment.name)
    else:
        flags[:0] = (VariableFlag("var-file", name) for name in environment.var_files)
    module = root.module
    flags = [flag for flag in flags if flag.kind != "var" or flag.text.partition("=")[0] in module.variables]
    if module.backend and module.backend.type in _NAMED_WORKSPACES:
        if environment.workspace == DEFAULT_WORKSPACE:
            root = root.with_request(chosen_workspace=None)
        else:
            root = Root(
                Workdir(folder, {**checkout.env, "TF_WORKSPACE": environment.workspace}, folder), asked, emit
            )
    return root.with_request(variable_flags=list(map(from_root, flags))) if flags else root


def with_backend(root: Root, settings: tuple[str, ...] = ()) -> Root:
    """Nobody is there to ask, so a state is never migrated."""
    declared = root.module.backend
    if (stated := root.code.stated_backend_config) is not None:
        # The folder has one record of its backend, and may have many environments, so none is recorded.
        config = (*stated, *settings)
        return root.with_request(
            chosen_backend=configured_backend(root.workdir, declared, root.code.scope, config)
        )
    if not (settings and declared):
        with suppress(TrueupError):
            _ = root.backend
            return root
    options = BackendOptions(settings if declared else (), locking=root.locking)
    with _alone(root):
        dialog = Dialog(lambda line: None, root.warn, None)
        init_backend(root.workdir, declared, root.code.scope, options, dialog, root.encryption)
    return root.reread()


def with_modules(root: Root) -> Root:
    with suppress(TrueupError):
        _ = root.config
        return root
    from trueup.run.initialize import install_modules

    with _alone(root):
        install_modules(root.reread(), False, lambda news: _report(root, news))
    return root.reread()


def ensure_providers(root: Root) -> None:
    """Those of the code, and those that only the state still has."""
    stored = State()
    with suppress(TrueupError):  # The run itself says what is wrong with the state.
        stored = root.store.read()
    needed = state_requirements(stored) | provider_requirements(root.config)
    with suppress(TrueupError):
        installed_packages(root.workdir, needed, lambda warning: None)
        return
    from trueup.install.providers.installer import InstallOptions, install_providers
    from trueup.run.initialize import install_modules

    with _alone(root):
        # A lock file loses what is not asked for, and the root's tests may need more.
        tested = install_modules(root.reread(), False, lambda news: None).requirements()
        options = InstallOptions(hosts=hosts_of(root, root.config))
        install_providers(root.workdir, needed | tested, options, lambda news: _report(root, news))


def _report(root: Root, news: object) -> None:
    if isinstance(news, Diagnostic):
        root.warn(news)
    elif isinstance(news, Fetching):
        root.emit(Notice(news.removeprefix("- ")))


@contextmanager
def _alone(root: Root) -> Iterator[None]:
    """The workspaces of one root run side by side, and share its installed files."""
    with disk_errors("Failed to initialize the folder"):
        root.workdir.data_dir.mkdir(parents=True, exist_ok=True)
        file = (root.workdir.data_dir / "init.lock").open("w")
    with file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
