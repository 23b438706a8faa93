"""Dependencies that a cloud has and no reference shows. `trueup.knowledge.lint.NEEDS` lists them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator

from trueup.hcl.syntax.references import references
from trueup.knowledge.lint import JOINED_BY, NEEDS
from trueup.knowledge.model import Need
from trueup.lint.findings import Finding, Rule
from trueup.lint.outline import Outline, Part, fixed_text


def hidden_dependencies(outline: Outline) -> Iterator[Finding]:
    for need in NEEDS:
        if need.type not in outline.managed:
            continue
        attached: defaultdict[Part, list[Part]] = defaultdict(list)
        for type in need.needs:
            for other in outline.managed.get(type, ()):
                for shared in _shared(outline, need, other, JOINED_BY):
                    attached[shared].append(other)
        for part in outline.managed[need.type]:
            if need.unless and fixed_text(part.argument(need.unless[0])) == need.unless[1]:
                continue
            needed = {
                each for shared in _shared(outline, need, part, [need.argument]) for each in attached[shared]
            }
            missing = sorted(each.address for each in needed if not outline.are_ordered(part, each))
            if missing and not (need.one_will_do and len(missing) < len(needed)):
                yield _finding(need, part, missing)


def _shared(outline: Outline, need: Need, part: Part, names: Collection[str]) -> list[Part]:
    """The objects of the shared type that a part's arguments of these names lead to."""
    exprs = [leaf.expr for leaf in part.arguments if leaf.path[-1] in names]
    exprs += [leaf.expr for leaf in part.leaves() if leaf.path[-1] in names]
    if part.repetition.for_each and any(each.root == "each" for expr in exprs for each in references(expr)):
        exprs.append(part.repetition.for_each)
    found = outline.reached(
        outline.named_in(exprs), lambda each: each.address.startswith("local.") or each.type in need.through
    )
    return [each for each in found if each.is_managed and each.type == need.shared]


def _finding(need: Need, part: Part, missing: list[str]) -> Finding:
    listed = ", ".join(missing)
    return Finding(
        Rule.HIDDEN_DEPENDENCY,
        part.span,
        part.address,
        f"{part.address} doesn't wait for {listed}: {need.otherwise}.",
        f"Add {listed} to its depends_on." if part.depends_on else f"Add depends_on = [{listed}].",
    )
