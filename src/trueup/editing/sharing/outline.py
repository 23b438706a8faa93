"""All that an environment's code says to a plan, worked out with no provider, no state and no `init`."""

from __future__ import annotations

import posixpath
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from trueup import schema
from trueup.base.addresses import MODE_PREFIXES, Mode
from trueup.base.diagnostics import TrueupError, error
from trueup.config.blocks.body import missing_argument
from trueup.config.files import Files
from trueup.config.loading.folder import module_file_names
from trueup.config.loading.inputs import prepare_variable
from trueup.config.loading.load import MAX_MODULE_DEPTH, load_module
from trueup.config.model import Condition, Module, ModuleCall, Repetition, ResourceBlock, Variable
from trueup.editing.sharing.readings import Reading
from trueup.editing.sharing.symbolic import TermScope
from trueup.editing.sharing.terms import Term, Terms
from trueup.engine.evaluation.expansion import Shape, UnknownExpansion, expand
from trueup.functions.table import FunctionContext, functions
from trueup.hcl.evaluation.scope import Function
from trueup.hcl.syntax import tree
from trueup.hcl.writing.write import quote
from trueup.install.packages.sources import LocalPath, parse_source
from trueup.repository.folders import Folders
from trueup.run.code import Code
from trueup.values.convert import ConversionError, convert
from trueup.values.paths import path_keys
from trueup.values.value import ANYTHING, TRUE, integer, string

Facts = dict[str, Hashable]
"""What the code says of one object, by argument."""
Outline = dict[str, Facts]
"""By each object's address."""

_Evaluation = tuple[Reading, list[tuple[str, Facts]]]
"""What a block read, and the instances that it had then."""
_Evaluations = dict[str, deque[_Evaluation]]
_EVALUATIONS_KEPT = 3


@dataclass(frozen=True)
class Unsure:
    """What an environment may be given when it runs, which its files don't show."""

    workspace: bool = False
    variables: Mapping[str, Hashable] = field(default_factory=dict)
    """Those that it may be given unless its files set them, each with what it would then come from."""


class Modules:
    """Loads a folder once for all the environments and edits in which it has the same text.

    `own` is the code that is edited, whose downloaded modules stand in for those of the others. It also
    keeps terms, and so must be used with one `Terms` only.
    """

    def __init__(self, own: Code | None = None, schemas: Mapping[str, schema.Block] | None = None) -> None:
        self._own = own
        self.schemas = schemas or {}
        """Those of the resource types that are at hand, by which `["a"]` and a list of "a" are one value."""
        self.folders = Folders.shared(own.workdir.env if own else {})
        self._loaded: dict[Hashable, Module] = {}
        self._by_block: dict[ResourceBlock, _Evaluations] = {}
        self._by_text: dict[Hashable, _Evaluations] = {}
        # A variable goes by its `id`, which stays its own since its module is kept.
        self.defaults: dict[int, Term] = {}

    def downloaded(self, source: str, version: str, reader: Code) -> Module | None:
        """What this root has installed for the same call, unless the reader has another version."""
        if self._own is None:
            return None
        for config in self._own.config.walk():
            if config.parent and (config.source, config.version) == (source, version):
                own = self._own.folder.module_manifest.get(".".join(config.path))
                theirs = [
                    record
                    for record in reader.folder.module_manifest.values()
                    if own and record.source == own.source
                ]
                if own and all(record.version == own.version for record in theirs):
                    return config.module
        return None

    def evaluations(self, block: ResourceBlock, module: Module, prefix: str) -> deque[_Evaluation]:
        """A block's latest under a module's address. An edit elsewhere in its file leaves them to it."""
        if block not in self._by_block:
            # In these two cases its text is not all that it says.
            is_overridden = any("override" in posixpath.basename(name) for name in module.files)
            is_plain = isinstance(block.block.body, tree.NativeBody) and not is_overridden
            key = (block.block.span.text, block.check) if is_plain else block
            self._by_block[block] = self._by_text.setdefault(key, {})
        by_prefix = self._by_block[block]
        if prefix not in by_prefix:
            by_prefix[prefix] = deque(maxlen=_EVALUATIONS_KEPT)
        return by_prefix[prefix]

    def load(self, files: Files, folder: str) -> Module:
        texts = tuple((name, files.read(name).text) for name in module_file_names(files, folder))
        if texts not in self._loaded:
            self._loaded[texts] = load_module(files, folder, lambda warning: None)
        return self._loaded[texts]


