"""Which node a reference names in one module, or why it names none."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from trueup.base.addresses import MODE_PREFIXES, Mode, Resource
from trueup.base.diagnostics import (
    Diagnostic,
    DiagnosticCode,
    TrueupError,
    error,
    suggestion,
    warning,
)
from trueup.config.model import Config
from trueup.engine.graph.nodes import (
    ExpansionNode,
    LocalNode,
    ModuleNode,
    Node,
    OutputNode,
    ResourceNode,
    VariableNode,
)
from trueup.hcl.syntax.tree import Reference
from trueup.values.paths import step_key

# The scope supplies these, so they are no part of the graph.
CONTEXTUAL = {
    "count": ("index",),
    "each": ("key", "value"),
    "path": ("module", "root", "cwd"),
    "terraform": ("workspace", "applying"),
    "tofu": ("workspace", "applying"),
}
_NOUNS = {
    Mode.MANAGED: "managed resource",
    Mode.DATA: "data resource",
    Mode.EPHEMERAL: "ephemeral resource",
    Mode.ACTION: "action",
    Mode.LIST: "list block",
}


class Referent(NamedTuple):
    node: Node
    steps: int
    """How many of the reference's steps name the node. The rest look inside its value."""


class Names:
    def __init__(self, config: Config, warn: Callable[[Diagnostic], None]) -> None:
        self.config = config
        self.warn = warn
        self.variables: dict[str, VariableNode] = {}
        self.locals: dict[str, LocalNode] = {}
        self.outputs: dict[str, OutputNode] = {}
        self.resources: dict[Resource, ResourceNode] = {}
        self.expansions: dict[str, ExpansionNode] = {}
        self.modules: dict[tuple[str, str | None], ModuleNode] = {}
        """By call and output. With no output, it is the whole module."""
        self.nodes: list[Node] = []
        self.known: dict[Reference, Referent] = {}

    def find(self, reference: Reference) -> Referent | None:
        """None for a name that the scope supplies, such as `each.key`."""
        if reference.root in ("self", "caller"):
            return None
        if reference.root in CONTEXTUAL:
            valid = CONTEXTUAL[reference.root]
            if (name := _name(reference, 0)) not in valid:
                detail = f'"{reference.root}" has no attribute "{name}". It has: {", ".join(valid)}.'
                raise error(f'Invalid "{reference.root}" attribute', detail, reference.span)
            return None
        if reference not in self.known:
            self.known[reference] = self._find(reference)
        return self.known[reference]

    def check_attribute(self, reference: Reference, node: ResourceNode, used: int) -> None:
        """Refuse an attribute that the schema lacks, even where nothing is ever evaluated."""
        steps = reference.steps[used:]
        repeats = node.block.repetition.count or node.block.repetition.for_each
        if not steps or node.block.address.mode is Mode.LIST:
            return
        if repeats and isinstance(steps[0].key, str):
            index = "count.index" if node.block.repetition.count else "each.key"
            detail = f"{node.name} has many instances, so pick one first, as in {node.name}[{index}]."
            raise error("Missing resource instance key", detail, reference.span)
        if not repeats and not isinstance(steps[0].key, str):
            detail = f"{node.name} has neither count nor for_each. Remove the brackets."
            raise error("Unexpected resource instance key", detail, reference.span)
        steps = steps[bool(repeats) :]
        if not steps or not isinstance(key := step_key(steps[0].key), str):
            return
        shape = node.schema.block
        if key not in shape.type.attributes:
            hint = suggestion(key, shape.type.attributes)
            detail = f'This object has no argument, nested block, or exported attribute named "{key}".{hint}'
            raise error("Unsupported attribute", detail, steps[0].span)
        if (shape.attributes.get(key) or shape.blocks[key].block).deprecated:
            detail = (
                f'The attribute "{key}" is deprecated. The provider\'s documentation says what replaces it.'
            )
            self.warn(warning("Deprecated attribute", detail, reference.span))

    def _find(self, reference: Reference) -> Referent:
        match reference.root:
            case "var":
                if (name := _name(reference, 0)) not in self.variables:
                    raise self._undeclared("input variable", name, self.variables, reference)
                return Referent(self.variables[name], 1)
            case "local":
                if (name := _name(reference, 0)) not in self.locals:
                    raise self._undeclared("local value", name, self.locals, reference)
                return Referent(self.locals[name], 1)
            case "module":
                return Referent(self._module(reference), 1)
            case root if root in MODE_PREFIXES:
                address = Resource(MODE_PREFIXES[root], _name(reference, 0), _name(reference, 1))
                return Referent(self._resource(address, reference), 2)
        return Referent(
            self._resource(Resource(Mode.MANAGED, reference.root, _name(reference, 0)), reference), 1
        )

    def _module(self, reference: Reference) -> ModuleNode:
        if (call := _name(reference, 0)) not in self.expansions:
            raise self._undeclared("module", call, self.expansions, reference)
        repetition = self.expansions[call].call.repetition
        position = 2 if repetition.count or repetition.for_each else 1
        output = reference.steps[position].key if position < len(reference.steps) else None
        node = self.modules.get((call, output)) if isinstance(output, str) else None
        if node and (message := node.outputs[0].output.deprecated):
            self.warn(
                warning(
                    "Deprecated value used", message, reference.span, code=DiagnosticCode.MODULE_DEPRECATION
                )
            )
        return node or self.modules[call, None]

    def _resource(self, address: Resource, reference: Reference) -> ResourceNode:
        if address in self.resources:
            return self.resources[address]
        hint = suggestion(str(address), map(str, self.resources))
        detail = (
            f'A {_NOUNS[address.mode]} "{address.type}" "{address.name}" has not been declared in {self}.'
        )
        raise error("Reference to undeclared resource", detail + hint, reference.span)

    def _undeclared(self, noun: str, name: str, known: Iterable[str], reference: Reference) -> TrueupError:
        detail = (
            f'No {noun} named "{name}" is declared in '
            f"{self}.{suggestion(name, known) or ' Declare it first.'}"
        )
        return error(f"Reference to undeclared {noun}", detail, reference.span)

    def __str__(self) -> str:
        return ".".join(f"module.{name}" for name in self.config.path) or "the root module"


def _name(reference: Reference, position: int) -> str:
    key = reference.steps[position].key if position < len(reference.steps) else None
    if not isinstance(key, str):
        detail = (
            f'"{reference.root}" can\'t be used alone. Follow it with a dot and a name, '
            "or quote it if it is text."
        )
        raise error("Invalid reference", detail, reference.span)
    return key
