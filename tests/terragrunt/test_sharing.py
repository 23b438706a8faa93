"""What an edit does to other units is shown without their states, programs or credentials."""

import os
import random

import pytest

from tests.terragrunt.conftest import ROOT
from trueup.base.diagnostics import TrueupError
from trueup.base.workdir import Workdir
from trueup.config.settings.terragrunt import folder_digest
from trueup.editing.sharing import Sharing
from trueup.hcl.writing.write import value_source
from trueup.run.root import Root
from trueup.stacks.neighbours import roots_elsewhere
from trueup.state.format.file import encode_state
from trueup.state.format.model import State
from trueup.values import json

pytestmark = pytest.mark.real_parts

MODULE = 'variable "size" { default = 1 }\nresource "terraform_data" "a" { input = [var.size, "one"] }\n'
READ = 'locals { env = read_terragrunt_config(find_in_parent_folders("env.hcl")).locals }\n'
DEPENDENCY = 'dependency "dev" {\nconfig_path = "../dev"\nmock_outputs = { big = false }\n}\n'


def dev(repository, **variables):
    return in_copy(repository, "dev", **variables)


def in_copy(repository, unit, **variables):
    """The root in the copy that Terragrunt would make of a unit."""
    unit, source = repository.path / "live" / unit, repository.path / "modules"
    copy = unit / ".terragrunt-cache" / folder_digest(str(unit)) / folder_digest(f"file://{source}") / "app"
    repository.write(copy / "main.tf", MODULE)
    env = os.environ | {f"TF_VAR_{name}": text for name, text in variables.items()}
    return Root(Workdir(copy, env, copy))


def tree(path):
    return {file: file.read_bytes() for file in path.rglob("*") if file.is_file()}


@pytest.fixture(autouse=True)
def _module(repository):
    repository.write("modules/app/main.tf", MODULE)
    repository.write("live/env.hcl", "locals {\nsmall = 1\nlarge = 2\n}\n")


def test_each_way_of_reading_a_shared_value_is_seen(repository):
    program = f'run_cmd("touch", "{repository.path}/ran")'
    units = {
        "dev": READ,
        "direct": READ + "inputs = { size = local.env.large }",
        "in_inputs": 'inputs = { size = read_terragrunt_config("../env.hcl").locals.large }',
        "behind_an_output": READ
        + DEPENDENCY
        + "inputs = { size = dependency.dev.outputs.big ? local.env.large : 0 }",
        "role": READ + 'iam_role = "arn:aws:iam::1:role/${local.env.large}"',
        "program": READ.replace(" }", f"\nx = {program}\n}}").replace("{ env", "{\nenv"),
        "broken": "inputs = {",
        "other_key": READ
        + DEPENDENCY
        + "inputs = { size = dependency.dev.outputs.big ? local.env.small : 0 }",
        "undeclared": READ + "inputs = { colour = local.env.large }",
        "program_for_an_input": READ + f"inputs = {{ size = {program} }}",
    }
    for name, text in units.items():
        repository.unit(name, text)
    root = dev(repository)
    before = tree(repository.path)
    edit = {str(repository.path / "live/env.hcl"): "locals {\nsmall = 1\nlarge = 3\n}\n"}
    objections = {
        effect.environment: effect.doubt or effect.changes for effect in Sharing(root).objections(edit)
    }
    assert objections == {
        "live/direct": ("changes the input size",),
        "live/in_inputs": ("changes the input size",),
        "live/behind_an_output": ("changes the input size",),
        "live/role": ("changes a dependency or iam_role",),
        "live/program": "its Terragrunt files run a program or need credentials",
        "live/broken": "Terragrunt can't render it",
    }
    assert tree(repository.path) == before


def test_a_modules_edit_is_judged_with_each_units_inputs(repository):
    repository.write("modules/other/main.tf", MODULE)
    repository.unit("dev")
    repository.unit("default")
    repository.unit("set", "inputs = { size = 5 }")
    repository.unit("output", DEPENDENCY + "inputs = { size = dependency.dev.outputs.size }")
    repository.unit("apart", module="other")
    sharing = Sharing(dev(repository))

    def changed(old, new):
        return {effect.environment for effect in sharing.objections({"main.tf": MODULE.replace(old, new)})}

    assert changed("default = 1", "default = 2") == {"live/default"}
    assert changed('"one"', '"two"') == {"live/default", "live/set", "live/output"}


def test_an_edit_keeps_the_outputs_in_an_input_and_may_not_move_the_state(repository):
    text = (
        DEPENDENCY
        + 'inputs = { ids = [dependency.dev.outputs.id, "a"], name = "x-${dependency.dev.outputs.id}" }\n'
    )
    repository.unit("dev", text)
    code, name = (
        dev(repository, ids='["id-1","a"]', name="x-id-1").code,
        str(repository.path / "live/dev/terragrunt.hcl"),
    )
    unit, text = code.folder.unit, repository.read("live/dev/terragrunt.hcl")
    assert unit.environment({name: text.replace('"a"]', '"a", "b"]')})["TF_VAR_ids"] == '["id-1","a","b"]'
    with pytest.raises(TrueupError, match="can't be told"):
        unit.environment({name: text.replace('"x-', '"y-')})
    with pytest.raises(TrueupError, match="It changes remote_state"):
        unit.environment({str(repository.path / "live/root.hcl"): ROOT.replace("terraform.tf", "other.tf")})


