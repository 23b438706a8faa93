"""What a reviewer is told about a branch of adopted drift: its commit message, and a request's text."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from trueup.drift.adopt.answers import Amendment
from trueup.drift.adopt.text import consequences
from trueup.drift.reports.commands import selector_of
from trueup.drift.reports.lines import inline
from trueup.drift.reports.remarks import remarks
from trueup.render.comment import GITHUB_LIMIT, Comment, size
from trueup.render.markdown_escape import code_block, code_span
from trueup.render.style import counted, one_line
from trueup.secrets.known import current
from trueup.values.json import from_plain

_LONGEST_QUOTE = 300
# What follows a word such as "fixes" where it closes a ticket. Not every forge spares code from that.
_TICKET = re.compile(r"(#|/issues/|/work_items/)(?=\d)")


def commit_message(place: str, amendment: Amendment) -> str:
    """Only the blocks are named, since a tag's key could mention people or close a ticket."""
    blocks = "".join(dict.fromkeys(f"- {finding.address.block}\n" for finding in amendment.findings))
    return f"Adopt hand changes in {one_line(place)}\n\nA drift rule asks for this in:\n\n{blocks}"


def description(place: str, amendment: Amendment, findings: Sequence[Mapping[str, Any]]) -> str:
    """As Markdown that fits a pull request. `findings` are the amendment's, as the watch knows them."""
    text = Comment(GITHUB_LIMIT)
    text.add(
        f"A drift rule adopts {counted(len(findings), 'change')} made by hand in {_quote(place)}. "
        "trueup keeps this branch up to date until it is merged, or someone else commits to it.\n"
        "\n### What changed, and who changed it\n\n"
    )
    text.add_rows(list(map(_row, findings)), share=0.5)
    text.add(
        "\n### What was proved\n\n"
        "- A plan of this environment with the edits no longer undoes these changes, and does nothing new"
        f"{' but the updates below' if amendment.updates else ''}.\n"
    )
    if amendment.spared:
        text.add("- These environments read an edited file. Their code gives the same values as before:\n")
        text.add_rows([f"  - {_quote(name)}\n" for name in amendment.spared], share=0.3)
    else:
        text.add("- No other environment of this repository reads an edited file.\n")
    if notes := consequences(amendment):
        text.add("\n### What follows\n\n")
        text.add_rows([f"- {_quote(note)}\n" for note in notes], share=0.3)
    if size(diff := code_block(_defused(amendment.diff), "diff")) < text.room:
        text.add(f"\n### The edits\n\n{diff}")
    return "".join(text.parts)


def _row(finding: Mapping[str, Any]) -> str:
    facts = dict(remarks(finding))
    what = finding["kind"]
    if finding["path"] and not finding["sensitive"] and not finding.get("values_omitted"):
        state, live = (_quote(inline(from_plain(finding[side]))) for side in ("state", "live"))
        what = f"gained {live}" if finding["import"] else f"changed from {state} to {live}"
    risk = f" **Its risk is {finding['risk']}.**" if finding["risk"] != "normal" else ""
    who = _quote(facts["who"]) if "who" in facts else "not looked up, since the watch has no `-who`"
    return (
        f"- {_quote(selector_of(finding))}: {what}.{risk}\n  - First seen: {facts['since']}\n  - Who: {who}\n"
    )


def _quote(text: str) -> str:
    """A secret is hidden first, while it is whole."""
    text = _defused(text)
    return code_span(text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…")


def _defused(text: str) -> str:
    return _TICKET.sub("\\1\u200b", current().hide(text))
