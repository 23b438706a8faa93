"""Guards hold from every file above a root, however the root is reached."""

import os
import shutil
import subprocess

import pytest

import trueup
from trueup.base.diagnostics import TrueupError
from trueup.base.workdir import Workdir
from trueup.config.settings.file import load_settings
from trueup.editing.copies import throwaway_reason
from trueup.guards.rules import Guards

pytestmark = pytest.mark.real_parts

THING = 'resource "terraform_data" "db" {}\n'
UNIT = 'terraform { source = "../../modules//app" }\n'


def protecting(name):
    return f'protect {{ workspaces = ["{name}"] }}\n'


def denying(message):
    return f'package main\ndeny contains "{message}" if input.resource_changes\n'


def protected(root, **env):
    return Guards.of(load_settings(Workdir(root, env, root))).workspaces


def test_policies_add_up_past_the_top_of_a_submodule(folder):
    for place in (".", "sub", "sub/app"):
        folder.write('policy { paths = ["policy"] }', f"{place}/trueup.hcl")
        folder.write(denying(f"no from {place}!"), f"{place}/policy/main.rego")
    folder.write("gitdir: ../.git/modules/sub", "sub/.git")
    folder.write(THING, "sub/app/main.tf")
    refusal = folder("-chdir=sub/app apply -auto-approve", code=1).err
    assert all(f"no from {place}!" in refusal for place in (".", "sub", "sub/app"))


def test_a_linked_root_has_the_guards_of_both_places(folder):
    folder.write(protecting("real"), "shared/trueup.hcl")
    folder.write(protecting("default"), "live/trueup.hcl")
    folder.write(THING, "shared/app/main.tf")
    link, root = folder.path / "live/app", folder.path / "shared/app"
    link.symlink_to(root)
    assert protected(root, PWD=str(link)) == {"real", "default"}
    assert "is protected" in folder("-chdir=live/app apply -auto-approve", code=1).err
    assert "is protected" in folder("-chdir=live/app stack apply -auto-approve", code=1).err
    with pytest.raises(TrueupError, match="is protected"):
        project = trueup.Project(link, env=folder.env)
        project.apply(project.plan())
    assert protected(root, PWD=str(folder.path / "live")) == {"real"}


@pytest.fixture
def project(folder):
    folder.write(THING, "repo/modules/app/main.tf")
    folder.write(UNIT, "repo/live/dev/terragrunt.hcl")
    folder.write('policy { paths = ["../../policy"] }', "repo/live/dev/trueup.hcl")
    folder.write(denying("the unit says no"), "repo/policy/main.rego")
    folder.write(protecting("prod"), "repo/trueup.hcl")
    (folder.path / "repo/.git").mkdir()
    (folder.path / "outside").mkdir()
    return folder


def terragrunt(project, place, line, **env):
    cwd = project.path / place
    env = project.env | {"TG_TF_PATH": shutil.which("trueup"), "PWD": str(cwd)} | env
    return subprocess.run(["terragrunt", *line.split()], cwd=cwd, env=env, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("place", "flags"),
    [
        ("repo/live/dev", ""),
        ("repo/live", "--all --non-interactive --download-dir {top}/.terragrunt-cache"),
        pytest.param("outside", "--working-dir ../repo/live/dev --download-dir {top}/copies", id="elsewhere"),
    ],
)
def test_a_units_own_policy_holds_wherever_its_copy_is(project, place, flags):
    if place == "outside" and not os.path.isdir("/proc/self"):
        project.env["TRUEUP_TERRAGRUNT_DIR"] = str(project.path / "repo")
    done = terragrunt(project, place, f"run {flags.format(top=project.path)} -- apply -auto-approve")
    assert done.returncode == 1 and "the unit says no" in done.stdout + done.stderr


def test_a_copy_stops_without_its_unit_and_is_not_edited(project):
    top = project.path
    assert terragrunt(project, "repo/live/dev", f"run --download-dir {top}/copies -- init").returncode == 0
    (copy,) = top.glob("copies/*/*/app")
    with pytest.raises(TrueupError, match="TRUEUP_TERRAGRUNT_DIR"):
        protected(copy)
    assert protected(copy, TRUEUP_TERRAGRUNT_DIR=str(top / "repo")) == {"prod"}
    # As when the unit is a dependency of the one that Terragrunt was run in.
    workdir = Workdir(copy, {"PWD": str(top / "repo/modules")}, copy)
    assert throwaway_reason(workdir, "main.tf").endswith(f"copy of {top}/repo/modules/app/main.tf")
    assert throwaway_reason(workdir, "trueup.hcl").endswith(f"copy of {top}/repo/live/dev/trueup.hcl")
    assert throwaway_reason(workdir, f"{top}/repo/live/dev/dev.tfvars") is None


def test_a_saved_plan_finds_its_policy_from_a_copy_in_another_place(project):
    top = project.path
    first = f"run --download-dir {top}/copies -- plan -out={top}/saved"
    assert terragrunt(project, "repo/live/dev", first).returncode == 0
    (top / "repo/live/dev/trueup.hcl").unlink()
    done = terragrunt(project, "repo/live/dev", f"run -- apply {top}/saved")
    assert done.returncode == 1 and "the unit says no" in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("command", "operands"),
    [
        ("drift adopt", ""),
        ("drift ignore", "local_file.a"),
        ("refactor", ""),
        ("state split -into=../new", "local_file.a"),
    ],
)
def test_no_command_edits_a_copy_or_settles_its_state(folder, command, operands):
    copy = folder.path / ".terragrunt-cache/a/b"
    code = 'resource "local_file" "a" {\n  filename = "a"\n  content = "one"\n  file_permission = "0600"\n}\n'
    code += 'resource "random_pet" "old" {}\n'
    folder.write('terraform { source = "./module" }', "terragrunt.hcl")
    folder.write(code, "module/main.tf")
    folder.write(code, copy / "main.tf")
    folder(f"-chdir={copy} init")
    folder(f"-chdir={copy} apply -auto-approve")
    if command == "refactor":
        folder.write(code.replace("old", "new"), copy / "main.tf")
    elif command.startswith("drift"):
        (copy / "a").chmod(0o700)
    before = {file: file.read_bytes() for file in copy.iterdir() if file.is_file()}
    refused = folder(f"-chdir={copy} {command} -auto-approve {operands}", code=1)
    assert f"throwaway copy of {folder.path}/module/" in " ".join((refused.out + refused.err).split())
    assert before == {file: file.read_bytes() for file in copy.iterdir() if file.is_file()}


def test_a_downloaded_module_is_a_copy_even_when_it_is_run_as_a_root(folder):
    folder.write('{"Modules": []}', "data/modules/modules.json")
    root = folder.path / "data/modules/vpc/examples/simple"
    assert 'module "vpc"' in throwaway_reason(Workdir(root, {}, root), "main.tf")
    assert throwaway_reason(Workdir(folder.path, {}, root), "modules/vpc/main.tf") is None
