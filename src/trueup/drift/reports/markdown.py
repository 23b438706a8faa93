"""Drift as a comment for a pull request."""

from collections import Counter

from trueup.drift.reports.overview import Entry, Overview, Reports, widening_text
from trueup.drift.reports.sides import sides
from trueup.knowledge.model import Risk
from trueup.render.comment import GITHUB_LIMIT, Comment, in_root, size
from trueup.render.markdown_escape import code_block, code_span, html_code
from trueup.render.style import counted, one_line

MARKER = "<!-- trueup-drift -->"
"""The comment's first line, by which a pipeline finds the comment to update."""

_MOST_LINES = 25
_MOST_COLUMNS = 300
_SIGNS = {"code": "!", "state": "-", "live": "+"}


def drift_markdown(reports: Reports, limit: int = GITHUB_LIMIT) -> str:
    """At most `limit` bytes of UTF-8. What widens access comes first, so it is the last to be cut."""
    overview, comment = Overview(reports), Comment(limit)
    comment.add(f"{MARKER}\n### {overview.headline}\n\n{overview.extent}\n")
    if overview.widening:
        comment.add(f"\n> [!CAUTION]\n> **{widening_text(len(overview.widening))}.**\n\n")
        comment.add_rows(list(map(_row, overview.widening)), share=0.6)
    if overview.errors:
        comment.add("\n> [!WARNING]\n> **Not everything could be read, so there may be more drift.**\n\n")
        rows = [f"- {in_root(root)}{code_span(text[:_MOST_COLUMNS])}\n" for root, text in overview.errors]
        comment.add_rows(rows, share=0.3)
    if len(reports) > 1:
        comment.add("\n| Root | Drift | Widens access | Checked |\n| --- | --: | --: | --: |\n")
        comment.add_rows(_table(overview), share=0.3)
    if rest := overview.drift[len(overview.widening) :]:
        comment.add("\n**Other drift**\n\n" if overview.widening else "\n")
        comment.add_rows(list(map(_row, rest)), share=0.5)
    if overview.others:
        comment.add("\n**Not drift**\n\n")
        comment.add_rows(list(map(_row, overview.others)), share=0.1)
    if overview.footnotes:
        comment.add_rows([f"\n{code_span(note)}\n" for note in overview.footnotes], share=0.2)
    left_out = 0
    for entry in overview.drift:
        if comment.room > 0 and size(details := _details(entry)) <= comment.room:
            comment.add(details)
        else:
            left_out += 1
    if left_out:
        comment.add(
            f"\n_Too long for one comment: the values of {counted(left_out, 'finding')} are not shown. "
            "Run `trueup drift`._\n"
        )
    return "".join(comment.parts)


def _row(entry: Entry) -> str:
    # A reason is trueup's own phrase, and quotes no value.
    reason = f": {entry.finding['reason']}" if entry.finding["reason"] else ""
    advice = f". Advice: {entry.finding['advice']}" if entry.finding["advice"] else ""
    advice += ". It must be answered by hand" if entry.finding.get("by_hand") else ""
    name = code_span(entry.selector[:_MOST_COLUMNS])
    return f"- **{entry.kind}** {in_root(entry.root)}{name}{reason}{advice}.\n"


def _table(overview: Overview) -> list[str]:
    drift = Counter(entry.root for entry in overview.drift)
    widening = Counter(entry.root for entry in overview.drift if entry.risk is Risk.HIGH)
    failed = {root for root, _ in overview.errors}
    rows = []
    for root in sorted(
        overview.reports, key=lambda root: (root not in failed, -widening[root], -drift[root])
    ):
        if root in failed:
            cells = [f"{count}+" if count else "?" for count in (drift[root], widening[root])]
            cells.append("**incomplete**")
        else:
            cells = [str(drift[root]), str(widening[root]), str(overview.reports[root].get("checked", 0))]
        rows.append(f"| {html_code(root or '.')} | {' | '.join(cells)} |\n")
    return rows


def _details(entry: Entry) -> str:
    rows = [
        f"{_SIGNS[side] if line.differs else ' '} {'' if index else side:<6}  {line.text}"
        for side, lines in sides(entry.finding, _MOST_LINES, _MOST_COLUMNS).items()
        for index, line in enumerate(lines)
    ]
    rows += [f"  {label:<6}  {one_line(text)}" for label, text in entry.facts]
    values = code_block("\n".join(rows), "diff")
    # A block each, so that copying one can't run the other answers too.
    commands = "".join(code_block(one_line(command), "sh") for command in entry.commands.values())
    title = f"{html_code(entry.root)}: " if entry.root else ""
    title += html_code(entry.selector[:_MOST_COLUMNS])
    return f"\n<details><summary>{title}</summary>\n\n{values}{commands}\n</details>\n"
