"""What counts as drift, and of which kind."""

import pytest

from tests.drift.world import World, box
from trueup.base.diagnostics import TrueupError
from trueup.drift.detect.detect import detect
from trueup.drift.selectors import Selector, select
from trueup.drift.survey import SurveyFailed


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


@pytest.mark.parametrize(
    ("code", "live", "kind"),
    [
        (1, 1, None),
        (1, 2, "changed"),
        (3, 2, "conflict"),
        (3, 1, "unapplied"),
        (2, 2, "settled"),
        (1, 0, "changed"),
        (1, None, "changed"),
        ("null", 2, "conflict"),
        ("null", None, "settled"),
    ],
)
def test_the_kind_follows_from_the_three_values(world, code, live, kind):
    world.start(box("a", "size = 1"))
    world.write(box("a", f"size = {code}"))
    world.change("a.size", live)
    assert world.findings() == ({"sky_box.a.size": kind} if kind else {})


def test_whole_objects(world):
    world.start(box("gone") + box("dropped") + box("both"))
    world.write(box("gone") + box("new"))
    world.change("gone")
    world.change("both")
    assert world.findings() == {
        "sky_box.gone": "deleted",
        "sky_box.dropped": "unapplied",
        "sky_box.new": "unapplied",
        "sky_box.both": "settled",
    }


def test_noise_is_not_drift(world):
    world.start(box("a", "note = jsonencode({ a = 1, b = [2] })", "rule { port = 1 }", "disk { size = 1 }"))
    world.change("a.seen", 7)
    world.change("a.note", '{"b": [2],\n "a": 1}')
    world.change("a.tags", {})
    world.change("a.rule.0.cidrs", [])
    world.change("a.disk.0.kind", "")
    assert world.findings() == {}


def test_ignore_changes_covers_only_what_it_names(world):
    world.start(box("a", 'tags = { A = "1" }', 'lifecycle { ignore_changes = [tags["A"]] }'))
    world.change("a.tags", {"A": "2", "B": "2"})
    assert world.findings() == {'sky_box.a.tags["A"]': "ignored", 'sky_box.a.tags["B"]': "changed"}


def test_ignore_changes_means_to_drift_what_it_means_to_a_plan(world):
    lifecycle = 'lifecycle { ignore_changes = [tags.A, disk["kind"]] }'
    world.start(box("a", 'tags = { A = "1" }', "disk { size = 1 }", lifecycle))
    world.change("a.tags", {"A": "2"})
    world.change("a.disk.0.size", 2)
    assert world.findings() == {'sky_box.a.tags["A"]': "changed", "sky_box.a.disk[0].size": "ignored"}


def test_drift_is_not_repeated_in_what_refers_to_it(world):
    world.start(box("a", 'zone = "x"') + box("b", "note = sky_box.a.id", "zone = sky_box.a.zone") + box("c"))
    world.change("a.zone", "y")
    assert world.findings() == {"sky_box.a.zone": "changed"}
    world.change("a")
    assert world.findings() == {"sky_box.a": "deleted"}


def test_a_moved_object_is_found_at_its_new_address(world):
    world.start(box("a", "size = 1"))
    moved = (
        box("a", "size = 1").replace('"a" {', '"b" {') + "moved {\n  from = sky_box.a\n  to = sky_box.b\n}\n"
    )
    world.write(moved)
    world.change("a.size", 2)
    assert world.findings() == {"sky_box.b.size": "changed"}
    assert not world.adopt().refusals
    assert world.findings() == world.pending() == {}


def test_the_source_is_the_line_that_sets_the_value(world):
    files = {
        "main.tf": 'variable "tags" {}\n' + box("a", 'tags = merge(var.tags, { B = "1" })'),
        "terraform.tfvars": '\ntags = {\n  A = "1"\n}\n',
    }
    world.start(files)
    world.change("a.tags", {"A": "2", "B": "2"})
    world.change("a.size", 1)
    sources = {each.path_text: each.to_json()["source"] for each in world.run(detect).findings}
    assert sources == {
        "size": {"file": "main.tf", "line": 2},
        'tags["A"]': {"file": "terraform.tfvars", "line": 3},
        'tags["B"]': {"file": "main.tf", "line": 4},
    }


def test_an_object_that_cannot_be_read_is_an_error_and_the_rest_is_still_found(world):
    world.start(box("a") + box("b"))
    world.change("a.denied", True)
    world.change("b.size", 1)
    with pytest.raises(SurveyFailed, match="Access denied") as raised:
        world.findings()
    assert not raised.value.survey.complete
    assert [each.selector for each in raised.value.survey.findings] == ["sky_box.b.size"]


def test_selectors(world):
    world.start(
        {"main.tf": 'module "m" {\n  source = "./m"\n  count = 1\n}\n' + box("a"), "m/main.tf": box("b")}
    )
    world.change("a.tags", {"A": "1", "a.b": "1"})
    world.change("a.size", 1)
    world.change("b.size", 1)
    findings = world.run(detect).findings

    def picked(text):
        return [each.selector for each in select(findings, [Selector.parse(text)])]

    tags = ['sky_box.a.tags["A"]', 'sky_box.a.tags["a.b"]']
    assert picked("sky_box.a") == ["sky_box.a.size", *tags]
    assert picked("sky_box.a.tags") == tags
    assert picked("sky_box.a.tags.A") == picked(tags[0]) == tags[:1]
    assert picked(tags[1]) == tags[1:]
    for text in ("module.m", "module.m[0]", "module.m[0].sky_box.b.size"):
        assert picked(text) == ["module.m[0].sky_box.b.size"]
    for text in ("sky_box.a.sise", "sky_box.aa", "sky_box.a[0]", "module.m[1]"):
        with pytest.raises(TrueupError, match=r"(?s)No drift matches.*sky_box\.[ab]\.size"):
            picked(text)
    for text in ("", "sky_box", "sky_box.a.tags[A]", "sky_box.a."):
        with pytest.raises(TrueupError, match="Invalid selector"):
            picked(text)


@pytest.mark.parametrize(("code", "kind"), [("old", "changed"), ("other", "conflict"), ("new", "settled")])
def test_an_edited_local_file(world, code, kind):
    block = 'resource "local_file" "a" {{\n  filename = "a.txt"\n  content  = "{}"\n}}\n'
    world.start(block.format("old"))
    world.write(block.format(code))
    (world.path / "a.txt").write_text("new")
    assert world.findings() == {"local_file.a.content": kind}
    if kind != "settled":
        assert not world.revert().refusals
        assert (world.path / "a.txt").read_text() == code
        assert world.findings() == world.pending() == {}