class Outliner:
    """Evaluates one environment's code."""

    def __init__(
        self, code: Code, unsure: Unsure, terms: Terms, modules: Modules, data_files: Hashable
    ) -> None:
        self.code = code
        self.unsure = unsure
        self.terms = terms
        self.modules = modules
        self.data_files = data_files
        self.folders = {"."}
        """Those of the modules that it has loaded."""
        root = code.workdir.root
        edited = {str(modules.folders.real_file(root, name)): text for name, text in code.overlay.items()}
        self.context = FunctionContext(code.workdir, edited_files=edited)
        self.functions = _WithProviders(functions(self.context))

    def outline(self) -> Outline:
        """Raises if the code doesn't load, or if any plan of it would fail to evaluate it."""
        return dict(self.objects())

    def objects(self) -> Iterator[tuple[str, Facts]]:
        """The outline, one object at a time."""
        try:
            root = _Instance(self, self.modules.load(self.code.files, "."), ".", "", self._input)
            yield from ((address, facts) for address, facts in root.objects() if facts)
        except RecursionError:
            raise error("Values refer to each other too deeply") from None

    def _input(self, variable: Variable, module: Module) -> Term | None:
        given = self.code.inputs.find(variable, module)
        if given:
            return self.terms.of(given.value, "given", variable.name, given.value)
        if variable.name in self.unsure.variables or variable.default is None:
            source = self.unsure.variables.get(variable.name)
            return self.terms.unknown("given", variable.name, variable.default, source)
        return None


class _WithProviders(Mapping[str, Function]):
    """The built-in functions, and any function of a provider, whose result is not known."""

    def __init__(self, built_in: Mapping[str, Function]) -> None:
        self._built_in = built_in

    def __getitem__(self, name: str) -> Function:
        return (lambda arguments: ANYTHING) if name.startswith("provider::") else self._built_in[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._built_in)

    def __len__(self) -> int:
        return len(self._built_in)


@dataclass
class _Repeated:
    """The instances of a block, each with the scope that it sees, by the suffix of its address."""

    shape: Shape
    scopes: dict[str, TermScope]
    keys: list[str]
    deciding: Term | None = None
    """The `count` or `for_each`, if it is not known. One instance then stands for all."""


