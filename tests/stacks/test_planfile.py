from pathlib import Path

import pytest

from tests.stacks.roots import APP, NETWORK, NOTHING, writing
from trueup.base.diagnostics import TrueupError
from trueup.stacks.planfile import read_stack_plan

SAMPLE = Path(__file__).with_name("format-1.plan")
ENCRYPTED = """
terraform {
  encryption {
    key_provider "pbkdf2" "key" {
      passphrase = "correct horse battery staple"
      iterations = 200000
    }
    method "aes_gcm" "gcm" { keys = key_provider.pbkdf2.key }
    plan { method = method.aes_gcm.gcm }
  }
}
"""


@pytest.mark.slow
def test_a_saved_plan_is_applied_as_it_was_planned_and_only_once(tree):
    tree.add(network=NETWORK, app=APP + ENCRYPTED)
    tree("stack plan -var size=3 -out=plan")
    assert (tree.path / "plan").stat().st_mode & 0o077 == 0
    assert b"encrypted_data" in read_stack_plan(tree.path, "plan").entries[1].plan
    tree.add(app=APP + ENCRYPTED + writing('"unreviewed"', "extra"), new=writing('"unreviewed"'))
    assert "Can't change variable" in tree("stack apply -var size=9 plan", code=1).err
    assert tree.statuses("apply plan") == {"network": "done", "app": "done"}
    assert len(tree.read("app/conf")) == 6 and not [*tree.path.glob("app/extra"), *tree.path.glob("new/conf")]
    tree("stack apply -auto-approve -var size=5")
    assert "Saved plan is stale" in tree("stack apply plan", code=1).err
    assert "trueup stack apply" in tree("-chdir=app apply ../plan", code=1).err


def test_a_saved_destroy(tree):
    tree.add(network=NETWORK, app=APP)
    tree("stack apply -auto-approve")
    tree("stack plan -destroy -out=plan")
    assert list(tree.roots("apply plan")) == ["app", "network"] and not (tree.path / "app/conf").exists()


def test_a_plan_with_a_failure_cannot_be_applied(tree):
    tree.add(good=NOTHING, bad=writing("var.no"))
    tree("stack plan -out=plan", code=1)
    assert "It has no plan for bad" in tree("stack apply plan", code=1).err


def test_the_first_format_is_still_applied(tree):
    tree.add(network=NETWORK, app=APP)
    tree(f"stack apply {SAMPLE}")
    assert len(tree.read("app/conf")) == 8


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data.replace(b"plan 1", b"plan 2", 1), "newer trueup"),
        (lambda data: data[:-9], "is damaged"),
        (lambda data: data.replace(b"default", b"defauld", 1), "is damaged"),
        (lambda data: b"", "not a plan"),
        (lambda data: b"trueup plan 1\n", "plan of one root"),
    ],
)
def test_other_files_are_refused(damage, message, tmp_path):
    (tmp_path / "plan").write_bytes(damage(SAMPLE.read_bytes()))
    with pytest.raises(TrueupError, match=message):
        read_stack_plan(tmp_path, "plan")


@pytest.mark.slow
def test_minimal_refresh_holds_through_a_saved_plan_and_is_told_in_every_form(tree):
    tree.add(one=writing('"old"'), two=writing('"same"'))
    tree("stack apply -auto-approve")
    (tree.path / "two/conf").unlink()
    tree("-chdir=two drift watch -once", code=2)
    tree.add(one=writing('"new"'))
    text = tree("stack plan -minimal-refresh -out=plan").out
    assert "No changes. 1 object left unread." in text and "A watch has seen drift in unread objects" in text
    assert [root["unread"] for root in tree.roots("plan -minimal-refresh").values()] == [0, 1]
    assert "left 1 object unread" in tree("stack plan -minimal-refresh -markdown").out
    assert "not both" in tree("stack plan -minimal-refresh -refresh=false", code=1).err
    assert "when you plan" in tree("stack apply -minimal-refresh plan", code=1).err
    tree("stack apply plan")
    assert tree.read("one/conf") == "new" and not (tree.path / "two/conf").exists()
