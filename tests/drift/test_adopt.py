"""What the cases can't say: inputs from outside the files, writing, reads and other kinds of finding."""

import json
import os
import subprocess
from collections import Counter

import pytest

from tests.drift.world import World, box, reasons
from trueup.base.diagnostics import TrueupError

SIZED = 'variable "size" {\n  default = 1\n}\n' + box("a", "size = var.size")
TWO_FILES = {"a.tf": box("a", "size = 1"), "b.tf": box("b", "size = 1")}


@pytest.fixture
def world(tmp_path):
    return World(tmp_path / "root")


def test_a_value_from_a_flag_or_the_environment_is_refused(world):
    world.start(SIZED)
    world.change("a.size", 2)
    world.env["TF_VAR_size"] = "1"
    assert "TF_VAR_size" in reasons(world.adopt())["sky_box.a.size"]
    world.var("size=1")
    assert "-var" in reasons(world.adopt())["sky_box.a.size"]
    assert world.files() == {"main.tf": SIZED}


def test_a_named_variables_file_is_edited_wherever_it_is(world):
    world.start({"main.tf": SIZED, "terraform.tfvars": "size = 1\n", "../prod.tfvars": "size = 1\n"})
    world.var("../prod.tfvars", "var-file")
    world.change("a.size", 2)
    world.adopt()
    assert world.files() == {
        "main.tf": SIZED,
        "terraform.tfvars": "size = 1\n",
        "../prod.tfvars": "size = 2\n",
    }


def test_a_file_that_is_linked_in_from_elsewhere_is_refused(world):
    world.start({"main.tf": "", "../shared.txt": box("a", "size = 1")})
    (world.path / "shared.tf").symlink_to("../shared.txt")
    world.apply()
    world.change("a.size", 2)
    assert "outside the repository" in reasons(world.adopt())["sky_box.a.size"]


def test_a_downloaded_module_is_never_edited(world):
    module = 'variable "note" { default = "x" }\n' + box("a", "size = 1", "note = var.note")
    world.write({"../module/main.tf": module})
    world.env["PATH"] = os.environ["PATH"]
    commit = (
        "git init -q && git add . && git -c user.name=test -c user.email=test@example.com commit -qm Start"
    )
    subprocess.run(commit, shell=True, cwd=world.path.parent / "module", check=True)
    world.start(f'module "m" {{\n  source = "git::file://{world.path.parent}/module"\n}}\n')
    world.change("a.size", 2)
    world.change("a.note", "y")
    assert "downloaded module" in reasons(world.adopt())["module.m.sky_box.a.size"]
    assert 'note   = "y"' in world.files()["main.tf"]
    assert (world.path / ".terraform/modules/m/main.tf").read_text() == module
    assert "downloaded module" in reasons(world.ignore())["module.m.sky_box.a.size"]


def test_a_value_that_also_chooses_the_state_is_refused(world):
    backend = 'terraform {\n  backend "local" {\n    path = "${var.size}.tfstate"\n  }\n}\n'
    world.start(backend + SIZED)
    world.change("a.size", 2)
    assert "Backend" in reasons(world.adopt())["sky_box.a.size"]


def test_a_value_that_is_new_in_every_run_is_no_obstacle(world):
    token = 'ephemeral "random_password" "token" {\n  length = 20\n}\n'
    provider = 'provider "sky" {\n  region = ephemeral.random_password.token.result\n}\n'
    world.start(token + provider + SIZED)
    world.change("a.size", 2)
    assert not world.adopt().refusals


def test_no_data_source_is_read_with_a_live_value(world):
    world.start(
        'locals {\n  x = "x"\n}\ndata "sky_echo" "e" {\n  text = local.x\n}\n' + box("a", "note = local.x")
    )
    world.change("a.note", "typed")
    assert world.adopt().refusals
    assert "read echo-typed" not in world.calls()


@pytest.mark.parametrize("obstacle", ["changed meanwhile", "read-only"])
def test_several_files_are_written_all_or_nothing(world, obstacle):
    world.start(TWO_FILES)
    world.change("a.size", 2)
    world.change("b.size", 2)
    last, state = world.path / "b.tf", (world.path / "terraform.tfstate").read_bytes()
    text = TWO_FILES["b.tf"] + ("# mine\n" if obstacle == "changed meanwhile" else "")

    def meanwhile():
        last.write_text(text)
        last.chmod(0o444 if obstacle == "read-only" else 0o644)

    with pytest.raises(TrueupError, match=obstacle):
        world.adopt(meanwhile=meanwhile)
    assert world.files() == TWO_FILES | {"b.tf": text}
    assert (world.path / "terraform.tfstate").read_bytes() == state


def test_unapplied_code_stays_unapplied(world):
    world.start(box("a", "size = 1", 'note = "x"', 'tier = "x"') + box("dropped"))
    world.write(box("a", "size = 1", 'note = "y"', 'tier = "y"') + box("new"))
    world.change("a.size", 2)
    world.change("a.tier", "z")
    assert not world.adopt().refusals
    assert world.files() == {"main.tf": box("a", "size = 2", 'note = "y"', 'tier = "z"') + box("new")}
    assert world.findings() == dict.fromkeys(
        ["sky_box.a.note", "sky_box.dropped", "sky_box.new"], "unapplied"
    )


def test_a_literal_that_also_feeds_code_that_is_not_applied_is_refused(world):
    world.start(SIZED)
    world.write(SIZED + box("new", "size = var.size"))
    world.change("a.size", 2)
    assert "sky_box.new.size" in reasons(world.adopt())["sky_box.a.size"]


def test_a_literal_that_feeds_another_through_an_unknown_value_is_refused(world):
    note = 'locals {\n  note = "${sky_box.gone.id}-${var.size}"\n}\n'
    world.start(SIZED + note + box("gone") + box("b", "note = local.note", "size = 1"))
    world.change("gone")
    world.change("a.size", 2)
    world.change("b.size", 2)
    refused = reasons(world.adopt("sky_box.a", "sky_box.b"))
    assert list(refused) == ["sky_box.a.size"] and "sky_box.b.note" in refused["sky_box.a.size"]


def test_the_state_takes_only_what_was_settled(world):
    world.start(box("a", "size = 1", 'note = "x"'))
    world.change("a.size", 2)
    world.change("a.note", "y")
    world.adopt("sky_box.a.size")
    (stored,) = json.loads((world.path / "terraform.tfstate").read_text())["resources"][0]["instances"]
    assert (stored["attributes"]["size"], stored["attributes"]["note"]) == (2, "x")


@pytest.mark.slow
def test_fifty_findings_read_no_object_twice(world):
    shared = 'locals {\n  tags = { A = "1" }\n}\ndata "sky_echo" "e" {\n  text = "e"\n}\n'
    lines = "size = 1", "tags = local.tags", "note = data.sky_echo.e.loud"
    world.start(shared + "".join(box(f"b{number}", *lines) for number in range(50)))
    for number in range(50):
        world.change(*[(f"b{number}.size", 2), (f"b{number}.tags.A", "2"), (f"b{number}",)][number % 3])
    world.calls()
    assert len(world.adopt().findings) == 50
    calls = Counter(world.calls())
    assert calls == dict.fromkeys(["read echo-e", *(f"read b{number}" for number in range(50))], 1)
    assert world.pending() == {}
