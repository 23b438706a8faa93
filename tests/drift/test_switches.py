"""A deleted object is switched off with `lifecycle { enabled }`, where OpenTofu alone runs the code."""

import json

import pytest

from tests.drift import sky
from tests.drift.test_environments import adopted, two_roots, two_workspaces, variable
from tests.drift.world import box, reasons
from trueup.knowledge.model import Knowledge
from trueup.providers import sdk

LOCK = """# This file is maintained automatically by "{} init".

provider "registry.{}/hashicorp/null" {{
  version = "3.2.4"
}}
"""
OPENTOFU, TERRAFORM = LOCK.format("tofu", "opentofu.org"), LOCK.format("terraform", "terraform.io")
MODULE = box("kept") + box("logs")
SWITCH = "\n  lifecycle {\n    enabled = var.create_logs_box\n  }\n"


def run_by(site, lock=OPENTOFU, writer="1.11.5", required=None):
    """Leave in an environment what another tool would have."""
    if lock:
        (site.path / ".terraform.lock.hcl").write_text(lock)
    if required:
        (site.path / "tools.tf").write_text(f'terraform {{\n  required_version = "{required}"\n}}\n')
    for file in site.path.rglob("terraform.tfstate") if writer else ():
        file.write_text(json.dumps(json.loads(file.read_text()) | {"terraform_version": writer}))


def on_opentofu(path, module=MODULE, **more):
    estate, dev, prod = two_roots(path, module, **more)
    run_by(dev)
    run_by(prod)
    return estate, dev, prod


def test_a_deleted_object_gets_a_switch_that_each_environment_can_set(tmp_path):
    estate, dev, prod = on_opentofu(tmp_path)
    dev.change("logs")
    assert adopted(estate, dev, prod) == {
        "app/main.tf": MODULE.removesuffix("}\n") + SWITCH + "}\n",
        "app/variables.tf": variable("create_logs_box", "Whether to create sky_box.logs.", "bool", "true"),
        "dev/main.tf": 'module "app" {\n  source          = "../app"\n  create_logs_box = false\n}\n',
    }
    prod.change("logs")
    assert list(adopted(estate, prod, dev)) == ["prod/main.tf"]


def test_the_amendment_says_what_the_module_now_needs(tmp_path):
    _, dev, _ = on_opentofu(tmp_path)
    dev.change("logs")
    assert any("OpenTofu 1.11 or later" in note for note in dev.adopt().notes)


@pytest.mark.parametrize(
    ("evidence", "is_adopted"),
    [
        ({"writer": None, "required": ">= 1.11"}, True),
        ({"writer": None, "required": ">= 1.10"}, False),
        ({"writer": None}, False),
        ({"writer": "1.10.7"}, False),
        ({"lock": None}, False),
        ({"lock": TERRAFORM}, False),
        ({"lock": OPENTOFU + TERRAFORM}, False),
    ],
)
@pytest.mark.parametrize("doubted", ["dev", "prod"])
def test_every_reader_must_be_shown_to_run_a_recent_opentofu(tmp_path, evidence, is_adopted, doubted):
    estate, dev, prod = two_roots(tmp_path, MODULE)
    for site in (dev, prod):
        run_by(site, **(evidence if site.path.name == doubted else {}))
    dev.change("logs")
    before, refused = estate.files(), reasons(dev.adopt())
    assert bool(estate.changed(before)) == is_adopted
    assert is_adopted or "in prod it removes module.app.sky_box.logs" in refused["module.app.sky_box.logs"]


def test_a_module_that_has_a_switch_already_needs_no_other_evidence(tmp_path):
    module = box("kept", "lifecycle {\n    enabled = true\n  }")
    module += box("logs", "lifecycle {\n    ignore_changes = [note]\n  }")
    estate, dev, prod = two_roots(tmp_path, module)
    dev.change("logs")
    written = "    ignore_changes = [note]\n    enabled        = var.create_logs_box\n"
    assert written in adopted(estate, dev, prod)["app/main.tf"]


def test_an_object_that_the_code_reads_is_not_switched_off(tmp_path):
    estate, dev, _ = on_opentofu(tmp_path, box("logs") + box("kept", "note = sky_box.logs.id"))
    dev.change("logs")
    before = estate.files()
    assert list(reasons(dev.adopt())) == ["module.app.sky_box.logs"]
    assert estate.changed(before) == {}


def test_one_instance_of_a_module_can_lose_an_object(tmp_path):
    calls = (
        'module "part" {\n  source   = "../part"\n  for_each = toset(["x", "y"])\n  key      = each.key\n}\n'
    )
    part = 'variable "key" {}\n' + MODULE.replace('name = "', 'name = "${var.key}')
    estate, dev, prod = on_opentofu(tmp_path, calls, **{"part/main.tf": part})
    dev.change("xlogs")
    dev.change("ylogs.size", 2)
    changed = adopted(estate, dev, prod)
    assert "{ x = false }" in changed["dev/main.tf"]
    assert changed["part/main.tf"].endswith(f"size = var.logs_size\n{SWITCH}}}\n")


def test_a_module_that_has_lost_everything_is_switched_off_at_its_call(tmp_path):
    module = box("kept") + 'module "part" {\n  source = "../part"\n}\n'
    estate, dev, prod = on_opentofu(tmp_path, module, **{"part/main.tf": box("logs")})
    dev.change("logs")
    changed = adopted(estate, dev, prod)
    assert "enabled = var.create_part\n" in changed["app/main.tf"] and "part/main.tf" not in changed


