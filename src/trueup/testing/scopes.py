"""What expressions in a test file can see: `var`, `run`, and in an assertion the module under test."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from msgspec import structs

from trueup.base.diagnostics import Problems, Span, TrueupError, error, suggestion
from trueup.config.blocks.meta import first_step
from trueup.config.loading.inputs import Input, Inputs, prepare_variable
from trueup.config.model import Module, Variable
from trueup.config.tests.runs import RunBlock, RunFile
from trueup.engine.evaluation.frame import Frame
from trueup.hcl.evaluation.constraints import Constraint
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.evaluation.scope import Scope
from trueup.hcl.syntax.tree import Attribute, Block, NativeBody, Reference
from trueup.values.paths import step_key
from trueup.values.types import DYNAMIC
from trueup.values.value import ANYTHING, SENSITIVE, Value, object_of

MAX_VARIABLE_CHAIN = 32


@dataclass(frozen=True, eq=False)
class Variables:
    """The values that one run sees: its own, then its file's, then the command's, then defaults."""

    file: RunFile
    run: RunBlock
    module: Module
    inputs: Inputs
    outputs: Mapping[str, Value]
    """Of the runs that have finished."""
    base: Scope
    """`path`, `terraform` and the functions."""

    @cached_property
    def scope(self) -> Scope:
        return _FileScope(self, ())

    def for_module(self) -> dict[str, Input]:
        found, problems = {}, Problems()
        for name, variable in self.module.variables.items():
            with problems.collect():
                if given := self.find(name, variable.block.header, ()):
                    if not given.value.is_wholly_known:
                        detail = (
                            f"The value for var.{name} comes from a run that only planned, so it is not "
                            "known. Give that run command = apply."
                        )
                        raise error("Reference to unknown value", detail, given.span or self.run.header)
                    found[name] = given
        problems.raise_if_any()
        return found

    def find(self, name: str, span: Span, pending: tuple[Attribute, ...]) -> Input | None:
        """`pending` holds the variables being evaluated. Each sees past itself, to the level below."""
        own, shared = self.run.variables.get(name), self.file.variables.get(name)
        if own and not pending:
            return self._evaluated(own, pending)
        if shared and shared not in pending:
            given: Input | None = self._evaluated(shared, pending)
        else:
            given = self._from_command(name, span)
        if (declared := self.file.declared.get(name)) and (given or declared.default is not None):
            value = prepare_variable(declared, given.value if given else None, given.span if given else None)
            return replace(given, value=value) if given else Input(value)
        if not given and own and own not in pending:
            return self._evaluated(own, pending)
        return given

    def _from_command(self, name: str, span: Span) -> Input | None:
        if declared := self._declarations.variables.get(name):
            return self.inputs.find(declared, self._declarations)
        # With no type to go by, Terraform reads a flag's text as an expression and OpenTofu as a string.
        untyped = _untyped(name, span)
        with suppress(TrueupError):
            return self.inputs.find(
                structs.replace(untyped, constraint=Constraint(DYNAMIC)), self._declarations
            )
        return self.inputs.find(untyped, self._declarations)

    def was_used(self, attribute: Attribute) -> bool:
        return attribute in self._values

    def _evaluated(self, attribute: Attribute, pending: tuple[Attribute, ...]) -> Input:
        if len(pending) >= MAX_VARIABLE_CHAIN:
            detail = (
                f"A test's variables may refer to each other {MAX_VARIABLE_CHAIN} deep. Shorten the chain."
            )
            raise error("Variables nested too deeply", detail, attribute.expr.span)
        if attribute not in self._values:
            self._values[attribute] = evaluate(attribute.expr, _FileScope(self, (*pending, attribute)))
        return Input(self._values[attribute], span=attribute.expr.span)

    @cached_property
    def _values(self) -> dict[Attribute, Value]:
        """Each is evaluated once, so that `uuid()` gives the module and the assertions the same value."""
        return {}

    @cached_property
    def _declarations(self) -> Module:
        return Module(variables=self.module.variables | self.file.declared)


class _FileScope(Scope):
    def __init__(self, variables: Variables, pending: tuple[Attribute, ...]) -> None:
        super().__init__(variables.base.names, variables.base.functions)
        self._variables = variables
        self._pending = pending

    def resolve(self, reference: Reference) -> tuple[Value, int]:
        if reference.root in self.names:
            return self.names[reference.root], 0
        name = str(step_key(reference.steps[0].key)) if reference.steps else None
        if name is None or reference.root not in ("var", "run"):
            detail = "Outside an assertion, a test file can refer only to var.NAME and run.NAME."
            raise error("Invalid reference", detail, reference.span)
        return (self._variable if reference.root == "var" else self._outputs)(name, reference.span), 1

    def _variable(self, name: str, span: Span) -> Value:
        given = self._variables.find(name, span, self._pending)
        declared = self._variables.module.variables.get(name)
        value = given.value if given else declared.default if declared else None
        if value is None:
            detail = f'The variable "{name}" has no value here. Set it in a variables block, or with -var.'
            raise error("Reference to unavailable variable", detail, span)
        return value.marked(SENSITIVE if declared and declared.sensitive else 0)

    def _outputs(self, name: str, span: Span) -> Value:
        file, outputs = self._variables.file, self._variables.outputs
        if name in outputs:
            return outputs[name]
        names = [run.name for run in file.runs]
        if name in names:
            detail = f'Run "{name}" has not finished yet. A run can refer only to those above it.'
            raise error("Reference to unavailable run block", detail, span)
        detail = f'{file.name} has no run "{name}".{suggestion(name, names)}'
        raise error("Reference to unknown run block", detail, span)


class AssertionScope(Scope):
    """The module under test as a plan or an apply left it, over what the test file offers."""

    def __init__(self, frame: Frame, outer: Scope) -> None:
        super().__init__(frame.names, frame.functions)
        self._frame = frame
        self._outer = outer

    def resolve(self, reference: Reference) -> tuple[Value, int]:
        root, name, module = reference.root, first_step(reference), self._frame.module
        if root == "run" or (root == "var" and name not in module.variables):
            return self._outer.resolve(reference)
        if root == "output":
            if name not in module.outputs:
                hint = suggestion(name or "", module.outputs)
                detail = f'The module under test has no output "{name}".{hint}'
                raise error("Reference to undeclared output value", detail, reference.span)
            return self._frame.values.get(module.outputs[name], ANYTHING), 1
        if root == "module" and name in module.expansions:
            # A walk gathers a single output only if the module itself names it.
            return self._frame.values.get(module.modules[name, None], ANYTHING), 1
        return self._frame.resolve(reference)


def root_outputs(frame: Frame) -> Value:
    return object_of({name: frame.values.get(node, ANYTHING) for name, node in frame.module.outputs.items()})


def _untyped(name: str, span: Span) -> Variable:
    return Variable(name, Block("variable", (name,), NativeBody({}, [], span), span, (span,), span))
