"""Checking a configuration without state, variable values or a configured provider."""

from collections.abc import Sequence
from contextlib import suppress

from trueup.base.addresses import Mode
from trueup.base.diagnostics import Span, TrueupError, error, errors_at, suggestion, warning
from trueup.config.loading.inputs import prepare_variable
from trueup.config.model import Condition, Repetition
from trueup.engine.evaluation.expansion import Expansion, UnknownExpansion, expand, stand_in
from trueup.engine.evaluation.frame import Frame
from trueup.engine.evaluation.run import Run
from trueup.engine.evaluation.subject import Subject, placed
from trueup.engine.evaluation.walk import Walk
from trueup.engine.graph.loading import Graph, load_graph
from trueup.engine.graph.nodes import (
    CheckNode,
    ModuleNode,
    Node,
    OutputNode,
    ProviderNode,
    ValidationNode,
    VariableNode,
)
from trueup.engine.planning.moves import move_statements
from trueup.engine.planning.removals import Removals
from trueup.functions.table import FunctionContext
from trueup.hcl.evaluation.access import traverse
from trueup.hcl.evaluation.scope import Scope
from trueup.hcl.syntax.tree import Step
from trueup.schema import Block
from trueup.values.paths import Path, path_text, step_key
from trueup.values.types import DYNAMIC, STRING, Kind, list_type, map_type, object_type
from trueup.values.value import ANYTHING, EPHEMERAL, Value, object_of, unknown


async def validate(run: Run, graph: Graph | None = None) -> None:
    graph = graph or await load_graph(run)
    walk = _Validation(run, graph, {}, FunctionContext(run.workdir, edited_files=run.edited_files))
    async with walk.running():
        with walk.problems.collect():
            move_statements(run.config)
            Removals(run.config)
        await walk.everywhere([*walk.all_nodes(), *graph.used_providers])


class _Validation(Walk):
    """Each block is evaluated once, with all that could vary unknown, so even a count of zero is checked."""

    configures_providers = False

    def root_variable(self, node: VariableNode) -> Value:
        constraint = node.variable.constraint
        value = unknown(constraint.plain_type) if constraint else ANYTHING
        return prepare_variable(node.variable, value, node.variable.block.header)

    async def evaluate(self, frame: Frame, node: Node) -> None:
        """A module's argument is checked, by its rules too, but is unknown to the rest of the module."""
        await super().evaluate(frame, node)
        variable = node.subject if isinstance(node, ValidationNode) else node
        if isinstance(variable, VariableNode) and (variable.validation or variable) is node:
            frame.values[variable] = self.root_variable(variable)

    def expand(self, repetition: Repetition, frame: Frame) -> Expansion:
        with suppress(UnknownExpansion):
            expand(repetition, frame)
        return stand_in(repetition)

    def module(self, frame: Frame, node: ModuleNode) -> Value:
        repetition = node.expansion.call.repetition
        if repetition.count or repetition.for_each:
            outputs = object_type({each.output.name: DYNAMIC for each in node.outputs})
            return unknown(list_type(outputs) if repetition.count else map_type(outputs))
        value = super().module(frame, node)
        if not value.is_present:
            return value
        return object_of({name: ANYTHING.marked(item.marks) for name, item in value.data.items()})

    def require(
        self, node: Node, address: str, conditions: Sequence[Condition], scope: Scope, summary: str
    ) -> None:
        # A resource may have no instances, so only a condition that can't be evaluated is wrong in it here.
        failures = self.checks.check(node, address, conditions, scope, summary)
        self.report(each for each in failures if each.checked is None or isinstance(node, OutputNode))

    def check_block(self, frame: Frame, node: CheckNode) -> None:
        self.require(node, str(node), node.check.assertions, frame, "Check block assertion failed")

    async def provider(self, frame: Frame, node: ProviderNode) -> None:
        if node.decoder is None or node.block is None:
            return
        config = node.decoder.decode(
            frame.child(self.expand(Repetition(for_each=node.block.for_each), frame).names(None))
        )
        provider = await self.run.providers.instance(node.address.source)
        try:
            diagnostics = await provider.validate_provider(config.deeply_unmarked())
        except TrueupError as problem:
            raise TrueupError(placed(problem.diagnostics, node.decoder, str(node.address), config)) from None
        self.report(placed(diagnostics, node.decoder, str(node.address), config))

    async def instance(self, subject: Subject) -> Value:
        node, (mode, type, _) = subject.node, subject.address.resource
        self.check_before(subject)
        config = subject.configure(stored=mode in (Mode.MANAGED, Mode.DATA))
        self._check_ignored(subject)
        own = unknown(node.schema.block.type)
        self.check_after(subject, own)
        for call in node.provisioners:
            with errors_at(call.block.block.header):
                call.provisioner.validate(call.decoder.decode(subject.with_self(own)).deeply_unmarked())
            if call.connection:
                call.connection.decode(subject.with_self(own))
        provider = await self.run.providers.instance(node.provider.node.address.source)
        async with self.gate.slots:
            self.report(subject.place(await provider.validate(mode, type, config.deeply_unmarked())))
        if mode is Mode.LIST:
            return ANYTHING  # Its value is its results, and its schema is only its arguments'.
        return own.marked(EPHEMERAL * (mode is Mode.EPHEMERAL))

    def _check_ignored(self, subject: Subject) -> None:
        shape = subject.node.schema.block
        for path, span in subject.node.block.ignore_changes:
            name = str(step_key(path[0]))
            if name not in shape.type.attributes:
                hint = suggestion(name, shape.type.attributes)
                detail = (
                    f'This object has no argument, nested block, or exported attribute named "{name}".{hint}'
                )
                raise error("Unsupported attribute", detail, span)
            self._check_ignored_part(shape, path, span)
            attribute = shape.attributes.get(name)
            if attribute and attribute.type.kind is Kind.MAP and len(path) > 1 and isinstance(path[1], str):
                detail = f'{name} is a map, so this ignores nothing. Write {name}["{path[1]}"].'
                self.report([warning("Ineffective ignore_changes element", detail, span)])
            if attribute and attribute.computed and not attribute.optional:
                detail = (
                    f"The provider alone decides {name}, so there is nothing to ignore. "
                    "Remove it from the list."
                )
                self.report([warning("Redundant ignore_changes element", detail, span)])

    def _check_ignored_part(self, shape: Block, path: Path, span: Span) -> None:
        """Refuse a path that the schema doesn't have, since it would ignore nothing."""
        part = unknown(shape.type)
        for depth, step in enumerate(path):
            is_quoted = isinstance(step, Value) and step.type is STRING
            if is_quoted and part.type.kind is Kind.LIST and _is_block(shape, path[:depth]):
                whole = path_text(path[:depth]).lstrip(".")
                effect = "ignores all of it" if depth == len(path) - 1 else "ignores nothing"
                detail = f"{whole} is a list of blocks, so this {effect}. Write {whole}[0].NAME."
                self.report([warning("Imprecise ignore_changes element", detail, span)])
                return
            part = traverse(part, [Step(step, span)])


def _is_block(shape: Block, path: Path) -> bool:
    for name in (step for step in path if isinstance(step, str)):
        if name not in shape.blocks:
            return False
        shape = shape.blocks[name].block
    return True
