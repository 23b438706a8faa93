"""A module may have `.tofu` files beside its `.tf` files, and must still load in Terraform after an adopt."""

import pytest

from tests.drift.test_environments import adopted, two_roots
from tests.drift.test_importing import adopt_beside
from tests.drift.world import box

VARIABLE = 'variable "spare" {\n  default = 1\n}\n'
OUTPUT = 'output "spare" {\n  value = 1\n}\n'


@pytest.mark.parametrize(
    ("present", "declared_in"),
    [
        (["variables.tf", "variables.tofu"], "variables_shared.tf"),
        (["inputs.tofu"], "variables.tf"),
        (["inputs.tf"], "inputs.tf"),
    ],
)
def test_a_new_variable_is_declared_where_both_tools_read(tmp_path, present, declared_in):
    estate, dev, prod = two_roots(tmp_path, box("a", "size = 1"), **{f"app/{n}": VARIABLE for n in present})
    dev.change("a.size", 2)
    assert 'variable "a_size"' in adopted(estate, dev, prod)[f"app/{declared_in}"]


def test_a_new_output_and_a_new_block_go_where_both_tools_read(tmp_path):
    more = {"app/outputs.tf": OUTPUT, "app/outputs.tofu": OUTPUT, "dev/own.tofu": box("own")}
    estate, dev, _ = two_roots(tmp_path, box("x"), **more)
    before = estate.files()
    adopt_beside(dev, "x")
    assert sorted(estate.changed(before)) == ["app/outputs_shared.tf", "dev/imports.tf"]


def test_an_edit_that_terraform_will_not_see_is_pointed_out(tmp_path):
    _, dev, _ = two_roots(tmp_path, box("a", "size = 1"), **{"app/main.tofu": box("a", "size = 1")})
    dev.change("a.size", 2)
    assert any("../app/main.tf in place of ../app/main.tofu" in note for note in dev.adopt().notes)
