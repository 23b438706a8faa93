"""The other roots of a project, for a command that runs in only one of them."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from trueup.base.diagnostics import TrueupError, warning
from trueup.drift.elsewhere import Elsewhere
from trueup.repository.environments import Environment, find_environments
from trueup.repository.opening import environment_root
from trueup.repository.project import Checkout, project_top
from trueup.repository.terragrunt.renderings import Renderings
from trueup.run.other_units import backend_root, without_inputs
from trueup.run.request import RunRequest
from trueup.run.root import Root
from trueup.run.terragrunt.files import TerragruntFiles
from trueup.run.terragrunt.rendering import Rendering
from trueup.state.access.settings import read_body
from trueup.state.backends.choice import BackendChoice, backend_module
from trueup.state.format.file import decode_state
from trueup.state.format.model import State
from trueup.values.json import to_plain

if TYPE_CHECKING:
    from trueup.drift.survey import SurveyOptions
    from trueup.stacks.jobs import Site

_READ_AT_ONCE = 8


def neighbours(root: Root, stack_top: Path | None = None) -> tuple[Checkout, list[Environment]]:
    """The units of every other folder. Each is in its selected workspace, or in those that it lists."""
    env = {name: text for name, text in root.workdir.env.items() if name != "TF_WORKSPACE"}
    if os.path.isabs(env.get("TF_DATA_DIR", "")):
        del env["TF_DATA_DIR"]
    top = project_top(root)
    if stack_top and top.is_relative_to(stack_top):
        top = stack_top
    try:
        units = (
            find_environments(replace(root.workdir, root=top, env=env)) if top != root.workdir.root else []
        )
    except TrueupError as problem:
        root.warn(warning("The other roots were not looked at", str(problem)))
        units = []
    return Checkout(top, env), [unit for unit in units if top / unit.folder != root.workdir.root]


def roots_elsewhere(
    root: Root, stack_top: Path | None = None, workspace: str | None = None, with_states: bool = True
) -> Elsewhere:
    """The other roots' backends, and their states with those of the other workspaces. It installs nothing."""
    checkout, units = neighbours(root, stack_top)
    others, backends, unread = list[tuple[str, Root]](), list[BackendChoice](), dict[str, str]()
    for unit in units:
        with _noting_failure(unread, unit.folder):
            other = environment_root(unit, checkout, RunRequest(confirmed_workspace=workspace))
            if partial_backend := _written_backend(other):
                backends.append(partial_backend)
            other = other.with_any_backend()
            backends.append(other.backend)
            others.append((unit.folder, other))
    for folder, rendering in _other_units(root, checkout).items():
        with _noting_failure(unread, folder):
            other = backend_root(rendering, without_inputs(checkout.env)).with_any_backend()
            backends.append(other.backend)
            others.append((folder, other))
    if not with_states:
        return Elsewhere(backends=tuple(backends))
    states: dict[str, State] = {}
    own = root.store.state_file.identity()
    with _noting_failure(unread, "this root"):
        states |= workspace_states(root, own)
    for start in range(0, len(others), _READ_AT_ONCE):
        states |= _read_together(others[start : start + _READ_AT_ONCE], own, unread)
    if unread:
        lines = "".join(f"\n  - {folder}: {summary}" for folder, summary in sorted(unread.items()))
        detail = f"What these roots manage may be reported as drift:{lines}"
        root.warn(warning("Some other states could not be read", detail))
    return Elsewhere(tuple(states.values()), tuple(backends))


def _other_units(root: Root, checkout: Checkout) -> dict[str, Rendering | None]:
    """The repository's other Terragrunt units, by folder."""
    own = root.code.folder.unit
    files = own.files if own else TerragruntFiles(checkout.top)
    folders = [folder for folder in files.units if folder != root.code.folder.home]
    renderings = Renderings(files, without_inputs(checkout.env)).of_all({}) if folders else {}
    return {os.path.relpath(folder, checkout.top): renderings.get(folder) for folder in folders}


def survey_options(site: Site) -> SurveyOptions:
    """How a job looks for drift in its root, as one of many."""
    from trueup.drift.survey import SurveyOptions

    top, request, handed = site.checkout.top, site.job.request, site.job.elsewhere
    return SurveyOptions(
        unmanaged=request.unmanaged,
        types=request.unmanaged_types,
        is_one_of_many=True,
        elsewhere=tuple(decode_state(data, "another root's state") for data in handed),
        # Only a search for unmanaged objects is sure to need the other states, and may be handed them.
        read_elsewhere=lambda own: roots_elsewhere(own, top, request.workspace, with_states=not handed),
    )


def seen_from_top(site: Site) -> Root:
    """The root for the commands in a report, which are for someone at the top of the stack."""
    root = site.root
    workdir = replace(root.workdir, cwd=site.checkout.top)
    seen = Root(workdir, replace(root.request, chosen_workspace=root.workspace))
    seen.code.folder.unit = root.code.folder.unit  # So that Terragrunt renders it only once.
    return seen


def workspace_states(root: Root, skipped: str | None = None) -> dict[str, State]:
    """The state of each workspace, by its identity. `skipped` is the identity of one to leave unread."""
    stores = {
        store.state_file.identity(): store for store in map(root.storage.store, root.storage.workspaces())
    }
    return {
        identity: store.read(with_unsettled=False)
        for identity, store in stores.items()
        if identity != skipped
    }


def _read_together(
    roots: Sequence[tuple[str, Root]], skipped: str, unread: dict[str, str]
) -> dict[str, State]:
    """A remote state takes several requests, so the roots wait for theirs side by side."""
    states: dict[str, State] = {}
    with ExitStack() as opened, ThreadPoolExecutor(len(roots)) as threads:
        readings = []
        for folder, root in roots:
            with _noting_failure(unread, folder):
                # They connect in turn, since that may load a library that they share.
                _ = opened.enter_context(root).storage
                # The context holds the run's secrets, which a state adds to.
                readings.append((folder, threads.submit(copy_context().run, workspace_states, root, skipped)))
        for folder, reading in readings:
            with _noting_failure(unread, folder):
                states |= reading.result()
    return states


@contextmanager
def _noting_failure(unread: dict[str, str], name: str) -> Iterator[None]:
    try:
        yield
    except TrueupError as problem:
        unread[name] = problem.diagnostics[0].summary


def _written_backend(root: Root) -> BackendChoice | None:
    """What a root's block says of its backend, which may leave settings to `-backend-config`."""
    declared = root.module.backend
    if declared is None:
        return None
    try:
        given = read_body(declared.body, backend_module(declared.type).SCHEMA, root.code.scope)
    except TrueupError:
        return None
    return BackendChoice(declared.type, {name: to_plain(value) for name, value in given.items()})
