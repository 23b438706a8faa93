"""Cells on demand: each node is evaluated once in each module instance, after the cells that it needs."""

from __future__ import annotations

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from functools import partial

from trueup.base.addresses import Instance, Key, Mode, ModulePath, ObjectAddress, ProviderSource, Resource
from trueup.base.diagnostics import Diagnostic, DiagnosticCode, Problems, Severity, TrueupError, error
from trueup.config.loading.inputs import Input
from trueup.config.model import Condition, Repetition
from trueup.engine.calls.gate import Connection, Gate, Turn, cancelled
from trueup.engine.calls.tasks import Skipped, each
from trueup.engine.changes import CheckResult
from trueup.engine.evaluation import named
from trueup.engine.evaluation.conditions import Checks, as_warnings
from trueup.engine.evaluation.configuring import Configurations
from trueup.engine.evaluation.expansion import (
    MAX_INSTANCES,
    UNKNOWN_INSTANCES,
    Expansion,
    UnknownExpansion,
    expand,
    stand_in,
)
from trueup.engine.evaluation.frame import Frame
from trueup.engine.evaluation.functions import ModuleFunctions, provider_function
from trueup.engine.evaluation.run import Run
from trueup.engine.evaluation.subject import Subject
from trueup.engine.events import Warned
from trueup.engine.graph.loading import Graph
from trueup.engine.graph.nodes import (
    CheckNode,
    ExpansionNode,
    ImportNode,
    LocalNode,
    ModuleNode,
    Node,
    OutputNode,
    ProviderNode,
    ResourceNode,
    TriggerNode,
    ValidationNode,
    VariableNode,
)
from trueup.functions.table import FunctionContext, functions
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.evaluation.scope import Scope
from trueup.providers.protocol import Provider
from trueup.schema import ProviderSchema
from trueup.values.value import ANYTHING, EPHEMERAL, NULL, SENSITIVE, Value, boolean, object_of, string

_SECONDS_BETWEEN_STOPS = 1.0


