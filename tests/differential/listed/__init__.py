"""The differences that docs/compatibility.md lists.

Each row there has a rule, which looks in the round for the cause that the row names. It excuses only what can
follow from that cause, since a rule that is too wide hides the next fault.
"""

from tests.differential.listed import destroyed, ordered, partial, planned, printed, stored  # noqa: F401
from tests.differential.listed.rounds import BOX, may_follow_from, refused_calls
from tests.differential.listed.rows import RULES


def excuses(disagreement):
    """The rows that explain some of a round's differences, and the differences that none explains."""
    rows, unlisted = set(), []
    for difference in disagreement.differences:
        explaining = {row for row, applies in RULES.items() if applies(difference, disagreement)}
        rows |= explaining
        unlisted += [] if explaining else [difference]
    replanned = [
        one.place
        for one in disagreement.differences
        if one.kind == "plan resource actions" and one not in unlisted
    ]
    return rows, [one for one in unlisted if not _follows_from_plan(one, replanned, disagreement)]


def _follows_from_plan(difference, replanned, round):
    """Where the plans differ in a listed way, so will the applies."""
    if not replanned or difference.kind.startswith("plan") or " in plan " in difference.kind:
        return False
    if difference.kind.startswith("apply fails"):
        refused = [call for outcome in (round.ours, *round.theirs) for call in refused_calls(outcome)]
        boxes = BOX.findall(" ".join(replanned))
        return bool(refused) and all(BOX.findall(call)[-1] in boxes for call in refused)
    return may_follow_from(replanned, difference, round)
