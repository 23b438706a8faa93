"""Evaluating part of a block for an object that is going, whose block the walk may never come to."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable

from trueup.base.addresses import Instance
from trueup.engine.calls.tasks import Skipped
from trueup.engine.evaluation.frame import Frame
from trueup.engine.evaluation.walk import Walk
from trueup.engine.graph.nodes import Node
from trueup.hcl.syntax.references import references
from trueup.hcl.syntax.tree import Expr


async def frame_for(walk: Walk, instance: Instance, exprs: Iterable[Expr | None]) -> Frame | None:
    """The module instance that holds an object, with all that these expressions read. None if it is gone."""

    async def need(frame: Frame, node: Node) -> None:
        if not await asyncio.shield(walk.cell(frame, node)):
            raise Skipped

    frame = walk.root
    for name, key in instance.module:
        await need(frame, frame.module.expansions[name])
        if key not in frame.children[name]:
            return None
        frame = frame.children[name][key]
    for reference in references(*exprs):
        if found := frame.module.find(reference):
            await need(frame, found.node)
    await walk.bind_functions(walk.graph.resources[instance.block])
    return frame
