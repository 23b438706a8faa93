"""Other units as roots to look at, made from their renderings. Nothing is copied or run for them."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from trueup.base.diagnostics import error
from trueup.base.workdir import Workdir
from trueup.hcl.writing.write import value_source
from trueup.run.request import RunRequest
from trueup.run.root import Root
from trueup.run.terragrunt.arguments import variable_flags
from trueup.run.terragrunt.rendering import Edits, Rendering, escaped, is_marked, variable_text
from trueup.state.backends.choice import backend_module
from trueup.values import json
from trueup.values.value import ANYTHING

_LARGEST_FILE = 1 << 20


def without_inputs(env: Mapping[str, str]) -> dict[str, str]:
    """This run's environment, less what Terragrunt put there for this run's unit."""
    own = "TF_VAR_", "TF_WORKSPACE", "TF_DATA_DIR"
    return {name: text for name, text in env.items() if not name.startswith(own)}


def rendered_root(rendering: Rendering, env: Mapping[str, str], edits: Edits) -> Root:
    """A unit's root, at its local source or else its own folder. An input from outside is unknown."""
    folder = rendering.code_folder or rendering.folder
    words, added = rendering.extra_arguments("plan")
    given = {name: data for name, data in rendering.inputs.items() if data is not None}
    unknown = {name for name, data in given.items() if is_marked(data) or not rendering.is_true}
    variables = {f"TF_VAR_{name}": variable_text(escaped(data)) for name, data in given.items()}
    request = RunRequest(variable_flags(words), dict.fromkeys(unknown, ANYTHING))
    root = Root(Workdir(folder, {**env, **variables, **added}, folder), request)
    overlay = {
        name: text for path, text in edits.items() for name in (str(path), os.path.relpath(path, folder))
    }
    overlay |= _own_files(rendering.folder, edits)
    for block in rendering.generated.values():
        is_kept = block["if_exists"] == "skip" and (
            block["path"] in overlay or (folder / block["path"]).exists()
        )
        if not (block["disable"] or is_kept):
            overlay[block["path"]] = block["contents"]
    return root.with_code(root.code.edited(overlay))


def backend_root(rendering: Rendering | None, env: Mapping[str, str]) -> Root:
    """A root that has only the unit's backend, for reading its state."""
    if not rendering:
        raise error("Terragrunt can't render it")
    remote, root = rendering.settings.get("remote_state"), rendered_root(rendering, env, {})
    if not rendering.is_true or is_marked(remote):
        raise error("Its backend rests on a program or on credentials")
    if not remote:
        if not root.module.backend or is_marked(root.module.backend.block.span.text):
            raise error("Its backend is not known outside Terragrunt's copy")
        return root
    # The other settings tell Terragrunt how to make the bucket.
    shape = backend_module(remote["backend"]).SCHEMA
    settings = {name: data for name, data in remote["config"].items() if name in shape.attributes}
    lines = "".join(f"{name} = {value_source(json.from_plain(data))}\n" for name, data in settings.items())
    overlay = dict.fromkeys([*root.code.overlay, *root.files.names(".")], "")
    overlay = {name: "{}" if name.endswith(".json") else "" for name in overlay if ".tfvars" not in name}
    overlay["backend.tf"] = f'terraform {{\nbackend "{remote["backend"]}" {{\n{lines}}}\n}}\n'
    return root.with_code(root.code.edited(overlay))


def _own_files(unit: Path, edits: Edits) -> Iterator[tuple[str, str]]:
    """The files beside a unit's own, which Terragrunt lays over the source."""
    for path in sorted({*unit.iterdir(), *(path for path in edits if path.parent == unit)}):
        if (real := Path(os.path.realpath(path))) in edits:
            yield path.name, edits[real]
        elif path.name[0] != "." and ".tfstate" not in path.name:
            with suppress(OSError, UnicodeError):
                if path.is_file() and path.stat().st_size <= _LARGEST_FILE:
                    yield path.name, path.read_bytes().decode()
