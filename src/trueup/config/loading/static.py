"""Early evaluation: what can be known before any module is installed or any state is read."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from trueup.base.diagnostics import error, suggestion
from trueup.base.workdir import Workdir
from trueup.config.blocks.body import missing_argument
from trueup.config.blocks.meta import first_step
from trueup.config.loading.inputs import Inputs, prepare_variable
from trueup.config.model import Module, ModuleCall, Variable
from trueup.functions.table import FunctionContext, functions
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.evaluation.scope import Function, Scope
from trueup.hcl.syntax.tree import Expr, Reference
from trueup.values.convert import convert
from trueup.values.types import STRING
from trueup.values.value import Value, object_of, string


def static_scope(
    module: Module, inputs: Inputs, workdir: Workdir, workspace: str, folder: str = "."
) -> StaticScope:
    """The root module's scope. A value is only worked out, and only has to exist, if something uses it."""

    def value_of(variable: Variable) -> Value:
        given = inputs.find(variable, module)
        return (
            prepare_variable(variable, given.value, given.span) if given else prepare_variable(variable, None)
        )

    paths = {"module": string(folder), "root": string(folder), "cwd": string(workdir.cwd.as_posix())}
    settings = object_of({"workspace": string(workspace)})
    names = {"path": object_of(paths), "terraform": settings, "tofu": settings}
    return StaticScope(module, value_of, names, functions(FunctionContext(workdir)))


class StaticScope(Scope):
    """One module's variables and locals, with `path` and `terraform.workspace`."""

    def __init__(
        self,
        module: Module,
        value_of: Callable[[Variable], Value],
        names: Mapping[str, Value],
        functions: Mapping[str, Function],
    ) -> None:
        super().__init__(names, functions)
        self._module = module
        self._value_of = value_of
        self._values: dict[tuple[str, str], Value] = {}
        self._pending: list[str] = []

    def called(
        self, call: ModuleCall, module: Module, folder: str, instance: Mapping[str, Value] | None = None
    ) -> StaticScope:
        """The scope of a module that this one calls. `instance` has `count` or `each`, if they are known."""
        caller = self.child(instance) if instance else self

        def value_of(variable: Variable) -> Value:
            argument = call.arguments.get(variable.name)
            if argument is None:
                if variable.default is None:
                    raise missing_argument(variable.name, call.block.body)
                return prepare_variable(variable, None)
            return prepare_variable(variable, evaluate(argument.expr, caller), argument.expr.span)

        paths = object_of(self.names["path"].data | {"module": string(folder)})
        return StaticScope(module, value_of, {**self.names, "path": paths}, self.functions)

    def text(self, expr: Expr, what: str) -> str:
        """The string for something that is printed and stored, such as a module's source. Null is empty."""
        value = evaluate(expr, self)
        if value.marks:
            fault = "is shown and stored, so it can't come from a sensitive or ephemeral value"
        elif not value.is_known:
            fault = "must be known before planning starts"
        elif value.is_null:
            return ""
        elif not value.type.is_primitive:
            fault = "must be a string"
        else:
            return str(convert(value, STRING).data)
        raise error(f"Invalid {what}", f"A {what} {fault}.", expr.span)

    def resolve(self, reference: Reference) -> tuple[Value, int]:
        root, name = reference.root, first_step(reference)
        if root in self.names:
            return self.names[root], 0
        if root not in ("var", "local") or name is None:
            detail = (
                f"{reference.span.text} is needed before planning starts, when only variables, locals, "
                "path and terraform.workspace have values."
            )
            raise error("Dynamic value in static context", detail, reference.span)
        if (root, name) not in self._values:
            declared = self._module.variables if root == "var" else self._module.locals
            if name not in declared:
                kind = "input variable" if root == "var" else "local value"
                detail = f'This module has no {kind} named "{name}".{suggestion(name, declared)}'
                raise error(f"Reference to undeclared {kind}", detail, reference.span)
            self._values[root, name] = (
                self._value_of(self._module.variables[name])
                if root == "var"
                else self._local(name, reference)
            )
        return self._values[root, name], 1

    def _local(self, name: str, reference: Reference) -> Value:
        if name in self._pending:
            chain = " -> ".join(
                f"local.{link}" for link in [*self._pending[self._pending.index(name) :], name]
            )
            raise error("Circular reference", f"This value depends on itself: {chain}.", reference.span)
        self._pending.append(name)
        try:
            return evaluate(self._module.locals[name].expr, self)
        except RecursionError:
            detail = "Too many local values lead one to the next for early evaluation. Shorten the chain."
            raise error("Local values nested too deeply", detail, reference.span) from None
        finally:
            self._pending.pop()