def test_edited_inputs_are_the_variables_that_terragrunt_then_gives(repository):
    chance = random.Random(1)
    pieces = ["a", " ", "${x}", "$${", "$", "%{", '"', "\\", "\n", "é", "<&>"]

    def draw(depth):
        match chance.randrange(5 if depth else 3):
            case 0 | 1:
                return "".join(chance.choices(pieces, k=chance.randrange(4)))
            case 2:
                return chance.choice([True, False, 0, -3, 8080])
            case 3:
                return [draw(depth - 1) for _ in range(chance.randrange(3))]
        return {chance.choice(["k", "a b", "${k}"]): draw(depth - 1) for _ in range(chance.randrange(3))}

    repository.unit("dev")
    unit, inputs = dev(repository).code.folder.unit, {f"v{n}": draw(2) for n in range(200)}
    text = repository.read("live/dev/terragrunt.hcl") + f"inputs = {value_source(json.from_plain(inputs))}\n"
    foreseen = unit.environment({str(unit.folder / "terragrunt.hcl"): text})
    repository.write("live/dev/terragrunt.hcl", text)
    given = repository.variables("dev")
    assert {name: foreseen[f"TF_VAR_{name}"] for name in inputs} == given


def test_drift_knows_the_states_of_the_other_units(repository):
    repository.unit("dev")
    repository.unit("prod")
    repository.write("live/prod/terraform.tfstate", encode_state(State(lineage="of prod", serial=1)).decode())
    assert [state.lineage for state in roots_elsewhere(dev(repository)).states] == ["of prod"]


def objectors(root, edits):
    return {effect.environment for effect in Sharing(root).objections(edits)}


def test_a_module_may_read_a_file_that_no_input_shows(repository):
    reading = 'variable "path" {}\nresource "terraform_data" "a" { input = file(var.path) }\n'
    repository.write("modules/reader/main.tf", reading)
    repository.write("modules/lister/main.tf", reading.replace("var.path", '"${var.path}/sizes.yaml"'))
    repository.write("config/sizes.yaml", "size: 1\n")
    repository.write("modules/common/extra.tf", 'resource "terraform_data" "b" { input = 1 }\n')
    config = "${get_terragrunt_dir()}/../../config"
    repository.unit("dev")
    repository.unit("file", f'inputs = {{ path = "{config}/sizes.yaml" }}', module="reader")
    repository.unit("folder", f'inputs = {{ path = "{config}" }}', module="lister")
    repository.unit("linked")
    (repository.path / "live/linked/extra.tf").symlink_to("../../modules/common/extra.tf")
    root = dev(repository)
    assert objectors(root, {str(repository.path / "config/sizes.yaml"): "size: 2\n"}) == {
        "live/file",
        "live/folder",
    }
    assert objectors(root, {str(repository.path / "modules/common/extra.tf"): ""}) == {"live/linked"}


@pytest.mark.parametrize(
    ("unit", "variable", "moves_the_state", "is_shared"),
    [
        ("app", "APP_ENV", False, True),
        ("app", "TARGET", True, True),
        ("app", "TOKEN", False, False),
        ("prod/app", "BUCKET_PREFIX", True, False),
        ("prod/app", "REGION", True, True),
    ],
)
def test_get_env_may_make_several_environments_of_a_unit(
    repository, unit, variable, moves_the_state, is_shared
):
    state = ROOT.replace("terraform.tfstate", "${local.chosen}.tfstate") if moves_the_state else ROOT
    repository.write("live/root.hcl", f'locals {{ chosen = get_env("{variable}", "blue") }}\n{state}')
    repository.unit(unit)
    own = repository.path / "live" / unit
    root = in_copy(repository, unit)
    edit = {str(own / "terragrunt.hcl"): (own / "terragrunt.hcl").read_text() + "inputs = { size = 2 }"}
    assert objectors(root, edit) == ({f"live/{unit} with any other {variable}"} if is_shared else set())
    assert not objectors(root, {str(own / "blue.yaml"): "size: 2\n"})


def test_another_unit_is_not_judged_by_one_of_its_environments(repository):
    repository.unit("dev")
    repository.unit("any", 'inputs = { size = get_env("STAGE", "") == "prod" ? null : 5 }')
    assert objectors(dev(repository), {"main.tf": MODULE.replace("= 1", "= 2")}) == {"live/any"}


def test_no_edit_gives_an_input_what_an_environment_variable_cannot_hold(repository):
    repository.unit("dev", 'inputs = { size = "a" }\n')
    file, code = repository.path / "live/dev/terragrunt.hcl", dev(repository, size="a").code
    with pytest.raises(TrueupError, match="NUL"):
        _ = code.edited({str(file): file.read_text().replace('"a"', r'"\u0000"')}).inputs
