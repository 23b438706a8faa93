"""The values given for the root module's variables, and how any variable gets its final value."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from trueup.base.diagnostics import (
    DiagnosticCode,
    Problems,
    Source,
    Span,
    TrueupError,
    deprecated_variable,
    error,
    suggestion,
    warning,
)
from trueup.base.utf8 import is_utf8, not_utf8
from trueup.config.blocks.body import only_arguments
from trueup.config.blocks.meta import Warn
from trueup.config.blocks.secrecy import place, withheld
from trueup.config.files import Files
from trueup.config.model import Module, Variable
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.syntax.json import parse_json_body
from trueup.hcl.syntax.parser import parse_body, parse_expression
from trueup.hcl.syntax.tree import Attribute, Expr
from trueup.secrets.learning import learn_declared
from trueup.values.convert import ConversionError
from trueup.values.value import EPHEMERAL, SENSITIVE, Value, string

_DEFAULT_FILES = ("terraform.tfvars", "terraform.tfvars.json")
_UNDECLARED_SHOWN = 2


class VariableFlag(NamedTuple):
    kind: Literal["var", "var-file"]
    text: str


@dataclass(frozen=True)
class Input:
    """A variable's value as it was given: parsed, but not converted to the variable's type."""

    value: Value
    origin: str = ""
    """Where it was given, in words that follow "given": `with -var`, `on prod.tfvars line 3`."""
    span: Span | None = None
    """With `expr`, its place in a file. Both are None if a snippet of that place would show a secret."""
    expr: Expr | None = None

    @property
    def is_from_environment(self) -> bool:
        return self.origin.startswith("in TF_VAR_")


@dataclass(frozen=True)
class _Text:
    """`NAME=TEXT`, from a flag or the environment. The variable's type decides what the text means."""

    name: str
    text: str
    is_flag: bool

    def read(self, variable: Variable) -> Input:
        origin = "with -var" if self.is_flag else f"in TF_VAR_{self.name}"
        if not is_utf8(self.text):
            raise not_utf8(f"The value given {origin} for var.{self.name}", variable.block.header)
        if variable.constraint is None or variable.constraint.type.is_primitive:
            return Input(string(self.text), origin)
        try:
            expr = parse_expression(Source(f"<value for var.{self.name}>", self.text))
            return Input(evaluate(expr, None), origin)
        except TrueupError as problem:
            if not variable.is_secret:
                raise
            raise withheld(problem, f"The value given {origin} for var.{self.name} is not valid.") from None


class _File:
    def __init__(self, source: Source) -> None:
        self.source = source

    @cached_property
    def _attributes(self) -> Mapping[str, Attribute]:
        name = self.source.name
        # Like OpenTofu, take JSON from a file whose name says nothing, such as a pipe.
        looks_json = not name.endswith(".tfvars") and self.source.text.lstrip().startswith("{")
        body = (
            parse_json_body(self.source) if name.endswith(".json") or looks_json else parse_body(self.source)
        )
        for block in body.content({}).blocks:
            if block.type == "variable":
                detail = "This file gives values, as NAME = VALUE. Declare variables in a .tf file."
                raise error("Variable declaration in .tfvars file", detail, block.header)
        return only_arguments(body)

    def attributes(self, module: Module) -> Mapping[str, Attribute]:
        try:
            return self._attributes
        except TrueupError as problem:
            # A file that doesn't parse gives no way to tell which of its lines hold the secret.
            if not any(name in self.source.text for name in module.secret_variables):
                raise
            raise withheld(problem, "A variables file has a mistake in it.") from None

    def read(self, variable: Variable, module: Module) -> Input:
        attribute = self._attributes[variable.name]
        expr = attribute.expr
        if not any(self._shares_line(attribute, other) for other in self._secrets(module)):
            return Input(evaluate(expr, None), place(expr.span), expr.span, expr)
        try:
            given = Input(evaluate(expr, None), place(expr.span))
        except TrueupError as problem:
            raise withheld(problem, f"The value for var.{variable.name} must be a constant.") from None
        # Check the type now, while the place is at hand to be named.
        prepare_variable(variable, given.value, expr.span, show_source=False)
        return given

    def _secrets(self, module: Module) -> list[Attribute]:
        return [self._attributes[name] for name in module.secret_variables if name in self._attributes]

    def _shares_line(self, one: Attribute, other: Attribute) -> bool:
        last_one, last_other = (self.source.position(found.span.end)[0] for found in (one, other))
        return one.span.line <= last_other and other.span.line <= last_one


