"""How risky a finding is, and which answer suits it."""

from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from trueup.config.settings.file import FILE_NAME, DriftRule
from trueup.drift.findings import Advice, Finding, Kind
from trueup.drift.rules import rule_for
from trueup.knowledge.model import Knowledge, Risk
from trueup.values.json import to_plain
from trueup.values.paths import path_text


def advised(finding: Finding, knowledge: Knowledge, rules: Sequence[DriftRule]) -> Finding:
    """With its risk and advice, or made `ignored` by a rule."""
    if finding.kind is Kind.IGNORED:
        return replace(finding, reason="is in ignore_changes")
    if not finding.kind.is_drift:
        return finding
    rule = rule_for(rules, finding)
    if rule and rule.action == "ignore":
        return replace(finding, kind=Kind.IGNORED, reason=f"matches a rule in {FILE_NAME}")
    name = f"{finding.address.resource.type}{path_text(finding.path or ())}"
    risk, reason = _risk(finding, name, knowledge)
    echoes = knowledge.echoes_in(finding.address.resource.type)
    telltale = knowledge.telltales.get(finding.address.resource.type)
    if rule and rule.action != "alert":
        advice = Advice(rule.action)
    elif telltale and telltale.tells(finding.path or ()):
        advice, reason = Advice.REVERT, reason or telltale.reason  # No code can set what is computed.
    elif risk or finding.kind is Kind.CONFLICT or (finding.sensitive and finding.path):
        advice = Advice.REVERT
    elif any(fnmatchcase(name, pattern) for pattern in knowledge.delegated):
        advice, reason = Advice.IGNORE, "is usually set by another system"
    elif finding.path and finding.code.is_null and finding.path[0] in echoes:
        advice = Advice.REVERT  # It comes from the provider's settings, which adopt never edits.
    else:
        advice = Advice.ADOPT
    return replace(finding, advice=advice, risk=risk, reason=reason)


def _risk(finding: Finding, name: str, knowledge: Knowledge) -> tuple[Risk, str]:
    # A reason would say something of a secret's value.
    if not (finding.is_hidden and finding.path):
        state, live = (to_plain(each.deeply_unmarked()) for each in (finding.state, finding.live))
        hazard = knowledge.hazard_for(name, state, live)
        # Any new policy "allows more". That is no reason to advise deleting what someone made.
        if hazard and (finding.kind is not Kind.UNMANAGED or hazard.risk is Risk.HIGH):
            return hazard.risk, hazard.reason
    return Risk.ELEVATED if finding.kind is Kind.DELETED else Risk.NORMAL, ""
