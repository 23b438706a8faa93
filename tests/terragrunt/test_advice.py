"""A unit's drift report names the commands that its user would type."""

import pytest

from tests.terragrunt.test_adopting import drift, module, root, variables

pytestmark = pytest.mark.real_parts

CHANGED = 'resource "terraform_data" "later" { input = var.later }\n'


def test_advice_goes_through_terragrunt_and_names_no_needless_workspace(repository):
    code = module(a="var.a", b="terraform_data.later.output") + variables("a", "later") + CHANGED
    repository.write("modules/app/main.tf", code)
    repository.write("live/root.hcl", root())
    repository.unit("app", 'inputs = { a = "1", later = "1" }\n')
    repository.terragrunt("app", "apply -auto-approve")
    repository.unit("app", 'inputs = { a = "1", later = "2" }\n')
    drift(repository, "app", a="2", b="3")
    start = "terragrunt run --tf-path=trueup"
    in_stack = repository("stack drift", 2).out
    assert f"{start} --working-dir=live/app -- drift adopt local_file.a.content" in in_stack
    assert f'"{start} --working-dir=live/app -- apply"' in in_stack
    in_unit = repository.terragrunt("app", "drift", code=2)
    assert f'"{start} -- apply"' in in_unit
    assert "-workspace" not in in_stack + in_unit
    assert '"trueup apply"' not in in_stack + in_unit
