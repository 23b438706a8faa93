"""The command that gives one answer to one finding, ready to paste into a shell."""

import shlex
from collections.abc import Mapping
from typing import Any

from trueup.drift.findings import Advice, Kind


def answers(finding: Mapping[str, Any]) -> list[Advice]:
    """Those that can suit a finding, with the advised one first."""
    if not Kind(finding["kind"]).is_drift:
        return []
    possible = [Advice.REVERT]
    if finding["advice"] == Advice.ADOPT or not (finding["sensitive"] and finding["path"]):
        possible.append(Advice.ADOPT)
    if finding["path"] or finding["import"]:
        possible.append(Advice.IGNORE)
    possible = [answer for answer in possible if answer not in finding.get("obstacles", ())]
    return sorted(possible, key=lambda answer: answer != finding["advice"])


def selector_of(finding: Mapping[str, Any]) -> str:
    return f"{finding['address']}.{finding['path']}" if finding["path"] else str(finding["address"])


def own_selector(finding: Mapping[str, Any]) -> str:
    """Several elements may have been added to one attribute, and only their addresses tell them apart."""
    return str(finding["import"]["to"]) if finding["import"] else selector_of(finding)


def terragrunt_words(folder: str | None) -> list[str]:
    """The start of a command that has Terragrunt run trueup in a unit."""
    place = [] if folder in (None, ".") else [f"--working-dir={folder}"]
    return ["terragrunt", "run", "--tf-path=trueup", *place, "--"]


def answer_command(finding: Mapping[str, Any], answer: str, rerun: Mapping[str, Any]) -> str:
    """`rerun` is that of the finding's document."""
    folder = rerun.get("chdir")
    if rerun.get("terragrunt"):
        words = terragrunt_words(folder)
    else:
        words = ["trueup", *([f"-chdir={folder}"] if folder else [])]
    words += ["drift", answer, *rerun.get("flags", ())]
    if finding["kind"] == Kind.UNMANAGED:
        words.append("-unmanaged")
    others = finding.get("revert_with", ()) if answer == Advice.REVERT else ()
    return shlex.join([*words, own_selector(finding), *others])


def omitted_note(rerun: Mapping[str, Any]) -> str:
    names = rerun.get("omitted_variables")
    return f"Give each command the -var that this check had for: {', '.join(names)}." if names else ""
