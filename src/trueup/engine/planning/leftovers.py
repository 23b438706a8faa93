"""What can be settled only once every block has had its turn."""

from collections.abc import Iterable, Iterator

from trueup.base.addresses import Instance, Key, Mode, ObjectAddress
from trueup.base.diagnostics import Source, error, errors_at, warning
from trueup.config.model import ProviderChoice, ProviderName, ResourceBlock
from trueup.engine.calls.tasks import each
from trueup.engine.evaluation.expansion import Shape
from trueup.engine.evaluation.frame import Frame
from trueup.engine.evaluation.subject import Subject
from trueup.engine.evaluation.walk import Walk
from trueup.engine.graph.declare import declare_resource, find_schema
from trueup.engine.graph.loading import Graph
from trueup.engine.graph.nodes import ExpansionNode, ResourceNode
from trueup.engine.graph.wiring import link_provider
from trueup.engine.planning.imports import ImportRequest, fetch_import, import_id
from trueup.engine.planning.moves import Parts, Statement, parts_of, refuse_rival_moves, still_declared
from trueup.engine.planning.outputs import output_change
from trueup.engine.planning.planner import Planner
from trueup.hcl.syntax.parser import parse_body
from trueup.hcl.syntax.tree import NativeBody


async def settle_leftovers(planner: Planner) -> None:
    """Call this only if every selected block was planned: an object that nothing claimed is then surplus."""
    plan = planner.plan
    check_moves(planner, planner.draft.statements)
    await planner.drop_unclaimed(list(planner.stored))
    await each(
        _unclaimed_imports(planner),
        lambda item: planner.attempt(_import_without_block(planner, *item)),
        planner.run.parallelism,
    )
    if planner.selection.nodes is None:
        for name in plan.previous_state.outputs.keys() - planner.run.config.module.outputs.keys():
            plan.outputs[name] = output_change(name, plan.previous_state.outputs[name], None)
    planned = {change.address for change in plan.changes} if plan.options.replace else set()
    for wanted in plan.options.replace:
        keyed = [each for each in planned if each.owner == wanted.owner]
        if wanted not in planned and wanted.key is None and keyed:
            detail = (
                f"{wanted} has instance keys, so -replace must name one, as in "
                f"-replace='{min(keyed, key=Instance.sort_key)}'."
            )
            planner.report([warning("Incompletely-matched force-replace resource instance", detail)])


def check_moves(walk: Walk, statements: list[Statement]) -> None:
    """Report the `moved` blocks that contradict each other or the code that has been expanded."""
    with walk.problems.collect():
        refuse_rival_moves(statements, declared_parts(walk.root))
    for statement in still_declared(statements, declared_parts(walk.root)):
        moved = statement.block
        detail = (
            f"This moves {moved.source} to {moved.destination}, but {moved.source} is still "
            "declared. Rename that block."
        )
        walk.problems.add(error("Moved object still exists", detail, moved.block.header))


def _unclaimed_imports(planner: Planner) -> list[tuple[Instance, ImportRequest]]:
    """The imports that no block has claimed, apart from those that the run merely leaves out."""
    selection = planner.selection
    declared = set(declared_parts(planner.root)) if planner.imports else set()

    def is_missing_from_its_block(instance: Instance) -> bool:
        node = planner.graph.resources.get(instance.block)
        return node in (selection.nodes or ()) and parts_of(instance) not in declared

    return [
        (instance, request)
        for instance, request in planner.imports.items()
        if selection.includes(instance) or is_missing_from_its_block(instance)
    ]


def declared_parts(frame: Frame) -> Iterator[Parts]:
    """Every call, block and known instance in and under a module instance."""

    def known_keys(node: ResourceNode | ExpansionNode) -> Iterable[Key]:
        expansion = frame.expansions.get(node)
        return expansion.items if expansion and expansion.shape is not Shape.UNKNOWN else ()

    here = tuple(part for step in frame.address for part in step)
    if here:
        yield here
    for address, node in frame.module.resources.items():
        yield (*here, address)
        yield from ((*here, address, key) for key in known_keys(node))
    for name, call in frame.module.expansions.items():
        yield (*here, name)
        children = frame.children.get(name, {})
        for key in known_keys(call) if children else ():
            yield from declared_parts(children[key])


def _has_fitting_keys(graph: Graph, instance: Instance) -> bool:
    """Whether an address has a key just where its block, or a call above it, has `count` or `for_each`."""
    path = instance.block.module
    steps = [
        (graph.modules[path[:depth]].expansions[name].call.repetition, key)
        for depth, (name, key) in enumerate(instance.module)
    ]
    steps.append((graph.resources[instance.block].block.repetition, instance.key))
    return all(
        bool(repetition.count or repetition.for_each) == (key is not None) for repetition, key in steps
    )


async def _import_without_block(planner: Planner, instance: Instance, request: ImportRequest) -> None:
    config, graph, address, span = (
        planner.run.config,
        planner.graph,
        ObjectAddress(instance),
        request.block.to.span,
    )
    can_generate = not instance.module and instance.key is None and instance.block not in graph.resources
    is_done = address in planner.plan.previous_state.objects and instance.block in graph.resources
    if planner.only_refreshes or (is_done and _has_fitting_keys(graph, instance)):
        return
    if not (can_generate and planner.plan.options.generate_config):
        advice = (
            "Write its resource block, or plan with -generate-config-out=FILE"
            if can_generate
            else "Correct the address, or declare it"
        )
        raise error(
            "Configuration for import target does not exist",
            f"The configuration has no {instance}. {advice}.",
            span,
        )

    choice = request.block.provider or ProviderChoice(ProviderName(instance.resource.type.partition("_")[0]))
    provider = link_provider(config, choice, graph.providers).node.address
    connection = await planner.providers.get(provider, address)
    schema = find_schema(connection.schema, provider.source, Mode.MANAGED, instance.resource.type, span)
    id = import_id(request, schema)
    with errors_at(span, str(instance)):
        found = await fetch_import(planner, planner.refresher, address, connection, schema, id)
    from trueup.engine.planning.generate import arguments_of, resource_source

    with errors_at(span, str(instance)):
        arguments = await arguments_of(planner, connection, instance, found.value)
    header = instance.resource, choice.name if request.block.provider else None, schema.block
    # Stored before the block is tried: what was generated is worth having even if it needs mending by hand.
    planner.plan.generated[instance] = resource_source(*header, arguments)
    text = resource_source(*header, arguments, is_shown=False)
    block = parse_body(Source(f"<generated for {instance}>", text)).blocks[0]
    if isinstance(block.body, NativeBody):
        block.body.attributes.pop("provider", None)
    node = declare_resource(
        config, ResourceBlock(instance.resource, block, block.body, choice), graph.providers, graph.schemas
    )
    subject = Subject(instance, node, planner.root, planner.root)
    await planner.attempt(planner.managed(subject, (found, id)), subject.place)
