"""Adds inputs to a Terragrunt unit's own file."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from weakref import WeakKeyDictionary

from trueup.base.diagnostics import Source
from trueup.config.settings.terragrunt import UNIT_FILE
from trueup.editing.origins.writing import inline_code, item_code, value_code
from trueup.editing.rewrite import Rewrite
from trueup.hcl.syntax import tree
from trueup.hcl.syntax.parser import parse_body
from trueup.hcl.writing.format import format_source
from trueup.hcl.writing.write import key_source
from trueup.run.code import Code
from trueup.values.value import Value

_NEW_INPUTS: WeakKeyDictionary[Rewrite, dict[str, str]] = WeakKeyDictionary()
"""For a file that has no `inputs`, all that one rewrite has put in the argument that it adds."""


def unit_file_name(code: Code) -> str:
    return os.path.relpath(code.folder.real_path(str(code.folder.home / UNIT_FILE)), code.workdir.root)


@lru_cache(maxsize=64)
def parsed(name: str, text: str) -> tree.NativeBody:
    """One tree for each text, since an editor knows the parts of a file by their nodes."""
    return parse_body(Source(name, text))


def add_inputs(rewrite: Rewrite, values: Mapping[str, Value | str]) -> None:
    """Set inputs so that they win over all else in the unit's `inputs`. A string is code."""
    name = unit_file_name(rewrite.root.code)
    body = parsed(name, rewrite.root.files.peek(name).text)
    editor, attribute = rewrite.editor(body.span.source), body.attributes.get("inputs")
    write: Callable[[Value], str] = inline_code if attribute else value_code
    if attribute and "\n" in attribute.span.text:
        write = partial(item_code, holder=attribute.span)
    items = {key: value if isinstance(value, str) else write(value) for key, value in values.items()}
    if not attribute:
        gathered = _NEW_INPUTS.setdefault(rewrite, {})
        gathered.update(items)
        lines = "".join(f"{key_source(key)} = {code}\n" for key, code in gathered.items())
        code = format_source(Source("", f"inputs = {{\n{lines}}}")).removeprefix("inputs = ")
        editor.append_attribute(body, "inputs", code.rstrip())
        return
    last = whole = attribute.expr
    if isinstance(whole, tree.Call) and whole.name == "merge" and whole.arguments and not whole.expand_last:
        last = whole.arguments[-1]
    if isinstance(last, tree.ObjectExpr):
        for key, code in items.items():
            editor.set_item(last, key, code)
        return
    pairs = (
        f"{key_source(key)} = {v if isinstance(v, str) else inline_code(v)}" for key, v in values.items()
    )
    new = f", {{ {', '.join(pairs)} }}"
    editor.surround(last, *(("merge(", f"{new})") if last is whole else ("", new)))
