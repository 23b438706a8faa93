"""Ignores an object that no `ignore_changes` can cover, with a drift rule in `trueup.hcl`."""

from __future__ import annotations

from collections.abc import Sequence

from trueup.base.diagnostics import Source
from trueup.config.settings.file import FILE_NAME
from trueup.drift.findings import Finding, Kind
from trueup.drift.rules import import_id, rule_for
from trueup.drift.survey import Survey
from trueup.editing.rewrite import Rewrite
from trueup.hcl.syntax.tree import NativeBody
from trueup.hcl.writing.format import format_source
from trueup.hcl.writing.write import quote
from trueup.secrets.known import current


def needs_rule(survey: Survey, finding: Finding) -> bool:
    """Whether it is an object of its own, which shows in no attribute of a block in the code."""
    if finding.kind is Kind.UNMANAGED:
        return True
    if not (finding.importable and finding.path):
        return False
    shape = survey.observations[finding.address].schema.block
    return finding.path[0] not in shape.attributes and finding.path[0] not in shape.blocks


def rule_obstacle(rewrite: Rewrite, finding: Finding) -> str | None:
    """Why no rule can be written for it, as a sentence."""
    if rule := rule_for(rewrite.root.settings.drift.rules, finding):
        return f'The drift rule for "{rule.match}" says to {rule.action}. Change it in {FILE_NAME}.'
    if current().hide(import_id(finding)) != import_id(finding):
        return "Its ID holds a secret, and trueup never writes one into code."
    obstacle = rewrite.obstacle(FILE_NAME)
    return obstacle and f"{obstacle}."


def add_rules(rewrite: Rewrite, findings: Sequence[Finding]) -> None:
    """Each rule names one object by its ID, so that the next one to appear is still found."""
    rules = [_rule_code(finding) for finding in findings]
    source, body = rewrite.parsed(FILE_NAME)
    drift = next((block.body for block in body.blocks if block.type == "drift"), None)
    if isinstance(drift, NativeBody):
        for rule in rules:
            rewrite.editor(source).append_block(drift, rule)
    else:
        rewrite.append_block(FILE_NAME, format_source(Source("", "drift {\n" + "\n\n".join(rules) + "\n}")))


def _rule_code(finding: Finding) -> str:
    # The name that an unmanaged object is given depends on which others there are.
    match = finding.selector if finding.path else f"{finding.address.resource.type}.*"
    code = f'rule {{\nmatch = {quote(match)}\nid = {quote(import_id(finding))}\naction = "ignore"\n}}'
    return format_source(Source("", code))
