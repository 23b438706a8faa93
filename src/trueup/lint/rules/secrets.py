"""Secrets written in the code: by where a string stands, or by what it looks like."""

from __future__ import annotations

from collections.abc import Iterator

from trueup.hcl.syntax.references import subexpressions
from trueup.hcl.syntax.tree import Expr
from trueup.lint.findings import Finding, Rule
from trueup.lint.outline import Argument, Outline, arguments, fixed_text, leaves
from trueup.secrets.appearance import is_secret_name, is_stand_in, secret_shape

_FIX = "Take it from a sensitive variable with no default, or a secret store. If it was committed, change it."


def literal_secrets(outline: Outline) -> Iterator[Finding]:
    for address, argument, is_secret in _arguments(outline):
        found: dict[Expr, str] = {}
        for path, expr in leaves(*argument):
            text = fixed_text(expr)
            # An object's other keys, such as a user name, are not secrets just because one of them is.
            is_whole = is_secret and path == argument.path and not (text or "").startswith("{")
            if text and (is_whole or is_secret_name(path[-1])) and not is_stand_in(text):
                found[expr] = "a secret"
        seen = {inner for expr in found for inner in subexpressions(expr)}
        for expr in subexpressions(argument.expr):
            if expr not in seen and (shape := secret_shape(fixed_text(expr) or "")):
                found[expr] = shape
                seen.update(subexpressions(expr))
        for expr, what in found.items():
            message = f"{address} has {what} written in the code, for all who can read it or its history."
            yield Finding(Rule.LITERAL_SECRET, expr.span, address, message, _FIX)


def _arguments(outline: Outline) -> Iterator[tuple[str, Argument, bool]]:
    """Each with its block's address, and whether the code itself says that it is a secret."""
    module = outline.module
    for part in outline.parts.values():
        is_secure = part.type == "aws_ssm_parameter" and fixed_text(part.argument("type")) == "SecureString"
        for argument in part.arguments:
            yield part.address, argument, is_secure and argument.path in (("value",), ("value_wo",))
    for name, variable in module.variables.items():
        if variable.default_expr:
            yield f"var.{name}", Argument((name,), variable.default_expr), variable.is_secret
    for name, output in module.outputs.items():
        yield f"output.{name}", Argument((name,), output.expr), False
    for label, provider in module.providers.items():
        yield from ((f"provider.{label}", each, False) for each in arguments(provider.body))
    for name, call in module.calls.items():
        yield f"module.{name}", Argument(("source",), call.source), False
    if module.backend:
        yield from (
            (f"backend.{module.backend.type}", each, False) for each in arguments(module.backend.body)
        )
    if module.encryption:
        yield from (("encryption", each, False) for each in arguments(module.encryption.body))