class _Instance:
    """One instance of a module. Each of its values is worked out when it is first needed."""

    def __init__(
        self,
        outliner: Outliner,
        module: Module,
        folder: str,
        prefix: str,
        given: Callable[[Variable, Module], Term | None],
        depth: int = 0,
    ) -> None:
        self.terms = outliner.terms
        self.functions: Mapping[str, Function] = outliner.functions
        self.data_files = outliner.data_files
        self._outliner = outliner
        self._module = module
        self._folder = folder
        self._prefix = prefix
        self._given = given
        self._depth = depth
        self._scope = TermScope(self)
        self._named: dict[tuple[str, str], Term | TrueupError] = {}
        self._calls: dict[str, _Call] = {}

    # What expressions refer to.

    def lookup(self, reference: tree.Reference) -> tuple[Term, int]:
        root, keys = reference.root, path_keys(tuple(step.key for step in reference.steps))
        name = str(keys[0]) if keys else ""
        if root in ("var", "local"):
            if name not in (self._module.variables if root == "var" else self._module.locals):
                raise error("Reference to an undeclared value", span=reference.span)
            return self.named(root, name), 1
        if root == "module":
            if name not in self._module.calls:
                raise error("Reference to undeclared module", span=reference.span)
            term, used = self._call(name).lookup(keys[1:])
            return term, used + 1
        if root in self._surroundings:
            return self._surroundings[root], 0
        used = min(2 if root in MODE_PREFIXES else 1, len(keys))
        # An object stands for itself. If its own arguments change, that shows in its facts.
        return self.terms.unknown("object", self._prefix, root, *keys[:used]), used

    def named(self, kind: str, name: str) -> Term:
        if (kind, name) not in self._named:
            self._named[kind, name] = error("Cycle", f"{self._prefix}{kind}.{name} depends on itself.")
            try:
                self._named[kind, name] = self._evaluate(kind, name)
            except TrueupError as problem:
                self._named[kind, name] = problem
        if isinstance(term := self._named[kind, name], TrueupError):
            raise term
        return term

    def _evaluate(self, kind: str, name: str) -> Term:
        if kind == "local":
            return self._scope.term(self._module.locals[name].expr)
        if kind == "output":
            output = self._module.outputs[name]
            term = self._scope.term(output.expr)
            if output.constraint:
                return self.terms.unknown("typed", term, _type_text(output.block))
            return term
        variable = self._module.variables[name]
        given = self._given(variable, self._module)
        if given is None:
            defaults = self._outliner.modules.defaults
            if id(variable) not in defaults:
                defaults[id(variable)] = self.terms.of(prepare_variable(variable, None))
            return defaults[id(variable)]
        # Where null stands for the default, an unknown value may turn out to be that.
        how = _type_text(variable.block), None if variable.nullable else variable.default
        return self.terms.converted(given, prepare_variable(variable, given.value), how)

    @cached_property
    def _surroundings(self) -> dict[str, Term]:
        terms, code = self.terms, self._outliner.code
        paths = {"module": self._folder, "root": ".", "cwd": code.workdir.cwd.as_posix()}
        workspace = ANYTHING if self._outliner.unsure.workspace else string(code.workspace)
        run = terms.object(
            {"workspace": terms.of(workspace, "workspace"), "applying": terms.unknown("applying")}
        )
        path = terms.object({name: terms.of(string(text)) for name, text in paths.items()})
        return {"path": path, "terraform": run, "tofu": run}

    def _call(self, name: str) -> _Call:
        if name not in self._calls:
            call = self._module.calls[name]
            address = f"{self._prefix}module.{name}"
            repeated = self._repeat(call.repetition)
            self._calls[name] = _Call(
                call, address, repeated, self._called(call, address, repeated), self._outliner
            )
        return self._calls[name]

    def _called(self, call: ModuleCall, address: str, repeated: _Repeated) -> dict[str, _Instance] | None:
        """The instances of a local module. None for one that is downloaded, which no edit can reach."""
        text = self._scope.term(call.source).value
        if not text.is_present or not isinstance(text.data, str):
            raise error("The module's source is not known", span=call.source.span)
        if not isinstance(source := parse_source(text.data), LocalPath):
            return None
        if self._depth >= MAX_MODULE_DEPTH:
            raise error("Modules nested too deeply", span=call.block.header)
        outliner, folder = self._outliner, posixpath.normpath(posixpath.join(self._folder, source.path))
        outliner.folders.add(folder)
        module = outliner.modules.load(outliner.code.files, folder)
        for name, argument in call.arguments.items():
            if name not in module.variables:
                raise error("Unsupported argument", span=argument.name_span)
        for name, variable in module.variables.items():
            if variable.default is None and name not in call.arguments:
                raise missing_argument(name, call.block.body)

        def arguments(scope: TermScope) -> Callable[[Variable, Module], Term | None]:
            written = call.arguments
            return lambda variable, _: (
                scope.term(written[variable.name].expr) if variable.name in written else None
            )

        return {
            suffix: _Instance(
                outliner, module, folder, f"{address}{suffix}.", arguments(scope), self._depth + 1
            )
            for suffix, scope in repeated.scopes.items()
        }

    def _repeat(self, repetition: Repetition, scope: TermScope | None = None) -> _Repeated:
        terms, scope = self.terms, scope or self._scope
        expr = repetition.count or repetition.for_each or repetition.enabled
        if expr is None:
            return _Repeated(Shape.SINGLE, {"": scope}, [])
        deciding = scope.term(expr)
        try:
            expansion = expand(repetition, scope)
        except UnknownExpansion:
            key, item = terms.unknown("instance key", deciding), terms.unknown("instance", deciding)
            names = {"count": terms.object({"index": key}), "each": terms.object({"key": key, "value": item})}
            return _Repeated(Shape.UNKNOWN, {"[*]": scope.binding(names)}, [], deciding)
        scopes = {}
        for key_, value in expansion.items.items():
            if key_ is None:
                scopes[""] = scope
            elif isinstance(key_, int):
                scopes[f"[{key_}]"] = scope.binding(
                    {"count": terms.object({"index": terms.of(integer(key_))})}
                )
            else:
                item = terms.of(value) if value.is_wholly_known else terms.part(deciding, key_)
                each = terms.object({"key": terms.of(string(key_)), "value": item})
                scopes[f"[{quote(key_)}]"] = scope.binding({"each": each})
        return _Repeated(expansion.shape, scopes, [str(key) for key in expansion.items])

    # What the code says of each object.

    def objects(self) -> Iterator[tuple[str, Facts]]:
        module, prefix, scope = self._module, self._prefix, self._scope
        for block in module.resources.values():
            yield from self._resource_instances(block)
        for alias, provider in module.providers.items():
            repeated = self._repeat(Repetition(for_each=provider.for_each))
            for suffix, own in repeated.scopes.items():
                facts = _body(provider.body, own) | {"instances": repeated.deciding}
                yield f"{prefix}provider.{alias}{suffix}", facts
        for name in module.calls:
            yield from self._call(name).objects()
        for moved in module.moved:
            yield f"the move of {prefix}{moved.source}", {"to": str(moved.destination)}
        for removed in module.removed:
            yield f"the removal of {prefix}{removed.target}", {"block": removed.block.span.text}
        for name, output in module.outputs.items():
            facts = _conditions(output.preconditions, scope)
            if not prefix:
                facts |= {"value": self.named("output", name), "sensitive": output.sensitive}
            yield f"{prefix}output.{name}", facts
        for name, variable in module.variables.items():
            yield f"{prefix}var.{name}", _conditions(variable.validations, scope)
        requirements = {name: (need.source, need.version) for name, need in module.required_providers.items()}
        yield f"{prefix}required_providers", dict[str, Hashable](requirements)
        if not prefix:
            yield from self._root_objects()
        # A value that nothing uses can still fail a plan.
        for kind, names in (("var", module.variables), ("local", module.locals), ("output", module.outputs)):
            for name in names:
                self.named(kind, name)

    def _resource_instances(self, block: ResourceBlock) -> list[tuple[str, Facts]]:
        modules, resource = self._outliner.modules, block.address
        evaluations = modules.evaluations(block, self._module, self._prefix)
        for earlier, its_instances in evaluations:
            if earlier.holds_in(self):
                return its_instances
        reading = Reading(self)
        repeated = self._repeat(block.repetition, TermScope(reading))
        shape = modules.schemas.get(resource.type) if resource.mode is Mode.MANAGED else None
        instances = [
            (
                f"{self._prefix}{resource}{suffix}",
                _resource(block, own, shape) | {"instances": repeated.deciding},
            )
            for suffix, own in repeated.scopes.items()
        ]
        evaluations.appendleft((reading, instances))
        return instances

    def _root_objects(self) -> Iterator[tuple[str, Facts]]:
        module, scope = self._module, self._scope
        if module.backend:
            yield "the backend", _body(module.backend.body, scope) | {"type": module.backend.type}
        if module.encryption:
            yield "the state's encryption", _body(module.encryption.body, scope)
        imports: dict[str, list[Hashable]] = {}
        for block in module.imports:
            loop = scope.term(block.for_each) if block.for_each else None
            for key, item in scope.turns(loop) if loop else [(self.terms.of(TRUE),) * 2]:
                own = scope.binding({"each": self.terms.object({"key": key, "value": item})})
                exprs = [*(key for _, key in block.module), block.key, block.id, block.identity]
                terms = tuple(own.term(expr) if expr else None for expr in exprs)
                imports.setdefault(block.to.span.text, []).append(terms)
        for target, listed in imports.items():
            yield f"the import of {target}", {"id": tuple(listed)}


