"""A block's body, checked against a schema once and then evaluated for each instance."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from trueup import schema
from trueup.base.diagnostics import Problems, Span, TrueupError, error, suggestion
from trueup.engine.shapes import empty_value, object_from
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.evaluation.scope import Scope
from trueup.hcl.syntax.references import references
from trueup.hcl.syntax.static import as_keyword, as_list
from trueup.hcl.syntax.tree import Attribute, Block, Body, Expr, Reference
from trueup.schema import Nested, Nesting
from trueup.values.convert import ConversionError, convert
from trueup.values.paths import Path, children, step_key
from trueup.values.sets import set_of
from trueup.values.types import DYNAMIC, STRING, Kind, Type, list_type, map_type, object_type, set_type
from trueup.values.value import (
    Value,
    list_of,
    map_of,
    null,
    object_of,
    string,
    tuple_of,
    unknown,
)


@dataclass(eq=False)
class Child:
    """One nested block as written. A `dynamic` block stands for any number."""

    block: Block
    decoder: Decoder
    for_each: Expr | None = None
    iterator: str = ""
    label: Expr | None = None


class Decoder:
    def __init__(self, body: Body | None, shape: schema.Block, header: Span | None) -> None:
        """Raises if the body has what the schema lacks, or lacks what the schema requires."""
        self.shape = shape
        self.header = header
        self.attributes: dict[str, Attribute] = {}
        self.blocks: dict[str, tuple[Nested, list[Child]]] = {}
        problems = Problems()
        if body is not None:
            labels = {name: int(nested.nesting is Nesting.MAP) for name, nested in shape.blocks.items()}
            content = body.content(labels | {"dynamic": 1})
            for attribute in content.attributes.values():
                with problems.collect():
                    self._add_attribute(attribute)
            for block in content.blocks:
                with problems.collect():
                    self._add_block(block)
        for name, declared in shape.attributes.items():
            if declared.required and name not in self.attributes and name not in self.blocks:
                problems.add(_missing(name, self.header))
        problems.raise_if_any()
        for name, nested in shape.blocks.items():
            if nested.min_items or nested.nesting is Nesting.GROUP:
                self.blocks.setdefault(name, (nested, []))
        self._empty = empty_value(shape).data
        self._types = [
            (name, a.expr, _written_type(shape.attributes[name])) for name, a in self.attributes.items()
        ]

    def references(self) -> Iterator[Reference]:
        for attribute in self.attributes.values():
            yield from references(attribute.expr)
        for _, written in self.blocks.values():
            for child in written:
                yield from references(child.for_each)
                inner = [*child.decoder.references(), *references(child.label)]
                yield from (reference for reference in inner if reference.root != child.iterator)

    def expressions(self) -> Iterator[Expr | None]:
        yield from (attribute.expr for attribute in self.attributes.values())
        for _, written in self.blocks.values():
            for child in written:
                yield from (child.for_each, child.label, *child.decoder.expressions())

    def decode(self, scope: Scope, marks: int = 0) -> Value:
        """`marks` go on each argument that is written here, as those of a `dynamic` block's collection do."""
        data = dict(self._empty)
        problems = Problems()
        for name, expr, wanted in self._types:
            try:
                data[name] = convert(evaluate(expr, scope), wanted).marked(marks)
            except ConversionError as problem:
                detail = f'Inappropriate value for attribute "{name}": {problem}.'
                problems.add(error("Incorrect attribute value type", detail, expr.span))
            except TrueupError as problem:
                problems.add(problem)
        for name, (nested, written) in self.blocks.items():
            with problems.collect():
                data[name] = self._decode_blocks(name, nested, written, scope)
        problems.raise_if_any()
        return object_from(self.shape, data)

    def _stand_in(self, marks: int) -> Value:
        """One block in which all that is written is unknown."""
        written = {
            name: unknown(self._empty[name].type).marked(marks) for name in self.attributes | self.blocks
        }
        return object_from(self.shape, self._empty | written)

    def span_of(self, path: Path) -> Span | None:
        """The place nearest to a path in the decoded value."""
        name = step_key(path[0]) if path else None
        if name in self.attributes:
            return self.attributes[str(name)].expr.span
        nested, written = self.blocks.get(str(name), (None, []))
        if nested is None or not written:
            return self.header
        if nested.nesting in (Nesting.SINGLE, Nesting.GROUP):
            return written[0].decoder.span_of(path[1:])
        if len(written) == 1:
            return written[0].decoder.span_of(path[2:])
        index = step_key(path[1]) if len(path) > 1 else None
        if isinstance(index, int) and index < len(written) and not any(child.for_each for child in written):
            return written[index].decoder.span_of(path[2:])
        return self.header

    def _add_attribute(self, attribute: Attribute) -> None:
        name = attribute.name
        if name not in self.shape.attributes:
            hint = suggestion(name, self.shape.attributes)
            if name in self.shape.blocks:
                hint = f' It is a block: write "{name} {{", with no equals sign.'
            detail = f'An argument named "{name}" is not expected here.{hint}'
            raise error("Unsupported argument", detail, attribute.name_span)
        self.attributes[name] = attribute

    def _add_block(self, block: Block) -> None:
        is_dynamic = block.type == "dynamic" and "dynamic" not in self.shape.blocks
        if is_dynamic and len(block.labels) != 1:
            detail = "A dynamic block takes one label: the type of the blocks that it makes."
            raise error("Invalid dynamic block", detail, block.header)
        name = block.labels[0] if is_dynamic else block.type
        nested = self.shape.blocks.get(name)
        declared = self.shape.attributes.get(name)
        if declared and not declared.nested and name not in self.attributes:
            nested = as_blocks(declared.type)
        if nested is None:
            hint = (
                f' It is an argument: write "{name} =".' if declared else suggestion(name, self.shape.blocks)
            )
            detail = f'Blocks of type "{name}" are not expected here.{hint}'
            raise error("Unsupported block type", detail, block.header)
        written = self.blocks.setdefault(name, (nested, []))[1]
        if is_dynamic:
            written.append(_dynamic(block, nested))
            return
        if len(block.labels) != (nested.nesting is Nesting.MAP):
            if nested.nesting is Nesting.MAP:
                raise error(f"Missing key for {name}", f"Give each {name} block one label.", block.header)
            raise error(f"Extraneous label for {name}", f"A {name} block takes no labels.", block.header)
        written.append(Child(block, Decoder(block.body, nested.block, block.header)))

    def _decode_blocks(self, name: str, nested: Nested, written: list[Child], scope: Scope) -> Value:
        made: list[tuple[Child, Scope, Value]] = []
        unknown_marks = None
        for child in written:
            if child.for_each is None:
                made.append((child, scope, child.decoder.decode(scope)))
                continue
            collection = _collection(child.for_each, scope)
            if not collection.is_known:
                inner = scope.child({child.iterator: object_of({"key": unknown(), "value": unknown()})})
                child.decoder.decode(inner)
                if name in self.shape.attributes:
                    # The older plugin SDK plans no change for a computed set that is wholly unknown.
                    made.append((child, inner, child.decoder._stand_in(collection.marks)))
                else:
                    unknown_marks = (unknown_marks or 0) | collection.marks
                continue
            for key, item in children(collection):
                pair = {"key": string(key) if isinstance(key, str) else key, "value": item}
                inner = scope.child({child.iterator: object_of(pair).marked(collection.marks)})
                made.append((child, inner, child.decoder.decode(inner, collection.marks)))
        if unknown_marks is not None:
            return unknown(nested.block_type).marked(unknown_marks)
        if not made and (attribute := self.shape.attributes.get(name)):
            # No blocks leave the argument unset. An empty list would tell the provider to remove them all.
            if attribute.required:
                raise _missing(name, self.header)
            return null(attribute.type)
        self._check_count(name, nested, made)
        if nested.nesting is Nesting.MAP:
            return _block_map(name, nested, made)
        values = [value for _, _, value in made]
        if nested.nesting is Nesting.SET:
            return set_of(nested.block.type, values)
        if nested.nesting is Nesting.LIST:
            return tuple_of(values) if nested.block_type is DYNAMIC else list_of(nested.block.type, values)
        if not values and nested.nesting is Nesting.GROUP:
            return Decoder(None, nested.block, self.header).decode(scope)
        return values[0] if values else null(nested.block.type)

    def _check_count(self, name: str, nested: Nested, made: list[tuple[Child, Scope, Value]]) -> None:
        if nested.nesting in (Nesting.SINGLE, Nesting.GROUP) and len(made) > 1:
            detail = f'Only one block of type "{name}" is allowed here.'
            raise error(f"Duplicate {name} block", detail, made[1][0].block.header)
        if len(made) < nested.min_items:
            detail = f'At least {nested.min_items} "{name}" blocks are required.'
            raise error(f"Insufficient {name} blocks", detail, self.header)
        if 0 < nested.max_items < len(made):
            detail = f'No more than {nested.max_items} "{name}" blocks are allowed.'
            raise error(f"Too many {name} blocks", detail, made[nested.max_items][0].block.header)


