"""Evaluating one expression with the built-in functions."""

from pathlib import Path

from trueup.base.diagnostics import Source
from trueup.base.workdir import Workdir
from trueup.functions.table import FunctionContext, functions
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.evaluation.scope import Scope
from trueup.hcl.syntax.parser import parse_expression


def context_in(folder, **options):
    return FunctionContext(Workdir(folder, {"HOME": str(folder / "home")}, folder), **options)


def calculate(text, context=None, **names):
    scope = Scope(names, functions(context or context_in(Path("/nonexistent"))))
    return evaluate(parse_expression(Source("test.tf", text)), scope)
