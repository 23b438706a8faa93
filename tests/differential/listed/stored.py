"""Differences in what the state holds beside an object's values."""

from fnmatch import fnmatchcase

from tests.differential.listed.rounds import (
    BOX,
    box_blocks,
    code_dependencies,
    flag_values,
    id_of,
    imported_by,
    planners_of,
)
from tests.differential.listed.rows import row


@row("An object whose update or delete fails")
def _marks_after_a_failure(difference, round):
    kept = [f"state instances {key}" for key in ("sensitive", "create_before_destroy", "dependencies")]
    calls = "update", "delete"
    has_failed = difference.kind in kept and any(
        _failed_on(round.ours, one, difference.place) for one in calls
    )
    return has_failed and _is_kept(difference, round)


def _failed_on(outcome, call, place):
    """Whether that call was refused for the object that `place` names in the state."""
    call, refusals = (
        f"{call} {id_of(outcome.facts['instances'].get(place, {}))}",
        outcome.folder / "cloud/refuse",
    )
    patterns = refusals.read_text().splitlines() if refusals.exists() else []
    return f"begin {call}" in outcome.calls["apply"] and any(fnmatchcase(call, one) for one in patterns)


def _is_kept(difference, round):
    """Whether trueup's state still has, of what differs, all that the object had before the round."""
    key, now = (
        difference.kind.removeprefix("state instances "),
        round.ours.facts["instances"][difference.place],
    )
    then = next((one for one in round.before["instances"].values() if id_of(one) == id_of(now)), {})
    if key == "create_before_destroy":
        return bool(now.get(key)) or not then.get(key)
    return set(now.get(key, ())) >= set(then.get(key, ()))


@row("A planned update that turns out to change nothing")
def _update_of_nothing(difference, round):
    ours = round.ours
    id = ours.facts["instances"].get(difference.place, {}).get("attributes", {}).get("id")
    changes = [entry["change"] for entry in ours.plan.get("resource_changes", [])]
    is_planned = any(change["actions"] == ["update"] and change["before"]["id"] == id for change in changes)
    is_called = f"begin update {id}" in ours.calls.get("apply", ())
    return difference.kind == "state instances dependencies" and is_planned and not is_called


@row("A condition on an object that could not be created")
def _condition_on_nothing(difference, round):
    is_unknown = difference.kind == "state checks status" and difference.detail.startswith("ours unknown")
    return is_unknown and round.ours.exits["apply"] != 0


@row("When `create_before_destroy` reaches the state")
def _order_is_stored_at_once(difference, round):
    if difference[::2] != ("state instances create_before_destroy", "ours True, theirs None"):
        return False
    box, needs = BOX.findall(difference.place)[-1], code_dependencies(round)
    asking = [label for label, body in box_blocks(round) if "create_before_destroy" in body]
    is_partial = flag_values(round, "-target") or flag_values(round, "-exclude")
    is_asked = any(box == label or box in needs[label] for label in asking)
    return is_asked and (not is_partial or bool(imported_by(round.ours)) or _is_put(difference.place, round))


@row("`create_before_destroy` from a block outside `-target`")
def _order_from_outside_the_target(difference, round):
    is_missing = difference[::2] == ("state instances create_before_destroy", "ours None, theirs True")
    only_terraform = [outcome.name for outcome in planners_of(round)] == ["terraform"]
    return (
        is_missing and only_terraform and flag_values(round, "-target") and _is_put(difference.place, round)
    )


def _is_put(place, round):
    id = id_of(round.ours.facts["instances"][place])
    calls = f"begin update {id}", f"begin create {id.rpartition('.')[0]}"
    return any(call in round.ours.calls["apply"] for call in calls)
