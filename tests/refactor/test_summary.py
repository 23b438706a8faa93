"""The account, after a plan, of why it destroys what it does."""

import platform
import sys

import pytest

from tests.providers.driver import script

HEADING = "Why this plan destroys or replaces"


def applied(folder, text):
    folder.write(text)
    folder("init")
    folder("apply -auto-approve")


def summary(folder, flags=""):
    """On one line."""
    own, heading, rest = folder(f"plan {flags}").out.partition(HEADING)
    assert "Plan: " in own and heading
    return " ".join(rest.partition("─")[0].split())


def test_a_line_of_code_and_what_follows_from_it(folder):
    code = """variable "size" { default = 4 }
resource "random_id" "first" {
  byte_length = var.size
}
resource "null_resource" "second" {
  count    = 3
  triggers = { id = random_id.first.hex }
}
resource "terraform_data" "third" {
  triggers_replace = null_resource.second[0].id
}
"""
    applied(folder, code)
    cause = "byte_length is changed by main.tf:3, from var.size"
    assert summary(folder, "-var=size=8") == (
        f"5 objects: random_id.first: replaced {cause} "
        "null_resource.second[0] and 2 more like it: replaced "
        f"triggers depends on random_id.first, which is replaced root cause, in random_id.first: {cause} "
        "terraform_data.third: replaced triggers_replace depends on null_resource.second, which is replaced "
        f"root cause, in random_id.first: {cause}"
    )


def test_the_cause_is_followed_through_modules(folder):
    folder.write('variable "v" {}\nresource "terraform_data" "it" { triggers_replace = var.v }', "m/main.tf")
    code = 'module "m" {\n  source = "./m"\n  v      = 1\n}\n'
    applied(folder, code)
    folder.write(code.replace("1", "2"))
    assert "triggers_replace is changed by m/main.tf:2, from main.tf:3" in summary(folder)


NAMED = """variable "env" { default = "prod" }
variable "team" { default = "core" }
variable "zone" { default = "east" }
locals {
  stem = "shop-${var.env}"
  name = "${local.stem}.${var.team}.${var.zone}"
}
resource "terraform_data" "it" { triggers_replace = local.name }
"""


@pytest.mark.parametrize(
    ("old", "new", "edited"),
    [
        ("shop", "store", "local.stem at main.tf:5"),
        ("east", "west", "var.zone"),
        ("}.", "}+", "local.name at main.tf:6"),
    ],
)
def test_the_cause_names_what_was_edited(folder, old, new, edited):
    applied(folder, NAMED)
    folder.write(NAMED.replace(old, new))
    assert summary(folder).endswith(f"triggers_replace is changed by main.tf:8, from {edited}")


def test_a_hand_change(folder):
    applied(
        folder,
        'resource "local_file" "it" {\n  filename = "it"\n  content = "x"\n}\n'
        'resource "terraform_data" "next" { triggers_replace = local_file.it.id }',
    )
    (folder.path / "it").unlink()
    assert "root cause, in local_file.it: it was deleted outside trueup" in summary(folder)


ONE = 'resource "terraform_data" "it" { count = 2 }\n'
TRIGGERED = """resource "terraform_data" "cause" { input = 1 }
resource "terraform_data" "it" {
  lifecycle { replace_triggered_by = [terraform_data.cause] }
}
"""


@pytest.mark.parametrize(
    ("before", "after", "flags", "expected"),
    [
        (ONE, "", "", "and 1 more like it: destroyed its block is no longer in the code"),
        (ONE, ONE.replace("2", "1"), "", "it[1]: destroyed its index is past the count at main.tf:1"),
        (ONE, ONE, "-replace=terraform_data.it[0]", "it[0]: replaced -replace asks for it"),
        (
            ONE,
            "removed {\nfrom = terraform_data.it\nlifecycle { destroy = true }\n}",
            "",
            "the removed block at main.tf:1 asks for it",
        ),
        (
            TRIGGERED,
            TRIGGERED.replace("1", "2"),
            "",
            "root cause, in terraform_data.cause: input is changed by",
        ),
    ],
)
def test_other_causes(folder, before, after, flags, expected):
    applied(folder, before)
    folder.write(after)
    assert expected in summary(folder, flags)