@dataclass
class _Call:
    """A module call, with its instances if the module is local."""

    call: ModuleCall
    address: str
    repeated: _Repeated
    instances: dict[str, _Instance] | None
    outliner: Outliner

    @property
    def terms(self) -> Terms:
        return self.outliner.terms

    def lookup(self, keys: tuple[str | int, ...]) -> tuple[Term, int]:
        """As little of the module as the steps after its name ask for, since the rest may depend on that."""
        terms, shape = self.terms, self.repeated.shape
        if self.instances is None:
            return terms.unknown("module", self.address), 0
        if shape is Shape.SINGLE and self.instances:
            return self._outputs(self.instances[""], keys)
        if shape in (Shape.SINGLE, Shape.UNKNOWN):
            outputs = [self._outputs(instance, ())[0] for instance in self.instances.values()]
            return terms.unknown("module", self.address, self.repeated.deciding, *outputs), 0
        by_key = dict(zip(self.repeated.keys, self.instances.values(), strict=True))
        if keys and str(keys[0]) in by_key:
            term, used = self._outputs(by_key[str(keys[0])], keys[1:])
            return term, used + 1
        whole = {key: self._outputs(instance, ())[0] for key, instance in by_key.items()}
        return terms.object(whole) if shape is Shape.EACH else terms.tuple(whole.values()), 0

    def _outputs(self, instance: _Instance, keys: tuple[str | int, ...]) -> tuple[Term, int]:
        names = instance._module.outputs
        if keys and keys[0] in names:
            return instance.named("output", str(keys[0])), 1
        return self.terms.object({name: instance.named("output", name) for name in names}), 0

    def objects(self) -> Iterator[tuple[str, Facts]]:
        call = self.call
        for suffix, scope in self.repeated.scopes.items():
            providers = tuple(
                (name, choice.name, scope.term(choice.key) if choice.key else None)
                for name, choice in call.providers.items()
            )
            facts: Facts = {
                "instances": self.repeated.deciding,
                "providers": providers,
                "depends_on": _texts(call.depends_on),
            }
            if self.instances is None:
                facts |= self._arguments(scope)
            yield f"{self.address}{suffix}", facts
            yield from self.instances[suffix].objects() if self.instances else ()

    def _arguments(self, scope: TermScope) -> Facts:
        """Those of a downloaded module, without any that are known only to spell out a default."""
        call = self.call
        source = scope.term(call.source).value.data
        version = scope.term(call.version).value.data if call.version else ""
        module = self.outliner.modules.downloaded(source, version or "", self.outliner.code)
        facts: Facts = {"source": source, "version": version}
        for name, argument in call.arguments.items():
            term = scope.term(argument.expr)
            variable = module.variables.get(name) if module else None
            if variable and variable.default is not None and term.value.is_wholly_known:
                given, default = prepare_variable(variable, term.value), prepare_variable(variable, None)
                if given == default or (given.is_null and default.is_null):
                    continue
                term = self.terms.of(given)
            facts[name] = term
        return facts