class Inputs:
    """Everything that was given, weakest first. It is only parsed once the module says what it is for."""

    def __init__(self, layers: Iterable[_Text | _File | Mapping[str, Value]] = ()) -> None:
        self._layers = list(layers)

    @classmethod
    def gather(
        cls, files: Files, flags: Iterable[VariableFlag], env: Mapping[str, str] | None = None
    ) -> Inputs:
        """The environment, then `terraform.tfvars`, then `*.auto.tfvars`, then the flags in their order."""
        layers: list[_Text | _File] = [
            _Text(name.removeprefix("TF_VAR_"), text, is_flag=False)
            for name, text in (files.workdir.env if env is None else env).items()
            if name.startswith("TF_VAR_")
        ]
        layers += [_read_file(files, name) for name in automatic_files(files, ".")]
        return cls([*layers, *cls.from_flags(files, flags)._layers])

    @classmethod
    def from_flags(cls, files: Files, flags: Iterable[VariableFlag]) -> Inputs:
        return cls(_read_flag(text) if kind == "var" else _read_file(files, text) for kind, text in flags)

    def with_values(self, values: Mapping[str, Value]) -> Inputs:
        """These inputs, with values that win over all of them."""
        return Inputs([*self._layers, values])

    def find(self, variable: Variable, module: Module) -> Input | None:
        """The strongest value given for one of the module's variables."""
        for layer in reversed(self._layers):
            if isinstance(layer, _Text):
                if layer.name == variable.name:
                    return layer.read(variable)
            elif isinstance(layer, _File):
                if variable.name in layer.attributes(module):
                    return layer.read(variable, module)
            elif variable.name in layer:
                return Input(layer[variable.name])
        return None

    @property
    def file_names(self) -> list[str]:
        """The variables files, weakest first."""
        return [layer.source.name for layer in self._layers if isinstance(layer, _File)]

    def file_of(self, name: str, module: Module) -> str | None:
        """The file that has the strongest value for a variable. None if no file has that."""
        for layer in reversed(self._layers):
            if isinstance(layer, _File):
                if name in layer.attributes(module):
                    return layer.source.name
            elif layer.name == name if isinstance(layer, _Text) else name in layer:
                break
        return None

    def resolve(self, module: Module, warn: Warn) -> dict[str, Input]:
        """The values of the variables that were given one."""
        problems = Problems()
        with problems.collect():
            self._check_undeclared(module, warn)
        found = {}
        for name, variable in module.variables.items():
            with problems.collect():
                if given := self.find(variable, module):
                    found[name] = given
                    if variable.deprecated and not given.value.is_null:
                        warn(deprecated_variable(variable.deprecated, variable.block.header))
        problems.raise_if_any()
        return found

    def _check_undeclared(self, module: Module, warn: Warn) -> None:
        """A file or the environment may serve several roots, but a flag is meant for this one."""
        in_files: dict[str, Span] = {}
        for layer in self._layers:
            if isinstance(layer, _File):
                in_files |= {
                    n: a.span for n, a in layer.attributes(module).items() if n not in module.variables
                }
            elif isinstance(layer, _Text) and layer.is_flag and layer.name not in module.variables:
                raise error("Value for undeclared variable", _undeclared(layer.name, "with -var", module))
        for name, span in list(in_files.items())[:_UNDECLARED_SHOWN]:
            warn(
                warning("Value for undeclared variable", _undeclared(name, f"in {span.source.name}", module))
            )
        if (more := len(in_files) - _UNDECLARED_SHOWN) > 0:
            warn(warning("Values for undeclared variables", f"{more} more values have no variable block."))


def automatic_files(files: Files, folder: str) -> list[str]:
    """The variables files of a folder that are read without being named, weakest first."""
    names = files.names(folder)
    automatic = [name for name in _DEFAULT_FILES if name in names]
    automatic += [name for name in names if name.endswith((".auto.tfvars", ".auto.tfvars.json"))]
    return [posixpath.normpath(posixpath.join(folder, name)) for name in automatic]


def prepare_variable(
    variable: Variable, given: Value | None, span: Span | None = None, *, show_source: bool = True
) -> Value:
    """The final value: the default if need be, converted and marked. `span` is where it was given."""
    if given is None or (given.is_null and not variable.nullable):
        if variable.default is None:
            raise _not_set(variable, given, span if show_source else None)
        given = variable.default
    elif variable.constraint:
        try:
            given = variable.constraint.apply(given)
        except ConversionError as problem:
            # The path to the fault would give away the keys of a secret map.
            reason = "" if variable.is_secret or given.deep_marks else f": {problem}"
            detail = (
                f"The value for var.{variable.name} doesn't fit the type at {variable.block.header}{reason}."
            )
            failure = error("Invalid value for input variable", detail, span or variable.block.header)
            hide = span not in (None, variable.block.header) and (variable.is_secret or not show_source)
            raise (withheld(failure, detail) if hide else failure) from None
    if variable.is_secret:
        learn_declared(given)
    return given.marked(SENSITIVE * variable.sensitive | EPHEMERAL * variable.ephemeral)


def _not_set(variable: Variable, given: Value | None, span: Span | None) -> TrueupError:
    name = variable.name
    if given is not None:
        detail = f"var.{name} has nullable = false and no default, so it can't be null. Give it a value."
        return error("Required variable not set", detail, span or variable.block.header)
    detail = f'The variable "{name}" has no default. Give it a value with -var, -var-file or TF_VAR_{name}.'
    return error(
        "No value for required variable", detail, variable.block.header, code=DiagnosticCode.VARIABLE_NOT_SET
    )


def _read_file(files: Files, name: str) -> _File:
    try:
        return _File(files.peek(name))
    except TrueupError as problem:
        (found,) = problem.diagnostics
        raise (withheld(problem, found.detail) if found.span else problem) from None


def _read_flag(text: str) -> _Text:
    name, equals, value = text.partition("=")
    if not equals:
        # The text is left out, since it may be a secret that lost its name.
        raise error("Invalid -var option", 'Give a name, an equals sign and a value, like -var="size=large".')
    if name != name.rstrip():
        raise error("Invalid -var option", f'Remove the space between "{name.rstrip()}" and the equals sign.')
    return _Text(name, value, is_flag=True)


def _undeclared(name: str, origin: str, module: Module) -> str:
    hint = suggestion(name, module.variables) or " Declare it with a variable block, or remove the value."
    return f'A value for "{name}" was given {origin}, but the root module has no such variable.{hint}'
