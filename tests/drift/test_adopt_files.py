"""Files that the code reads with a function are edited with the same care as the code itself."""

import pytest

from tests.drift.world import World, box, reasons
from trueup.base.diagnostics import TrueupError
from trueup.secrets.known import own_secrets

SECRET = "c0rrect-h0rse-battery"
CONFIG = f"size: 1\nnote: x\nkey: {SECRET}\npassword: unused-by-the-code\n"
CODE = 'locals {\n  config = yamldecode(file("config.yaml"))\n}\n' + box(
    "a", "size = local.config.size", "note = local.config.note", "secret = local.config.key", 'tier = "x"'
)


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path / "root")
    world.start({"main.tf": CODE, "config.yaml": CONFIG})
    return world


def test_a_file_that_changed_meanwhile_stops_every_write(world):
    world.change("a.size", 2)
    world.change("a.tier", "y")
    with pytest.raises(TrueupError, match="changed meanwhile"):
        world.adopt(meanwhile=lambda: (world.path / "config.yaml").write_text(CONFIG + "# mine\n"))
    assert world.files() == {"main.tf": CODE, "config.yaml": CONFIG + "# mine\n"}


def test_a_secret_is_not_copied_into_a_file(world):
    world.change("a.note", f"use {SECRET} here")
    with own_secrets():
        assert "sky_box.a.note" in reasons(world.adopt())
    assert world.files()["config.yaml"] == CONFIG


def test_the_diff_shows_none_of_the_secrets_beside_an_edit(world):
    world.change("a.note", "z")
    with own_secrets():
        diff = world.adopt().diff
    assert "+note: z" in diff and "password:" in diff
    assert SECRET not in diff and "unused-by-the-code" not in diff
