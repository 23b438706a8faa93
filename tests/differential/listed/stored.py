"""Differences in what the state holds beside an object's values."""

from fnmatch import fnmatchcase

from tests.differential.listed.rounds import BOX, flag_values, id_of, imported_by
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


@row("`create_before_destroy` on or behind an imported object")
def _order_of_an_import(difference, round):
    imported = set(BOX.findall(" ".join(imported_by(round.ours))))
    instances = round.ours.facts["instances"].items()
    needs = [one.get("dependencies", ()) for place, one in instances if imported & {*BOX.findall(place)}]
    behind = set(BOX.findall(" ".join(name for names in needs for name in names)))
    return _is_stored_early(difference) and set(BOX.findall(difference.place)) <= imported | behind


@row("`create_before_destroy` on a block that names one instance")
def _order_of_a_sibling(difference, round):
    block = difference.place.rpartition("[")[0]
    siblings = (
        one for place, one in round.theirs[0].facts["instances"].items() if place.startswith(f"{block}[")
    )
    return _is_stored_early(difference) and any(one.get("create_before_destroy") for one in siblings)


@row("`create_before_destroy` that a new or changed object inherits")
def _order_from_an_idle_block(difference, round):
    if difference.kind != "state instances create_before_destroy":
        return False
    id = id_of(round.ours.facts["instances"][difference.place])
    is_put = {f"begin update {id}", f"begin create {id.rpartition('.')[0]}"} & {*round.ours.calls["apply"]}
    planners = [outcome.name for outcome in round.theirs if outcome.plan]
    if _is_stored_early(difference):
        return bool(is_put) and planners == ["tofu"]
    return bool(is_put) and planners == ["terraform"] and bool(flag_values(round, "-target"))


def _is_stored_early(difference):
    return difference[::2] == ("state instances create_before_destroy", "ours True, theirs None")
