import pytest

from tests.stacks.roots import NOTHING
from trueup.base.diagnostics import TrueupError
from trueup.base.workdir import Workdir
from trueup.repository.environments import find_environments, find_layout


def units(tree, workspace=None, **env):
    return {unit.name: unit for unit in find_environments(Workdir(tree.path, env, tree.path), workspace)}


CALL = 'module "m" { source = "../modules/m" }\n'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("main.tf", CALL),
        ("main.tf", "\ufeff" + CALL.replace("\n", "\r\n")),
        ("main.tofu", CALL),
        ("main.tf.json", '{"module": {"m": {"source": "../modules/m"}}}'),
        ("main.tf", CALL + "this doesn't parse {"),
        ("a.tftest.hcl", 'run "r" {\n  module { source = "../modules/m" }\n}\n'),
        ("tests/a.tftest.hcl", 'run "r" {\n  module { source = "../modules/m" }\n}\n'),
    ],
)
def test_a_folder_that_is_called_is_no_root(name, text, tree):
    tree.write(NOTHING, "app/other.tf")
    tree.write(text, f"app/{name}")
    tree.add(**{"modules/m": 'module "n" { source = "../n" }', "modules/n": NOTHING})
    assert list(units(tree)) == ["app"]


def test_a_caller_in_another_encoding_still_has_modules(tree):
    tree.add(app="", **{"modules/m": NOTHING})
    (tree.path / "app/main.tf").write_text(CALL, encoding="utf-16")
    assert list(units(tree)) == ["app"]


def test_where_roots_are_not_looked_for(tree):
    tree.add(**dict.fromkeys([".", "a", "a/b", ".terraform/modules/x", "node_modules/x", "lib/x"], NOTHING))
    tree.write("stack { skip = true }", "lib/trueup.hcl")
    tree.add(**{"copies/a/b": NOTHING})
    tree.write("", "copies/a/b/.terragrunt-source-version")
    (tree.path / "loop").symlink_to(tree.path)
    assert list(units(tree)) == [".", "a", "a/b"]


PROVIDER = 'provider "random" {}\n'
BACKEND = 'terraform {\n  backend "s3" { key = "k" }\n}\n'
CALLS_PARENT = {"m/m.tf": "", "m/try/m.tf": PROVIDER + 'module "m" { source = "../" }'}
READS = 'data "terraform_remote_state" "it" { config = { path = "../modules/x/terraform.tfstate" } }\n'


@pytest.mark.parametrize(
    ("folder", "files", "reason"),
    [
        ("modules/x", {}, "among the modules"),
        ("modules/x", {"modules/x/p.tf": PROVIDER, "modules/x/.terraform.lock.hcl": ""}, "among the modules"),
        ("tf-modules/x", {"tf-modules/x/b.tf": BACKEND.replace('key = "k"', "")}, "among the modules"),
        ("modules/x", {"modules/x/terraform.tfstate": '{"resources": []}'}, "among the modules"),
        ("examples/x", {"examples/x/p.tf": PROVIDER + BACKEND}, "examples is for examples"),
        ("app/tests/setup", {}, "app/tests is for examples or tests"),
        ("test/x", {"test/x/p.tf": PROVIDER}, "test is for tests"),
        ("lib/x", {"app/m.tf": 'module "m" { source = "../lib/m" }', "lib/m/m.tf": ""}, "beside the module"),
        ("m/x", {"app/m.tf": 'module "m" { source = "../m" }', "m/m.tf": ""}, "in the module m"),
        ("lib/x", {}, "named like lib seldom"),
        ("vpc-example", {}, "named like vpc-example seldom"),
        ("components/x", {"components/x/p.tf": PROVIDER}, None),
        ("m/x", {"m/m.tf": "", "m/examples/a/m.tf": 'module "m" { source = "../.." }'}, "in the module m"),
        ("m/try", {"app/m.tf": 'module "m" { source = "../m" }', **CALLS_PARENT}, "and calls it"),
        ("m/try", CALLS_PARENT, None),
        ("x", {"app/b.tf": BACKEND}, "app keeps its state in a backend"),
        ("x", {"x/variables.tf": "", "x/outputs.tf": ""}, "a module's variables.tf"),
        ("x", {"x/variables.tf": "", "x/outputs.tf": PROVIDER}, None),
        ("x", {}, None),
        ("x", {"app/m.tf": 'module "m" { source = "../m" }', "m/m.tf": ""}, None),
        ("x", {"app/b.tf": BACKEND, "x/p.tf": PROVIDER}, None),
        ("x", {"app/b.tf": BACKEND, "x/p.tf.json": '{"provider": {"random": {}}}'}, None),
        ("x", {"app/b.tf": BACKEND, "x/prod.tfvars": ""}, None),
        ("x", {"app/b.tf": BACKEND, "x/b.tf": BACKEND + "a mistake {"}, None),
        ("envs/test", {"envs/prod/main.tf": ""}, None),
        ("modules/x", {"modules/x/b.tf": BACKEND, "app/b.tf": BACKEND}, None),
        ("modules/x", {"modules/x/terraform.tfstate": '{"resources": [{"instances": [{}]}]}'}, None),
        ("modules/x", {"app/r.tf": READS}, None),
        ("modules/x", {"app/trueup.hcl": 'stack { after = ["../modules/x"] }'}, None),
        ("examples/x", {"examples/x/trueup.hcl": "stack { skip = false }"}, None),
    ],
)
def test_what_shows_that_a_folder_is_a_root(folder, files, reason, tree):
    tree.add(**{"app": NOTHING, folder: NOTHING})
    for name, text in files.items():
        tree.write(text, name)
    layout = find_layout(Workdir(tree.path, {}, tree.path))
    names = {unit.name for unit in layout.environments}
    assert "app" in names and (folder in names) == (reason is None)
    assert reason is None or reason in {each.folder: each.reason for each in layout.left_out}[folder]


