"""Differences in the order of an apply's calls."""

import re

from tests.differential.listed.rounds import (
    BOX,
    LABEL,
    code_dependencies,
    id_of,
    may_follow_from,
    planners_of,
    refused_calls,
    without_keys,
)
from tests.differential.listed.rows import row
from tests.differential.order import calls_behind_their_blocks


@row("A removed object that a removed `create_before_destroy` one depended on")
def _delete_made_late(difference, round):
    """A put that would wait for such a delete would also wait for the deletes ahead of that one."""
    if not re.fullmatch("(create|update|lookup) does not wait for delete", difference.kind):
        return False
    deleted = [
        one
        for one in round.before["instances"].values()
        if f"begin delete {id_of(one)}" in round.ours.calls["apply"]
    ]
    late = [one for one in deleted if one.get("create_before_destroy")]
    behind = set(BOX.findall(" ".join(name for one in late for name in one.get("dependencies", ()))))
    made_late = [one for one in deleted if one not in late and behind.intersection(BOX.findall(id_of(one)))]
    put, _, id = difference.place.partition(" after delete ")
    places = {other.place for other in round.differences}
    is_cause = any(f"{put} after delete {id_of(one)}" in places for one in made_late)
    return is_cause and id in map(id_of, late + made_late)


@row("A deposed object that used something")
def _deposed_goes_first(difference, round):
    """It would also wait for the deletes ahead of the one that it used."""
    if difference.kind != "delete does not wait for delete":
        return False
    later = difference.place.split()[1]
    deposed = [
        one
        for place, one in round.before["instances"].items()
        if "(deposed)" in place and id_of(one) == later
    ]
    needs = set(BOX.findall(" ".join(name for one in deposed for name in one.get("dependencies", ()))))
    awaited = [
        one.place.split()[-1] for one in round.differences if one.place.startswith(f"delete {later} after")
    ]
    used = [id for id in awaited if needs.intersection(BOX.findall(id))]
    return bool(used) and may_follow_from(
        used, difference._replace(place=difference.place.split()[-1]), round
    )


@row("Dependencies that contradict each other only across")
def _instances_of_a_module_are_joined(difference, round):
    if not difference.kind.startswith("delete does not wait"):
        return False
    entries = [one for one in round.ours.plan.get("resource_changes", []) if one["change"]["before"]]
    deletes = {one["change"]["before"]["id"]: one for one in entries if "delete" in one["change"]["actions"]}
    stored = {id_of(one): one for one in round.before["instances"].values()}

    def joined_to(id):
        """The deletes in its module's other instances of the blocks that it depended on."""
        module = deletes[id].get("module_address", "")
        needs = set(BOX.findall(" ".join(stored.get(id, {}).get("dependencies", ()))))
        return {
            other
            for other, entry in deletes.items()
            if entry.get("module_address", "") != module
            and without_keys(entry.get("module_address", "")) == without_keys(module)
            and BOX.findall(other)[-1] in needs
        }

    def is_late(id):
        actions = deletes[id]["change"]["actions"]
        is_lone = actions == ["delete"]
        return actions[0] == "create" or (is_lone and stored.get(id, {}).get("create_before_destroy"))

    id = difference.place.split()[1]
    return is_late(id) and not all(map(is_late, joined_to(id)))


@row("What an apply goes on with after a failed call")
def _more_is_held_back(difference, round):
    skipped = {one.place for one in round.differences if one.kind.endswith("in apply only by the other")}
    if not skipped:
        return False
    needs = code_dependencies(round)
    for one in round.before["instances"].values():
        stored = LABEL.findall(" ".join(one.get("dependencies", ())))
        needs.setdefault(LABEL.findall(id_of(one))[-1], set()).update(stored)

    def are_ordered(one, other):
        """Whether a dependency joins a delete to another call."""
        first, second = (re.findall(r"[bl]\d+x", call)[-1] for call in (one, other))
        is_joined = first in needs.get(second, ()) or second in needs.get(first, ())
        return is_joined and "delete" in (one.split()[0], other.split()[0])

    blocked, earlier = refused_calls(round.ours), None
    while blocked != earlier:
        earlier = set(blocked)
        for theirs in planners_of(round):
            blocked |= calls_behind_their_blocks(theirs.graph, theirs.plan, blocked)
        blocked |= {call for call in skipped if any(are_ordered(call, other) for other in blocked)}
    held = skipped & blocked
    if difference.kind.endswith("in apply only by the other"):
        return difference.place in held
    return bool(held) and difference.kind.startswith("state") and may_follow_from(held, difference, round)
