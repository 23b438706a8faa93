"""What holds the state of any root is no stray, so that no revert deletes it."""

from functools import partial

import pytest

from tests.drift.world import World, box
from trueup.drift.detect.detect import detect
from trueup.drift.survey import SurveyOptions
from trueup.knowledge.backends import backend_needs
from trueup.knowledge.kubernetes.searches import SEARCHES
from trueup.stacks.neighbours import roots_elsewhere

ARN = "arn:aws:{}:us-east-1:111122223333:{}"


@pytest.mark.parametrize(
    ("backend", "settings", "type", "needed", "other"),
    [
        ("s3", {"bucket": "state"}, "aws_s3_bucket", "state", "state-logs"),
        (
            "s3",
            {"dynamodb_table": ARN.format("dynamodb", "table/locks")},
            "aws_dynamodb_table",
            "locks",
            "lock",
        ),
        ("s3", {"kms_key_id": ARN.format("kms", "key/12ab")}, "aws_kms_key", "12ab@us-east-1", "34cd"),
        ("kubernetes", {"namespace": "states"}, "kubernetes_namespace_v1", "states", "shop"),
        ("pg", {}, "postgresql_schema", "shop.terraform_remote_state", "shop.scratch"),
        ("pg", {"schema_name": "states"}, "postgresql_schema", "shop.states", "shop.old_states"),
    ],
)
def test_a_backend_needs_what_it_names(backend, settings, type, needed, other):
    assert backend_needs(backend, settings, type, needed)
    assert not backend_needs(backend, settings, type, other)
    assert not backend_needs("gcs", settings, type, needed)


def test_the_backend_of_another_root_counts_though_it_is_partial_and_was_never_initialized(tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / "other").mkdir()
    (tmp_path / "other/main.tf").write_text('terraform {\n  backend "s3" { bucket = "theirs" }\n}\n')
    world = World(tmp_path / "own")
    world.start(box("a"))
    survey = world.run(partial(detect, options=SurveyOptions(read_elsewhere=roots_elsewhere)))
    assert survey.is_backend_object("aws_s3_bucket", "theirs")
    assert not survey.is_backend_object("aws_s3_bucket", "by-hand")


def test_the_states_of_other_roots_are_read_together_though_one_is_damaged(tmp_path):
    (tmp_path / ".git").mkdir()
    own, *others = (World(tmp_path / name) for name in ("own", "a", "b", "damaged"))
    for world in own, *others:
        world.start(box(world.path.name))
    (tmp_path / "damaged/terraform.tfstate").write_text("{")
    survey = own.run(partial(detect, options=SurveyOptions(read_elsewhere=roots_elsewhere)))
    addresses = [str(address) for state in survey.elsewhere for address in state.objects]
    assert addresses == ["sky_box.a", "sky_box.b"]


def test_the_secrets_of_the_kubernetes_backend_are_no_strays():
    (search,) = (search for search in SEARCHES if search.type == "kubernetes_secret_v1")
    labels = {"state": {"tfstate": "true"}, "journal": {"trueupState": "0a"}, "stray": None}
    objects = [{"metadata": {"name": name, "namespace": "a", "labels": labels[name]}} for name in labels]
    assert [member[0] for member in search.members({}, {"objects": objects})] == ["a/stray"]