def test_workspaces_with_no_variable_files_are_told_apart_by_name(tmp_path):
    code = MODULE.replace('name = "', 'name = "${terraform.workspace}')
    estate, dev, prod = two_workspaces(tmp_path, {"main.tf": code}, ())
    run_by(dev)
    dev.change("devlogs")
    assert 'enabled = terraform.workspace != "dev"\n' in adopted(estate, dev, prod)["main.tf"]


@pytest.mark.parametrize("module", ["app", "dev"])
def test_a_switch_that_is_kept_from_terraform_is_no_evidence(tmp_path, module):
    twins = {
        f"{module}/spare.tf": box("spare", "count = 0"),
        f"{module}/spare.tofu": box("spare", "lifecycle {\n    enabled = false\n  }"),
    }
    estate, dev, prod = two_roots(tmp_path, MODULE, **twins)
    run_by(dev, lock=TERRAFORM)
    run_by(prod)
    dev.change("logs")
    before = estate.files()
    assert list(reasons(dev.adopt())) == ["module.app.sky_box.logs"]
    assert estate.changed(before) == {}


@pytest.mark.parametrize(
    ("name", "text", "is_adopted"),
    [
        ("ci/plan.yml", "steps:\n  - uses: hashicorp/setup-terraform@v3\n", False),
        ("Makefile", "plan:\r\n\tterraform -chdir=prod plan\r\n", False),
        ("prod/.terraform-version", "1.15.5\n", False),
        (".tool-versions", "python 3.12\nterraform 1.15.5\n", False),
        (".tool-versions", "opentofu 1.11.5\nterraform-docs 0.20.0\n", True),
        ("plan.sh", "# It was terraform plan.\ncd terraform && rm -r .terraform plan && tofu plan\n", True),
    ],
)
def test_a_repository_that_still_runs_terraform_gets_no_switch(tmp_path, name, text, is_adopted):
    estate, dev, _ = on_opentofu(tmp_path, **{name: text})
    dev.change("logs")
    before = estate.files()
    assert (not reasons(dev.adopt()), bool(estate.changed(before))) == (is_adopted, is_adopted)


@pytest.mark.parametrize("repetition", [(), ("count = 1",), ('for_each = toset(["k"])',)])
def test_a_block_that_triggers_a_replacement_keeps_an_instance(tmp_path, repetition):
    user = box("kept", "lifecycle {\n    replace_triggered_by = [sky_box.logs]\n  }")
    estate, dev, _ = on_opentofu(tmp_path, box("logs", *repetition) + user + box("free"))
    dev.change("logs")
    dev.change("free")
    ((address, reason),) = reasons(dev.adopt()).items()
    assert address.startswith("module.app.sky_box.logs") and "replace_triggered_by" in reason
    assert "create_free_box = false" in estate.files()["dev/main.tf"]


def asserting(block, condition="true", message="No."):
    return f'{block} {{\ncondition = path.module != "" && {condition}\nerror_message = "{message}"\n}}\n'


@pytest.mark.parametrize(
    ("repetition", "read"), [((), "sky_box.logs.name"), (("count = 1",), "sky_box.logs[0].name")]
)
@pytest.mark.parametrize(
    ("reader", "named"),
    [
        (box("kept", 'provisioner "local-exec" {\ncommand = "echo ${READ}"\n}'), "a provisioner of"),
        (box("kept", f"lifecycle {{\n{asserting('precondition', message='${READ}')}}}"), "sky_box.kept"),
        (box("kept") + 'check "up" {\n' + asserting("assert", 'READ != ""') + "}\n", "module.app.check.up"),
        (box("kept") + 'check "up" {\n' + asserting("assert", "can(READ)") + "}\n", None),
    ],
    ids=["provisioner", "message", "check", "tolerant check"],
)
def test_an_object_stays_that_is_read_where_a_plan_does_not_fail(tmp_path, repetition, read, reader, named):
    estate, dev, _ = on_opentofu(tmp_path, box("logs", *repetition) + reader.replace("READ", read))
    dev.change("logs")
    before, refused = estate.files(), list(reasons(dev.adopt()).values())
    assert bool(estate.changed(before)) == (named is None)
    assert named in refused[0] if named else not refused


@pytest.mark.parametrize(("repetition", "key"), [((), ""), (('for_each = toset(["k"])',), '["k"]')])
@pytest.mark.parametrize("reads_as_blank", [False, True])
def test_an_import_is_not_left_without_its_target(tmp_path, monkeypatch, repetition, key, reads_as_blank):
    async def read_or_blank(self):
        try:
            await read(self)
        except sdk.NotFound:
            self.note = "blank"

    if reads_as_blank:  # As Vault's provider reads a deleted policy.
        read = sky.Box.read
        knowledge = Knowledge(gone_if={"sky_box": lambda attributes: attributes["note"] == "blank"})
        monkeypatch.setattr(sky.Box, "read", read_or_blank)
        monkeypatch.setattr("trueup.drift.survey.knowledge_of", lambda *_: knowledge)
    estate, dev, _ = on_opentofu(tmp_path, box("kept") + box("logs", *repetition))
    address = f"module.app.sky_box.logs{key}"
    (dev.path / "imports.tf").write_text(f'import {{\n  to = {address}\n  id = "logs"\n}}\n')
    dev.change("logs")
    dev.change("kept.size", 2)
    ((refused, reason),) = reasons(dev.adopt()).items()
    assert refused == address and "imports.tf:2" in reason
    assert "kept_size = 2" in estate.files()["dev/main.tf"]