@pytest.mark.slow
def test_the_list_says_what_it_left_out(tree):
    tree.add(app=CALL, **dict.fromkeys(["modules/m", "modules/spare", "old"], NOTHING))
    tree.write("stack { skip = true }", "old/trueup.hcl")
    text = tree("stack list").out
    assert "modules/spare: it is among the modules" in text and "old: old/trueup.hcl says to skip" in text
    assert "stack { skip = false }" in text and list(tree.roots("list")) == ["app"]
    kinds = {each["folder"]: each["kind"] for each in tree.json("stack list -json")["left_out"]}
    assert kinds == {"modules/m": "module", "modules/spare": "unproven", "old": "skipped"}
    planned = tree("stack plan")
    assert "Left out 1 folder" in planned.out + planned.err


def test_a_nearer_file_keeps_the_stack_settings_that_it_does_not_set(tree):
    tree.add(app=NOTHING, base=NOTHING, **{"old/x": NOTHING})
    tree.write('stack {\nafter = ["base"]\nvar_files = ["all.tfvars"]\n}', "trueup.hcl")
    tree.write("stack { skip = true }", "old/trueup.hcl")
    tree.write("protect {}", "old/x/trueup.hcl")
    tree.write('stack { workspaces = ["dev"] }', "app/trueup.hcl")
    found = units(tree)
    assert list(found) == ["app@dev", "base"]
    assert (found["app@dev"].after, found["app@dev"].var_files) == (("base",), ("all.tfvars",))
    assert found["app@dev"].files == ("app/trueup.hcl", "trueup.hcl")


def test_workspaces_are_never_guessed(tree):
    tree.add(app=NOTHING)
    tree.write('stack { workspaces = ["dev"] }', "trueup.hcl")
    tree.write("protect {}", "app/trueup.hcl")
    with pytest.raises(TrueupError, match="not clear which workspaces"):
        units(tree)
    tree.write("stack { workspaces = [] }", "app/trueup.hcl")
    assert list(units(tree)) == ["app"]


def test_workspaces_and_their_variable_files(tree):
    tree.add(app=NOTHING, dns=NOTHING)
    tree.write(
        'stack {\nworkspaces = ["dev", "prod"]\nvar_files = ["vars/{workspace}.tfvars"]\n}', "app/trueup.hcl"
    )
    found = units(tree)
    assert list(found) == ["app@dev", "app@prod", "dns"]
    assert found["app@prod"].var_files == ("app/vars/prod.tfvars",)
    assert list(units(tree, "prod")) == ["app@prod", "dns@prod"]
    assert list(units(tree, "default")) == ["dns"]
    assert list(units(tree, TF_WORKSPACE="x")) == ["app@dev", "app@prod", "dns@x"]


def test_settings_above_several_roots_put_some_before_the_rest(tree):
    tree.add(**dict.fromkeys(["base/iam", "base/network", "app"], NOTHING))
    tree.write('stack { after = ["base"] }', "trueup.hcl")
    assert {name: unit.after for name, unit in units(tree).items()} == {
        "app": ("base/iam", "base/network"),
        "base/iam": (),
        "base/network": (),
    }


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('after = ["../netwrok"]', "app/trueup.hcl:2,9-23: No such root"),
        ('after = ["../modules/m"]', "No such root"),
        ('workspaces = ["a/b"]', "app/trueup.hcl:2,14-21: Invalid workspace name"),
        ("afterwards = 1", "app/trueup.hcl:2"),
    ],
)
def test_mistakes_in_the_settings(settings, message, tree):
    tree.add(app=CALL, **{"modules/m": NOTHING})
    tree.write(f"stack {{\n{settings}\n}}", "app/trueup.hcl")
    with pytest.raises(TrueupError, match=message):
        units(tree)


def test_one_data_folder_for_all_roots_is_refused(tree):
    with pytest.raises(TrueupError, match="TF_DATA_DIR"):
        units(tree, TF_DATA_DIR="/data")
