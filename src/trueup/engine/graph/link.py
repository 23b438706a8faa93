"""Finding what each node needs, from the references in its expressions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from trueup.base.addresses import Mode, ModulePath
from trueup.base.diagnostics import Problems, error
from trueup.config.model import Condition, Repetition
from trueup.engine.graph.digraph import reachable
from trueup.engine.graph.names import Names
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
from trueup.hcl.syntax.references import references
from trueup.hcl.syntax.static import as_native
from trueup.hcl.syntax.tree import Reference
from trueup.values.paths import step_key


class Linker:
    def __init__(self, modules: Mapping[ModulePath, Names], problems: Problems) -> None:
        self.modules = modules
        self.problems = problems

    def link(self, node: Node) -> None:
        config = node.config
        if config.path:
            node.needs[self.modules[config.path[:-1]].expansions[config.path[-1]]] = None
        match node:
            case VariableNode():
                if config.call and (argument := config.call.arguments.get(node.variable.name)):
                    self._use(node, references(argument.expr), config.path[:-1])
            case ValidationNode():
                node.needs[node.subject] = None
                self._use(node, _conditions(node.subject.variable.validations))
            case LocalNode():
                self._use(node, references(node.local.expr))
            case OutputNode():
                self._use(node, [*references(node.output.expr), *_conditions(node.output.preconditions)])
                self._depend(node, node.output.depends_on)
            case ExpansionNode():
                self._use(node, _repetition(node.call.repetition))
                self._use(node, references(*(choice.key for choice in node.call.providers.values())))
                node.depends_on = self._depend(node, node.call.depends_on)
            case ModuleNode():
                self._link_module(node)
            case ProviderNode():
                self._use(node, node.decoder.references() if node.decoder else ())
                self._use(node, references(node.block.for_each if node.block else None))
            case ResourceNode():
                self._link_resource(node)
            case TriggerNode():
                node.needs[node.subject] = None
                for trigger in node.subject.block.action_triggers:
                    self._use(
                        node, references(trigger.condition, *map(as_native, trigger.actions)), actions=True
                    )
            case CheckNode():
                self._use(node, _conditions(node.check.assertions))
                if node.check.data:
                    node.needs[self.modules[config.path].resources[node.check.data]] = None
            case ImportNode():
                self._link_import(node)

    def hold_back_for_actions(self, nodes: Sequence[Node]) -> None:
        """What needs a resource also waits for the actions that follow it, unless those need it in turn."""
        triggers = {node.subject: node for node in nodes if isinstance(node, TriggerNode)}
        users: dict[TriggerNode, list[Node]] = {}
        for node in nodes if triggers else ():
            for need in triggers.keys() & node.needs.keys():
                users.setdefault(triggers[need], []).append(node)
        for trigger in triggers.values():
            starts: list[Node] = [trigger]
            upstream = reachable(starts, lambda node: node.needs)
            for user in users[trigger]:
                if user not in upstream:
                    user.needs[trigger] = None

    def _link_module(self, node: ModuleNode) -> None:
        name = node.expansion.call.name
        inner = self.modules[(*node.config.path, name)].nodes if node.is_whole else node.outputs
        node.needs.update(dict.fromkeys([node.expansion, *inner]))

    def _link_resource(self, node: ResourceNode) -> None:
        block = node.block
        node.needs[node.provider.node] = None
        written = [
            *node.decoder.references(),
            *_repetition(block.repetition),
            *_conditions(block.preconditions),
            *references(block.protected_if),
        ]
        for reference in written:
            with self.problems.collect():
                self._refuse_own_name(node, reference)
        self._use(node, written)
        self._use(node, node.meta.references() if node.meta else ())
        self._use(node, references(block.provider.key, block.include_resource, block.limit))
        self._use(node, _conditions(block.postconditions))
        for call in node.provisioners:
            self._use(
                node, [*call.decoder.references(), *(call.connection.references() if call.connection else ())]
            )
        for used, reference in node.uses:
            if used is node:
                steps = reference.steps[self.modules[node.config.path].known[reference].steps :]
                is_indexed = steps and not isinstance(steps[0].key, str)
                node.own_keys.add(str(step_key(steps[0].key)) if is_indexed else None)
        for trigger in block.action_triggers:
            # What an action at a destroy reads has to outlive the object, so state must record it.
            at_destroy = any(event.endswith("_destroy") for event in trigger.events)
            self._use(node, references(trigger.condition if at_destroy else None))
            if at_destroy or any(event.startswith("before_") for event in trigger.events):
                self._use(node, references(*map(as_native, trigger.actions)), actions=True)
        self._depend(node, references(*block.replace_triggered_by), whole=False)
        node.depends_on = self._depend(node, block.depends_on)
        # Provisioners may name their own resource. Whether that is a cycle depends on what a plan changes.
        node.needs.pop(node, None)

    def _link_import(self, node: ImportNode) -> None:
        block = node.block
        keys = (key for _, key in block.module)
        self._use(node, references(block.id, block.identity, block.for_each, block.key, *keys))
        names = self.modules.get((*node.config.path, *(name for name, _ in block.module)))
        if names and block.resource in names.resources:
            names.resources[block.resource].needs[node] = None

    def _refuse_own_name(self, node: ResourceNode, reference: Reference) -> None:
        found = self.modules[node.config.path].find(reference)
        if found and found.node is node:
            detail = (
                f"Configuration for {node.name} may not refer to itself. Move the shared value to a local."
            )
            raise error("Self-referential block", detail, reference.span)

    def _use(
        self,
        node: Node,
        written: Iterable[Reference],
        module: ModulePath | None = None,
        actions: bool = False,
    ) -> None:
        names = self.modules[node.config.path if module is None else module]
        for reference in written:
            with self.problems.collect():
                found = names.find(reference)
                if found is None:
                    continue
                if isinstance(found.node, ResourceNode):
                    _check_visible(node, found.node, reference, actions)
                    names.check_attribute(reference, found.node, found.steps)
                node.uses.append((found.node, reference))
                self._need(node, found.node)

    def _depend(self, node: Node, written: Iterable[Reference], whole: bool = True) -> list[Node]:
        needed = []
        for reference in written:
            with self.problems.collect():
                if found := self.modules[node.config.path].find(reference):
                    if whole and isinstance(found.node, ResourceNode):
                        _check_whole(reference, found.steps)
                    needed.append(found.node)
                    self._need(node, found.node)
        return needed

    def _need(self, node: Node, needed: Node) -> None:
        node.needs[needed] = None
        if isinstance(needed, VariableNode) and needed.validation and not isinstance(node, ValidationNode):
            node.needs[needed.validation] = None


def _check_whole(reference: Reference, used: int) -> None:
    if any(isinstance(step.key, str) for step in reference.steps[used:]):
        detail = "depends_on names whole resources. Remove the attribute."
        raise error("Invalid depends_on reference", detail, reference.span)


def _check_visible(user: Node, resource: ResourceNode, reference: Reference, actions: bool) -> None:
    if resource.block.address.mode is Mode.ACTION and not actions:
        detail = "An action has no value. Name it only in the actions list of an action_trigger block."
        raise error("Invalid reference", detail, reference.span)
    owner = resource.block.check
    if owner and user is not resource and not (isinstance(user, CheckNode) and user.check.name == owner):
        detail = f'{resource.name} belongs to check "{owner}", and can be used only there.'
        raise error("Reference to scoped resource", detail, reference.span)


def _conditions(conditions: Iterable[Condition]) -> Iterator[Reference]:
    for rule in conditions:
        yield from references(rule.condition, rule.message)


def _repetition(repetition: Repetition) -> Iterable[Reference]:
    return references(repetition.count, repetition.for_each, repetition.enabled)
