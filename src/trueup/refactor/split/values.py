"""Dividing the files of variables' values, and the command line's flags, between the two roots."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Collection, Iterator, Sequence

from trueup.base.diagnostics import Source, TrueupError
from trueup.config.blocks.secrecy import withheld
from trueup.config.loading.inputs import VariableFlag
from trueup.hcl.syntax.json import parse_json_body
from trueup.hcl.syntax.parser import parse_body
from trueup.hcl.syntax.tree import Attribute
from trueup.refactor.split.excerpt import excerpt
from trueup.run.root import Root
from trueup.values import json

_SUFFIXES = (".tfvars", ".tfvars.json")


def value_files(root: Root) -> list[str]:
    """Those in the root's folder, read today or not, and those under it that `-var-file` names."""
    named = [_inside(root, text) for kind, text in root.code.variable_flags if kind == "var-file"]
    found = [*root.files.names("."), *filter(None, named)]
    return [name for name in dict.fromkeys(found) if name.endswith(_SUFFIXES)]


def with_only(source: Source, names: Collection[str], *, is_original: bool) -> str:
    """Empty if no value is left. The original keeps all but `names`, and a copy keeps those alone."""
    try:
        if not source.name.endswith(".json"):
            body = parse_body(source)
            if is_original and body.attributes.keys().isdisjoint(names):
                return source.text
            return excerpt(
                body,
                lambda entry: (isinstance(entry, Attribute) and entry.name in names) != is_original,
                loose_comments=is_original,
            )
        given = parse_json_body(source).content({}).attributes
    except TrueupError as problem:
        raise withheld(problem, f"{source.name} has a mistake in it.") from None
    kept = [each for name, each in given.items() if (name in names) != is_original]
    if len(kept) == len(given):
        return source.text if kept or is_original else ""
    lines = [f"  {json.dumps(each.name).decode()}: {each.expr.span.text}" for each in kept]
    return "{\n" + ",\n".join(lines) + "\n}\n" if lines else ""


def flags_for(root: Root, variables: Collection[str], files: Collection[str]) -> Sequence[VariableFlag]:
    """The command's flags for a root that has these variables, and these of the `value_files`."""

    def kept() -> Iterator[VariableFlag]:
        divided = value_files(root)
        for flag in root.code.variable_flags:
            if flag.kind == "var":
                yield from [flag] if flag.text.partition("=")[0] in variables else []
            elif (name := _inside(root, flag.text)) not in divided:
                yield flag._replace(text=str(root.workdir.root / flag.text))
            elif name in files:
                yield flag._replace(text=name)

    return list(kept())


def _inside(root: Root, text: str) -> str:
    name = posixpath.normpath(os.path.relpath(root.workdir.root / text, root.workdir.root))
    return "" if name.startswith("../") else name
