"""Differences in the order of an apply's calls."""

import re

from tests.differential.listed.rounds import (
    BOX,
    id_of,
    may_follow_from,
)
from tests.differential.listed.rows import row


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
