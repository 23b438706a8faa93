"""Follows a goal through a data source that only writes its arguments out as JSON, such as a policy's."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from trueup.base.addresses import Key, Mode
from trueup.editing.origins.blocks import BodyWalk
from trueup.editing.origins.differences import Comparison
from trueup.editing.origins.goals import Document, Gap, Goal, patched
from trueup.editing.origins.likeness import position_of
from trueup.editing.origins.trail import Context, EditCandidate, WalkPosition, together
from trueup.editing.origins.walker import Walker
from trueup.engine.evaluation.frame import Frame
from trueup.engine.graph.nodes import ResourceNode
from trueup.knowledge.model import Rendering
from trueup.knowledge.table import knowledge_of
from trueup.values.json import from_plain, to_plain
from trueup.values.likeness import document
from trueup.values.paths import part_at, parts
from trueup.values.value import NULL, Value


def rendering_of(node: ResourceNode) -> Rendering | None:
    address = node.block.address
    return (
        knowledge_of(node.provider.node.address.source).renderings.get(address.type)
        if address.mode is Mode.DATA
        else None
    )


def follow_rendered(
    walker: Walker, at: WalkPosition, frame: Frame, node: ResourceNode, key: Key
) -> Iterator[EditCandidate]:
    """The goal is for the data source's object. It gives nothing if no arguments would meet it."""
    rendering, goal = rendering_of(node), at.goal.inward()
    old = document(goal.current)
    if not rendering or not old or at.goal.path[0] not in rendering.attributes or goal.current.marks:
        return
    try:
        new = patched(old, [goal.inward()]) if goal.path else document(goal.value) or NULL
        before, after = (
            from_plain(rendering.arguments(to_plain(side)), node.schema.block.type) for side in (old, new)
        )
    except ValueError:
        return
    context = Context.of_block(frame, node, key)
    assert context.scope
    config, body = (
        node.decoder.decode(context.scope),
        BodyWalk(walker, node.block.block, node.decoder, context),
    )

    def own(inner: Goal) -> Iterator[EditCandidate]:
        name, step = inner.path[0], inner.path[1] if len(inner.path) > 1 else None
        all_blocks, written = (
            list(parts(part_at(side, (rendering.blocks,))).values()) for side in (before, config)
        )
        if name != rendering.blocks or len(all_blocks) == len(written):
            return body.follow(inner)
        if not isinstance(step, int):
            return body.follow(replace(inner, path=(name, Gap())))
        if (position := position_of(all_blocks[step], written)) is not None:
            return body.follow(replace(inner, path=(name, position, *inner.path[2:])))
        return body.follow(_in_merged(rendering, config, old, goal, step) or replace(inner, path=(name,)))

    for candidate in together([own(inner) for inner in Comparison().goals((), before, NULL, after)]):
        yield candidate._replace(trail=(*at.trail, *candidate.trail))


def _in_merged(rendering: Rendering, config: Value, whole: Value, goal: Goal, position: int) -> Goal | None:
    """The goal for the document, among those that are merged in, that an element came from."""
    element = part_at(whole, (rendering.elements, position))
    if goal.path[:3] != (Document(), rendering.elements, position):
        return None
    for name in rendering.merged:
        for number, text in parts(part_at(config, (name,))).items():
            elements = list(parts(part_at(document(text) or NULL, (rendering.elements,))).values())
            if (found := position_of(element, elements)) is not None:
                return replace(goal, path=(name, number, *goal.path[:2], found, *goal.path[3:]), seen=())
    return None
