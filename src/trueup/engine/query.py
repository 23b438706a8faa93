"""Running `list` blocks: asking providers which objects exist."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime

from trueup.base.addresses import Instance, Mode
from trueup.base.diagnostics import TrueupError, error
from trueup.config.loading.inputs import Input
from trueup.config.model import ProviderName
from trueup.engine.evaluation.run import Run
from trueup.engine.evaluation.stored import StoredWalk
from trueup.engine.evaluation.subject import Subject
from trueup.engine.graph.loading import Graph, load_graph
from trueup.engine.graph.nodes import ValidationNode
from trueup.engine.planning.generate import arguments_of
from trueup.engine.shapes import mark_sensitive
from trueup.engine.validate import validate
from trueup.functions.table import FunctionContext
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.syntax.tree import Expr
from trueup.providers.protocol import Listed
from trueup.schema import ResourceSchema
from trueup.state.format.model import State
from trueup.values.convert import ConversionError, convert
from trueup.values.types import BOOL, NUMBER, Type
from trueup.values.value import Value, object_of, string, tuple_of

DEFAULT_LIMIT = 100
_MAX_LIMIT = 2**63 - 1


@dataclass(eq=False)
class Listing:
    """One instance of a `list` block, and what it found. Values carry their marks."""

    address: Instance
    position: int | None
    """Among the instances of a block that repeats."""
    provider: ProviderName
    config: Value
    schema: ResourceSchema
    """The managed resource's."""
    found: list[Listed] = field(default_factory=list)


async def query(
    run: Run,
    state: State,
    variables: Mapping[str, Input],
    with_values: bool,
    listed: Callable[[Listing], None],
) -> None:
    """`listed` gets each listing as it ends. `with_values` asks for whole objects, whatever a block says."""
    graph = await load_graph(run, state)
    lists = [node for node in graph.resources.values() if node.address.resource.mode is Mode.LIST]
    if not lists:
        raise error("No resources to query", "Write a list block in a .tfquery.hcl file in this folder.")
    await validate(run, graph)
    walk = _Query(run, graph, variables, state, with_values, listed)
    rules = [node for node in graph.modules[()].nodes if isinstance(node, ValidationNode)]
    async with walk.running():
        if await walk.everywhere([*graph.modules[()].variables.values(), *rules]):
            await walk.everywhere(lists)


class _Query(StoredWalk):
    tolerates_unknown = False

    def __init__(
        self,
        run: Run,
        graph: Graph,
        variables: Mapping[str, Input],
        state: State,
        with_values: bool,
        listed: Callable[[Listing], None],
    ) -> None:
        context = FunctionContext(run.workdir, plan_time=datetime.now(UTC))
        super().__init__(run, graph, variables, context, state.copy(), live=True)
        self._with_values = with_values
        self._listed = listed

    async def instance(self, subject: Subject) -> Value:
        if subject.address.resource.mode is not Mode.LIST:
            return await super().instance(subject)
        block, type, key = subject.node.block, subject.address.resource.type, subject.address.key
        config = subject.configure(stored=False).deeply_unmarked()
        if not config.is_wholly_known:
            raise error("Unknown list configuration", "It refers to something that hasn't been applied yet.")
        included = bool(_setting(subject, block.include_resource, BOOL, False))
        limit = _setting(subject, block.limit, NUMBER, DEFAULT_LIMIT)
        if not isinstance(limit, int) or not 0 < limit <= _MAX_LIMIT:
            span = block.limit.span if block.limit else None
            raise error("Invalid limit argument", "The limit must be a whole number above zero.", span)
        connection = await self.providers.for_subject(subject)
        position = None if key is None else list(subject.frame.expansions[subject.node].items).index(key)
        schema = connection.schema.types[Mode.MANAGED][type]
        listing = Listing(subject.address, position, block.provider.name, subject.config, schema)
        async with self.turn(connection, subject.address, "list") as turn:
            self.report(subject.place(await turn.validate(Mode.LIST, config)))
            for each in await turn.list_objects(config, included or self._with_values, limit):
                self.report(subject.place(each.warnings))
                value = mark_sensitive(schema.block, each.value) if each.value else None
                listing.found.append(each._replace(value=value))
        for index, each in enumerate(listing.found if self._with_values else ()):
            if each.value and each.value.is_present:
                arguments = await arguments_of(self, connection, subject.address, each.value)
                listing.found[index] = each._replace(config=arguments)
        self._listed(listing)
        return object_of({"data": tuple_of(_result(each, included) for each in listing.found)})


def _result(each: Listed, included: bool) -> Value:
    state = {"state": each.value} if included and each.value else {}
    return object_of({"display_name": string(each.display_name), "identity": each.identity, **state})


def _setting(subject: Subject, expr: Expr | None, type: Type, default: object) -> object:
    if expr is None:
        return default
    try:
        value = convert(evaluate(expr, subject.scope), type)
    except ConversionError as problem:
        raise _unsuitable(expr, f"is unsuitable: {problem}") from None
    if not value.is_known:
        raise _unsuitable(expr, "refers to something that hasn't been applied yet")
    return default if value.is_null else value.data


def _unsuitable(expr: Expr, reason: str) -> TrueupError:
    return error("Invalid list argument", f"This value {reason}.", expr.span)
