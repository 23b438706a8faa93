"""A walk that changes nothing: resources have the values that state holds, or are unknown."""

from collections.abc import Mapping

from trueup.base.addresses import Mode, ObjectAddress
from trueup.config.loading.inputs import Input
from trueup.engine.evaluation.expansion import Shape
from trueup.engine.evaluation.reading import open_ephemeral, read_data
from trueup.engine.evaluation.run import Run
from trueup.engine.evaluation.subject import Subject
from trueup.engine.evaluation.walk import Walk
from trueup.engine.graph.loading import Graph
from trueup.engine.objects import decode_object, encode_object
from trueup.functions.table import FunctionContext
from trueup.providers.protocol import Remote
from trueup.state.format.model import State
from trueup.values.value import ANYTHING, EPHEMERAL, Value, unknown


class StoredWalk(Walk):
    """It serves the console, and prepares the ground for an import, a query or a destroy."""

    conditions_stop = False
    tolerates_unknown = True

    def __init__(
        self,
        run: Run,
        graph: Graph,
        variables: Mapping[str, Input],
        context: FunctionContext,
        state: State,
        live: bool,
    ) -> None:
        """If `live`, data sources are read again into `state`, and ephemeral resources are opened."""
        super().__init__(run, graph, variables, context)
        self.state = state
        self.live = live

    async def instance(self, subject: Subject) -> Value:
        mode, address = subject.address.resource.mode, ObjectAddress(subject.address)
        if mode is Mode.EPHEMERAL:
            return await open_ephemeral(self, subject) if self.live else ANYTHING.marked(EPHEMERAL)
        if mode is Mode.DATA and self.live and self.can_read(subject):
            connection = await self.providers.for_subject(subject)
            value = await read_data(self, subject, connection)
            self.state.objects[address] = encode_object(
                Remote(value), subject.node.schema, connection.address
            )
            return value
        stored = self.state.objects.get(address)
        return (
            decode_object(stored, subject.node.schema) if stored else unknown(subject.node.schema.block.type)
        )

    def can_read(self, subject: Subject) -> bool:
        """Whether a data source's arguments are known, and it is no stand-in for unknown instances."""
        frame = subject.frame
        expansions = [frame.expansions[subject.node]]
        while frame.caller:
            expansions.append(frame.caller.expansions[frame.caller.module.expansions[frame.address[-1][0]]])
            frame = frame.caller
        is_real = all(expansion.shape is not Shape.UNKNOWN for expansion in expansions)
        return is_real and subject.configure().is_wholly_known
