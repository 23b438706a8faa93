"""The secrets that reach a Terragrunt unit from its dependencies, whose outputs lose their marks.

Only a dependency's state says which of its outputs are sensitive. It may be out of reach, as when it
needs other credentials. A drift check, whose findings go to chat channels and into code, then
hides all that came from outside. A plan, which a person must be able to review, hides what looks secret.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from trueup.base.diagnostics import TrueupError, error
from trueup.run.other_units import backend_root, without_inputs
from trueup.run.root import Root
from trueup.run.terragrunt.rendering import Rendering, is_marked, render_other, render_unit
from trueup.run.terragrunt.unit import Unit
from trueup.secrets.appearance import strings_in, suspects
from trueup.secrets.known import current, own_secrets
from trueup.secrets.learning import learn_declared, learn_texts
from trueup.secrets.texts import texts_in
from trueup.values.value import Value, string


def learn_for_plan(root: Root, unit: Unit) -> set[str]:
    """Tell the run the sensitive outputs, and return their texts."""
    outputs, has_unread = list[Value](), False
    for folder in set(unit.traced.dependencies):
        try:
            outputs += _sensitive_outputs(root, unit, folder)
        except TrueupError:
            has_unread = True
    if has_unread:
        inputs = {name: text for name, text in root.workdir.env.items() if name.startswith("TF_VAR_")}
        outputs += map(string, suspects(inputs))
    for output in outputs:
        learn_declared(output)
    return {text for output in outputs for text in texts_in(output)}


def learn_for_drift(root: Root, unit: Unit, variables: Mapping[str, Any]) -> None:
    """Tell the run the sensitive outputs. `variables` are as plain data."""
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
            for output in _sensitive_outputs(root, unit, folder):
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
    return {rendering.folder / path for path in paths}


def _sensitive_outputs(root: Root, unit: Unit, folder: Path | None) -> list[Value]:
    if folder is None:
        raise error("The dependency's folder is not known")
    folder = Path(os.path.realpath(folder))
    if folder not in unit.sensitive_outputs:
        unit.sensitive_outputs[folder] = None
        # Only the outputs reach this run, so the dependency's other secrets are none of its business.
        with own_secrets(), _backend_of(unit, folder, without_inputs(root.workdir.env)) as other:
            state = other.store.read()
        if state.lineage:
            unit.sensitive_outputs[folder] = [value for value in state.outputs.values() if value.deep_marks]
    if (outputs := unit.sensitive_outputs[folder]) is None:
        raise error("The dependency's state can't be read")
    return outputs


def _backend_of(unit: Unit, folder: Path, env: Mapping[str, str]) -> Root:
    try:
        return backend_root(render_other(unit.files, folder, env, {}), env).with_any_backend()
    except TrueupError:
        # It may rest on its programs. Terragrunt has just run those for this unit, to get the outputs.
        return backend_root(render_unit(unit.files, folder, env, {}), env).with_any_backend()
