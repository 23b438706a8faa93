"""In a random repository of several environments, one value is changed by hand in dev, and adopted.

The others' plans must stay empty, and so must dev's, unless it was refused and no byte changed. In each,
every variable must still reach what it reached before. `DRIFT_SEEDS=200` tries more repositories.
"""

import os

import pytest

from tests.drift.estate import Estate
from tests.drift.repositories import CONSTRUCTS, PLAIN_LAYOUTS, Repository, constant
from trueup.engine.changes import PlanOptions
from trueup.values.json import to_plain

SEEDS = range(int(os.environ.get("DRIFT_SEEDS", "24")))
# Plain values pass through the most kinds of code, so they get more turns.
TURNS = (*CONSTRUCTS, "value", "value", "value")


def cases():
    for seed in SEEDS:
        construct, layout = TURNS[seed % len(TURNS)], PLAIN_LAYOUTS[seed % len(PLAIN_LAYOUTS)]
        yield pytest.param(seed, layout, construct, marks=pytest.mark.slow)
    for seed in SEEDS[: len(SEEDS) // 4]:
        yield pytest.param(seed, "terragrunt", TURNS[seed % len(TURNS)], marks=pytest.mark.real_parts)


def planned(site, **values):
    """The value of each attribute. A disk goes by its kind, and not by its position."""
    site.values = values
    plan = site.run(lambda session: session.plan(PlanOptions(refresh=False)))
    site.values = {}
    attributes = {
        (str(c.address), name): value for c in plan.changes for name, value in (c.after.data or {}).items()
    }
    return attributes | {
        (address, name, disk["kind"]): disk
        for (address, name), disks in attributes.items()
        if name == "disk"
        for disk in to_plain(disks)
    }


def reach(site, decoys):
    """The attributes that change with each variable."""
    usual = planned(site)
    return {
        name: {
            place
            for code in codes
            for place, value in planned(site, **{name: constant(code)}).items()
            if usual.get(place) != value
        }
        for name, codes in decoys.items()
    }


@pytest.mark.parametrize(("seed", "layout", "construct"), list(cases()))
def test_an_adopt_in_one_environment_spares_the_others_and_every_variable(seed, layout, construct, tmp_path):
    repository = Repository(seed, layout, construct)
    estate = Estate(tmp_path, repository.repository())
    dev, *others = sites = [repository.start(estate, name) for name in repository.environments]
    before, reached = estate.files(), {site: reach(site, repository.decoys) for site in sites}
    place, *value = repository.change()
    name, *steps = place.split(".") if isinstance(place, str) else place
    dev.change([repository.box_name(name), *steps], *value)
    amendment = dev.adopt()
    if amendment.refusals:
        assert repository.is_hard, amendment.refusals[0].reason
        assert estate.changed(before) == {}
        return
    changed = estate.changed(before)
    assert changed and not any(other in name for name in changed for other in repository.environments[1:])
    for piece in repository.kept:
        assert any(piece in text for text in estate.files().values()), amendment.diff
    for site in sites:
        site.reload()
        assert site.pending() == {}, amendment.diff
    for site in others:
        assert reach(site, repository.decoys) == reached[site], amendment.diff
    now = reach(dev, repository.decoys)
    assert all(places <= now[name] for name, places in reached[dev].items()), amendment.diff
