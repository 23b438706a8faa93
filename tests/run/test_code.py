"""What is approved is what is done, whatever happens to the folder while the prompt is open."""

import shlex
import subprocess

import pytest

from tests.drift.boxes import applied
from trueup.config.loading.inputs import VariableFlag
from trueup.run.request import RunRequest
from trueup.run.root import Root

pytestmark = pytest.mark.slow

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


def test_a_split_copies_no_file_that_changed_during_the_prompt(folder):
    folder.write(
        'resource "terraform_data" "a" { input = file("a.txt") }\nresource "terraform_data" "b" {}\n'
    )
    folder.write("proved", "a.txt")
    folder("apply -auto-approve")
    line = "state split -into=new terraform_data.a"
    shown, code = approve_after(folder, line, lambda: folder.write("other", "a.txt"))
    assert code == 1 and "a.txt is no longer" in shown, shown
    assert not (folder.path / "new" / "a.txt").exists() and len(folder.addresses()) == 2


def test_a_stack_applies_the_code_and_the_values_that_were_approved(folder):
    code = """variable "word" {}
resource "terraform_data" "a" {
  provisioner "local-exec" { command = "echo approved ${var.word} >ran" }
}
"""
    folder.write(code, "app/main.tf")
    folder.write('word = "one"', "app/terraform.tfvars")
    folder("-chdir=app init")

    def meanwhile():
        folder.write(code.replace("approved", "other"), "app/main.tf")
        folder.write('word = "two"', "app/terraform.tfvars")
        folder("-chdir=app workspace new other")

    shown, status = approve_after(folder, "stack apply", meanwhile)
    assert status == 0, shown
    assert (folder.path / "app/ran").read_text() == "approved one\n"
    assert folder("-chdir=app state list -workspace=default").out == "terraform_data.a\n"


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