def _missing(name: str, header: Span | None) -> TrueupError:
    detail = f'The argument "{name}" is required, but no definition was found.'
    return error("Missing required argument", detail, header)


def _written_type(attribute: schema.Attribute) -> Type:
    """The attribute's type, allowing for nested attributes that are left out."""
    if attribute.nested is None:
        return attribute.type
    inner = attribute.nested.block.attributes
    optional = frozenset(name for name, each in inner.items() if not each.required)
    element = object_type({name: _written_type(each) for name, each in inner.items()}, optional)
    wrap = {Nesting.LIST: list_type, Nesting.SET: set_type, Nesting.MAP: map_type}.get(
        attribute.nested.nesting
    )
    return wrap(element) if wrap else element


@cache
def as_blocks(type: Type) -> Nested | None:
    """A list or set of objects may be written as blocks, as a security group's `ingress` is."""
    if type.kind not in (Kind.LIST, Kind.SET) or type.element.kind is not Kind.OBJECT:
        return None
    inner = {name: schema.Attribute(each, optional=True) for name, each in type.element.attributes.items()}
    return Nested(Nesting.LIST if type.kind is Kind.LIST else Nesting.SET, schema.Block(inner))


def _dynamic(block: Block, nested: Nested) -> Child:
    attributes, blocks = block.body.content({"content": 0})
    has_label = nested.nesting is Nesting.MAP
    for name, attribute in attributes.items():
        if name not in ("for_each", "iterator") and (name != "labels" or not has_label):
            detail = f'An argument named "{name}" is not expected here. Put it inside the content block.'
            raise error("Unsupported argument", detail, attribute.name_span)
    for name in ("for_each", "labels")[: 1 + has_label]:
        if name not in attributes:
            raise _missing(name, block.header)
    if [each.type for each in blocks] != ["content"]:
        detail = "A dynamic block must hold exactly one block, of type content."
        raise error("Invalid dynamic content block", detail, blocks[-1].header if blocks else block.header)
    iterator = as_keyword(attributes["iterator"].expr) if "iterator" in attributes else block.labels[0]
    if iterator is None:
        detail = "The iterator must be a single name."
        raise error("Invalid dynamic iterator name", detail, attributes["iterator"].expr.span)
    labels = as_list(attributes["labels"].expr) if has_label else [None]
    if len(labels) != 1:
        raise error("Invalid dynamic block labels", "Give exactly one label.", attributes["labels"].expr.span)
    decoder = Decoder(blocks[0].body, nested.block, blocks[0].header)
    return Child(block, decoder, attributes["for_each"].expr, iterator, labels[0])


def _collection(expr: Expr, scope: Scope) -> Value:
    value = evaluate(expr, scope)
    if value.is_null or value.type.is_primitive:
        found = "null" if value.is_null else value.type
        detail = f"Cannot use a {found} value in for_each. Give a list, a set or a map."
        raise error("Invalid dynamic for_each value", detail, expr.span)
    return value


def _block_map(name: str, nested: Nested, made: list[tuple[Child, Scope, Value]]) -> Value:
    values: dict[str, Value] = {}
    for child, scope, value in made:
        key = child.block.labels[0] if child.label is None else _label(child.label, scope)
        if key in values:
            raise error(f"Duplicate {name} block", f'The label "{key}" is used twice.', child.block.header)
        values[key] = value
    return object_of(values) if nested.block_type is DYNAMIC else map_of(nested.block.type, values)


def _label(expr: Expr, scope: Scope) -> str:
    value = evaluate(expr, scope)
    if not value.is_present or value.marks or not value.type.is_primitive:
        detail = "A label must be a string that is known, and not null or sensitive."
        raise error("Invalid dynamic block label", detail, expr.span)
    return str(convert(value, STRING).data)
