"""Differences in a destroy."""

import re

from tests.differential.listed.rounds import (
    BOX,
    code_of,
    forgotten_by,
    id_of,
)
from tests.differential.listed.rows import row


@row("`destroy` |")
def _code_that_does_not_plan(difference, round):
    """Only mistakes that the ordinary plan makes, in what it would create or change, are passed over."""
    if "-destroy" not in round.flags or difference.kind != "plan fails only for the other":
        return False
    printed = " ".join(word for outcome in round.theirs for word in outcome.printed.split())
    doomed = {entry["address"] for entry in round.ours.plan.get("resource_changes", [])}
    protected = re.findall(r"Resource (?:instance )?(\S+) has ", printed)
    passed_over = ["Resource postcondition failed", "no change found for .*", "Invalid index"]
    passed_over += ["Invalid (count|for_each) argument"]
    passed_over += ["Configuration for import target does not exist", "Invalid import 'to' expression"]
    passed_over += ["Cannot import non-existent remote object", "Resource has no configuration"]
    # Terraform takes the address in an import block for a declaration.
    moved, imported = (
        re.findall(rf"^{kind} {{\n  \w+ = (.*)", code_of(round), re.M) for kind in ("moved", "import")
    )
    passed_over += ["Moved object still exists"] if set(moved) & set(imported) else []
    passed_over += ["Instance cannot be destroyed"] if protected and doomed.isdisjoint(protected) else []
    return all(re.fullmatch("|".join(passed_over), error) for error in difference.detail.split("; "))


@row("`destroy`, with a `removed` block")
def _forgotten_in_destroy(difference, round):
    kinds = "plan resource actions", "delete in apply only by the other", "read in plan only by the other"
    entries = [entry for outcome in round.theirs for entry in outcome.plan.get("resource_changes", [])]
    planned = {
        name for one in entries for name in (one["address"], (one["change"]["before"] or {}).get("id"))
    }
    drifted = {one["address"] for outcome in round.theirs for one in outcome.plan.get("resource_drift", [])}
    forgotten = forgotten_by(round.ours) if "removed {" in code_of(round) else set()
    name = difference.place.rpartition(" ")[2]
    is_seen = name in planned | drifted or difference.kind == "read in plan only by the other"
    is_about_one = difference.kind in kinds and name in forgotten and is_seen
    is_counted = difference.kind == "summary" and bool(forgotten)
    return "-destroy" in round.flags and (is_about_one or is_counted)


@row("`destroy`, with a data source whose")
def _read_in_destroy(difference, round):
    kinds = "state instances attributes", "state instances only for trueup"
    is_stored = difference.kind in kinds and "data.sim_lookup" in difference.place
    if "-destroy" not in round.flags or not (is_stored or difference.kind == "lookup in plan only by trueup"):
        return False
    code, label = code_of(round), re.findall(r"l\d+x", difference.place)[-1]
    bodies = re.findall(rf'^data "sim_lookup" "{label}"(.*?)^}}', code, re.M | re.S)
    if re.search(r"c\d+x", difference.place):
        bodies += re.findall(r'^module "(.*?)^}', code, re.M | re.S)
    return bool(re.search(r"\b(sim_box|data|module|local)\.", "".join(bodies)))


@row("A destroy, after the code has reversed a dependency")
def _stored_order_first(difference, round):
    if "-destroy" not in round.flags or difference.kind != "delete does not wait for delete":
        return False
    later, earlier = (BOX.findall(id)[-1] for id in difference.place.split()[1::3])
    stored = (one for one in round.before["instances"].values() if later in id_of(one))
    return any(earlier in name for one in stored for name in one.get("dependencies", ()))


@row("The objects that a destroy leaves")
def _dependencies_of_survivors(difference, round):
    kinds = "state instances dependencies", "state instances create_before_destroy"
    if "-destroy" not in round.flags or difference.kind not in kinds:
        return False
    key, now = difference.kind.split()[-1], round.ours.facts["instances"][difference.place]
    return any(
        id_of(one) == id_of(now) and one.get(key) == now.get(key)
        for one in round.before["instances"].values()
    )
