"""Following what depends on an address out of its root, through the outputs that other roots read."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace

from trueup.base.addresses import ConfigResource
from trueup.base.diagnostics import Diagnostic, TrueupError, warning
from trueup.engine.graph.impact import Dependent, dependents, find_nodes
from trueup.engine.graph.loading import Graph
from trueup.engine.graph.nodes import Node, OutputNode
from trueup.hcl.syntax.tree import Reference
from trueup.repository.folders import Folders
from trueup.repository.opening import ensure_providers, environment_root, with_backend, with_modules
from trueup.run.graphs import root_graph
from trueup.run.root import Root
from trueup.stacks.neighbours import neighbours
from trueup.stacks.reads import states_read
from trueup.values.paths import step_key


@dataclass(eq=False)
class _Reader:
    name: str
    root: Root
    reads: Mapping[ConfigResource, set[str]]
    graph: Graph | None = None


@dataclass(frozen=True)
class _Output:
    identity: str
    name: str
    label: str
    """How a dependent in another root refers to it."""
    distance: int


async def impact(root: Root, address: str) -> list[Dependent]:
    """The root's own dependents, and then those in each other root."""
    graph = await root_graph(root)
    starts = find_nodes(graph, address)
    found = dependents(graph, starts, root.store.read())
    reached = {str(node): 0 for node in starts if isinstance(node, OutputNode) and not node.config.path}
    reached |= {each.address: each.distance for each in found if each.kind == "output"}
    if not reached:
        return found
    identity = root.store.state_file.identity()
    pending = [_Output(identity, _bare(name), name, distance) for name, distance in reached.items()]
    crossed: dict[tuple[str | None, str], Dependent] = {}
    with ExitStack() as cleanup:
        readers = _readers(root, cleanup)
        while pending:
            output = min(pending, key=lambda each: each.distance)
            pending.remove(output)
            for reader in readers:
                for each in await _dependents_in(reader, output, root):
                    if crossed.setdefault((each.root, each.address), each) is each and each.kind == "output":
                        label = f"{each.address} of {reader.name}"
                        own = reader.root.store.state_file.identity()
                        pending.append(_Output(own, _bare(each.address), label, each.distance))
    nearest = {name: min(e.distance for e in crossed.values() if e.root == name) for name, _ in crossed}
    return found + sorted(crossed.values(), key=lambda e: (nearest[e.root], e.root, e.distance, e.address))


def _readers(root: Root, cleanup: ExitStack) -> list[_Reader]:
    checkout, units = neighbours(root)
    folders, found = Folders(checkout.env), []
    for unit in units:
        sources = (source for name in unit.folders for source in folders.sources(checkout.top / name))
        if any("terraform_remote_state" in source.text for source in sources):
            try:
                other = with_backend(environment_root(unit, checkout))
                other = cleanup.enter_context(with_modules(other))
                reads, unplaced = states_read(other)
                found.append(_Reader(unit.name, other, reads))
                for block in unplaced:
                    root.warn(_not_followed(unit.name, f"Only a plan can tell which state {block} reads."))
            except TrueupError as problem:
                root.warn(_not_followed(unit.name, str(problem)))
    return found


async def _dependents_in(reader: _Reader, output: _Output, asker: Root) -> list[Dependent]:
    blocks = [block for block, identities in reader.reads.items() if output.identity in identities]
    if not blocks:
        return []
    try:
        if reader.graph is None:
            ensure_providers(reader.root)
            reader.graph = await root_graph(reader.root)
        state = reader.root.store.read()
    except TrueupError as problem:
        asker.warn(_not_followed(reader.name, str(problem)))
        return []
    sources = {reader.graph.resources[block] for block in blocks}
    names = set(map(str, sources))

    def follows(node: Node, user: Node) -> bool:
        uses = (reference for used, reference in user.uses if used is node)
        return node not in sources or any(_may_read(reference, output.name) for reference in uses)

    return [
        replace(
            each,
            root=reader.name,
            via=output.label if each.via in names else each.via,
            distance=output.distance + each.distance,
        )
        for each in dependents(reader.graph, sources, state, follows)
    ]


def _may_read(reference: Reference, output: str) -> bool:
    """After `data.terraform_remote_state.NAME` may come a key, then `outputs`, then an output's name."""
    steps = [step_key(step.key) for step in reference.steps][2:]
    after = steps[steps.index("outputs") + 1 :] if "outputs" in steps else []
    return not after or after[0] == output


def _bare(address: str) -> str:
    return address.removeprefix("output.")


def _not_followed(name: str, why: str) -> Diagnostic:
    return warning(f"The root {name} may have dependents that are not listed", why)
