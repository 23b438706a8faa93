"""The drift rules of `trueup.hcl`."""

import re
from collections.abc import Iterable
from functools import cache

from trueup.config.settings.file import DriftRule
from trueup.drift.findings import Finding
from trueup.values.json import dumps, to_plain
from trueup.values.paths import path_text

_STEP = r'\.[\w-]++|\[[0-9]++\]|\["(?:[^"\\]|\\.)*+"\]'


def rule_for(rules: Iterable[DriftRule], finding: Finding) -> DriftRule | None:
    """The first rule that matches.

    A rule is a selector in which `*` stands for any text. It covers all that lies within what it names, and
    need not spell out instance keys or the modules above.
    """
    path = path_text(finding.path or ())
    address = finding.address
    names = [
        f"{each}{path}"
        for depth in range(len(address.module) + 1)
        for inner in [address._replace(module=address.module[depth:])]
        for each in (inner, inner.owner, inner.block)
    ]
    own = (
        rule for rule in rules if rule.id is None or (finding.importable and rule.id == import_id(finding))
    )
    return next((rule for rule in own if any(map(_pattern(rule.match).match, names))), None)


def import_id(finding: Finding) -> str:
    """Of an object that no state has. Where only an identity is known, it is that as JSON."""
    assert finding.importable
    id = finding.importable.id
    return id if isinstance(id, str) else dumps(to_plain(id.deeply_unmarked())).decode()


@cache
def _pattern(text: str) -> re.Pattern[str]:
    first, *rest = map(re.escape, text.split("*"))
    # Atomic groups keep a rule with many stars from taking exponential time.
    middle = "".join(f"(?>.*?{part})" for part in rest[:-1])
    # What is left must be whole steps, or a tag's key could pose as an attribute.
    return re.compile(rf"{first}{middle}{f'.*{rest[-1]}' if rest else ''}(?:{_STEP})*+\Z")
