"""Nearer edits that change the form of shared code: nested blocks, lists of references, template files."""

import json

import pytest

from tests.drift.estate import Estate
from tests.drift.test_environments import CALL, adopted, keyed, two_roots
from tests.drift.world import SETTINGS, box, reasons
from trueup.providers import sdk

DISK = "disk {\n    # The first.\n    size = 1\n  }"
SWITCHED = """  dynamic "disk" {
    for_each = var.a_disk_enabled ? [1] : []
    content {
      # The first.
      size = 1
    }
  }
"""
TEMPLATE = 'owner: ${owner}\nsize: 2 # Enough.\nmode: "on"\n'
RENDERED = 'yamldecode(templatefile("${path.module}/a.yaml", { owner = sky_box.owner.id }))'


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_removed_block_gets_a_switch(tmp_path, newline):
    estate, dev, prod = two_roots(tmp_path, box("a", DISK).replace("\n", newline))
    dev.change("a.disk", [])
    changed = adopted(estate, dev, prod)
    assert SWITCHED.replace("\n", newline) in changed["app/main.tf"]
    assert "a_disk_enabled = false" in changed["dev/main.tf"]


def test_one_instance_can_lose_a_block(tmp_path):
    estate, dev, prod = two_roots(tmp_path, keyed("a", 'toset(["x", "y"])', DISK))
    dev.change("x.disk", [])
    assert "a_disk_enabled_overrides = { x = false }" in adopted(estate, dev, prod)["dev/main.tf"]


def test_a_new_block_can_go_above_another(tmp_path):
    estate, dev, prod = two_roots(tmp_path, box("a", DISK))
    dev.change("a.disk", [{"size": 5, "kind": "new"}, {"size": 1, "kind": None}])
    module = adopted(estate, dev, prod)["app/main.tf"]
    assert module.index('dynamic "disk"') < module.index(DISK)


class Sky(sdk.Provider):
    """Its pods have blocks within blocks. A pod gains the containers that a file beside the root lists."""


class Env(sdk.Object):
    name: str
    value: str | None = None


class Container(sdk.Object):
    image: str
    env: list[Env] = sdk.argument(block=True)


@Sky.register("sky_pod")
class Pod(sdk.Resource[Sky]):
    container: list[Container] = sdk.argument(block=True)

    async def create(self):
        pass

    async def read(self):
        if (file := self.provider.workdir.root / ".containers").exists():
            listed = json.loads(file.read_text()).items()
            self.container = [Container(image=image, env=[Env(**e) for e in env]) for image, env in listed]

    async def update(self, prior):
        pass

    async def delete(self):
        pass


@pytest.mark.parametrize(
    ("env", "written"),
    [
        ([], "image = container.value.image\n    }"),
        ([{"name": "A", "value": "a"}, {"name": "B"}], "value = env.value.value"),
    ],
)
def test_a_new_block_brings_the_blocks_in_it(tmp_path, env, written):
    module = 'resource "sky_pod" "a" {\n  container {\n    image = "app"\n  }\n}\n'
    estate = Estate(tmp_path, {"dev/main.tf": CALL, "prod/main.tf": CALL, "app/main.tf": module})
    (tmp_path / "trueup.hcl").write_text(SETTINGS.format(__name__))
    dev, prod = estate.start("dev"), estate.start("prod")
    (dev.path / ".containers").write_text(json.dumps({"app": [], "debug": env}))
    assert written in adopted(estate, dev, prod)["app/main.tf"]


def test_a_list_loses_an_element_that_the_others_keep_by_reference(tmp_path):
    estate, dev, prod = two_roots(tmp_path, box("group") + box("a", "groups = [sky_box.group.id]"))
    dev.change("a.groups", [])
    changed = adopted(estate, dev, prod)
    assert "var.a_groups != null ? var.a_groups : [sky_box.group.id]" in changed["app/main.tf"]
    assert "a_groups = []" in changed["dev/main.tf"]


def with_template(path):
    module = box("owner") + box("a", f"tags = {RENDERED}")
    return two_roots(path, module, **{"app/a.yaml": TEMPLATE})


def test_values_in_a_shared_template_become_its_variables(tmp_path):
    estate, dev, prod = with_template(tmp_path)
    dev.change("a.tags.size", "6")
    dev.change("a.tags.mode", "off")
    changed = adopted(estate, dev, prod)
    assert changed["app/a.yaml"] == "owner: ${owner}\nsize: ${size} # Enough.\nmode: ${jsonencode(mode)}\n"
    assert "size = var.a_size" in changed["app/main.tf"] and 'a_mode = "off"' in changed["dev/main.tf"]


def test_a_new_line_in_a_shared_template_is_refused(tmp_path):
    _, dev, _ = with_template(tmp_path)
    dev.change("a.tags.more", "x")
    (reason,) = reasons(dev.adopt()).values()
    assert "in prod it changes module.app.sky_box.a.tags" in reason
