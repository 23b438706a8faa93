"""Whether an environment is run by an OpenTofu that has `lifecycle { enabled }`, which Terraform refuses.

trueup runs the code of both tools, so its own plan can't show that an edit would lock a colleague out. What
the other tools have left behind can: the lock file and the state name the registry of the one that wrote
them. Where nothing tells, the answer is no.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from trueup.base.addresses import DEFAULT_REGISTRY, OPENTOFU_REGISTRY
from trueup.base.diagnostics import TrueupError
from trueup.config.model import Module
from trueup.config.versions import Constraints, Version
from trueup.install.packages.lockfile import read_keeper, read_locks
from trueup.run.root import Root
from trueup.state.format.model import State
from trueup.version import STATE_TERRAFORM_VERSION

_FIRST = Version(1, 11)


def uses_enabled(module: Module) -> bool:
    """Whether a module has the argument already, so that whatever runs it must know of it.

    One in a `.tofu` file shows nothing: that is how a module keeps it from Terraform.
    """
    repetitions = [block.repetition for block in module.resources.values()]
    repetitions += [call.repetition for call in module.calls.values()]
    files = (repetition.enabled.span.source.name for repetition in repetitions if repetition.enabled)
    return any(name.endswith((".tf", ".tf.json")) for name in files)


def takes_enabled(root: Root, home: Path, states: Callable[[], Iterable[State]]) -> bool:
    """`home` is the folder of the lock file. The states are read only if the files don't settle it."""
    try:
        if uses_enabled(root.module):
            return True
        workdir = replace(root.workdir, root=home)
        locks = read_locks(workdir)
        keeper = read_keeper(workdir, locks)
        hosts = set() if keeper.is_trueup else {keeper.host, *(address.host for address in locks)}
        if DEFAULT_REGISTRY in hosts:
            return False
        is_opentofu, is_recent = OPENTOFU_REGISTRY in hosts, _rules_out_older(root.module)
        if is_opentofu and is_recent:
            return True
        used = [state for state in states() if state.objects]
    except TrueupError:
        return False
    return bool(used) and all(
        (state.registry == OPENTOFU_REGISTRY or (is_opentofu and state.registry is None))
        and (is_recent or _has_recent_writer(state))
        for state in used
    )


def stored_states(root: Root, in_every_workspace: bool = False) -> list[State]:
    """Another environment's, read with this run's credentials. Raises if they don't reach it."""
    with root.with_any_backend() as opened:
        names = opened.storage.workspaces() if in_every_workspace else [opened.workspace]
        return [opened.storage.store(name).read() for name in names]


def _rules_out_older(module: Module) -> bool:
    required = Constraints()
    for text, _ in (*module.required_versions, *module.opentofu_versions):
        required &= Constraints.parse(text, for_provider=False)
    return not required.allows_a_release(Version(1, 0), Version(1, _FIRST.minor - 1))


def _has_recent_writer(state: State) -> bool:
    """trueup keeps the registry that a state names, but not the version."""
    version = Version.read(state.writer)
    return version is not None and version >= _FIRST and state.writer != STATE_TERRAFORM_VERSION
