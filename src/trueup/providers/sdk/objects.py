"""Classes whose annotated attributes are a schema, and their instances as values."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from copy import copy
from functools import cache, cached_property
from inspect import cleandoc, get_annotations
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Union, get_args, get_origin, get_type_hints

from trueup.providers.sdk.errors import Error, NotKnownYet
from trueup.providers.sdk.fields import Options
from trueup.schema import Attribute, Block, Nested, Nesting
from trueup.values import json, numbers
from trueup.values.paths import children
from trueup.values.sets import set_of
from trueup.values.types import BOOL, DYNAMIC, NUMBER, STRING, Type, list_type, map_type, set_type
from trueup.values.value import Value, boolean, list_of, map_of, null, object_of, string, unknown


class Object:
    """Named attributes. Subclass it for a nested block, a nested attribute, or a function's result."""

    _options: ClassVar[dict[str, Options]] = {}
    _origin: Value | None = None
    """The value that this was made from."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls._options = {
            name: options
            for base in reversed(cls.__mro__)
            for name, options in vars(base).get("_own", {}).items()
        }
        own = {}
        for name, annotation in get_annotations(cls).items():
            if _is_ours(cls) or name.startswith("_") or "ClassVar" in str(annotation):
                continue
            if any(
                hasattr(base, name) or name in get_annotations(base) for base in cls.__mro__ if _is_ours(base)
            ):
                raise TypeError(
                    f'{cls.__name__}.{name} is taken. Write {name}_ = sdk.argument(name="{name}").'
                )
            given = vars(cls).get(name)
            own[name] = given if isinstance(given, Options) else Options(default=given)
            if name in vars(cls):
                delattr(cls, name)  # so that reading an unknown attribute reaches __getattr__
        if bare := [name for name, given in vars(cls).items() if isinstance(given, Options)]:
            raise TypeError(f"{cls.__name__}.{bare[0]} needs an annotation that gives its type.")
        cls._own = own  # type: ignore[attr-defined]
        cls._options |= own

    def __init__(self, **attributes: Any) -> None:
        if strangers := attributes.keys() - self._options.keys():
            raise TypeError(f"{type(self).__name__} has no attribute {min(strangers)}")
        vars(self).update({field.member: field.blank() for field in self._model().fields}, **attributes)

    def is_known(self, name: str) -> bool:
        """False for an attribute any part of which is known only after apply. Only plans have such."""
        return self.value_of(name).is_wholly_known

    def value_of(self, name: str) -> Value:
        """An attribute exactly as the language has it, unknown parts included."""
        return self._model().by_member[name].value_in(self)

    def set_value(self, name: str, value: Value) -> None:
        """Set an attribute to an exact value, such as an unknown one of which something is certain."""
        model = self._model()
        vars(self).pop(name, None)
        model.fill(self, object_of(model.to_value(self).data | {model.by_member[name].name: value}))

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name in self._options:
                raise NotKnownYet(f"{name} is not known until apply")
            raise AttributeError(f"{type(self).__name__} has no attribute {name}")

    def __hash__(self) -> int:
        return hash(
            tuple(part for name in self._options if isinstance(part := vars(self).get(name), (str, int)))
        )

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(
            vars(self).get(n) == vars(other).get(n) for n in self._options
        )

    @classmethod
    @cache
    def _model(cls) -> Model:
        return Model(cls)


def _is_ours(base: type) -> bool:
    return base.__module__.startswith(__package__)


class Field(NamedTuple):
    member: str
    """Its name in Python."""
    name: str
    shape: Shape
    options: Options
    required: bool

    def blank(self) -> Any:
        if self.options.block and self.shape.nesting is not Nesting.SINGLE:
            return {Nesting.LIST: list, Nesting.SET: set, Nesting.MAP: dict}[self.shape.nesting]()
        return copy(self.options.default)

    def value_in(self, holder: Object) -> Value:
        """What the provider left alone comes back exactly, even a number that a float would round."""
        before: Value | None = holder._origin.data[self.name] if holder._origin else None
        if self.member not in vars(holder):
            return before if before and not before.is_wholly_known else unknown(self.shape.type)
        data = vars(holder)[self.member]
        if before and before.is_wholly_known and self.shape.to_python(before) == data:
            return before
        try:
            return self.shape.to_value(self.blank() if data is None and self.options.block else data)
        except (TypeError, ValueError) as problem:
            raise TypeError(f"{self.name}: {problem}") from None

    def objects_in(self, value: Value) -> Iterator[tuple[tuple[str | Value, ...], Value]]:
        """The nested objects in this attribute's value, each with the path from the attribute to it."""
        if self.shape.model:
            single = self.shape.nesting is Nesting.SINGLE
            found = [((), value)] if single else [((step,), item) for step, item in children(value)]
            yield from ((path, item) for path, item in found if item.is_present)


