"""`graph`, its page in a browser, and `impact`."""

import json
import subprocess

import pytest

ROOT = """
variable "word" { default = "a" }
resource "terraform_data" "base" { triggers_replace = var.word }
resource "terraform_data" "apart" {}
locals { base = terraform_data.base.id }
module "app" {
  source = "./app"
  base   = local.base
}
resource "terraform_data" "top" {
  count            = 2
  triggers_replace = [module.app.used, terraform_data.base.id]
}
resource "terraform_data" "beside" { input = module.app.free }
output "top" { value = terraform_data.top[0].id }
"""
APP = """
variable "base" {}
resource "terraform_data" "used" { input = var.base }
resource "terraform_data" "free" {}
output "used" { value = terraform_data.used.id }
output "free" { value = terraform_data.free.id }
"""
HOSTILE = "</script><img src=x onerror=alert(1)><!--<script>"


@pytest.fixture
def root(folder):
    folder.write(ROOT)
    folder.write(APP, "app/main.tf")
    folder("init")
    return folder


@pytest.mark.real_parts
@pytest.mark.parametrize("line", ["graph", "graph -type=plan"])
def test_dot_is_terraforms(line, root):
    peer = subprocess.run(
        ["terraform", *line.split()], cwd=root.path, env=root.env, capture_output=True, check=True
    )
    assert root(line).out == peer.stdout.decode()


def test_a_saved_plan_shows_the_order_of_its_steps(root):
    root("apply -auto-approve")
    root("plan -var word=b -out=saved")
    lines = root("graph -plan=saved").out.replace("[root] ", "").replace("terraform_data.", "").splitlines()
    assert '\t\t"base" -> "base (destroy)"' in lines
    assert '\t\t"base (destroy)" -> "top (destroyed)"' in lines
    assert '\t\t"top (destroyed)" -> "top[1] (destroy)"' in lines


@pytest.mark.parametrize(
    ("address", "wanted"),
    [
        ("terraform_data.base", ["module.app.terraform_data.used", "terraform_data.top", "output.top"]),
        ("module.app.terraform_data.free", ["terraform_data.beside"]),
        ("module.app", ["terraform_data.beside", "terraform_data.top", "output.top"]),
        ("module.app.var.base", ["module.app.terraform_data.used", "terraform_data.top", "output.top"]),
        ("terraform_data.top[1]", ["output.top"]),
        ("terraform_data.apart", []),
    ],
)
def test_impact_is_all_that_is_downstream_and_nothing_else(address, wanted, root):
    assert [each["address"] for each in root.json(f"impact -json {address}")["dependents"]] == wanted


def test_impact_takes_instances_and_removed_blocks_from_state(root):
    root.write('resource "terraform_data" "old" { input = terraform_data.top[0].id }', "old.tf")
    root("apply -auto-approve")
    (root.path / "old.tf").unlink()
    printed = root("impact var.word").out
    assert "  terraform_data.top  (through terraform_data.base, 2 instances, main.tf:10)\n" in printed
    assert "  terraform_data.old  (through terraform_data.top, only in state)\n" in printed
    assert printed.endswith("Impact: 4 resources, 1 output.\n")
    assert 'Did you mean "terraform_data.base"?' in " ".join(
        root("impact terraform_data.bse", code=1).err.split()
    )


def test_the_page_is_readable_at_500_resources(root, browse):
    blocks = (
        f'resource "terraform_data" "r{n}" {{ input = terraform_data.r{n // 3}.id }}\n' for n in range(1, 50)
    )
    root.write('resource "terraform_data" "r0" {}\n' + "".join(blocks), "big/main.tf")
    root.write("".join(f'module "m{n}" {{ source = "./big" }}\n' for n in range(10)), "big.tf")
    root("init")
    root("apply -auto-approve")
    root("plan -var word=b -out=saved")
    root("graph -plan=saved -html=page.html")
    with browse(root.path / "page.html") as page:
        boxes = page.eval_on_selector_all(
            "main .node", "all => all.map(n => n.getBoundingClientRect().toJSON())"
        )
        assert len(boxes) == 506 and page.locator("main section").count() == 12
        assert not any(_overlap(a, b) for index, a in enumerate(boxes) for b in boxes[:index])
        page.fill("#search", "M3 r49")
        assert _titles(page, "main") == ["module.m3.terraform_data.r49"]
        page.fill("#search", "")
        page.check("#changed")
        assert _titles(page, "main .module:first-child") == ["terraform_data.base", "terraform_data.top"]
        page.click("main .node.update")
        assert _titles(page, "#needs") == ["terraform_data.base"]
        assert _titles(page, "#users") == ["terraform_data.top"]
        assert "update module.app.terraform_data.used input, output" in page.inner_text("aside")
        page.check("#isolate")
        assert page.locator("main section").count() == 1 and page.locator("main path").count() == 2
        page.keyboard.press("Escape")
        assert page.is_hidden("aside")


def test_the_page_keeps_text_as_text_and_holds_no_value(folder, browse):
    folder.write(
        f'resource "terraform_data" "a" {{\nfor_each = toset([{json.dumps(HOSTILE)}])\ninput = "hunter22"\n}}'
    )
    folder("apply -auto-approve")
    folder.write('resource "terraform_data" "b" { input = "hunter22" }')
    folder("graph -type=plan -html=page.html")
    assert "hunter22" not in (folder.path / "page.html").read_text()
    with browse(folder.path / "page.html") as page:
        page.click("main .node.delete")
        assert HOSTILE in page.inner_text("aside") and page.locator("img").count() == 0


def _titles(page, within):
    return page.eval_on_selector_all(f"{within} .node", "all => all.map(node => node.title)")


def _overlap(a, b):
    return (
        a["left"] < b["right"]
        and b["left"] < a["right"]
        and a["top"] < b["bottom"]
        and b["top"] < a["bottom"]
    )
