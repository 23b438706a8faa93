"""The drift benchmark gives no credit that isn't earned. It is not run here, and no figure is judged."""

import pytest

from benchmarks.drift.change import Change, added, created, deleted, edited
from benchmarks.drift.platforms import PLATFORMS
from benchmarks.drift.results import Results, Share, summary
from benchmarks.drift.scoring import blind_spot_for, drift_in, points_at, still_planned, unexplained

ROLE = 'module.services.module.service["a.b"].aws_iam_role.this'
OTHER = "module.services.aws_iam_role.other"


def finding(address=ROLE, kind="changed", path=None, state=None, live=None):
    return {"address": address, "kind": kind, "path": path, "state": state, "live": live, "import": None}


@pytest.mark.parametrize(
    ("target", "reported", "counts"),
    [
        (edited(ROLE, "tags"), finding(path='tags["Owner"]'), True),
        (edited(ROLE, "tags"), finding(path="tags_all"), False),
        (edited(ROLE, "tags"), finding(OTHER, path="tags"), False),
        (edited(ROLE, "tags"), finding(kind="deleted", state={"tags": 1}), False),
        (edited(ROLE, "image"), finding(path="spec", state=[{"image": 1}], live=[{"image": 2}]), True),
        (
            edited(ROLE, "image"),
            finding(path="spec", state=[{"image": 1}], live=[{"image": 1, "x": 2}]),
            False,
        ),
        (deleted(ROLE), finding(kind="deleted"), True),
        (deleted(ROLE), finding(path="tags"), False),
        (added(ROLE, "admin"), finding(path="policies", live=["admin"]), True),
        (added(ROLE, "admin"), finding(path="policies", state=["admin"]), False),
        (added(ROLE, "admin"), finding(OTHER, path="policies", live=["admin"]), False),
        (
            created("aws_iam_user", "temp"),
            finding("aws_iam_user.x", "unmanaged", live={"name": "temp"}),
            True,
        ),
        (created("aws_iam_user", "temp"), finding("aws_vpc.x", "unmanaged", live={"name": "temp"}), False),
    ],
)
def test_a_finding_counts_only_if_it_points_at_the_change(target, reported, counts):
    assert points_at(reported, target) is counts


def test_what_is_not_drift_counts_for_nothing():
    findings = [finding(kind=kind) for kind in ("unapplied", "settled", "ignored", "conflict")]
    assert drift_in({"findings": findings}) == findings[-1:]


def test_a_finding_on_an_object_that_nobody_changed_is_a_false_alarm():
    matching, further, alarm = finding(path="tags"), finding(path="path"), finding(OTHER, path="tags")
    assert unexplained([matching, further, alarm], [edited(ROLE, "tags")]) == ([alarm], [further])


@pytest.mark.parametrize(
    ("type", "what", "counts"),
    [
        ("aws_iam_role", "passwords", True),
        ("aws_iam_role", "a reset of its tags", False),
        ("aws_vpc", "passwords", False),
    ],
)
def test_a_blind_spot_must_be_about_the_change(type, what, counts):
    change = Change("reset a password", edited(ROLE, "password"), make=None, probe=None)
    report = {"errors": [], "blind_spots": [{"type": type, "what": what}]}
    assert blind_spot_for(change, [report]) == (what if counts else None)


@pytest.mark.parametrize(
    ("path", "after", "planned"),
    [
        ('tags["a.b"]', {"tags": {"a.b": "code"}, "size": 1}, True),
        ('tags["a.b"]', {"tags": {}, "size": 1}, True),
        ('tags["a.b"]', {"tags": {"a.b": "live"}, "size": 2}, False),
        ("size", {"tags": {"a.b": "live"}}, True),
        (None, {"tags": {"a.b": "live"}, "size": 1}, True),
    ],
)
def test_an_adopted_finding_counts_only_if_the_peer_leaves_it_alone(path, after, planned):
    change = {"actions": ["update"], "before": {"tags": {"a.b": "live"}, "size": 1}, "after": after}
    plan = {"resource_changes": [{"address": ROLE, "mode": "managed", "change": change}]}
    assert still_planned(finding(path=path), plan) is planned
    assert not still_planned(finding(OTHER, path=path), plan)


def test_figures_are_added_up_and_rounded_down_and_misses_are_named():
    first = Results("One", {"found": Share(2, {"reset": ""})}, blind_spots={"reset": "passwords"})
    second = Results(
        "Two", {"found": Share(1, {})}, advice={"drift adopt a": "shared", "drift adopt b": None}
    )
    assert summary([first, second]).splitlines()[2:] == [
        "| Found | 1 of 2 (50%) | 1 of 1 (100%) | 2 of 3 (66%) |",
        "| Of the rest, named as blind spots | 1 of 1 | 0 of 0 | 1 of 1 |",
        "| False alarms | 0 | 0 | 0 |",
        "| Advised commands refused |  | 1 of 2 | 1 of 2 |",
    ]
    assert list(first.shortfalls()) == ["Not found: reset (named as a blind spot: passwords)"]
    assert list(second.shortfalls()) == ["Refused: drift adopt a (shared)"]


@pytest.mark.parametrize("platform", PLATFORMS.values(), ids=PLATFORMS)
def test_no_two_changes_share_a_name(platform):
    assert len({change.name for change in platform.changes}) == len(platform.changes)
