"""The scope in which the console evaluates what a user types."""

from collections.abc import Mapping
from datetime import UTC, datetime

from trueup.config.loading.inputs import Input
from trueup.engine.changes import PlanOptions
from trueup.engine.evaluation.run import Run
from trueup.engine.evaluation.stored import StoredWalk
from trueup.engine.evaluation.walk import Walk
from trueup.engine.graph.loading import load_graph
from trueup.engine.graph.nodes import CheckNode, OutputNode, ValidationNode, VariableNode
from trueup.engine.planning.planner import Planner
from trueup.functions.table import FunctionContext
from trueup.hcl.evaluation.scope import Scope
from trueup.state.format.model import State
from trueup.values.value import ANYTHING, Value


async def open_console(
    run: Run, state: State, variables: Mapping[str, Input], planned: bool = False
) -> Scope:
    """The root module's scope, with the values in state, or those that a plan would give."""
    graph = await load_graph(run, state)
    walk: Walk
    if planned:
        walk = Planner(run, graph, variables, state, PlanOptions())
    else:
        context = FunctionContext(run.workdir, applying=True, plan_time=datetime.now(UTC))
        walk = _Console(run, graph, variables, context, state, live=False)
    names = graph.modules[()]
    wanted = [node for node in names.nodes if not isinstance(node, CheckNode | OutputNode | ValidationNode)]
    async with walk.running():
        await walk.everywhere([*wanted, *names.modules.values()])
    return walk.root


class _Console(StoredWalk):
    def root_variable(self, node: VariableNode) -> Value:
        unset = node.variable.default is None and node.variable.name not in self.variables
        return ANYTHING if unset else super().root_variable(node)
