"""The page of JSON formats, made from the JSON Schemas that ship in the package."""

import json
import re
from collections.abc import Iterator
from importlib.resources import files
from typing import Any, NamedTuple

from scripts.reference.markdown import Undescribed, prose, table

Schema = dict[str, Any]

_INTRODUCTION = """\
# JSON formats

## Formats shared with Terraform and OpenTofu

These commands print what Terraform and OpenTofu print, so the programs that read those tools read trueup.

| Command | Format |
| --- | --- |
| `show -json`, and the input of a policy | \
[Plans and states](https://opentofu.org/docs/internals/json-format/) |
| `-json` on `plan`, `apply`, `destroy`, `refresh`, `init`, `test` and commands that edit a state \
| [One message a line](https://opentofu.org/docs/internals/machine-readable-ui/) |
| `validate -json` | [Diagnostics](https://opentofu.org/docs/cli/commands/validate/) |
| `output -json` | [Outputs](https://opentofu.org/docs/cli/commands/output/) |
| `providers schema -json` | [Schemas](https://opentofu.org/docs/cli/commands/providers/schema/) |
| `metadata functions -json` | [Signatures](https://opentofu.org/docs/internals/functions-meta/) |
| `version -json` | [Versions](https://opentofu.org/docs/cli/commands/version/), \
and also `trueup_version` and `opentofu_version` |

`modules`, `query`, `state identities` and `workspace list` follow Terraform's commands of those names.
[The newer language](../newer-language.md) says what `state show -json` prints.

## trueup's own formats

Each of these is one JSON object, whose `format_version` is `"1.0"`. Ignore any key that you don't know, since
a later release may add some. In the tables, `a[].b` is the key `b` of each element of the list `a`, and an
optional key may be absent. Each format has a JSON Schema, which is installed in `trueup/schemas/`."""

_STACK_PREFIX = "stack-"


class Field(NamedTuple):
    path: str
    type: str
    description: str


def sections() -> Iterator[str]:
    paths = {path.name.removesuffix(".json"): path for path in files("trueup").joinpath("schemas").iterdir()}
    schemas = {name: json.loads(paths[name].read_text()) for name in sorted(paths)}
    fields = {name: fields_of(schema) for name, schema in schemas.items()}
    stacks = [name for name in schemas if name.startswith(_STACK_PREFIX)]
    of_every_stack = [field for field in fields[stacks[0]] if all(field in fields[name] for name in stacks)]

    yield _INTRODUCTION
    yield table(
        ["Format", "What gives it"], ([f"[{name}](#{name})", schemas[name]["title"]] for name in schemas)
    )
    for name, schema in schemas.items():
        if name == stacks[0]:
            yield from ("### Every stack command", _field_table(of_every_stack))
        yield f"### {name}"
        about = f"{schema['title']} ([schema](../../src/trueup/schemas/{name}.json))."
        if name in stacks:
            yield f"{about} It has the keys of [every stack command](#every-stack-command), and these."
            yield _field_table([field for field in fields[name] if field not in of_every_stack])
        else:
            yield from (about, _field_table(fields[name]))


def fields_of(schema: Schema) -> list[Field]:
    """Every key at any depth but `format_version`. One that several alternatives have is listed once."""
    fields = {field.path: field for field in _fields(schema, "", schema)}
    return [field for field in fields.values() if field.path != "format_version"]


def _fields(node: Schema, path: str, document: Schema) -> Iterator[Field]:
    for name, written in node.get("properties", {}).items():
        inner, place = _resolved(written, document), f"{path}.{name}".removeprefix(".")
        if not written.get("description"):
            raise Undescribed(f'Give {place} a "description" in the schema of {document["title"]}.')
        optional = "" if name in node.get("required", ()) else ", optional"
        yield Field(place, _type_name(inner, document) + optional, written["description"])
        yield from _fields(inner, place, document)
    if "items" in node:
        yield from _fields(_resolved(node["items"], document), f"{path}[]", document)
    for alternative in _alternatives(node):
        # A key of one alternative is absent from the others.
        yield from _fields({**alternative, "required": ()}, path, document)


def _alternatives(node: Schema) -> list[Schema]:
    return [*node.get("oneOf", ()), *node.get("anyOf", ())]


def _resolved(node: Schema, document: Schema) -> Schema:
    """What a `$ref` leads to, or the node itself."""
    if "$ref" not in node:
        return node
    target = document
    for step in node["$ref"].removeprefix("#/").split("/"):
        target = target[step]
    return target


def _type_name(node: Schema, document: Schema) -> str:
    if isinstance(node.get("const"), bool):
        return "boolean"
    if choices := [node["const"]] if "const" in node else node.get("enum"):
        return ", ".join("null" if choice is None else f"`{choice}`" for choice in choices)
    if alternatives := _alternatives(node):
        return " or ".join(dict.fromkeys(_type_name(alternative, document) for alternative in alternatives))
    if "items" in node:
        element = _type_name(_resolved(node["items"], document), document)
        return f"list of {element}s" if element.isalpha() else f"list of {element}"
    types = node.get("type", "any")
    return " or ".join([types] if isinstance(types, str) else types).replace("array", "list")


def _field_table(fields: list[Field]) -> str:
    def linked(description: str) -> str:
        return re.sub(r"\b([a-z-]+)\.json\b", r"[\1](#\1)", prose(description))

    rows = ([f"`{field.path}`", field.type, linked(field.description)] for field in fields)
    return table(["Key", "Type", "Meaning"], rows)
