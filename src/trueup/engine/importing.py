"""The `import` command: one existing object, taken straight into state."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime

from trueup.base.addresses import Instance, Mode, ObjectAddress
from trueup.base.diagnostics import TrueupError, error
from trueup.config.loading.inputs import Input
from trueup.engine.evaluation.expansion import Shape
from trueup.engine.evaluation.run import Run
from trueup.engine.evaluation.stored import StoredWalk
from trueup.engine.evaluation.subject import Subject
from trueup.engine.graph.loading import load_graph
from trueup.engine.graph.nodes import ResourceNode
from trueup.engine.objects import encode_object
from trueup.engine.planning.imports import fetch_import
from trueup.engine.planning.moves import move_statements, resolve_moves
from trueup.engine.planning.outputs import store_output
from trueup.engine.planning.refresh import Refresher
from trueup.functions.table import FunctionContext
from trueup.state.format.model import State


async def import_object(
    run: Run, state: State, variables: Mapping[str, Input], address: Instance, id: str
) -> State:
    """A copy of `state` with the object in it. No other object changes, so pending moves stay pending."""
    graph = await load_graph(run, state)
    node = graph.resources.get(address.block)
    if address.resource.mode is not Mode.MANAGED:
        raise error("Invalid address", f"{address} is not a managed resource, so it can't be imported.")
    if node is None:
        detail = (
            f'Write a block for it first:\n\nresource "{address.resource.type}" '
            f'"{address.resource.name}" {{\n}}'
        )
        raise error(f'Resource address "{address}" does not exist in the configuration', detail)
    if ObjectAddress(address) in state.objects:
        detail = (
            f"State already has an object for {address}. To import another, first run "
            '"trueup state rm" on it.'
        )
        raise error("Resource already managed", detail)

    context = FunctionContext(run.workdir, plan_time=datetime.now(UTC))
    walk = StoredWalk(run, graph, variables, context, state.copy(), live=True)
    result = state.copy()

    async def take(subject: Subject) -> None:
        connection = await walk.providers.for_subject(subject)
        refresher = Refresher(walk, State(), {}, lambda _: True)
        found = await fetch_import(walk, refresher, ObjectAddress(address), connection, node.schema, id)
        result.objects[ObjectAddress(address)] = encode_object(
            found, node.schema, connection.address, skip_destroy=not node.block.destroy
        )

    async with walk.running():
        if await walk.everywhere([node]):
            subject = _subject(walk, node, address)
            await walk.attempt(take(subject), subject.place)

    await _catch_up(StoredWalk(run, graph, variables, context, result.copy(), live=True), result)
    return result


async def _catch_up(walk: StoredWalk, state: State) -> None:
    """Bring outputs and data sources up to date. The object is imported whether or not that works yet."""
    config = walk.run.config
    with suppress(TrueupError):
        async with walk.running():
            await walk.everywhere(walk.all_nodes())
    for name, output in walk.root.module.outputs.items():
        if output in walk.root.values:
            store_output(state, name, walk.root.values[output])
    # A data source stored at a move's destination would block that move.
    if not any(resolve_moves(config, move_statements(config), {each.instance for each in state.objects})):
        state.objects = walk.state.objects


def _subject(walk: StoredWalk, node: ResourceNode, address: Instance) -> Subject:
    """Where the keys can't be known yet, the stand-in instance takes any."""
    missing = error("Invalid address", f"The configuration has no instance {address}. Check its keys.")
    frame = walk.root
    for name, key in address.module:
        unknown = frame.expansions[frame.module.expansions[name]].shape is Shape.UNKNOWN
        if not unknown and key not in frame.children[name]:
            raise missing
        frame = frame.children[name][None if unknown else key]
    unknown = frame.expansions[node].shape is Shape.UNKNOWN
    if not unknown and address.key not in frame.expansions[node].items:
        raise missing
    subject = walk.subject(frame, node, None if unknown else address.key)
    subject.address = address
    return subject