def _resource(block: ResourceBlock, scope: TermScope, shape: schema.Block | None) -> Facts:
    choice = block.provider
    triggers = [
        (trigger.span.text, scope.term(trigger.condition) if trigger.condition else None)
        for trigger in block.action_triggers
    ]
    lifecycle = (
        block.create_before_destroy,
        block.prevent_destroy,
        block.ignore_all,
        frozenset(path for path, _ in block.ignore_changes),
        _texts(block.replace_triggered_by),
        *triggers,
    )
    provisioners = tuple(
        (
            provisioner.type,
            provisioner.on_destroy,
            provisioner.continue_on_failure,
            *(
                frozenset(_body(body, scope).items())
                for body in (provisioner.body, provisioner.connection)
                if body
            ),
        )
        for provisioner in block.provisioners
    )
    return _body(block.body, scope, shape) | {
        "provider": (choice.name, scope.term(choice.key) if choice.key else None),
        "depends_on": _texts(block.depends_on),
        "lifecycle": (
            *lifecycle,
            *_conditions([*block.preconditions, *block.postconditions], scope).values(),
        ),
        "provisioner": provisioners,
    }


def _body(body: tree.Body, scope: TermScope, shape: schema.Block | None = None) -> Facts:
    """Arguments and nested blocks. An argument that is null is one that is not set."""
    attributes, blocks = body.content({})
    terms = {name: scope.term(attribute.expr) for name, attribute in attributes.items()}
    for name, term in terms.items():
        if shape and name in shape.attributes and term.value.is_wholly_known:
            with suppress(ConversionError):
                terms[name] = scope.terms.of(convert(term.value, shape.attributes[name].type))
    nested: dict[str, list[Hashable]] = {}
    for block in blocks:
        if block.type == "dynamic" and block.labels:
            nested.setdefault(block.labels[0], []).extend(
                _generated(block, scope, _inner(shape, block.labels[0]))
            )
        else:
            content = frozenset(_body(block.body, scope, _inner(shape, block.type)).items())
            nested.setdefault(block.type, []).append((block.labels, None, content))
    facts: Facts = {name: term for name, term in terms.items() if not term.value.is_null}
    return facts | {name: tuple(listed) for name, listed in nested.items() if listed}


