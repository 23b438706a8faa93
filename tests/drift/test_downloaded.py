"""Drift inside a downloaded module, which a shared local module calls once for each key."""

import zipfile

import pytest

from tests.drift.test_environments import adopted, two_roots
from tests.drift.world import REQUIRED, reasons

PACKAGE = """
variable "name" {}
variable "size" { default = 1 }
variable "rule" { default = { port = 80, note = "web" } }
variable "with_logs" { default = false }

locals {
  logs = var.with_logs
}

resource "sky_box" "this" {
  count = 2
  name  = "${var.name}${count.index}"
  size  = var.size
}

resource "sky_box" "firewall" {
  name = "${var.name}-firewall"
  dynamic "rule" {
    for_each = [var.rule]
    content {
      port = rule.value.port
      note = rule.value.note
    }
  }
}

resource "sky_box" "logs" {
  count = local.logs ? 1 : 0
  name  = "${var.name}-logs"
}
"""
CALL = """module "box" {{
  source    = "{}/box.zip"
  for_each  = toset(["x", "y"])
  name      = each.key
  rule      = {{ port = 22, note = "ssh" }}
  with_logs = each.key != "y"
}}
"""


@pytest.fixture
def roots(tmp_path):
    with zipfile.ZipFile(tmp_path / "box.zip", "w") as package:
        package.writestr("main.tf", REQUIRED + PACKAGE)
    (tmp_path / "repository").mkdir()
    return two_roots(tmp_path / "repository", CALL.format(tmp_path))


def test_a_switch_is_overridden_at_the_call_and_not_inside_the_package(roots):
    estate, dev, prod = roots
    dev.change("x-logs")
    changed = adopted(estate, dev, prod)
    assert 'try(var.box_with_logs_overrides[each.key], each.key != "y")' in changed["app/main.tf"]
    assert "{ x = false }" in changed["dev/main.tf"]


def test_the_only_block_of_a_set_is_edited_though_nothing_in_it_is_the_same(roots):
    estate, dev, prod = roots
    dev.change("x-firewall.rule", [{"port": 443, "cidrs": None, "note": "https"}])
    given = adopted(estate, dev, prod)["dev/main.tf"]
    assert "{ x = 443 }" in given and '{ x = "https" }' in given


def test_a_refusal_does_not_advise_the_shared_edit_where_that_would_fail_too(roots):
    _, dev, _ = roots
    dev.change("x0.size", 2)
    (reason,) = reasons(dev.adopt()).values()
    assert 'also sets module.app.module.box["x"].sky_box.this[1].size' in reason
    assert "-allow-shared" not in reason