class Model:
    """What the SDK knows of one `Object` class."""

    def __init__(self, cls: type[Object]) -> None:
        self.cls = cls
        hints = get_type_hints(cls)
        self.fields = [
            _field(cls, member, hints[member], options) for member, options in cls._options.items()
        ]
        self.by_member = {field.member: field for field in self.fields}

    @cached_property
    def block(self) -> Block:
        attributes, blocks = {}, {}
        for field in self.fields:
            shape, options = field.shape, field.options
            nested = Nested(shape.nesting, shape.model.block) if shape.model else None
            if nested and options.block:
                blocks[field.name] = nested
                continue
            attributes[field.name] = Attribute(
                shape.type,
                required=field.required,
                optional=options.settable and not field.required,
                computed=options.computed or options.default is not None,
                sensitive=options.sensitive,
                write_only=options.write_only,
                deprecated=bool(options.deprecated),
                nested=nested,
                description=options.description,
                deprecation=options.deprecated,
            )
        return Block(attributes, blocks, description=cleandoc(self.cls.__doc__ or ""))

    def to_python(self, value: Value) -> Any:
        return self.fill(object.__new__(self.cls), value)

    def fill(self, holder: Object, value: Value) -> Object:
        """Attributes that aren't wholly known are left out."""
        holder._origin = value
        for field in self.fields:
            part = value.data[field.name]
            if part.is_wholly_known or field.shape is EXACT:
                try:
                    vars(holder)[field.member] = field.shape.to_python(part)
                except ValueError as problem:
                    raise Error(
                        "Invalid Attribute Value", f"{field.name}: {problem}.", attribute=field.name
                    ) from None
        return holder

    def to_value(self, holder: Object) -> Value:
        return object_of({field.name: field.value_in(holder) for field in self.fields})

    def secrets(self, value: Value) -> Iterator[str]:
        for field in self.fields if value.is_present else ():
            part = value.data[field.name]
            if field.options.sensitive or field.options.write_only:
                yield from _strings(part)
            elif field.shape.model:
                for _, item in field.objects_in(part):
                    yield from field.shape.model.secrets(item)


def _field(cls: type, member: str, annotation: Any, options: Options) -> Field:
    try:
        shape = shape_of(annotation)
        inner = shape.model.block if shape.model else None
        if options.block and not inner:
            raise TypeError("A block must be an sdk.Object, or a list, set or dict of one.")
        if options.block and (options.sensitive or options.computed or options.default is not None):
            raise TypeError("A block can't be sensitive or computed, nor have a default. Its attributes can.")
        if inner and inner.blocks and not options.block:
            raise TypeError("A nested object can't have blocks unless it is a block.")
        if inner and inner.has_write_only:
            is_deeper = any(child.block.has_write_only for child in inner.children.values())
            if is_deeper or not options.block or shape.nesting is not Nesting.SINGLE:
                raise TypeError("Only a single, outermost block can have nested write-only attributes.")
        if options.write_only and (inner or options.computed or options.default is not None):
            raise TypeError("A write-only attribute can't be nested or computed, nor have a default.")
    except TypeError as problem:
        raise TypeError(f"{cls.__name__}.{member}: {problem}") from None
    optional = options.computed or options.default is not None or admits_none(annotation)
    return Field(member, options.name or member, shape, options, not optional)


