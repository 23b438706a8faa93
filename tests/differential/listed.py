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
    is_read = any(other.kind == "read in plan only by trueup" for other in round.differences)
    # One that turns out to be gone needs no delete.
    is_gone = difference.kind == "plan resource actions" and "ours <Gap.ABSENT" in difference.detail
    kinds = "read in plan only by trueup", "delete in apply only by the other", "summary"
    is_targeted = "-destroy" in round.flags and len(round.flags) > 1
    return is_targeted and is_read and (is_gone or difference.kind in kinds)


@_row("An object whose update or delete fails")
def _marks_after_a_failure(difference, round):
    kept = [f"state instances {key}" for key in ("sensitive", "create_before_destroy", "dependencies")]
    calls = "update", "delete"
    return difference.kind in kept and any(_failed_on(round.ours, call, difference.place) for call in calls)


@_row("`destroy`, with a data source whose")
def _read_in_destroy(difference, round):
    is_stored = difference.kind == "state instances attributes" and "data.sim_lookup" in difference.place
    return "-destroy" in round.flags and (is_stored or difference.kind == "lookup in plan only by trueup")


@_row("A condition on an object that could not be created")
def _condition_on_nothing(difference, round):
    is_unknown = difference.kind == "state checks status" and difference.detail.startswith("ours unknown")
    return is_unknown and round.ours.exits["apply"] != 0


@_row("`create_before_destroy` on or behind an imported object")
def _order_of_an_import(difference, round):
    is_stored_early = difference.detail == "ours True, theirs None" and bool(_imported(round.ours))
    return difference.kind == "state instances create_before_destroy" and is_stored_early


@_row("An import into a block with sensitive arguments")
def _marks_of_an_import(difference, round):
    return difference.kind == "plan resource before_sensitive" and difference.place in _imported(round.ours)


@_row("`destroy` |")
def _code_that_does_not_plan(difference, round):
    return "-destroy" in round.flags and difference.kind == "plan fails only for the other"


@_row("Changes in a module that `-target` takes in")
def _applied_less_than_planned(difference, round):
    kinds = {other.kind for other in round.differences}
    plans_agree = not any(kind.startswith("plan") for kind in kinds - {"plan text"})
    is_skipped = any(kind.endswith("in apply only by trueup") for kind in kinds)
    is_targeted = any(flag.startswith("-target") for flag in round.flags)
    follows = difference.kind.endswith("in apply only by trueup") or difference.kind.startswith(
        ("state", "summary")
    )
    return is_targeted and plans_agree and is_skipped and not round.theirs[0].exits["apply"] and follows


@_row("An object that a `removed` block forgets")
def _forgotten_as_in_terraform(difference, round):
    only_opentofu = [outcome.name for outcome in round.theirs if outcome.plan] == ["tofu"]
    kinds = "plan text", "read in plan only by the other", "summary"
    return only_opentofu and "forget" in _actions(round.ours) and difference.kind in kinds


@_row("`count` added to or removed from a module call")
def _module_follows_its_count(difference, round):
    """The others replace some of the module's objects, so all that depends on those differs too."""

    def moved_by_count(outcome):
        entries = outcome.plan.get("resource_changes", [])
        moves = [(entry["address"], entry.get("previous_address", entry["address"])) for entry in entries]
        return {
            new
            for new, old in moves
            if new != old and re.sub(r"\[0\]\.", ".", new) == re.sub(r"\[0\]\.", ".", old)
        }

    return all(moved_by_count(round.ours) - moved_by_count(outcome) for outcome in round.theirs)


@_row("The objects that `destroy -target` leaves")
def _dependencies_of_survivors(difference, round):
    is_targeted = "-destroy" in round.flags and len(round.flags) > 1
    return is_targeted and difference.kind == "state instances dependencies"


@_row("A replacement of an object whose ignored argument was sensitive")
def _marks_of_a_replacement(difference, round):
    entries = round.ours.plan.get("resource_changes", [])
    is_replaced = any(
        entry["address"] == difference.place and len(entry["change"]["actions"]) == 2 for entry in entries
    )
    is_unmarked = difference.kind == "plan resource after_sensitive" and "ours False" in difference.detail
    ignores = any("ignore_changes" in file.read_text() for file in round.ours.folder.glob("**/main.tf"))
    return is_replaced and is_unmarked and ignores


@_row("A planned update that turns out to change nothing")
def _update_of_nothing(difference, round):
    ours = round.ours
    id = ours.facts["instances"].get(difference.place, {}).get("attributes", {}).get("id")
    changes = [entry["change"] for entry in ours.plan.get("resource_changes", [])]
    is_planned = any(change["actions"] == ["update"] and change["before"]["id"] == id for change in changes)
    is_called = f"begin update {id}" in ours.calls.get("apply", ())
    return difference.kind == "state instances dependencies" and is_planned and not is_called
