"""What follows from attributes' options alone: checks, defaults, the planned value, and replacement."""

from __future__ import annotations

from collections.abc import Iterator

from trueup.base.diagnostics import Diagnostic, Severity
from trueup.providers.sdk.errors import Error
from trueup.providers.sdk.objects import Field, Model
from trueup.schema import Nesting
from trueup.values.equality import same
from trueup.values.paths import Path, child, children
from trueup.values.sets import set_of
from trueup.values.value import Value, list_of, map_of, null, object_of, unknown


def unchanged(before: Value, after: Value) -> bool:
    return before.type is after.type and same(before, after)


def check_attributes(model: Model, config: Value, within: Path = ()) -> Iterator[Diagnostic]:
    for field in model.fields:
        value, options, path = config.data[field.name], field.options, (*within, field.name)
        if not value.is_present:
            if (
                value.is_null
                and field.required
                and (not options.block or field.shape.nesting is Nesting.SINGLE)
            ):
                yield Diagnostic(
                    Severity.ERROR, "Missing required argument", f"{field.name} must be set.", path=path
                )
            continue
        if not options.settable:
            detail = f"The provider sets {field.name}. Remove it from the configuration."
            yield Diagnostic(
                Severity.ERROR, "Invalid Configuration for Read-Only Attribute", detail, path=path
            )
        if options.deprecated:
            yield Diagnostic(Severity.WARNING, "Attribute Deprecated", options.deprecated, path=path)
        if field.shape.model:
            for steps, item in field.objects_in(value):
                yield from check_attributes(field.shape.model, item, (*path, *steps))
        if value.is_wholly_known and (options.check or not field.shape.model):
            try:
                data = field.shape.to_python(value)
                if options.check:
                    options.check(data)
            except (ValueError, Error) as problem:
                yield Diagnostic(
                    Severity.ERROR, "Invalid Attribute Value", f"{field.name}: {problem}.", path=path
                )


def plan_value(model: Model, config: Value, prior: Value) -> Value:
    """The configuration with its gaps filled. If that is a change, only stable attributes stay known."""
    if prior.is_present and unchanged(prior, _fill(model, config, prior, changing=False)):
        return prior
    return _fill(model, config, prior, changing=True)


def _fill(model: Model, config: Value, prior: Value | None, changing: bool) -> Value:
    if not config.is_present:
        return config
    planned = {}
    for field in model.fields:
        value, options = config.data[field.name], field.options
        before = prior.data[field.name] if prior and prior.is_present else None
        if options.write_only:
            value = null(field.shape.type)
        elif not value.is_null:
            value = _fill_nested(field, value, before, changing)
        elif options.default is not None:
            value = field.shape.to_value(options.default)
        elif options.computed:
            value = before if before and (options.stable or not changing) else unknown(field.shape.type)
        planned[field.name] = value
    return object_of(planned)


def _fill_nested(field: Field, config: Value, prior: Value | None, changing: bool) -> Value:
    model, nesting = field.shape.model, field.shape.nesting
    if model is None or not config.is_known:
        return config
    if nesting is Nesting.SINGLE:
        return _fill(model, config, prior, changing)
    element = model.block.type
    if nesting is Nesting.SET:
        return set_of(
            element, [_fill(model, item, _twin(model, item, prior), changing) for item in config.data]
        )
    items = [_fill(model, item, prior and child(prior, step), changing) for step, item in children(config)]
    return (
        list_of(element, items)
        if nesting is Nesting.LIST
        else map_of(element, dict(zip(config.data, items, strict=True)))
    )


def _twin(model: Model, config: Value, prior: Value | None) -> Value | None:
    """A set's elements have no keys, so an element's past is the one that it would leave unchanged."""
    earlier = prior.data if prior and prior.is_present else ()
    return next((old for old in earlier if unchanged(old, _fill(model, config, old, changing=False))), None)


def replacing_attributes(model: Model, prior: Value, planned: Value, can_update: bool) -> Iterator[str]:
    for field in model.fields:
        before, after = prior.data[field.name], planned.data[field.name]
        if unchanged(before, after):
            continue
        if (field.options.settable and not can_update) or _fixed_parts(field, before) != _fixed_parts(
            field, after
        ):
            yield field.name


def _fixed_parts(field: Field, value: Value) -> object:
    """The parts of a value that can't change in place, in a form that can be compared."""
    model = field.shape.model
    if field.options.replace:
        return None if value.is_null else value
    if model is None or not _has_fixed_parts(model):
        return None
    if not value.is_known:
        return value
    keyed = field.shape.nesting is not Nesting.SET
    return frozenset(
        (steps if keyed else (), inner.name, fixed)
        for steps, item in field.objects_in(value)
        for inner in model.fields
        if (fixed := _fixed_parts(inner, item.data[inner.name]))
    )


def _has_fixed_parts(model: Model) -> bool:
    return any(f.options.replace or (f.shape.model and _has_fixed_parts(f.shape.model)) for f in model.fields)
