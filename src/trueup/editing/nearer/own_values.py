"""Where one environment can give a variable of its root a value of its own."""

from __future__ import annotations

import json
import posixpath
from dataclasses import dataclass
from typing import Protocol

from trueup.base.diagnostics import Span
from trueup.editing.origins.unit_inputs import add_inputs, unit_file_name
from trueup.editing.origins.writing import item_code
from trueup.editing.rewrite import Rewrite
from trueup.hcl.syntax.json import parse_json_expression
from trueup.hcl.syntax.tree import ObjectExpr
from trueup.run.root import Root
from trueup.values.json import to_plain
from trueup.values.value import Value

_AUTOMATIC_FILE = "terraform.tfvars"


class Setting(Protocol):
    """A place that gives values to a root's variables. It must be hashable."""

    @property
    def file(self) -> str: ...

    def write(self, rewrite: Rewrite, name: str, value: Value) -> None:
        """Set a variable that is not set here yet. Raises ValueError if that can't be done."""


@dataclass(frozen=True)
class VariablesFile:
    file: str

    def write(self, rewrite: Rewrite, name: str, value: Value) -> None:
        if not self.file.endswith(".json"):
            source, body = rewrite.parsed(self.file)
            rewrite.editor(source).set_attribute(body, name, item_code(value, body.span))
            return
        source = rewrite.root.files.peek(self.file)
        document = parse_json_expression(source)
        if not isinstance(document, ObjectExpr) or not document.items:
            raise ValueError(f"{self.file} has no value beside which to write another")
        key, last = document.items[-1]
        before = source.text[: key.span.start]
        gap = before[len(before.rstrip()) :] or " "
        item = f"{json.dumps(name)}: {json.dumps(to_plain(value), ensure_ascii=False, default=float)}"
        rewrite.splice(Span(source, last.span.end, last.span.end), f",{gap}{item}")


@dataclass(frozen=True)
class UnitInputs:
    """The `inputs` of a Terragrunt unit's own file."""

    file: str

    def write(self, rewrite: Rewrite, name: str, value: Value) -> None:
        add_inputs(rewrite, {name: value})


def own_settings(root: Root, name: str) -> list[Setting]:
    """The places where a value would win over the one that a variable has now, the nearest first.

    Some may be shared as well, which the proof will show. The variable need not exist yet.
    """
    inputs = root.code.inputs
    files, source = inputs.file_names, inputs.file_of(name, root.module)
    if source is None and root.code.folder.unit:
        return [UnitInputs(unit_file_name(root.code))]
    if source is None and _AUTOMATIC_FILE not in files:
        files = [_AUTOMATIC_FILE, *files]
    stronger = files[files.index(source) + 1 :] if source else files
    # A file of secrets is kept out of the repository, so a value in it would reach no colleague.
    return [
        VariablesFile(file) for file in reversed(stronger) if "secret" not in posixpath.basename(file).lower()
    ]