def _strings(value: Value) -> Iterator[str]:
    if value.type is STRING and value.is_present:
        yield value.data
    for _, part in children(value):
        yield from _strings(part)


class Shape(NamedTuple):
    type: Type
    read: Callable[[Value], Any]
    write: Callable[[Any], Value]
    model: Model | None = None
    """The class of the objects that this holds, directly or in one collection."""
    nesting: Nesting = Nesting.SINGLE

    def to_python(self, value: Value) -> Any:
        """Of a wholly known value. Raises ValueError."""
        return None if value.data is None and self is not EXACT else self.read(value)

    def to_value(self, data: Any) -> Value:
        """Raises TypeError."""
        return null(self.type) if data is None else self.write(data)


def admits_none(annotation: Any) -> bool:
    return get_origin(annotation) in (Union, UnionType) and NoneType in get_args(annotation)


def shape_of(annotation: Any) -> Shape:
    origin, parts = get_origin(annotation), get_args(annotation)
    if admits_none(annotation) and len(parts) == 2:
        return shape_of(parts[parts[0] is NoneType])
    if annotation in _SIMPLE:
        return _SIMPLE[annotation]
    if origin in (list, set) or (origin is dict and parts[0] is str):
        return _collection(origin, shape_of(parts[-1]))
    if hasattr(annotation, "_model"):
        model: Model = annotation._model()
        return Shape(
            model.block.type, model.to_python, lambda data: model.to_value(expect(data, annotation)), model
        )
    raise TypeError(
        f"{annotation} can't be an attribute's type. Use str, int, float, bool, list, set, dict with str "
        "keys, an sdk.Object, Any or sdk.Value."
    )


def expect(data: Any, *kinds: type) -> Any:
    if not isinstance(data, kinds) or (isinstance(data, bool) and bool not in kinds):
        raise TypeError(f"{kinds[0].__name__} expected, not {type(data).__name__}")
    return data


def _collection(kind: Any, item: Shape) -> Shape:
    if item.type.has_dynamic:
        raise TypeError("A collection's elements need one fixed type. Annotate the whole attribute as Any.")
    model = item.model if item.nesting is Nesting.SINGLE else None
    if kind is dict:
        return Shape(
            map_type(item.type),
            lambda value: {key: item.to_python(part) for key, part in value.data.items()},
            lambda data: map_of(
                item.type, {expect(k, str): item.to_value(v) for k, v in expect(data, Mapping).items()}
            ),
            model,
            Nesting.MAP,
        )
    type_of, build = (list_type, list_of) if kind is list else (set_type, set_of)
    return Shape(
        type_of(item.type),
        lambda value: kind(map(item.to_python, value.data)),
        lambda data: build(item.type, map(item.to_value, expect(data, kind, list, tuple, set, frozenset))),
        model,
        Nesting.LIST if kind is list else Nesting.SET,
    )


def _whole(value: Value) -> int:
    found = numbers.whole(value.data)
    if found is None or not -(2**63) <= found < 2**63:
        raise ValueError("it must be a whole number that fits in 64 bits")
    return found


def _plain(value: Value) -> Any:
    if value.is_null:
        return None
    if value.type.is_keyed:
        return {key: _plain(part) for key, part in value.data.items()}
    if value.type.is_sequence:
        return [_plain(part) for part in value.data]
    return value.data if isinstance(value.data, (str, int)) else float(value.data)


EXACT = Shape(DYNAMIC, lambda value: value, lambda data: expect(data, Value))
"""Passes a value of any type through untouched, even a null or an unknown one."""

_SIMPLE: dict[Any, Shape] = {
    str: Shape(STRING, _plain, lambda data: string(expect(data, str))),
    bool: Shape(BOOL, _plain, lambda data: boolean(expect(data, bool))),
    int: Shape(NUMBER, _whole, lambda data: numbers.number(expect(data, int))),
    float: Shape(
        NUMBER, lambda value: float(value.data), lambda data: numbers.number(expect(data, float, int))
    ),
    Any: Shape(DYNAMIC, _plain, json.from_plain),
    Value: EXACT,
}
