"""What is known of a finding's history and of its answers, as labelled phrases for every format."""

from collections.abc import Mapping
from typing import Any


def remarks(finding: Mapping[str, Any]) -> list[tuple[str, str]]:
    found = []
    if (who := finding.get("who")) and who["found"]:
        found.append(("who", f"{who['actor']} called {who['call']} at {who['time']}"))
    elif who:
        found.append(("who", f"not found: {who['reason']}"))
    if finding.get("first_seen"):
        found.append(("since", finding["first_seen"]))
    for answer, reason in finding.get("obstacles", {}).items():
        found.append(("note", f"{answer} would be refused: {reason}"))
    if finding.get("by_hand"):
        found.append(("to do", finding["by_hand"]))
    return found
