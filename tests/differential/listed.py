"""The differences that docs/compatibility.md lists, each under the words that begin its row there."""

import re

from tests.conformance.facts import printed_plan

RULES = {}
"""Each takes a difference and the round that it is from, and says whether it is this one."""


def excuses(disagreement):
    """The rows that explain some of a round's differences, and the differences that none explains."""
    rows, unlisted = set(), []
    for difference in disagreement.differences:
        explaining = {row for row, applies in RULES.items() if applies(difference, disagreement)}
        rows |= explaining
        unlisted += [] if explaining else [difference]
    return rows, unlisted


def _row(words):
    return lambda rule: RULES.setdefault(words, rule)


def _only_they_fail(difference, error):
    return difference.kind.endswith("fails only for the other") and re.fullmatch(error, difference.detail)


def _actions(outcome):
    return [
        action for entry in outcome.plan.get("resource_changes", []) for action in entry["change"]["actions"]
    ]


def _imported(outcome):
    entries = outcome.plan.get("resource_changes", [])
    return {entry["address"] for entry in entries if "importing" in entry["change"]}


def _failed_on(outcome, call, place):
    """Whether that call was refused for the object that `place` names in the state."""
    instance = outcome.facts["instances"].get(place, {})
    return f"It will not {call} {instance.get('attributes', {}).get('id')}." in outcome.printed


@_row("A value that equals or holds a secret")
def _hidden_text(difference, round):
    def hidden(outcome):
        return "\n".join(printed_plan(outcome.printed)).count("(sensitive value)")

    return difference.kind == "plan text" and hidden(round.ours) > min(map(hidden, round.theirs))


@_row("`replace_triggered_by` that names a block with no instances")
def _trigger_with_no_instances(difference, round):
    return _only_they_fail(difference, r"(no change found for [^;]*(; )?)+")


@_row("Other dependencies that contradict each other")
def _cycle(difference, round):
    return _only_they_fail(difference, "Cycle")


@_row("`destroy`, with a `removed` block")
def _forgotten_in_destroy(difference, round):
    kinds = (
        "plan resource actions",
        "delete in apply only by the other",
        "read in plan only by the other",
        "summary",
    )
    return "-destroy" in round.flags and "forget" in _actions(round.ours) and difference.kind in kinds


@_row("`destroy -target`, for the dependents")
def _dependents_are_read(difference, round):
    return (
        "-destroy" in round.flags
        and len(round.flags) > 1
        and difference.kind == "read in plan only by trueup"
    )


@_row("An object whose update or delete fails")
def _marks_after_a_failure(difference, round):
    is_mark = difference.kind in ("state instances sensitive", "state instances create_before_destroy")
    return is_mark and any(_failed_on(round.ours, call, difference.place) for call in ("update", "delete"))


@_row("`destroy`, with a data source whose")
def _read_in_destroy(difference, round):
    return "-destroy" in round.flags and difference.kind == "lookup in plan only by trueup"


@_row("A condition on an object that could not be created")
def _condition_on_nothing(difference, round):
    return difference.kind == "state checks status" and difference.detail == "ours unknown, theirs error"


@_row("`create_before_destroy` on or behind an imported object")
def _order_of_an_import(difference, round):
    is_stored_early = difference.detail == "ours True, theirs None" and bool(_imported(round.ours))
    return difference.kind == "state instances create_before_destroy" and is_stored_early


@_row("An import into a block with sensitive arguments")
def _marks_of_an_import(difference, round):
    return difference.kind == "plan resource before_sensitive" and difference.place in _imported(round.ours)
