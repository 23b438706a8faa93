import shutil
import zlib
from pathlib import Path

import pytest

JOB = """
variable "size" { default = 1 }
variable "token" {
  default   = "unset"
  ephemeral = true
}
resource "terraform_data" "job" {
  input = { size = var.size, secret = sensitive("plum"), third = 1 / 3, names = toset(["a", "b"]) }
  provisioner "local-exec" { command = "echo ${var.token} > seen" }
}
output "job" {
  value     = terraform_data.job.output
  sensitive = true
}
"""


@pytest.fixture
def saved(folder):
    folder.write(JOB)
    folder("plan -out=saved")
    return folder.path / "saved"


def test_it_shows_as_it_was_planned_and_is_private(folder):
    folder.write(JOB)
    folder.write("", "saved")
    printed = folder("plan -out=saved").out
    shown = folder("show saved").out
    assert "1 to add" in shown and shown in printed and "plum" not in shown
    assert (folder.path / "saved").stat().st_mode & 0o777 == 0o600


def test_an_ephemeral_value_is_left_out_and_asked_for_again(folder):
    folder.write(JOB)
    folder.write('token = "first-token"', "terraform.tfvars")
    folder("plan -out=saved")
    assert b"first-token" not in zlib.decompress((folder.path / "saved").read_bytes().partition(b"\n")[2])
    (folder.path / "terraform.tfvars").unlink()
    assert "ephemeral" in folder("apply saved", code=1).err
    folder("apply -var token=second-token -var size=1 saved", code=1)
    folder("apply -var token=second-token saved")
    assert (folder.path / "seen").read_text() == "second-token\n"


def test_it_applies_though_the_files_no_longer_parse(saved, folder):
    folder.write("resource {{{")
    assert "1 added" in folder("apply saved").out


def test_a_plan_of_format_1_still_applies(folder):
    shutil.copy(Path(__file__).with_name("format-1.plan"), folder.path)
    folder("apply format-1.plan")
    assert folder.json("output -json job") == {"names": ["a", "b"], "secret": "plum", "size": 2}


def test_a_plan_of_format_2_still_applies_with_the_module_outputs_that_it_knew(folder):
    shutil.copy(Path(__file__).with_name("format-2.plan"), folder.path)
    folder("apply format-2.plan")
    assert folder.json("output -json given") == [True, True]


def test_it_applies_only_once(saved, folder):
    folder("apply saved")
    assert "Saved plan is stale" in folder("apply saved", code=1).err


def test_it_is_refused_in_another_workspace(saved, folder):
    folder("workspace new other")
    assert "another workspace" in folder("apply saved", code=1).err


@pytest.mark.parametrize("flag", ["-destroy", "-target=terraform_data.other"])
def test_other_options_are_not_ignored(flag, saved, folder):
    assert "applied as it is" in folder(f"apply {flag} saved", code=1).err


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data[:-3], "is damaged"),
        (lambda data: data[:200] + bytes([data[200] ^ 1]) + data[201:], "is damaged"),
        (lambda data: data.replace(b"plan 2", b"plan 3", 1), "newer trueup"),
        (lambda data: b"PK\x03\x04" + data, "Terraform or OpenTofu"),
        (lambda data: b"", "not a plan"),
    ],
)
def test_a_bad_file_is_refused(spoil, message, saved, folder):
    saved.write_bytes(spoil(saved.read_bytes()))
    assert message in " ".join(folder("apply saved", code=1).err.split())


def test_a_plan_that_failed_can_be_shown_but_not_applied(folder):
    folder.write("""
resource "terraform_data" "a" { input = 1 }
resource "terraform_data" "b" {
  lifecycle {
    precondition {
      condition     = terraform_data.a.input == 2
      error_message = "No."
    }
  }
}""")
    folder("plan -out=saved", code=1)
    assert folder.json("show -json saved")["errored"]
    assert "incomplete plan" in folder("apply saved", code=1).err


@pytest.mark.slow
def test_it_is_encrypted_when_plans_are(folder):
    folder.write(JOB)
    encryption = """
key_provider "pbkdf2" "key" { passphrase = "correct horse battery staple" }
method "aes_gcm" "main" { keys = key_provider.pbkdf2.key }
plan { method = method.aes_gcm.main }
"""
    folder("plan -out=saved", TF_ENCRYPTION=encryption)
    assert "encrypted" in folder("show saved", code=1).err
    assert "1 added" in folder("apply saved", TF_ENCRYPTION=encryption).out