class Walk(ABC):
    """Validate, plan, apply and console differ mainly in `instance`: the value of a resource instance."""

    conditions_stop = True
    """If not, a resource's or an output's failed condition is only a warning."""
    output_conditions_stop = False
    """If so, an output's is an error all the same."""
    broken_conditions_stop = False
    """If so, a condition that can't be evaluated is an error even where a failed one is not."""
    tolerates_unknown = False
    """If so, a `count` or `for_each` that isn't known gives one stand-in instance, not an error."""
    skips_unknown = False
    """If so, it gives no instance, and the block's value is unknown."""
    instances_for_each_slot = 1
    """More than one where an instance has other things to wait for than its provider."""
    configures_providers = True
    """If not, a function that needs a configured provider gives an unknown value."""
    omits_absent = False
    """If so, a block's value leaves out the instances that neither exist nor are planned."""

    def __init__(
        self,
        run: Run,
        graph: Graph,
        variables: Mapping[str, Input],
        context: FunctionContext,
        earlier_checks: Iterable[CheckResult] = (),
    ) -> None:
        self.run = run
        self.graph = graph
        self.variables = variables
        self.problems = Problems()
        self.checks = Checks(graph.nodes, earlier_checks)
        self.gate = Gate(run, Skipped)
        self.instances_at_once = self.instances_for_each_slot * run.parallelism
        """Of one block."""
        self.providers = Configurations(self)
        self.cleanup = AsyncExitStack()
        """Unwound when the walk ends, however it ends."""
        self.undisturbed_until = 0.0
        """The loop's time before which no provider is asked to stop."""
        self._context = context
        self._functions: dict[ModulePath, ModuleFunctions] = {}
        self._names: dict[ModulePath, Mapping[str, Value]] = {}
        self._warned: set[Diagnostic] = set()
        self._instances = 0
        self._has_omitted = False
        self._tasks: set[asyncio.Future[bool]] = set()
        self.root: Frame

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Everything that a walk does happens inside this. It raises the errors that were collected."""
        await self._prepare_scopes()
        self.root = Frame(self.graph.modules[()], (), self._names[()], self._functions[()])
        if self.run.harness:
            self.run.harness.watch(self.root)
        watcher = asyncio.ensure_future(self._stop_when_asked())
        try:
            yield
        finally:
            # Even after a bug or a cancellation, calls in flight are waited for: a reply may hold a new ID.
            self.gate.slots.closed = True
            while self._tasks:
                await asyncio.wait(self._tasks)
            watcher.cancel()
            await self.cleanup.aclose()
            # No task of the walk is left, and work that follows it may still put questions through it.
            self.gate = Gate(self.run)
        if self.run.stop.is_set():
            self.problems.add(cancelled())
        self.problems.raise_if_any()

    def spawn(self, work: Awaitable[bool]) -> asyncio.Future[bool]:
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def turn(self, connection: Connection, address: Instance, step: str, needs: Sequence[str] = ()) -> Turn:
        """A turn at the gate for one step's calls about an instance.

        `needs` are the blocks that the object depended on, for when its own block is gone.
        """

        def dependencies() -> Sequence[str]:
            node = self.graph.resources.get(address.block)
            return self.graph.dependencies(node) if node else needs

        return self.gate.turn(connection, address, step, dependencies)

    def cell(self, frame: Frame, node: Node) -> asyncio.Future[bool]:
        """Resolves to whether the node was evaluated. If not, the cause is already among `problems`."""
        found = frame.cells.get(node)
        if found is None:
            found = frame.cells[node] = self.spawn(self._evaluate_after_needs(frame, node))
        return found

    async def frames(self, path: ModulePath) -> tuple[list[Frame], bool]:
        """The instances of a module, and whether those are all of them."""
        frames, complete = [self.root], True
        for name in path:
            complete &= await _all([self.cell(frame, frame.module.expansions[name]) for frame in frames])
            frames = [child for frame in frames for child in frame.children.get(name, {}).values()]
        return frames, complete

    async def everywhere(self, nodes: Iterable[Node]) -> bool:
        """Evaluate nodes in every instance of their modules."""
        by_module: dict[ModulePath, list[Node]] = {}
        for node in nodes:
            by_module.setdefault(node.config.path, []).append(node)

        async def in_module(path: ModulePath) -> bool:
            frames, complete = await self.frames(path)
            if complete and not frames:
                for node in by_module[path]:
                    self.checks.reach(node)
            return (
                await _all([self.cell(frame, node) for frame in frames for node in by_module[path]])
                and complete
            )

        return await _all([self.spawn(in_module(path)) for path in by_module])

    def module_scope(self, path: ModulePath) -> Scope:
        """`path`, `terraform` and the functions: all that is left of a module whose instance may be gone."""
        return Scope(self._names[path], self._functions[path])

    def all_nodes(self) -> list[Node]:
        return [node for names in self.graph.modules.values() for node in names.nodes]

    async def attempt(
        self, work: Awaitable[object], place: Callable[[Sequence[Diagnostic]], Iterable[Diagnostic]] = list
    ) -> bool:
        """Do some work, and collect its errors in place of raising them."""
        try:
            await work
        except TrueupError as problem:
            self.report(place(problem.diagnostics))
        except Skipped:
            pass
        else:
            return True
        return False

    def report(self, diagnostics: Iterable[Diagnostic]) -> None:
        for diagnostic in diagnostics:
            if diagnostic.severity is Severity.ERROR:
                self.problems.diagnostics.append(diagnostic)
            elif diagnostic not in self._warned:
                self._warned.add(diagnostic)
                self.run.emit(Warned(diagnostic))

    def require(
        self, node: Node, address: str, conditions: Sequence[Condition], scope: Scope, summary: str
    ) -> None:
        failures = self.checks.check(node, address, conditions, scope, summary)
        stops = self.conditions_stop or (self.output_conditions_stop and isinstance(node, OutputNode))
        if failures and stops:
            raise TrueupError(failures)
        self._warn_of(failures)

    def _warn_of(self, failures: Sequence[Diagnostic]) -> None:
        """Make warnings of false conditions. Where it matters, raise for those that couldn't be evaluated."""
        stops = (self.conditions_stop or self.broken_conditions_stop) and not self._has_omitted
        broken = [failure for failure in failures if stops and failure.checked is None]
        self.report(as_warnings(failure for failure in failures if failure not in broken))
        if broken:
            raise TrueupError(broken)

    def check_before(self, subject: Subject) -> None:
        if conditions := subject.node.block.preconditions:
            self.require(
                subject.node, str(subject.address), conditions, subject.scope, "Resource precondition failed"
            )

    def check_after(self, subject: Subject, value: Value) -> None:
        if conditions := subject.node.block.postconditions:
            scope = subject.with_self(value)
            self.require(
                subject.node, str(subject.address), conditions, scope, "Resource postcondition failed"
            )

    def subject(self, frame: Frame, node: ResourceNode, key: Key, caller: Value = ANYTHING) -> Subject:
        """`caller` is for an action: the value of the instance that sets it off."""
        names = frame.expansions[node].names(key)
        if node.block.address.mode is Mode.ACTION:
            names = {**names, "caller": caller}
        return Subject(
            Instance(frame.address, node.block.address, key),
            node,
            frame,
            frame.child(names) if names else frame,
        )

    def expand(self, repetition: Repetition, frame: Frame) -> Expansion:
        self._stop_if_too_many()
        try:
            expansion = expand(repetition, frame)
        except UnknownExpansion:
            if self.skips_unknown:
                return UNKNOWN_INSTANCES
            if not self.tolerates_unknown:
                raise
            return stand_in(repetition)
        self._instances += len(expansion.items)
        if self._instances > MAX_INSTANCES:
            self.gate.slots.closed = True
            expr = repetition.count or repetition.for_each
            detail = f"A configuration may have {MAX_INSTANCES:,} instances. Split it into several roots."
            raise error("Too many instances", detail, expr.span if expr else None)
        return expansion

    def _stop_if_too_many(self) -> None:
        """Once the limit is reported, carrying on with the other instances could take for ever."""
        if self._instances > MAX_INSTANCES:
            raise Skipped

    @abstractmethod
    async def instance(self, subject: Subject) -> Value: ...

    async def resource(self, frame: Frame, node: ResourceNode) -> None:
        expansion = frame.expansions[node] = self.expand(node.block.repetition, frame)
        self.checks.reach(node)
        values: dict[Key, Value] = {}

        async def evaluate_instance(subject: Subject) -> None:
            self._stop_if_too_many()
            values[subject.address.key] = await self.instance(subject)

        def one(key: Key) -> Awaitable[bool]:
            subject = self.subject(frame, node, key)
            subject.siblings = values
            return self.attempt(evaluate_instance(subject), subject.place)

        for keys in self.rounds(frame, node):
            if not await each(keys, one, self.instances_at_once):
                raise Skipped
        survivors = await self.settle_surplus(frame, node)
        if self.omits_absent:
            expansion = expansion.present(values)
            self._has_omitted |= len(expansion.items) < len(values)
            expansion = expansion.including(survivors)
            values.update(survivors)
        frame.values[node] = expansion.assemble(values)

    def rounds(self, frame: Frame, node: ResourceNode) -> Sequence[Collection[Key]]:
        """A block's instance keys, in groups that each wait for the one before."""
        return [frame.expansions[node].items]

    async def settle_surplus(self, frame: Frame, node: ResourceNode) -> Mapping[Key, Value]:
        """Deal with a block's objects that it no longer declares. Gives those that outlast this run."""
        return {}

    def leniently(self, compute: Callable[[], Value]) -> Value:
        """An index may have failed only because its instance was omitted. The result is then unknown."""
        try:
            return compute()
        except TrueupError as problem:
            codes = {diagnostic.code for diagnostic in problem.diagnostics}
            if self._has_omitted and codes <= {DiagnosticCode.INVALID_INDEX}:
                return ANYTHING
            raise

    def root_variable(self, node: VariableNode) -> Value:
        return named.root_variable(node.variable, self.variables.get(node.variable.name))

    def output(self, frame: Frame, node: OutputNode) -> Value:
        address = frame.qualify(node.name)
        self.require(
            node, address, node.output.preconditions, frame, "Module output value precondition failed"
        )
        return self.output_value(frame, node)

    def output_value(self, frame: Frame, node: OutputNode) -> Value:
        return self.leniently(lambda: named.output_value(node.output, frame))

    def module(self, frame: Frame, node: ModuleNode) -> Value:
        return named.module_value(node, frame)

    async def provider(self, frame: Frame, node: ProviderNode) -> None:  # noqa: B027
        """Providers are configured on first use, so there is usually nothing to do yet."""

    async def trigger(self, frame: Frame, node: TriggerNode) -> None:  # noqa: B027
        """Only a plan and an apply deal with actions."""

    def import_block(self, frame: Frame, node: ImportNode) -> None:  # noqa: B027
        """Only a plan deals with imports."""

    def check_block(self, frame: Frame, node: CheckNode) -> None:
        address = frame.qualify(node.name)
        summary = "Check block assertion failed"
        self._warn_of(self.checks.check(node, address, node.check.assertions, frame, summary))

    async def _evaluate_after_needs(self, frame: Frame, node: Node) -> bool:
        if frame.canned_outputs is not None:
            if isinstance(node, OutputNode):
                value = frame.canned_outputs.get(node.output.name, NULL)
                frame.values[node] = value.marked(SENSITIVE * node.output.sensitive)
            return True
        depth = len(frame.address)
        nearby = [
            self.cell(frame.ancestor(len(n.config.path)), n)
            for n in node.needs
            if len(n.config.path) <= depth
        ]
        if not await _all(nearby):
            return False
        if isinstance(node, ModuleNode):
            inner = [need for need in node.needs if len(need.config.path) > depth]
            instances = frame.children[node.expansion.call.name].values()
            if not await _all([self.cell(child, need) for child in instances for need in inner]):
                return False
        if node.configured_calls and not await self.attempt(self.bind_functions(node)):
            return False
        return await self.attempt(self.evaluate(frame, node))

    async def bind_functions(self, node: Node) -> None:
        """Configure the providers whose functions a node calls, since evaluation itself can't wait."""
        for module, name, provider in node.configured_calls:
            table, own_name = self._functions[module].configured, name.rpartition("::")[2]
            if name in table:
                continue
            if not self.configures_providers:
                table[name] = lambda arguments: ANYTHING
                continue
            user = Instance((), Resource(Mode.MANAGED, "function", own_name))
            connection = await self.providers.get(provider.address, ObjectAddress(user))
            if signature := (await self.gate.functions(connection)).get(own_name):
                table[name] = provider_function(
                    signature, partial(self.gate.call_function, connection, own_name)
                )

    async def evaluate(self, frame: Frame, node: Node) -> None:
        match node:
            case VariableNode() if frame.caller:
                frame.values[node] = self.leniently(lambda: named.module_variable(node.variable, frame))
            case VariableNode():
                frame.values[node] = self.root_variable(node)
            case ValidationNode():
                variable = node.subject.variable
                span = named.argument_span(variable, frame, self.variables)
                address = frame.qualify(node.subject.name)
                if failures := self.checks.check(
                    node, address, variable.validations, frame, "Invalid value for variable", span
                ):
                    raise TrueupError(failures)
            case LocalNode():
                frame.values[node] = self.leniently(lambda: evaluate(node.local.expr, frame))
            case OutputNode():
                frame.values[node] = self.output(frame, node)
            case ExpansionNode():
                self._expand_call(frame, node)
            case ModuleNode():
                frame.values[node] = self.module(frame, node)
            case ResourceNode():
                await self.resource(frame, node)
            case ProviderNode():
                await self.provider(frame, node)
            case TriggerNode():
                await self.trigger(frame, node)
            case CheckNode():
                self.check_block(frame, node)
            case ImportNode():
                self.import_block(frame, node)

    def _expand_call(self, frame: Frame, node: ExpansionNode) -> None:
        expansion = frame.expansions[node] = self.expand(node.call.repetition, frame)
        name = node.call.name
        path = (*node.config.path, name)
        module, names, table = self.graph.modules[path], self._names[path], self._functions[path]
        frame.children[name] = {
            key: Frame(
                module, (*frame.address, (name, key)), names, table, frame, frame.child(expansion.names(key))
            )
            for key in expansion.items
        }
        if harness := self.run.harness:
            for child in frame.children[name].values():
                child.canned_outputs = harness.outputs(child.address)

    async def _prepare_scopes(self) -> None:
        callable_providers: dict[ProviderSource, tuple[ProviderSchema, Provider]] = {}
        applying = boolean(self._context.applying).marked(EPHEMERAL)
        terraform = object_of({"workspace": string(self.run.workspace), "applying": applying})
        for path, names in self.graph.modules.items():
            for required in names.config.module.required_providers.values():
                schema = self.graph.schemas[required.source]
                if schema.functions:
                    callable_providers[required.source] = (
                        schema,
                        await self.run.providers.instance(required.source),
                    )
            context = replace(self._context)
            table = ModuleFunctions(functions(context), names.config.module, callable_providers)
            self._functions[path] = context.template_functions = table
            folders = {
                "module": names.config.folder,
                "root": self.run.config.folder,
                "cwd": str(self.run.workdir.cwd),
            }
            paths = object_of({name: string(folder) for name, folder in folders.items()})
            self._names[path] = {"path": paths, "terraform": terraform, "tofu": terraform}

    async def _stop_when_asked(self) -> None:
        await self.run.stop.wait()
        await asyncio.sleep(self.undisturbed_until - asyncio.get_running_loop().time())
        # A plugin gives up only the calls that it has when asked, so one that was on its way needs another.
        while True:
            for connection in self.providers.open():
                with suppress(TrueupError):
                    await self.gate.stop(connection)
            await asyncio.sleep(_SECONDS_BETWEEN_STOPS)


async def _all(cells: Iterable[asyncio.Future[bool]]) -> bool:
    # Shielded, so that cancelling one waiter never cancels a provider call that others share.
    return all([cell.result() if cell.done() else await asyncio.shield(cell) for cell in cells])
