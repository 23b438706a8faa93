"""The other roots of a project, for a command that runs in only one of them."""

from __future__ import annotations

import os
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from trueup.base.diagnostics import TrueupError, warning
from trueup.run.root import Root
from trueup.stacks.jobs import Checkout, Request
from trueup.stacks.opening import unit_root
from trueup.stacks.units import Unit, find_units
from trueup.state.access.settings import complete, plain_settings, read_body
from trueup.state.backends.choice import BackendChoice, backend_module
from trueup.state.format.model import State


def project_top(root: Root) -> Path:
    """The repository's top, or else the highest of the settings' folders and the one that `-chdir` left."""
    folder = root.workdir.root
    above = (folder, *folder.parents)
    if repository := next((each for each in above if (each / ".git").exists()), None):
        return repository
    known = {root.workdir.cwd.resolve(), *(file.path.parent for file in root.settings.files)} - {
        Path(folder.anchor)
    }
    return next((each for each in reversed(above) if each in known), folder)


def neighbours(root: Root, stack_top: Path | None = None) -> tuple[Checkout, list[Unit]]:
    """The units of every other folder. Each is in its selected workspace, or in those that it lists."""
    env = {name: text for name, text in root.workdir.env.items() if name != "TF_WORKSPACE"}
    if os.path.isabs(env.get("TF_DATA_DIR", "")):
        del env["TF_DATA_DIR"]
    top = project_top(root)
    if stack_top and top.is_relative_to(stack_top):
        top = stack_top
    try:
        units = find_units(replace(root.workdir, root=top, env=env)) if top != root.workdir.root else []
    except TrueupError as problem:
        root.warn(warning("The other roots were not looked at", str(problem)))
        units = []
    return Checkout(top, env), [unit for unit in units if top / unit.folder != root.workdir.root]


def states_elsewhere(
    root: Root, stack_top: Path | None = None, request: Request | None = None
) -> tuple[State, ...]:
    """Those of the other roots and of the other workspaces. Nothing is installed or written."""
    checkout, units = neighbours(root, stack_top)
    states: dict[str, State] = {}
    unread = {}
    for name, unit in {"this root": None, **{unit.folder: unit for unit in units}}.items():
        try:
            other = unit and _with_any_backend(
                unit_root(unit, request or Request(), checkout, lambda event: None)
            )
            with other or nullcontext(root) as opened:
                states |= workspace_states(opened)
        except TrueupError as problem:
            unread[name] = problem.diagnostics[0].summary
    states.pop(root.store.state_file.identity(), None)
    if unread:
        lines = "".join(f"\n  - {folder}: {summary}" for folder, summary in unread.items())
        detail = f"What these roots manage may be reported as drift:{lines}"
        root.warn(warning("Some other states could not be read", detail))
    return tuple(states.values())


def workspace_states(root: Root) -> dict[str, State]:
    """The state of each workspace, by its identity."""
    stores = map(root.storage.store, root.storage.workspaces())
    return {store.state_file.identity(): store.read() for store in stores}


def _with_any_backend(root: Root) -> Root:
    """A folder that was never initialized has the backend that its block says."""
    declared = root.module.backend
    if declared is None or root.code.folder.saved_backend:
        return root
    shape = backend_module(declared.type, declared.block.header).SCHEMA
    settings = plain_settings(complete(read_body(declared.body, shape, root.code.scope), shape), shape)
    return root.with_request(chosen_backend=BackendChoice(declared.type, settings))
