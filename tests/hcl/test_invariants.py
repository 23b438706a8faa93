"""What is the same for every element is evaluated once, and never what is not."""

import random

import pytest

from tests.support.expressions import calculate, context_in
from trueup.base.diagnostics import Source, TrueupError
from trueup.functions.table import functions
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.evaluation.scope import Scope
from trueup.hcl.syntax.parser import parse_expression
from trueup.values.json import to_plain
from trueup.values.types import NUMBER
from trueup.values.value import SENSITIVE, integer, tuple_of, unknown


def calls_in(text, is_pure=True):
    """How often an expression calls `seen`, which gives its argument back. `xs` has 100 elements."""
    calls = []

    def seen(arguments):
        calls.append(arguments)
        return arguments[0]

    seen.is_pure = is_pure
    scope = Scope({"xs": tuple_of(map(integer, range(100)))}, {"seen": seen})
    evaluate(parse_expression(Source("test", text)), scope)
    return len(calls)


@pytest.mark.parametrize(
    "part", ["seen(xs)[x]", "seen([xs[*], 1])", "[for y in [1] : seen(y)]", "true ? seen(xs) : xs"]
)
def test_a_part_that_does_not_vary_is_not_evaluated_again(part):
    assert calls_in(f"[for x in xs : {part}]") <= 3
    assert calls_in(f"[for x in xs : {part}]", is_pure=False) == 100


def test_what_varies_with_the_outer_loop_alone_is_reused_in_the_inner():
    assert calls_in("[for x in xs : [for y in xs : [y, seen(x)]]]") <= 102


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[for x in range(50) : abs(x)]", list(range(50))),
        ("[for x in range(50) : [for x in [x] : abs(x)][0]]", list(range(50))),
        ("[for x in range(50) : try(abs(1), undeclared)]", [1] * 50),
        ("[for x in range(50) : { a = [{ b = x }] }][*].a[*].b", [[x] for x in range(50)]),
        (
            '[for x in [3, "3", 99, true] : contains(concat(range(40), [1.5]), x)]',
            [True, False, False, False],
        ),
        ('[for x in ["1", 1] : contains([for n in range(40) : "n${n}"], "n${x}")]', [True, True]),
        ("[for x in [0, 1] : index([for n in range(40) : n % 2], x)]", [0, 1]),
    ],
)
def test_results_stay_the_same(text, expected):
    assert to_plain(calculate(text)) == expected


def test_an_impure_function_is_called_every_time(tmp_path):
    text = "length(distinct([for x in range(50) : upper(uuid())]))"
    assert to_plain(calculate(text, context_in(tmp_path, applying=True))) == 50


def test_a_failure_is_met_wherever_it_counts():
    with pytest.raises(TrueupError, match="a number is required"):
        calculate('[for x in range(50) : x < 49 ? 0 : tonumber("no")]')


FORMS = [
    "max(@, @)",
    "try(@, @)",
    "try([@, @][@], @)",
    "(can(tostring([@][@])) ? @ : @)",
    "(@ > 1 ? @ : @)",
    "(issensitive(@) ? 1 : 2)",
    "sum([for x in [@, @] : @])",
    "sum([for y in range(3) : @])",
    "length([for x, y in [@, @] : y if @ > 0])",
    "sum([{ a = [@, 1] }, { a = [2, @] }][*].a[min(@, 1)])",
    "tonumber(templatestring(template, { x = @ }))",
    'length("%{ for y in range(2) }${@}%{ endfor }")',
    "(@ + tick())",
]


def random_expression(chance, depth):
    if not depth or chance.random() < 0.15:
        return chance.choices(["x", "y", "0", "1", "secret", "later", "missing"], [9, 9, 9, 9, 2, 1, 1])[0]
    first, *rest = chance.choice(FORMS).split("@")
    return first + "".join(random_expression(chance, depth - 1) + text for text in rest)


@pytest.mark.parametrize("seed", range(60))
def test_reuse_changes_no_value_mark_or_error(tmp_path, seed):
    text = random_expression(random.Random(seed), 3)
    built_in = functions(context_in(tmp_path))
    names = {"secret": integer(1).marked(SENSITIVE), "later": unknown(NUMBER), "y": integer(1)}
    names["template"] = calculate('"$${max(x, 1)}"')
    # The same number comes again as the very same value, with a mark, and as unknown.
    one = integer(1)
    instances = [one] * 4 + [names["secret"], one, names["later"], integer(0), integer(2), one]

    def outcomes(reuses):
        ticks = iter(range(1_000_000))
        scope = Scope(names, {**built_in, "tick": lambda _: integer(next(ticks) % 3)})
        scope.results = {} if reuses else None
        expr = parse_expression(Source("test", text))
        for instance in instances:
            try:
                value = evaluate(expr, scope.child({"x": instance}))
                yield value, value.flags
            except TrueupError as problem:
                yield str(problem)

    assert list(outcomes(reuses=True)) == list(outcomes(reuses=False)), text
