"""The scope in which the console evaluates what a user types."""

from collections.abc import Mapping
from datetime import UTC, datetime

from trueup.base.addresses import ModuleInstance, module_path, module_text
from trueup.base.diagnostics import TrueupError, error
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
    run: Run, state: State, variables: Mapping[str, Input], planned: bool = False, module: ModuleInstance = ()
) -> Scope:
    """The scope of a module's instance, with the values in state, or those that a plan would give."""
    graph = await load_graph(run, state)
    walk: Walk
    if planned:
        walk = Planner(run, graph, variables, state, PlanOptions())
    else:
        context = FunctionContext(run.workdir, applying=True, plan_time=datetime.now(UTC))
        walk = _Console(run, graph, variables, context, state, live=False)
    names = graph.modules.get(module_path(module))
    if names is None:
        raise _no_such(module, "The configuration calls no such module.")
    wanted = [node for node in names.nodes if not isinstance(node, CheckNode | OutputNode | ValidationNode)]
    async with walk.running():
        await walk.everywhere([*wanted, *names.modules.values()])
    frame = walk.root
    for name, key in module:
        instances = frame.children[name]
        if key not in instances:
            known = ", ".join(module_text(each.address) for each in list(instances.values())[:5])
            raise _no_such(
                module, f"The instances begin with {known}." if known else "The call has no instances."
            )
        frame = instances[key]
    return frame


def _no_such(module: ModuleInstance, reason: str) -> TrueupError:
    return error("Invalid console scope", f"There is no {module_text(module)}. {reason}")


class _Console(StoredWalk):
    def root_variable(self, node: VariableNode) -> Value:
        unset = node.variable.default is None and node.variable.name not in self.variables
        return ANYTHING if unset else super().root_variable(node)
