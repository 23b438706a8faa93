"""Differences under `-target` and `-exclude`."""

import re

from tests.conformance.facts import plan_facts
from tests.differential.listed.rounds import (
    address_of,
    flag_values,
    id_of,
    is_targeted_destroy,
    is_undeclared,
    may_follow_from,
    planners_of,
    refused_calls,
    without_keys,
)
from tests.differential.listed.rows import row
from tests.differential.order import calls_left_out


@row("`-target` of a block in `module.a[0]`")
def _outside_the_target(difference, round):
    targets = flag_values(round, "-target")
    blocks = [without_keys(target) for target in targets]

    def is_outside(address):
        return _is_within(without_keys(address), blocks) and not _is_within(address, targets)

    return _is_spared(
        difference, round, lambda address: is_outside(address) and is_undeclared(address, round)
    )


@row("`-exclude=module.a[1]`, when that instance is no longer declared")
def _inside_the_exclusion(difference, round):
    excludes = flag_values(round, "-exclude")
    return _is_spared(difference, round, lambda one: _is_within(one, excludes) and is_undeclared(one, round))


@row("`destroy -target=module.a[0]`")
def _in_another_instance(difference, round):
    def stands_apart(address, target):
        steps = zip(*(re.findall(r"module\.(\w+)([^.]*)", one) for one in (address, target)), strict=False)
        return next((ours[0] == named[0] and bool(named[1]) for ours, named in steps if ours != named), False)

    def is_left_alone(address):
        """It stands apart from some targets, and neither is another nor depends on one."""
        targets = flag_values(round, "-target")
        others = [target for target in targets if not stands_apart(address, target)]
        stored = (one for place, one in round.ours.facts["instances"].items() if address_of(place) == address)
        needs = [name for one in stored for name in one.get("dependencies", ())]
        is_taken_in = any(_is_within(name, map(without_keys, others)) for name in needs)
        return others != targets and not is_taken_in and not _is_within(address, others)

    return is_targeted_destroy(round) and _is_spared(difference, round, is_left_alone)


def _is_spared(difference, round, is_left_out):
    """Whether it is about an object that the flags leave out, and that trueup has left as it was."""
    spared, ids = set(), set()
    for place, instance in round.ours.facts["instances"].items():
        address = address_of(place)
        if is_left_out(address) and instance in round.before["instances"].values():
            spared |= {place, address}
            ids.add(id_of(instance))
    match difference.kind:
        case "plan resource actions" | "plan drift actions":
            return difference.place in spared and "ours <Gap.ABSENT" in difference.detail
        case "read in plan only by the other" | "delete in apply only by the other":
            return difference.place.split()[1] in ids
        case "summary":
            return any(
                f"begin delete {id}" in one.calls.get("apply", ()) for id in ids for one in round.theirs
            )
        case kind:
            return kind.startswith("state instances") and difference.place in spared


def _is_within(address, outers):
    return any(f"{address}.".startswith((f"{outer}.", f"{outer}[")) for outer in outers)


@row("A plan with `-target` or `-exclude` that takes in")
def _applied_less_than_planned(difference, round):
    """The graph of their apply shows what they leave out."""
    is_partial = flag_values(round, "-target") or flag_values(round, "-exclude")
    if not (is_partial and round.ours.plan):
        return False
    if difference.kind == "state checks status" and difference.detail.endswith("theirs unknown"):
        stored = round.ours.facts["checks"][difference.place]["status"]
        if all(plan_facts(one.plan)["checks"].get(difference.place) == stored for one in planners_of(round)):
            return True
    left_out = {
        call
        for theirs in planners_of(round)
        for call in calls_left_out(theirs.graph, theirs.plan)
        if f"begin {call}" in round.ours.calls["apply"] and f"begin {call}" not in theirs.calls["apply"]
    }
    if difference.kind == "apply fails only for trueup":
        refused = refused_calls(round.ours)
        return bool(refused) and left_out >= refused
    follows = difference.kind.endswith("in apply only by trueup") or difference.kind.startswith(
        ("state", "summary")
    )
    return bool(left_out) and follows and may_follow_from(left_out, difference, round)


@row("An output that uses both what `-target` or `-exclude` takes in")
def _output_that_was_not_planned(difference, round):
    is_partial = flag_values(round, "-target") or flag_values(round, "-exclude")
    if not (is_partial and difference.kind.startswith("state outputs")):
        return False
    name, plans = difference.place, [outcome.plan for outcome in round.theirs if outcome.plan]
    is_kept = round.ours.facts["outputs"].get(name) == round.before["outputs"].get(name)
    return is_kept and all(name not in plan.get("output_changes", {}) for plan in plans)
