"""Differences in what an ordinary plan holds, or in whether there is one."""

import re

from tests.differential.listed.rounds import (
    address_of,
    box_blocks,
    forgotten_by,
    id_of,
    imported_by,
    is_undeclared,
    may_follow_from,
    only_opentofu_planned,
    planners_of,
    without_keys,
)
from tests.differential.listed.rows import row


@row("`replace_triggered_by` that names a block with no instances")
def _trigger_with_no_instances(difference, round):
    return _only_they_fail(difference, r"(no change found for [^;]*(; )?)+")


@row("Other dependencies that contradict each other")
def _cycle(difference, round):
    return _only_they_fail(difference, "Cycle")


def _only_they_fail(difference, error):
    return difference.kind.endswith("fails only for the other") and re.fullmatch(error, difference.detail)


@row("`count` added to or removed from a module call")
def _module_follows_its_count(difference, round):
    """The others replace some of the module's objects, so all that depends on those differs too."""
    if difference == ("plan fails only for trueup", "", "Moved resource instances excluded by targeting"):
        ends = re.findall(r'^  -(?:target|exclude)="(.*)"', round.ours.printed, re.M)
        return bool(ends) and all(_changes_count(end, round) for end in ends)
    ours = _addresses_by_id(round.ours.facts, round.ours.plan)

    def moved_only_by_trueup(outcome):
        return {
            ours[id]
            for id, theirs in _addresses_by_id(outcome.facts, outcome.plan).items()
            if is_undeclared(theirs, round) and theirs != ours.get(id, theirs)
            if _without_zeros(theirs) == _without_zeros(ours[id])
        }

    unmoved = [moved_only_by_trueup(outcome) for outcome in planners_of(round)]
    return bool(unmoved) and all(unmoved) and may_follow_from(set().union(*unmoved), difference, round)


def _without_zeros(address):
    return address.replace("[0].", ".")


def _changes_count(address, round):
    """Whether the state has objects of that module under a key that the code no longer gives it."""
    module = _without_zeros(address).rpartition(".sim_")[0].removesuffix(".data")
    stored = (address_of(place) for place in round.before["instances"])
    return bool(module) and any(
        is_undeclared(one, round) and _without_zeros(one).startswith(f"{module}.") for one in stored
    )


def _addresses_by_id(facts, plan):
    """Where a state has each object, or else where the plan that led to it does."""
    entries = (one for one in plan.get("resource_changes", []) if one["change"]["before"])
    planned = {entry["change"]["before"]["id"]: entry["address"] for entry in entries}
    return planned | {id_of(one): address_of(place) for place, one in facts["instances"].items()}


@row("An object that a `removed` block forgets")
def _forgotten_as_in_terraform(difference, round):
    forgotten = forgotten_by(round.ours)
    if not (forgotten and only_opentofu_planned(round)):
        return False
    is_read = difference.kind == "read in plan only by the other" and difference.place.split()[1] in forgotten
    is_listed = is_read or difference.kind in ("plan text", "summary")
    if difference.kind.startswith(("plan resource", "plan drift")) and difference.place in forgotten:
        drift = planners_of(round)[0].plan.get("resource_drift", [])
        is_listed = any(entry["address"] == difference.place for entry in drift)
    if difference.kind == "state instances dependencies":
        ours, theirs = (one.facts["instances"][difference.place] for one in (round.ours, *planners_of(round)))
        blocks = set(map(without_keys, forgotten))
        is_listed = {*ours.get("dependencies", ())} ^ {*theirs.get("dependencies", ())} <= blocks
    return bool(is_listed)


@row("An import into a block with sensitive arguments")
def _marks_of_an_import(difference, round):
    kinds = ["plan resource before_sensitive"]
    if only_opentofu_planned(round):
        kinds += ["plan resource after_sensitive", "state instances sensitive"]
    return difference.kind in kinds and address_of(difference.place) in imported_by(round.ours)


@row("A replacement of an object whose ignored argument")
def _marks_of_a_replacement(difference, round):
    """The marks also reach whatever uses that argument."""
    entries = round.ours.plan.get("resource_changes", [])
    replaced = {entry["address"] for entry in entries if len(entry["change"]["actions"]) == 2}
    blocks = box_blocks(round)

    def is_ignored(other):
        argument = re.findall(r"\w+", other.detail)[1]
        ignores = rf"ignore_changes = (all|.*\b{argument}\b)"
        return any(label in other.place and re.search(ignores, body) for label, body in blocks)

    marks = [other for other in round.differences if other.kind == "plan resource after_sensitive"]
    causes = [other.place for other in marks if other.place in replaced and is_ignored(other)]
    return difference in marks and bool(causes) and may_follow_from(causes, difference, round)
