"""`trueup refactor` in code that other environments read too."""

import subprocess

import pytest

from tests.refactor.test_renames import call, refactor, thing

NAMES = 'variable "names" { type = list(string) }\n'
COUNTED = NAMES + thing("a", "var.names[count.index]", "count = length(var.names)")
KEYED = NAMES + thing("a", "each.key", "for_each = toset(var.names)")
KEPT = "0 to add, 0 to change, 0 to destroy"


def in_workspaces(folder, code, **values):
    """Apply the code in each workspace with its own variables, and end in the last."""
    folder.write(code)
    for name, text in values.items():
        folder.write(text, f"{name}.tfvars")
        folder(f"workspace new {name}")
        folder(f"apply -auto-approve -var-file={name}.tfvars")


def plan_of_prod(folder):
    return folder("plan -workspace=prod -var-file=prod.tfvars").out


def test_indexes_that_mean_other_objects_elsewhere_are_moved_in_this_state_alone(folder):
    in_workspaces(folder, COUNTED, prod='names = ["y", "x"]', dev='names = ["x", "y"]')
    folder.write(KEYED)
    refusal = folder("refactor -auto-approve -var-file=dev.tfvars", 1).err
    assert "prod" in refusal and not (folder.path / "moved.tf").exists()
    allowed = folder("refactor -dry-run -allow-shared -var-file=dev.tfvars").out
    assert 'terraform_data.a[0] to terraform_data.a["x"], in ' in allowed
    for command in (line.partition("trueup ")[2] for line in refusal.splitlines() if "state mv" in line):
        folder(command)
    folder("plan -detailed-exitcode -var-file=dev.tfvars")


def test_indexes_that_mean_the_same_everywhere_get_their_blocks(folder):
    in_workspaces(folder, COUNTED, prod='names = ["x", "y"]', dev='names = ["x", "y"]')
    folder.write(KEYED)
    refactor(folder, "-auto-approve -var-file=dev.tfvars")
    assert KEPT in plan_of_prod(folder)


@pytest.mark.parametrize(("key_in_prod", "code"), [("old", 1), ("other", 0)])
def test_a_key_is_moved_only_if_no_other_environment_still_has_it(folder, key_in_prod, code):
    text = 'variable "keys" {}\n' + thing("a", "each.value", "for_each = var.keys")
    in_workspaces(folder, text, prod=f"keys = {{ {key_in_prod} = 1 }}", dev="keys = { old = 1 }")
    folder.write("keys = { new = 1 }", "dev.tfvars")
    folder("refactor -auto-approve -var-file=dev.tfvars", code)
    assert (folder.path / "moved.tf").exists() == (not code)
    assert "No changes" in plan_of_prod(folder)


def test_a_rename_holds_under_any_keys(folder):
    in_workspaces(folder, KEYED, prod='names = ["p"]', dev='names = ["d"]')
    folder.write(KEYED.replace('"a"', '"b"'))
    assert refactor(folder, "-auto-approve -var-file=dev.tfvars")["other_environments"] == []
    assert KEPT in plan_of_prod(folder)


def test_callers_whose_keys_are_their_own_are_named(folder):
    (folder.path / ".git").mkdir(parents=True)
    folder.write(COUNTED, "m/main.tf")
    for name in ("dev", "prod"):
        folder.write(call("m", f'names = ["{name}"]', "../m"), f"{name}/main.tf")
        folder(f"-chdir={name} init")
        folder(f"-chdir={name} apply -auto-approve")
    folder.write(KEYED, "m/main.tf")
    assert "may need moves of their own: prod." in folder("-chdir=dev refactor -auto-approve").out
    assert not (folder.path / "m/moved.tf").exists()
    folder("-chdir=prod refactor -auto-approve")
    assert all(KEPT in folder(f"-chdir={name} plan").out for name in ("dev", "prod"))


@pytest.mark.real_parts
@pytest.mark.parametrize("program", ["terraform", "tofu"])
def test_a_caller_that_lags_behind_a_modules_renames_keeps_its_object(folder, program):
    """The call is renamed along with the block, and then the block gets an earlier name back."""

    (folder.path / ".git").mkdir(parents=True)

    def plan(name):
        for command in ("init", "plan -no-color"):
            words = [program, f"-chdir={name}", *command.split()]
            done = subprocess.run(words, cwd=folder.path, env=folder.env, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
        return done.stdout

    folder.write(thing("a", 1), "m/main.tf")
    for name in ("dev", "prod"):
        folder.write(call("m", source="../m"), f"{name}/main.tf")
        folder(f"-chdir={name} init")
        folder(f"-chdir={name} apply -auto-approve")
    folder.write(call("n", source="../m"), "dev/main.tf")
    folder("-chdir=dev init")
    for name in "bcb":
        folder.write(thing(name, 1), "m/main.tf")
        folder("-chdir=dev refactor -auto-approve")
        assert KEPT in plan("dev")
        folder("-chdir=dev apply -auto-approve")
    assert KEPT in plan("prod")


def test_a_modules_block_never_leads_to_where_a_callers_does(folder):
    (folder.path / ".git").mkdir(parents=True)
    folder.write(thing("b", 1), "m/main.tf")
    for name in ("dev", "prod"):
        folder.write(call("m", source="../m"), f"{name}/main.tf")
    entry = "moved {\n  from = terraform_data.own\n  to   = module.m.terraform_data.a\n}\n"
    folder.write(entry, "prod/moved.tf")
    folder("-chdir=dev init")
    folder("-chdir=dev apply -auto-approve")
    folder.write(thing("a", 1), "m/main.tf")
    refusal = " ".join(folder("-chdir=dev refactor -auto-approve", 1).err.split())
    assert (
        "prod moves terraform_data.own at moved.tf:1" in refusal
        and "to = module.m.terraform_data.b" in refusal
    )
    folder.write(
        entry.replace("data.a", "data.b") + entry.replace("own", "x").replace(".m.", ".n."), "prod/moved.tf"
    )
    folder("-chdir=dev refactor -auto-approve")
