"""The secrets that reach a Terragrunt unit from its dependencies, whose outputs lose their marks."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from trueup.base.diagnostics import TrueupError, error
from trueup.repository.opening import with_any_backend
from trueup.repository.terragrunt.others import backend_root, without_inputs
from trueup.run.root import Root
from trueup.run.terragrunt.rendering import Rendering, is_marked, render_other
from trueup.run.terragrunt.unit import Unit
from trueup.secrets.appearance import strings_in
from trueup.secrets.known import current, own_secrets
from trueup.secrets.learning import learn_declared, learn_texts
from trueup.values.value import Value


def learn_dependencies(root: Root, unit: Unit, variables: Mapping[str, Any]) -> None:
    """Tell the run the sensitive outputs of the unit's dependencies. `variables` are as plain data.

    Only a dependency's state says which those are. If one can't be read, all that came from outside counts.
    """
    if not unit.files.mention("dependency"):
        return
    try:
        rendering = unit.rendering()
    except TrueupError:
        return  # Nothing says which inputs came from outside, and no edit is made to such a unit's files.
    if not (passed := list(_from_outside(variables, rendering.inputs))):
        return
    try:
        for folder in _dependency_folders(rendering):
            for output in _sensitive_outputs(unit, folder, without_inputs(root.workdir.env)):
                learn_declared(output)
    except TrueupError:
        learn_texts(current(), passed, with_pieces=True)


def _from_outside(given: Any, rendered: Any) -> Iterator[str]:
    """The texts of a real value that stand where its rendering has a mark."""
    if isinstance(given, Mapping) and isinstance(rendered, Mapping):
        # A mark among the keys stands for a whole map that was merged in.
        is_open = is_marked(list(rendered))
        for key, item in given.items():
            if key in rendered:
                yield from _from_outside(item, rendered[key])
            elif is_open:
                yield from strings_in(item)
    elif is_marked(rendered):
        yield from strings_in(given)


def _dependency_folders(rendering: Rendering) -> set[Path]:
    paths = [path for probe in rendering.probes.values() for path in probe["dependencies"]]
    if not paths or not all(isinstance(path, str) for path in paths):
        raise error("The unit's dependencies are not known")
    return {Path(os.path.realpath(rendering.folder / path)) for path in paths}


def _sensitive_outputs(unit: Unit, folder: Path, env: Mapping[str, str]) -> list[Value]:
    # Only the outputs reach this run, so the dependency's other secrets are none of its business.
    with (
        own_secrets(),
        with_any_backend(backend_root(render_other(unit.files, folder, env, {}), env)) as other,
    ):
        state = other.store.read()
    if not state.lineage:
        raise error("The dependency's state was not found")
    return [value for value in state.outputs.values() if value.deep_marks]
