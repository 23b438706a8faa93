"""The page of `trueup.hcl`, made from the structs that read it and from their docstrings."""

import ast
import inspect
import json
import re
from collections.abc import Iterator
from datetime import timedelta
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from msgspec.structs import fields

from scripts.reference.markdown import Undescribed, prose, table
from trueup.config.settings.file import SettingsFile
from trueup.config.settings.records import DeclaredField, declared_fields

_INTRODUCTION = """\
# The settings in `trueup.hcl`

`trueup.hcl` holds the settings for what trueup adds to Terraform and OpenTofu, which both ignore the file.
It is optional, and so is every block in it. Values are constants, and a misspelt key is an error.

trueup reads every `trueup.hcl` [from the root's folder upwards](../safe-change.md#which-files-hold), and each
section below says how the blocks of several files combine. A path starts at the folder of the file that has
it. A regular expression has Python's syntax, and a duration is a string such as `"90s"` or `"5m"`."""

EXAMPLE = """\
protect {
  types      = ["aws_db_instance"]
  workspaces = ["prod"]
}

environment "prod" {
  workspace = "prod"
  var_files = ["prod.tfvars"]
}

drift {
  rule {
    match  = "aws_autoscaling_group.*.desired_capacity"
    action = "ignore"
  }
}

limit {
  type        = "aws_route53_*"
  concurrency = 1
}"""

_GUIDES = {
    "protect": "safe-change.md",
    "policy": "safe-change.md",
    "drift": "drift-knowledge.md#adding-facts",
    "drift rule": "watching.md#rules",
    "stack": "stacks.md#settings",
    "environment": "environments.md#stating-them",
    "history": "state.md",
    "provider": "providers.md",
    "limit": "performance.md#limits",
    "retry": "performance.md#retries",
}
_TYPE_NAMES = {
    str: "string",
    bool: "bool",
    int: "number",
    Path: "path",
    timedelta: "duration",
    re.Pattern[str]: "regular expression",
}


def sections() -> Iterator[str]:
    yield from (_INTRODUCTION, f"```hcl\n{EXAMPLE}\n```")
    for block in declared_fields(SettingsFile):
        if block.is_block:
            yield from block_sections(block, [])


def block_sections(block: DeclaredField, parents: list[str]) -> Iterator[str]:
    """A block's heading, description and keys, and then the same for each block in it."""
    path, record = [*parents, block.written], block.kind
    about, descriptions = _docstrings(record)
    keys = [key for key in declared_fields(record) if not key.is_block]
    missing = [key.written for key in keys if key.name not in descriptions]
    if missing or not about:
        raise Undescribed(f"Write a docstring for {', '.join(missing) or 'the class'} in {record.__name__}.")

    yield f"{'#' * (len(path) + 1)} {' '.join(path)}"
    remarks = [about]
    if parents:
        remarks.append(f"It is written as `{block.written}` inside the `{parents[-1]}` block.")
    if block.repeats:
        remarks.append("It may be repeated.")
    guide = _GUIDES.get(" ".join(path))
    yield prose(" ".join(remarks)) + (f" See [the guide](../{guide})." if guide else "")
    defaults = {field.name: field.default for field in fields(record)}
    rows = [
        [
            "The block's label" if key.key.is_label else f"`{key.written}`",
            _type_name(key),
            "required" if key.required else _default_text(defaults[key.name]),
            prose(descriptions[key.name]),
        ]
        for key in keys
    ]
    yield table(["Key", "Type", "Default", "Meaning"], rows)
    for nested in declared_fields(record):
        if nested.is_block:
            yield from block_sections(nested, path)


def _docstrings(record: Any) -> tuple[str | None, dict[str, str]]:
    """The class's own, and that of each field. Python keeps no field's, so this reads the source."""
    (definition,) = ast.parse(inspect.getsource(record)).body
    return ast.get_docstring(definition), {
        field.target.id: following.value.value
        for field, following in pairwise(definition.body)
        if isinstance(field, ast.AnnAssign) and isinstance(following, ast.Expr)
    }


def _type_name(key: DeclaredField) -> str:
    if get_origin(key.kind) is Literal:
        return " or ".join(f'`"{choice}"`' for choice in get_args(key.kind))
    name = _TYPE_NAMES[key.kind]
    if key.kind is int:
        return f"whole {name}, {key.key.minimum} or more"
    return f"list of {name}s" if key.repeats else name


def _default_text(default: Any) -> str:
    return "" if default in (None, ()) else f"`{json.dumps(default)}`"
