"""Which backend a folder uses: decided by `init`, and checked by every other command."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from trueup.base.diagnostics import TrueupError, error, errors_at, warning
from trueup.base.workdir import Workdir
from trueup.hcl.evaluation.scope import Scope
from trueup.hcl.syntax.tree import Block, Body
from trueup.state.access.clock import Clock
from trueup.state.access.settings import complete, plain_settings, read_body, read_flags
from trueup.state.backend import DEFAULT_WORKSPACE
from trueup.state.backends.choice import BackendChoice, backend_module
from trueup.state.encryption.cipher import Encryption
from trueup.state.locks.lease import LockOptions
from trueup.state.setup.migration import Dialog, Migration
from trueup.state.setup.saved_backend import SavedBackend, clear_saved, read_saved, write_saved
from trueup.state.setup.storage import OpenBackend
from trueup.state.setup.workspaces import select_workspace, selected_workspace


class Declaration(Protocol):
    """A root module's `backend` or `cloud` block."""

    type: str
    block: Block
    body: Body


class BackendOptions(NamedTuple):
    config: tuple[str, ...] = ()
    """The `-backend-config` flags."""
    reconfigure: bool = False
    migrate: bool = False
    force_copy: bool = False
    locking: LockOptions = LockOptions()


def current_backend(
    saved: SavedBackend | None, declared: Declaration | None, scope: Scope | None
) -> BackendChoice:
    """The backend that `init` recorded, once the code is seen to declare the same one."""
    if declared is None:
        if saved:
            raise _needs_init(f'Unsetting the previously set backend "{saved.type}"')
        return BackendChoice()
    module = backend_module(declared.type, declared.block.header)
    block = complete(read_body(declared.body, module.SCHEMA, scope), module.SCHEMA)
    if saved is None:
        raise _needs_init(f'Initial configuration of the requested backend "{declared.type}"')
    if saved.type != declared.type:
        raise _needs_init(f'Backend type changed from "{saved.type}" to "{declared.type}"')
    if saved.settings(module.SCHEMA) != block and not saved.was_made_from(block, module):
        raise _needs_init("Backend configuration block has changed")
    return _choice(saved)


def configured_backend(
    workdir: Workdir, declared: Declaration | None, scope: Scope | None, config: Sequence[str]
) -> BackendChoice:
    """The backend that `init` would record for these `-backend-config` flags. Nothing is recorded."""
    if declared is None:
        raise error(
            "Missing backend configuration",
            "The environment has a backend_config, but its root has no backend block. "
            'Add one, such as backend "local" {}.',
        )
    shape = backend_module(declared.type, declared.block.header).SCHEMA
    given = read_body(declared.body, shape, scope) | read_flags(workdir, config, shape, scope)
    return BackendChoice(declared.type, plain_settings(complete(given, shape), shape, declared.block.header))


def init_backend(
    workdir: Workdir,
    declared: Declaration | None,
    scope: Scope | None,
    options: BackendOptions,
    dialog: Dialog,
    encryption: Encryption | None = None,
) -> BackendChoice:
    if options.reconfigure and options.migrate:
        raise error(
            "Invalid init options", "-migrate-state copies the state and -reconfigure doesn't. Choose one."
        )
    saved = None if options.reconfigure else read_saved(workdir)
    if declared is None:
        _unset(workdir, saved, options, dialog, encryption)
        return BackendChoice()
    module = backend_module(declared.type, declared.block.header)
    given = read_body(declared.body, module.SCHEMA, scope)
    block = complete(given, module.SCHEMA)
    settings = complete(given | read_flags(workdir, options.config, module.SCHEMA, scope), module.SCHEMA)
    same_type = saved is not None and saved.type == declared.type
    unedited = saved is not None and same_type and saved.was_made_from(block, module)
    if saved and unedited and not options.config:
        settings = saved.settings(module.SCHEMA)
    unchanged = saved is not None and same_type and saved.settings(module.SCHEMA) == settings
    if saved and not unchanged:
        _check_consent(options, saved.type, declared.type)
    choice = BackendChoice(declared.type, plain_settings(settings, module.SCHEMA, declared.block.header))
    with errors_at(declared.block.header):
        storage = OpenBackend(workdir, choice, encryption)
    with storage:
        with errors_at(declared.block.header):
            Clock().retry(storage.backend.prepare)
        if not unchanged:
            _migrate(workdir, saved, storage, options, dialog, encryption)
        existing = storage.workspaces()
    if not (unchanged and unedited):
        write_saved(workdir, declared.type, block, settings, module)
    if not unchanged:
        dialog.say(
            f'\nSuccessfully configured the backend "{declared.type}"! trueup will automatically\n'
            "use this backend unless the backend configuration changes."
        )
    _settle_workspace(workdir, existing, dialog)
    return choice