def test_it_is_left_out_when_nothing_is_destroyed_or_all_is_meant_to_be(folder):
    applied(folder, TRIGGERED)
    folder.write(TRIGGERED + 'resource "terraform_data" "more" {}')
    assert HEADING not in folder("plan").out + folder("plan -destroy").out


def test_no_sensitive_value_or_key_is_shown(folder):
    code = """variable "secret" { sensitive = true }
resource "random_id" "it" {
  byte_length = 2
  keepers     = { (var.secret) = var.secret }
}
resource "terraform_data" "it" { triggers_replace = { (var.secret) = random_id.it.keepers } }
"""
    folder.env["TF_VAR_secret"] = "hunter2-old"
    applied(folder, code)
    found = summary(folder, "-var=secret=hunter2-new")
    assert "keepers is changed by main.tf:4, from var.secret" in found and "hunter2" not in found


def test_a_long_list_is_cut_short(folder):
    applied(folder, "".join(f'resource "terraform_data" "n{n}" {{}}\n' for n in range(13)))
    folder.write("")
    assert summary(folder).endswith("And 3 more: 3 terraform_data")


def test_a_rename_points_to_refactor_and_another_change_does_not(folder):
    applied(folder, 'resource "terraform_data" "a" { input = 1 }')
    folder.write('resource "terraform_data" "b" { input = 1 }')
    assert 'terraform_data.a to terraform_data.b. Run "trueup refactor"' in summary(folder)
    folder.write('resource "terraform_data" "b" { input = 2 }')
    assert "refactor" not in summary(folder)


@pytest.mark.parametrize(
    ("names", "is_shift"), [("bc", True), ("xabc", True), ("ab", False), ("axc", False), ("bbc", False)]
)
def test_a_shifted_index_is_warned_of(folder, names, is_shift):
    applied(
        folder,
        """variable "names" { default = "abc" }
resource "terraform_data" "it" {
  count            = length(var.names)
  triggers_replace = substr(var.names, count.index, 1)
}""",
    )
    printed = folder(f"plan -var=names={names}").out
    assert ("A count index has shifted" in printed) == is_shift
    assert ("on main.tf line 3" in printed) == is_shift


PROVIDER = """#!{python}
from trueup.providers import sdk

class Cloud(sdk.Provider):
    pass

@Cloud.register("cloud_disk")
class Disk(sdk.Resource[Cloud]):
    name: str = sdk.argument(replace=True)
    kind: str = sdk.argument(default="{kind}", replace=True)

    async def create(self):
        pass

    async def read(self):
        self.name = (self.provider.workdir.root / "name").read_text()

Cloud.serve()
"""
DISK = """terraform {
  required_providers {
    cloud = { source = "example.com/test/cloud" }
  }
}
resource "cloud_disk" "it" {
  name = "data"
}
resource "terraform_data" "mount" { triggers_replace = cloud_disk.it.kind }
"""


def release(folder, version, kind):
    machine = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
    place = folder.path / "mirror/example.com/test/cloud" / version / f"{sys.platform}_{machine}"
    script(place / "terraform-provider-cloud", PROVIDER.format(python=sys.executable, kind=kind))


@pytest.mark.slow
def test_a_hand_change_and_then_a_provider_upgrade_force_a_replacement(folder):
    folder.write(
        f'provider_installation {{\n  filesystem_mirror {{ path = "{folder.path}/mirror" }}\n}}', "rc"
    )
    folder.env["TF_CLI_CONFIG_FILE"] = str(folder.path / "rc")
    release(folder, "1.4.0", "magnetic")
    folder.write("data", "name")
    applied(folder, DISK)
    folder.write("by-hand", "name")
    assert summary(folder) == "1 object: cloud_disk.it: replaced name was changed outside trueup"
    folder.write("data", "name")
    release(folder, "2.0.0", "ssd")
    folder("init -upgrade")
    upgrade = "the upgrade of example.com/test/cloud from 1.4.0 to 2.0.0"
    cause = f"kind is not set at main.tf:6, and changes with {upgrade}"
    found = summary(folder)
    assert f"cloud_disk.it: replaced {cause}" in found and f"root cause, in cloud_disk.it: {cause}" in found
    folder("apply -auto-approve")
    folder.write(DISK.replace('"data"', '"logs"'))
    assert summary(folder) == "1 object: cloud_disk.it: replaced name is changed by main.tf:7"
