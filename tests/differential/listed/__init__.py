"""The differences that docs/compatibility.md lists.

Each row there has a rule, which looks in the round for the cause that the row names. It excuses only what can
follow from that cause, since a rule that is too wide hides the next fault.
"""

from tests.differential.listed import destroyed, ordered, partial, planned, printed, stored  # noqa: F401
from tests.differential.listed.rows import RULES


def excuses(disagreement):
    """The rows that explain some of a round's differences, and the differences that none explains."""
    rows, unlisted = set(), []
    for difference in disagreement.differences:
        explaining = {row for row, applies in RULES.items() if applies(difference, disagreement)}
        rows |= explaining
        unlisted += [] if explaining else [difference]
    return rows, unlisted
