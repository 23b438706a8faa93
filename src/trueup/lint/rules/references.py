"""A name or an ARN that is spelt out, where a reference would also have ordered the two objects."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from trueup.hcl.syntax.references import references
from trueup.hcl.syntax.tree import Literal, Reference, Template
from trueup.knowledge.lint import ARNS, CALLED, NAMED_BY, VAGUE_WORDS
from trueup.lint.findings import Finding, Rule
from trueup.lint.outline import CLOSE, OPEN, Leaf, Outline, Part

_HOLE = f"{OPEN}[^{CLOSE}]*{CLOSE}"
_FIELD = rf"(?:{_HOLE}|[\w*-])*"
_ARN = re.compile(rf"arn:{_FIELD}:([a-z0-9-]+):{_FIELD}:({_FIELD}):((?:{_HOLE}|[\w+=.@/:*#-])+)")
_STEP = re.compile(f"{_HOLE}|([:/])")
_SUFFIX = re.compile(r"(_name|_id|_identifier)?s?$")
_LABELS = {"tags", "tags_all", "labels", "annotations", "description"}


def literal_references(outline: Outline) -> Iterator[Finding]:
    names: defaultdict[str, list[Part]] = defaultdict(list)
    for part in outline.parts.values():
        name = part.argument(_naming(part)) if part.is_managed else None
        if name and not any(each.root in ("each", "count") for each in references(name)):
            names[outline.spelling(name)].append(part)
    for part in outline.parts.values():
        if part.address.startswith("local."):
            continue
        for leaf in part.leaves():
            if isinstance(leaf.expr, Literal | Template | Reference) and _LABELS.isdisjoint(leaf.path):
                for targets, attribute in _meant(part, leaf, outline.spelling(leaf.expr), names):
                    if targets and not any(outline.are_ordered(part, target) for target in targets):
                        yield _finding(part, leaf, targets[0], attribute)


def _naming(part: Part) -> str:
    return NAMED_BY.get(part.type, "name")


def _meant(
    part: Part, leaf: Leaf, text: str, names: dict[str, list[Part]]
) -> Iterator[tuple[list[Part], str | None]]:
    """The resources that a string may mean, with the attribute to use if that is not their name."""
    if text in names and not (part.is_managed and leaf.path == (_naming(part),)):
        yield [target for target in names[text] if _asks_for(part, leaf, target)], None
    for service, account, resource in _ARN.findall(text):
        if account == "aws":
            continue
        ends = [found.start() for found in _STEP.finditer(resource) if found[1]] + [len(resource)]
        for type, (known, before) in ARNS.items():
            if known == service and resource.startswith(before):
                named = (names.get(resource[len(before) : end], ()) for end in ends)
                yield [target for each in named for target in each if target.type == type], "arn"


def _asks_for(part: Part, leaf: Leaf, target: Part) -> bool:
    """Many things in a module share one name, so the argument must also be about the target's type."""
    if part.resource and part.type.partition("_")[0] != target.type.partition("_")[0]:
        return False
    if part.type == target.type:
        # With a count on it, the usual reason is that the object is either created or looked up.
        return not part.is_managed and leaf.path == (_naming(target),) and not target.repeater
    if not part.resource and target.repeater:
        return False
    keys = [key.lower().replace("-", "_") for key in leaf.path]
    noun = _SUFFIX.sub("", keys[-2] if keys[-1] == "name" and len(keys) > 1 else keys[-1], count=1)
    last = target.type.rpartition("_")[2]
    if noun in CALLED.get(target.type, ()):
        return True
    if noun in VAGUE_WORDS:
        return False
    return target.type.endswith(f"_{noun}") or (last not in VAGUE_WORDS and noun.endswith(f"_{last}"))


def _finding(part: Part, leaf: Leaf, target: Part, attribute: str | None) -> Finding:
    key = "[0]" if target.repetition.count else "[KEY]" if target.repetition.for_each else ""
    return Finding(
        Rule.LITERAL_REFERENCE,
        leaf.expr.span,
        part.address,
        f"{part.address} spells out the {'ARN' if attribute else 'name'} of {target.address} and doesn't "
        "depend on it, so it may be applied first, and won't follow a rename.",
        f"Use {target.address}{key}.{attribute or _naming(target)} here.",
    )
