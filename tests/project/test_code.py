"""What is approved is what is done, whatever happens to the folder while the prompt is open."""

import shlex
import subprocess

import pytest

from tests.drift.boxes import applied
from trueup.config.inputs import VariableFlag
from trueup.project.request import RunRequest
from trueup.project.root import Root

MAIN = """terraform {
  backend "local" { path = "main.tfstate" }
}
variable "word" {}
variable "other" {}
module "app" {
  source = "./app"
  word   = "${var.word} ${var.other} ${terraform.workspace}"
}
"""
APP = """variable "word" {}
resource "sky_box" "a" {
  name = "a"
  provisioner "local-exec" { command = "echo made ${var.word} >>ran" }
  provisioner "local-exec" {
    when    = destroy
    command = "echo deleted >>ran"
  }
}
"""
FILES = {
    "main.tf": MAIN,
    "app/main.tf": APP,
    "terraform.tfvars": 'word = "as"',
    "a.auto.tfvars": 'other = "seen"',
}
OTHERS = (
    "trueup.hcl",
    "new.tf",
    ".terraform.lock.hcl",
    ".terraform/environment",
    ".terraform/terraform.tfstate",
)


def spoil(path):
    for name in (*FILES, *OTHERS, ".terraform/modules/modules.json"):
        (path / name).write_text("} not what was approved")


def approve_after(folder, line, meanwhile):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(["trueup", *shlex.split(line)], cwd=folder.path, env=folder.env, **pipes) as run:
        shown = b""
        while b"Enter a value" not in shown:
            more = run.stdout.read1()
            assert more, shown
            shown += more
        meanwhile()
        return run.communicate(b"yes\n")[0].decode(), run.returncode


@pytest.mark.parametrize(
    ("line", "expected"),
    [("apply", "made as seen default"), ("drift revert", "made as seen default"), ("destroy", "deleted")],
)
def test_nothing_is_read_again_after_the_prompt(folder, line, expected):
    world = applied(folder, FILES)
    if line != "destroy":
        world.change("a")
    (folder.path / "ran").unlink()
    shown, code = approve_after(folder, line, lambda: spoil(folder.path))
    assert code == 0, shown
    assert (folder.path / "ran").read_text() == f"{expected}\n"


def test_edited_code_comes_from_the_same_bytes(folder, workdir):
    applied(folder, FILES)
    folder.write('other = "flagged"', "flags.tfvars")
    root = Root(workdir, RunRequest([VariableFlag("var-file", "flags.tfvars")]))
    _ = root.variables, root.backend, root.guards
    spoil(folder.path)
    (folder.path / "flags.tfvars").unlink()

    edited = root.with_request(lock=False).code.edited({"terraform.tfvars": 'word = "edited"'})
    assert {name: given.value.data for name, given in edited.variables.items()} == {
        "word": "edited",
        "other": "flagged",
    }
    assert (edited.workspace, edited.backend, edited.guards) == ("default", root.backend, root.guards)
    assert root.variables["word"].value.data == "as"