def _inner(shape: schema.Block | None, name: str) -> schema.Block | None:
    return shape.blocks[name].block if shape and name in shape.blocks else None


def _generated(block: tree.Block, scope: TermScope, shape: schema.Block | None) -> Iterator[Hashable]:
    attributes, contents = block.body.content({"content": 0})
    if "for_each" not in attributes:
        raise missing_argument("for_each", block.body)
    collection = scope.term(attributes["for_each"].expr)
    iterator = attributes["iterator"].expr.span.text if "iterator" in attributes else block.labels[0]
    deciding = collection if scope.terms.elements(collection) is None else None
    for key, item in scope.turns(collection):
        own = scope.binding({iterator: scope.terms.object({"key": key, "value": item})})
        labels = own.term(attributes["labels"].expr) if "labels" in attributes else ()
        yield from (
            (labels, deciding, frozenset(_body(content.body, own, shape).items())) for content in contents
        )


def _conditions(conditions: Iterable[Condition], scope: TermScope) -> Facts:
    """Those that are not certain to hold."""
    terms = (scope.term(condition.condition) for condition in conditions)
    doubtful = tuple(term for term in terms if term.value.deeply_unmarked() != TRUE)
    return {"condition": doubtful} if doubtful else {}


def _texts(exprs: Iterable[tree.Expr]) -> tuple[str, ...]:
    return tuple(expr.span.text for expr in exprs)


def _type_text(block: tree.Block) -> str:
    written = block.body.content({}).attributes.get("type")
    return written.expr.span.text if written else ""
