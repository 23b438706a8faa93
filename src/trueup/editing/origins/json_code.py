"""Makes edits in a `.tf.json` file.

JSON has no expressions to keep, so each edit is restated as a goal for the file's one document, and
`json_text` then writes them all. A string there is a template, except in a `variable` block.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeGuard

from trueup.base.diagnostics import Source, Span
from trueup.editing.origins import edits, json_text, writing
from trueup.editing.origins.edits import InFile, Place
from trueup.editing.origins.goals import Gap, Goal, Verb, patched
from trueup.editing.rewrite import Rewrite
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.syntax.json import parse_json_expression
from trueup.hcl.syntax.tree import Expr, JsonString, ObjectExpr, TupleExpr
from trueup.values.paths import Keys, part_at, parts
from trueup.values.types import STRING
from trueup.values.value import Value, object_of, string, tuple_of


def is_in_json_code(place: Place) -> TypeGuard[InFile]:
    return place.file.endswith(edits.JSON_CODE) and isinstance(place, edits.Structural)


def write_json_code(rewrite: Rewrite, wanted: Mapping[InFile, Sequence[Goal]]) -> None:
    """The places are all in one file. Raises ValueError if an edit can't be made in this syntax."""
    source = next(iter(wanted)).span.source
    document = _Document(source)
    goals = [goal for place, own in wanted.items() for goal in document.goals(place, own)]
    new = _without_emptied(patched(document.value, goals))
    span = document.top.span
    rewrite.splice(span, json_text.respliced(span.text, new))


class _Document:
    def __init__(self, source: Source) -> None:
        self.top = parse_json_expression(source)
        self._paths = dict(_paths(self.top, ()))
        self.value = evaluate(self.top, None)

    def goals(self, place: InFile, goals: Sequence[Goal]) -> Iterator[Goal]:
        path = self._path(place.span)

        def put(keys: tuple[str | int | Gap, ...], value: Value) -> Goal:
            references = dict(pair for goal in goals for pair in goal.references)
            return Goal((*path, *keys), value if path[0] == "variable" else _as_templates(value, references))

        match place:
            case edits.Replacement():
                yield put((), writing.replacement_value(writing.without_unset(place.old), goals))
            case edits.Redirection():
                yield Goal(path, string(f"${{{place.code}}}"))
            case edits.Argument():
                value = writing.goal_value(place.default, goals)
                yield (
                    Goal((*path, place.name), verb=Verb.DROP) if value.is_null else put((place.name,), value)
                )
            case edits.NewItem():
                key = place.key if path[0] == "variable" else _escaped(place.key)
                yield put((key,), writing.goal_value(place.default, goals))
            case edits.OldItem():
                yield Goal((*path, place.key), verb=Verb.DROP)
            case edits.NewElement():
                yield put((Gap(place.before),), place.value)
            case edits.OldElement():
                yield Goal((*path, place.position), verb=Verb.DROP)
            case edits.OldBlock():
                yield Goal(path, verb=Verb.DROP)
            case edits.NewBlock():
                content = writing.without_unset(patched(place.content, [goal for goal in goals if goal.path]))
                siblings = part_at(self.value, (*path, place.header))
                if " " in place.header or siblings.type.is_keyed:
                    raise ValueError(f"the {place.header} blocks in {place.file} are not written as an array")
                before = self._path(place.before.span)[-1] if place.before else None
                yield put((place.header, Gap(before if isinstance(before, int) else None)), content)
            case _:
                raise ValueError(f"{place.file} is in the JSON syntax")

    def _path(self, span: Span) -> Keys:
        """Of the value at a span, or of the string that is nothing but an interpolation of it."""
        for margin in (0, 1):
            start, end = span.start - margin * len('"${'), span.end + margin * len('}"')
            if (start, end) in self._paths and (not margin or span.source.text.startswith('"${', start)):
                return self._paths[start, end]
        raise ValueError(f"{span.source.name} is in the JSON syntax, and the value is inside a template")


def _paths(node: Expr, path: Keys) -> Iterator[tuple[tuple[int, int], Keys]]:
    yield (node.span.start, node.span.end), path
    if isinstance(node, TupleExpr):
        for position, item in enumerate(node.items):
            yield from _paths(item, (*path, position))
    elif isinstance(node, ObjectExpr):
        items = {key.text: item for key, item in node.items if isinstance(key, JsonString)}
        if len(items) < len(node.items):
            raise ValueError(f"an object in {node.span.source.name} has one key twice")
        for name, item in items.items():
            yield from _paths(item, (*path, name))


def _without_emptied(document: Value) -> Value:
    """A type of block, or of resource, may not be left with no blocks under it."""
    items = {str(key): item for key, item in parts(document).items()}
    if (types := items.get("resource")) and types.type.is_keyed:
        items["resource"] = object_of({str(key): item for key, item in parts(types).items() if parts(item)})
    kept = {key: item for key, item in items.items() if parts(item) or key not in ("resource", "module")}
    return object_of(kept) if document.type.is_keyed else document


def _as_templates(value: Value, references: Mapping[str, str]) -> Value:
    if value.type is STRING and value.is_present:
        code = references.get(value.data)
        return string(f"${{{code}}}" if code else _escaped(value.data))
    items = {key: _as_templates(item, references) for key, item in parts(value).items()}
    if items and value.type.is_keyed:
        return object_of({_escaped(str(key)): item for key, item in items.items()})
    return tuple_of(items.values()) if items else value


def _escaped(text: str) -> str:
    return text.replace("${", "$${").replace("%{", "%%{")
