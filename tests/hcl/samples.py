"""A file with every construct of the native syntax, and ways to read and damage one."""

import random
import re

from trueup.base.diagnostics import Source, Span
from trueup.hcl.evaluation.evaluate import evaluate
from trueup.hcl.syntax import tree
from trueup.hcl.syntax.parser import parse_body, parse_expression

EVERYTHING = """\
# A comment
variable "zones" {
  type    = list(object({ name = string, size = optional(number, 1) }))
  default = [] // another
}

resource "box" "main" {
  count = var.on && !var.off ? -1 * (2 + 3) % 4 : 0.5e3 /* inline */
  name  = "a-${var.name}\\n$${b} %{if x >= 1}c%{else~} d %{endif}"
  ids   = box.other[*].disks[0].id
  old   = box.other.*.id[count.index].0
  sizes = { for k, v in var.zones : k => v.size... if v != null }
  most  = provider::math::max(1, [for v in y : v]...)
  tags = {
    Name  = "é" # the name
    "a b" = true,
    (local.k) : null
  }
  script = <<-END
    one ${two}
      %{~for v in three~}${v}%{endfor}
  END

  rule { port = 80 }
  empty {}
  list = [
    1,
    f(
      2,
    ),
  ]
}
"""

_FRAGMENTS = [
    *"{}[]()\"\\$%~=,.:?*-!#\n \t1a;'é",
    *(
        "${",
        "%{",
        "~}",
        "/*",
        "*/",
        "//",
        "<<END\n",
        "\nEND\n",
        "...",
        "=>",
        "::",
        "\r\n",
        " for ",
        " if ",
        "1.",
        '"${x}"',
    ),
]


def mutants(text, count, seed):
    """Copies of a text with a few characters cut, added or moved."""
    chance = random.Random(seed)
    for _ in range(count):
        mutant = text
        for _ in range(chance.randint(1, 2)):
            at, other = chance.randrange(len(mutant)), chance.randrange(len(mutant))
            new = chance.choice(
                ["", chance.choice(_FRAGMENTS), chance.choice(_FRAGMENTS), mutant[other : other + 5]]
            )
            mutant = mutant[:at] + new + mutant[at + chance.choice([0, 0, 1, 3]) :]
        yield mutant


_FORMS = [
    *(f"(@ {operator} @)" for operator in ("+", "%", "<", ">=", "==", "!=", "&&", "||")),
    *(
        "(@ ? @ : @)",
        "(true ? @ : @)",
        "(false ? @ : @)",
        "(!@)",
        "(-@)",
        "[@]",
        "[@, @]",
        "{ a = @ }",
        "{ (@) = @ }",
    ),
    *(
        "(@)[@]",
        "(@).a",
        "(@)[*]",
        "(@)[*].a",
        '"a-${@}"',
        '"%{if @}a%{endif}"',
        '"%{for v in @}${v}%{endfor}"',
    ),
    *(
        "[for v in @ : v]",
        "[for v in @ : v.a if @]",
        "{ for k, v in @ : v => @ }",
        "{ for v in @ : @ => v... }",
    ),
]


def expressions(leaves, count, seed):
    """Expressions that parse, with no regard for their types."""
    chance = random.Random(seed)

    def grow(depth):
        if depth == 0 or chance.random() < 0.2:
            return chance.choice(leaves)
        return re.sub("@", lambda _: grow(depth - 1), chance.choice(_FORMS))

    return [grow(chance.randint(1, 3)) for _ in range(count)]


def body(text):
    return parse_body(Source("main.tf", text))


def expression(text):
    return parse_expression(Source("main.tf", text))


def value(text, scope=None):
    return evaluate(expression(text), scope)


def meaning(node):
    """A tree without its spans, and without the wrappers that change nothing."""
    if isinstance(node, tree.Parentheses | tree.Interpolation):
        return meaning(node.inner)
    if isinstance(node, tree.NativeBody):
        return meaning([*node.attributes.values(), *node.blocks])
    if isinstance(node, tree.Expr | tree.Attribute | tree.Block):
        parts = [getattr(node, name) for name in type(node).__match_args__ if name != "template"]
        return type(node).__name__, meaning(parts)
    if isinstance(node, tuple | list):
        return [meaning(part) for part in node if not isinstance(part, Span)]
    return node