def _choice(saved: SavedBackend) -> BackendChoice:
    block = backend_module(saved.type).SCHEMA
    return BackendChoice(saved.type, plain_settings(saved.settings(block), block))


def _unset(
    workdir: Workdir,
    saved: SavedBackend | None,
    options: BackendOptions,
    dialog: Dialog,
    encryption: Encryption | None,
) -> None:
    if any(options.config):
        dialog.warn(
            warning(
                "Missing backend configuration",
                '-backend-config has no effect without a backend block. Add one, such as backend "local" {}.',
            )
        )
    if saved:
        _check_consent(options, saved.type, "local")
        with OpenBackend(workdir, BackendChoice(), encryption) as storage:
            _migrate(workdir, saved, storage, options, dialog, encryption)
        dialog.say(f'\nSuccessfully unset the backend "{saved.type}". trueup will now operate locally.')
    if saved or options.reconfigure:
        clear_saved(workdir)


def _check_consent(options: BackendOptions, old_type: str, new_type: str) -> None:
    # The peers ask for no flag where the cloud block is involved, and the migration still asks for a "yes".
    if not (options.migrate or options.force_copy or "cloud" in (old_type, new_type)):
        raise error(
            "Backend configuration changed",
            'This folder was set up with another backend. Run "trueup init -migrate-state" to '
            'copy the state to the new one, or "trueup init -reconfigure" to use the new one as it is.',
        )


def _migrate(
    workdir: Workdir,
    saved: SavedBackend | None,
    target: OpenBackend,
    options: BackendOptions,
    dialog: Dialog,
    encryption: Encryption | None,
) -> None:
    with OpenBackend(workdir, _choice(saved) if saved else BackendChoice(), encryption) as source:
        Migration(source, target, dialog, options.locking, options.force_copy, first=saved is None).run(
            workdir
        )


def _settle_workspace(workdir: Workdir, existing: list[str], dialog: Dialog) -> None:
    selected = selected_workspace(workdir)
    if not existing or selected in existing:
        return
    by_variable = bool(workdir.env.get("TF_WORKSPACE"))
    # Any other guess could send the next apply to another environment's state.
    answer = existing[0] if len(existing) == 1 and selected == DEFAULT_WORKSPACE and not by_variable else None
    if answer is None and dialog.ask and not by_variable:
        names = "\n".join(f"  {name}" for name in existing)
        answer = dialog.ask(
            f'The selected workspace, "{selected}", does not exist. Enter one of these:\n{names}'
        )
    if answer is None or answer not in existing:
        raise error(
            f'Currently selected workspace "{selected}" does not exist',
            f'The backend has: {", ".join(existing)}. Choose one with "trueup workspace select", '
            'or make it with "trueup workspace new".',
        )
    select_workspace(workdir, answer)


def _needs_init(reason: str) -> TrueupError:
    return error(
        'Backend initialization required, please run "trueup init"',
        f'Reason: {reason}\n\nRun "trueup init". If the backend has changed, add -migrate-state to copy the '
        "state to it, or -reconfigure to use it as it is. The state has not been touched.",
    )
