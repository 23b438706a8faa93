"""The one wrapper that gives every function its conversions and its handling of null, unknown and marks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from inspect import CO_VARARGS
from typing import Any, NamedTuple, TypeAlias, TypeVar

from trueup.functions.context import FunctionContext
from trueup.hcl.evaluation.scope import Function, FunctionError, LazyFunction, Scope
from trueup.hcl.syntax.tree import Call
from trueup.values.codec import primitive
from trueup.values.convert import ConversionError, convert
from trueup.values.numbers import Number, whole
from trueup.values.refinements import not_null
from trueup.values.types import DYNAMIC, Type
from trueup.values.value import ANYTHING, UNKNOWN, Value, list_of, unknown

Returns: TypeAlias = Type | Callable[..., Type]
"""A type, or a function from the arguments, any of which may be unknown, to the type."""

_Implementation = TypeVar("_Implementation", bound=Callable[..., Any])


class Parameter(NamedTuple):
    name: str
    type: Type
    allow_null: bool = False
    allow_unknown: bool = False
    """Otherwise an unknown argument makes the result unknown, with no call."""
    allow_dynamic: bool = False
    """Otherwise an argument that has no type yet makes the result unknown, and of no type."""
    allow_marked: bool = False
    """Otherwise every mark in the argument moves to the result."""


accept = partial(Parameter, "")
"""A parameter for `Family`, which fills in the name."""
ANY_VALUE = accept(DYNAMIC, allow_null=True, allow_unknown=True, allow_dynamic=True, allow_marked=True)


class Refusal(FunctionError):
    """An error whose `detail` quotes an argument, and so is left out if any argument is marked."""

    def __init__(self, message: str, argument: int | None, detail: object) -> None:
        super().__init__(message, argument)
        self.detail = detail


def make_function(
    parameters: Sequence[Parameter],
    variadic: Parameter | None,
    returns: Returns,
    call: Callable[[Sequence[Value]], Value],
    never_null: bool = False,
    is_pure: bool = False,
) -> Function:
    """`returns` gives the type of the result when an unknown argument rules out the call."""
    return Declared(tuple(parameters), variadic, returns, call, never_null, is_pure)


@dataclass(slots=True)
class Declared:
    parameters: tuple[Parameter, ...]
    variadic: Parameter | None
    returns: Returns
    call: Callable[[Sequence[Value]], Value]
    never_null: bool
    is_pure: bool

    def __call__(self, arguments: Sequence[Value]) -> Value:
        parameters = self.parameters
        if len(arguments) != len(parameters):
            check_count([parameter.name for parameter in parameters], len(arguments), bool(self.variadic))
            parameters += (self.variadic,) * (len(arguments) - len(parameters)) if self.variadic else ()
        try:
            result = self._run(parameters, arguments)
        except FunctionError as problem:
            raise _explained(problem, parameters, arguments) from None
        except (ArithmeticError, ConversionError) as problem:
            raise FunctionError(str(problem)) from None
        except UnicodeEncodeError:
            raise FunctionError(
                "it was given a file's or folder's name that is not UTF-8; rename that"
            ) from None
        except RecursionError:
            raise FunctionError("the value is nested too deeply") from None
        return not_null(result) if result.flags & UNKNOWN and self.never_null else result

    def _run(self, parameters: Sequence[Parameter], arguments: Sequence[Value]) -> Value:
        ready: list[Value] = []
        marks, untyped, pending = 0, False, False
        for parameter, given in zip(parameters, arguments, strict=True):
            try:
                value = convert(given, parameter.type)
            except ConversionError as problem:
                raise FunctionError(str(problem), len(ready)) from None
            if value.data is None and not (parameter.allow_null or untyped):
                raise FunctionError("argument must not be null", len(ready))
            if value.flags:
                pending |= not (value.is_known or parameter.allow_unknown)
                untyped |= value.type is DYNAMIC and not (value.is_known or parameter.allow_dynamic)
                if not parameter.allow_marked:
                    marks |= value.deep_marks
                    value = value.deeply_unmarked()
            ready.append(value)
        if untyped or pending:
            returns = self.returns
            result = (
                ANYTHING if untyped else unknown(returns if isinstance(returns, Type) else returns(*ready))
            )
        else:
            result = self.call(ready)
        return result.marked(marks)


def _explained(
    problem: FunctionError, parameters: Sequence[Parameter], arguments: Sequence[Value]
) -> FunctionError:
    message, at = problem.message, problem.argument
    if isinstance(problem, Refusal) and not any(value.deep_marks for value in arguments):
        message = f"{message}: {problem.detail}"
    if at is None or not 0 <= at < len(parameters):
        return FunctionError(message)
    return FunctionError(message, at, parameters[at].name)


def check_count(names: Sequence[str], given: int, variadic: bool = False) -> None:
    takes = f"it takes {'at least ' if variadic else ''}{len(names)} argument{'' if len(names) == 1 else 's'}"
    if given < len(names):
        raise FunctionError(
            f'{takes}, and "{names[given]}" is missing', given, summary="Not enough function arguments"
        )
    if given > len(names) and not variadic:
        raise FunctionError(takes, len(names), summary="Too many function arguments")


def whole_argument(n: Number, position: int) -> int:
    """A number that has to fit a 64-bit integer, as counts and indexes do."""
    exact = whole(n)
    if exact is None or not -(2**63) <= exact < 2**63:
        raise FunctionError("a whole number that fits in 64 bits is required", position)
    return exact


class Family:
    """The functions of one module. Each is named after its implementation, less any trailing underscore.

    Parameters are given by keyword, under the names that users know. If the implementation takes
    `*arguments`, the last parameter is variadic. In a contextual family it takes the context first.
    Any other family's functions must be pure.
    """

    def __init__(self, contextual: bool = False) -> None:
        self._contextual = contextual
        self.builders: dict[str, Callable[[FunctionContext], Function]] = {}

    def function(
        self, returns: Returns, /, *, nullable: bool = False, named: str = "", **parameters: Type | Parameter
    ) -> Callable[[_Implementation], _Implementation]:
        """Declare a function from `Value`s to a `Value`. Unless `nullable`, an unknown result isn't null."""
        return partial(
            self._add, lambda run, arguments: run(*arguments), returns, nullable, named, parameters
        )

    def plain(
        self, returns: Type, /, *, nullable: bool = False, named: str = "", **parameters: Type
    ) -> Callable[[_Implementation], _Implementation]:
        """Declare a function from strings, numbers and bools to one of them, or to a list of them."""

        def call(run: Callable[..., Any], arguments: Sequence[Value]) -> Value:
            result = run(*[argument.data for argument in arguments])
            return (
                primitive(result)
                if returns.is_primitive
                else list_of(returns.element, map(primitive, result))
            )

        return partial(self._add, call, returns, nullable, named, parameters)

    def lazy(self, run: Callable[[Call, Scope], Value]) -> Callable[[Call, Scope], Value]:
        """Declare a function that evaluates its own arguments."""
        self.builders[run.__name__.rstrip("_")] = lambda context: LazyFunction(run, is_pure=True)
        return run

    def _add(
        self,
        call: Callable[[Callable[..., Any], Sequence[Value]], Value],
        returns: Returns,
        nullable: bool,
        name: str,
        declared: dict[str, Any],
        run: _Implementation,
    ) -> _Implementation:
        parameters = [
            Parameter(key, given) if isinstance(given, Type) else given._replace(name=key)
            for key, given in declared.items()
        ]
        variadic = parameters.pop() if run.__code__.co_flags & CO_VARARGS else None

        def build(context: FunctionContext) -> Function:
            bound = partial(run, context) if self._contextual else run
            return make_function(
                parameters, variadic, returns, partial(call, bound), not nullable, not self._contextual
            )

        self.builders[name or run.__name__.rstrip("_")] = build
        return run
