"""Taking an existing object into state, for an `import` block or the `import` command."""

from collections.abc import Iterator
from typing import NamedTuple

from trueup.base.addresses import Instance, Key, ObjectAddress
from trueup.base.diagnostics import DiagnosticCode, error
from trueup.config.model import Import
from trueup.engine.calls.gate import Connection
from trueup.engine.evaluation.expansion import for_each_items
from trueup.engine.evaluation.frame import Frame
from trueup.engine.evaluation.subject import announced
from trueup.engine.evaluation.walk import Walk
from trueup.engine.events import Activity
from trueup.engine.planning.refresh import Refresher
from trueup.engine.shapes import mark_sensitive
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.evaluation.scope import Scope
from trueup.hcl.syntax.tree import Expr
from trueup.providers.protocol import Remote
from trueup.schema import ResourceSchema
from trueup.secrets.known import current
from trueup.values.convert import ConversionError, convert
from trueup.values.json import to_plain
from trueup.values.types import NUMBER, STRING, object_type
from trueup.values.value import EPHEMERAL, Value, integer, object_of, string


class ImportRequest(NamedTuple):
    block: Import
    scope: Scope


def import_requests(block: Import, frame: Frame) -> Iterator[tuple[Instance, ImportRequest]]:
    scopes: list[Scope] = [frame]
    if block.for_each:
        items = for_each_items(block.for_each, frame, allow_tuple=True)
        pairs = (
            {"key": integer(k) if isinstance(k, int) else string(str(k)), "value": v}
            for k, v in items.items()
        )
        scopes = [frame.child({"each": object_of(pair)}) for pair in pairs]
    for scope in scopes:
        module = tuple((name, instance_key(key, scope)) for name, key in block.module)
        yield (
            Instance((*frame.address, *module), block.resource, instance_key(block.key, scope)),
            ImportRequest(block, scope),
        )


def instance_key(expr: Expr | None, scope: Scope) -> Key:
    if expr is None:
        return None
    key = evaluate(expr, scope)
    if (
        not key.is_present
        or key.marks
        or key.type not in (STRING, NUMBER)
        or not isinstance(key.data, int | str)
    ):
        detail = (
            "An instance key must be a string or a whole number that is known when "
            "planning, and not sensitive."
        )
        raise error("Invalid index", detail, expr.span, code=DiagnosticCode.INVALID_INDEX)
    return key.data


def import_id(request: ImportRequest, schema: ResourceSchema) -> str | Value:
    """The ID or the identity that a block asks for."""
    expr = request.block.id or request.block.identity
    assert expr is not None
    name, wanted = "id", STRING
    if request.block.id is None:
        if schema.identity is None:
            raise error(
                "Invalid import identity argument",
                "This resource type has no identity. Give an id.",
                expr.span,
            )
        optional = frozenset(
            key for key, attribute in schema.identity.attributes.items() if not attribute.required
        )
        name, wanted = "identity", object_type(schema.identity.type.attributes, optional)
    value, summary = evaluate(expr, request.scope), f"Invalid import {name} argument"
    if value.is_null or not value.is_wholly_known or value.deep_marks & EPHEMERAL or value.data == "":
        detail = f"The {name} must be known when planning, and may not be null, empty or ephemeral."
        raise error(summary, detail, expr.span)
    try:
        value = convert(value, wanted)
    except ConversionError as problem:
        raise error(summary, f"The {name} is unsuitable: {problem}.", expr.span) from None
    if value.deep_marks:
        from trueup.secrets.appearance import strings_in

        current().add(strings_in(to_plain(value)))
    return str(value.data) if wanted is STRING else value


async def fetch_import(
    walk: Walk,
    refresher: Refresher,
    address: ObjectAddress,
    connection: Connection,
    schema: ResourceSchema,
    id: str | Value,
) -> Remote:
    """An import gives only a stub, which a read then fills in."""
    async with walk.turn(connection, address.instance, "import") as turn:
        with announced(walk.run.emit, Activity.IMPORT, address, string(id) if isinstance(id, str) else id):
            stubs = await turn.import_object(id)
        if len(stubs) > 1:
            raise error(
                "Multiple import states not supported",
                f"That ID names {len(stubs)} objects. Import each on its own.",
            )
        found = stubs[0] if stubs else None
        if found and not found.value.is_null:
            walk.report(refresher.place(address, found.warnings))
            found = await refresher.read(
                address, turn, found._replace(value=mark_sensitive(schema.block, found.value))
            )
    if found is None or found.value.is_null:
        detail = (
            f"The provider found no object to import as {address}. Check the ID, and the "
            "provider's account and region."
        )
        raise error("Cannot import non-existent remote object", detail)
    return found
