"""Drift in a unit is answered in the real files, and no other unit changes."""

import json
import os
import subprocess

import pytest

from tests.terragrunt.conftest import INCLUDE, ROOT

pytestmark = pytest.mark.real_parts


def module(**contents):
    """A module with a file for each expression."""
    blocks = (
        f'resource "local_file" "{name}" {{\n'
        f'  filename = "${{var.folder}}/out/{name}"\n  content  = {code}\n}}\n'
        for name, code in contents.items()
    )
    return 'variable "folder" {}\n' + "".join(blocks)


def variables(*names, type="string"):
    return "".join(f'variable "{name}" {{ type = {type} }}\n' for name in names)


def root(inputs=""):
    return f"{ROOT}inputs = {{\n  folder = get_terragrunt_dir()\n{inputs}}}\n"


def drift(repository, unit, **texts):
    for name, text in texts.items():
        repository.write(f"live/{unit}/out/{name}", text)


def test_an_input_is_followed_to_its_literal_or_set_for_this_unit(repository):
    names = "own", "read", "exposed", "shared", "replaced", "data", "kept"
    code = module(**{name: f"var.{name}" for name in (*names, "unset")}, key="var.map.a", literal='"one"')
    code += (
        variables(*names) + variables("map", type="map(string)") + 'variable "unset" { default = "one" }\n'
    )
    repository.write("modules/app/main.tf", code)
    repository.write(
        "live/root.hcl",
        'locals { all = "one" }\n' + root('  shared = "one"\n  map = { a = "one", b = "two" }\n'),
    )
    include = INCLUDE.replace("{ path", "{\n  expose = true\n  path").replace(") }", ")\n}")
    for name in ("dev", "prod"):
        repository.write(f"live/{name}/env.hcl", 'locals {\r\n  size = "one" # why\r\n}')
        repository.write(f"live/{name}/data.yaml", "# notes\ndata: one\n")
        unit = """
locals {
  own = "one"
  env = read_terragrunt_config(find_in_parent_folders("env.hcl"))
}
inputs = {
  own      = local.own
  read     = local.env.locals.size
  exposed  = "x-${include.root.locals.all}"
  replaced = include.root.locals.all
  data     = yamldecode(file(find_in_parent_folders("data.yaml"))).data
  kept     = get_env("NOT_SET", "one")
}
"""
        repository.unit(f"{name}/app", unit, include=include)
    repository("stack apply -auto-approve")
    untouched = {name: repository.read(name) for name in ("live/root.hcl", "live/prod/app/terragrunt.hcl")}
    hostile = '${run_cmd("false")} "q" \\ $${x}'
    drift(
        repository,
        "dev/app",
        own=hostile,
        read="two",
        shared="three",
        replaced="four",
        data="five",
        kept="no",
    )
    drift(repository, "dev/app", unset="six", key=hostile.replace("$$", ""), literal="seven")

    report = json.loads(repository.terragrunt("dev/app", "drift -json", code=2))
    sources = {each["address"]: each["source"]["file"] for each in report["findings"]}
    assert sources["local_file.own"] == "terragrunt.hcl"
    assert sources["local_file.read"] == "../env.hcl"
    assert sources["local_file.literal"] == "../../../modules/app/main.tf"

    answer = json.loads(repository.terragrunt("dev/app", "drift adopt -auto-approve -json", code=1))
    assert [each["finding"]["address"] for each in answer["refusals"]] == ["local_file.kept"], answer[
        "refusals"
    ]
    assert repository.read("live/dev/env.hcl") == 'locals {\r\n  size = "two" # why\r\n}'
    assert repository.read("live/dev/data.yaml") == "# notes\ndata: five\n"
    unit = " ".join(repository.read("live/dev/app/terragrunt.hcl").split())
    assert "own = local.own" in unit and 'replaced = "four"' in unit and 'unset = "six"' in unit
    assert 'shared = "three"' in unit and "map = merge(include.root.inputs.map, { a = " in unit
    assert '"seven"' in unit and "seven" not in repository.read("modules/app/main.tf")
    assert untouched == {name: repository.read(name) for name in untouched}
    drift(repository, "dev/app", kept="one")
    repository("stack plan -detailed-exitcode")


def test_a_map_is_overridden_as_its_include_merges_it(repository):
    code = module(key="var.map.a", other="var.map.b") + variables("map", type="map(string)")
    repository.write("modules/app/main.tf", code)
    repository.write("live/root.hcl", root('  map = { a = "one", b = "two" }\n'))
    repository.unit(
        "deep", include=INCLUDE.replace("{ path", '{\nmerge_strategy = "deep"\npath').replace(") }", ")\n}")
    )
    repository.unit("shallow")
    repository("stack apply -auto-approve")
    drift(repository, "deep", key="d")
    drift(repository, "shallow", key="s")
    report = repository("stack drift", code=2).out
    assert "terragrunt run --tf-path=trueup --working-dir=live/deep -- drift " in " ".join(report.split())
    repository("stack drift adopt -auto-approve")
    assert repository.read("live/deep/terragrunt.hcl").endswith('inputs = {\n  map = { a = "d" }\n}\n')
    assert repository.read("live/shallow/terragrunt.hcl").endswith(
        'inputs = {\n  map = { a = "s", b = "two" }\n}\n'
    )
    repository("stack plan -detailed-exitcode")


def test_a_rename_is_recorded_in_the_modules_source(repository):
    repository.write("modules/app/main.tf", 'resource "random_pet" "old" {}\n')
    repository.unit("dev")
    repository.terragrunt("dev", "apply -auto-approve")
    repository.write("modules/app/main.tf", 'resource "random_pet" "new" {}\n')
    assert "Wrote ../../modules/app/moved.tf" in repository.terragrunt("dev", "refactor -auto-approve")
    assert "random_pet.old" in repository.read("modules/app/moved.tf")


def test_ignore_edits_a_module_only_while_no_other_unit_uses_it(repository):
    code = 'resource "local_file" "a" {\n  filename = var.file\n  content = "one"\n'
    code += '  file_permission = "0600"\n}\n'
    repository.write("modules/app/main.tf", code + 'variable "file" {}\n')
    for name in ("dev", "prod"):
        repository.unit(name, 'inputs = { file = "${get_terragrunt_dir()}/a" }\n')
    repository.terragrunt("dev", "apply -auto-approve")
    (repository.path / "live/dev/a").chmod(0o700)
    assert "live/prod" in repository.terragrunt("dev", "drift ignore -auto-approve", code=1)
    repository.unit("prod", module="other")
    repository.terragrunt("dev", "drift ignore -auto-approve")
    assert "ignore_changes" in repository.read("modules/app/main.tf")


def test_a_folder_that_serves_several_environments_is_shared_with_them(repository):
    repository.write("modules/app/main.tf", module(a="var.a", b="var.b") + variables("a", "b"))
    state = root().replace("terraform.tfstate", "${local.env}.tfstate")
    repository.write("live/root.hcl", 'locals { env = get_env("APP_ENV", "dev") }\n' + state)
    chosen = 'yamldecode(file("${get_env("APP_ENV", "dev")}.yaml")).b'
    repository.unit("app", f'inputs = {{\n  a = "one"\n  b = {chosen}\n}}\n')
    repository.write("live/app/dev.yaml", "b: one\n")
    repository.terragrunt("app", "apply -auto-approve")
    before = repository.read("live/app/terragrunt.hcl")
    drift(repository, "app", a="two", b="two")
    assert "APP_ENV" in repository.terragrunt("app", "drift adopt -auto-approve", code=1)
    assert repository.read("live/app/terragrunt.hcl") == before
    assert repository.read("live/app/dev.yaml") == "b: two\n"


def test_a_fetched_modules_default_is_overridden_in_the_inputs(repository, tmp_path_factory):
    source = tmp_path_factory.mktemp("module")
    (source / "main.tf").write_text(module(a="var.a", b='"one"') + 'variable "a" { default = "one" }\n')
    for line in "init -q", "add .", "-c user.name=t -c user.email=t@example.com commit -qm first":
        subprocess.run(["git", *line.split()], cwd=source, check=True)
    repository.write("live/root.hcl", root())
    repository.write("live/dev/terragrunt.hcl", f'{INCLUDE}terraform {{ source = "git::file://{source}" }}\n')
    repository.terragrunt("dev", "apply -auto-approve")
    drift(repository, "dev", a="two", b="two")
    assert "local_file.b" in repository.terragrunt("dev", "drift adopt -auto-approve", code=1)
    assert repository.read("live/dev/terragrunt.hcl").endswith('inputs = {\n  a = "two"\n}\n')


def test_units_whose_states_opentofu_wrote_can_switch_an_object_off(repository):
    repository.write("modules/app/main.tf", module(kept='"one"', logs='"one"'))
    repository.write("live/root.hcl", root())
    repository.folder.env["TF_CLI_CONFIG_FILE"] = os.environ["TF_CLI_CONFIG_FILE"]

    def opentofu(unit, *words):
        words = ["terragrunt", "run", "--non-interactive", "--tf-path=tofu", "--", *words]
        folder, env = repository.path / "live" / unit, repository.folder.env
        done = subprocess.run(words, cwd=folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    for name in ("dev", "prod"):
        repository.unit(name)
        opentofu(name, "apply", "-auto-approve")
    (repository.path / "live/dev/out/logs").unlink()
    lock = repository.path / "live/prod/.terraform.lock.hcl"
    aside = lock.rename(repository.path / "lock")
    repository.terragrunt("dev", "drift adopt -auto-approve")
    aside.rename(lock)
    assert "enabled = var.create_logs_file" in repository.read("modules/app/main.tf")
    assert "create_logs_file = false" in repository.read("live/dev/terragrunt.hcl")
    for name in ("dev", "prod"):
        opentofu(name, "plan", "-detailed-exitcode")


@pytest.mark.parametrize("state", ["readable", "out of reach"])
def test_a_dependencys_sensitive_output_reaches_no_report_and_no_code(repository, state):
    outputs = 'output "login" {\n  value = "Zq7hidden9Xk"\n  sensitive = true\n}\n'
    repository.write("modules/db/main.tf", outputs + 'output "host" { value = "db-one" }\n')
    repository.write(
        "modules/app/main.tf", module(a="var.a", b="var.b") + variables("a", "b", "login", "host")
    )
    repository.write("live/root.hcl", root())
    # With no remote_state, the state lies in Terragrunt's copy.
    repository.unit("db", module="db", include=INCLUDE if state == "readable" else "")
    passed = "login = dependency.db.outputs.login\nhost = dependency.db.outputs.host\n"
    repository.unit(
        "app", f'dependency "db" {{ config_path = "../db" }}\ninputs = {{\na = "1"\nb = "2"\n{passed}}}\n'
    )
    for unit in ("db", "app"):
        repository.terragrunt(unit, "apply -auto-approve")
    drift(repository, "app", a="use Zq7hidden9Xk", b="db-one")
    report = repository.terragrunt("app", "drift", code=2)
    said = repository.terragrunt("app", "drift adopt -auto-approve", code=1)
    code = repository.read("live/app/terragrunt.hcl")
    assert "Zq7hidden9Xk" not in report + said + code
    assert ("db-one" in report) == ('b = "db-one"' in code) == (state == "readable")


def test_an_included_input_stays_though_every_other_unit_overrides_it(repository):
    repository.write("modules/app/main.tf", module(limit="var.limit") + variables("limit"))
    repository.write("live/root.hcl", root('  limit = "50"\n'))
    repository.unit("dev", 'inputs = { limit = "80" }\n')
    repository.unit("prod")
    repository.terragrunt("prod", "apply -auto-approve")
    drift(repository, "prod", limit="70")
    repository.terragrunt("prod", "drift adopt -auto-approve")
    assert 'limit = "50"' in repository.read("live/root.hcl")
    assert 'limit = "70"' in repository.read("live/prod/terragrunt.hcl")


def test_an_object_is_imported_in_the_unit_that_has_it(repository, postgres):
    repository.folder.env |= postgres | {"TF_CLI_CONFIG_FILE": os.environ["TF_CLI_CONFIG_FILE"]}
    code = variables("name") + 'resource "postgresql_database" "this" { name = var.name }\n'
    repository.write("modules/app/main.tf", code)
    for name in ("dev", "prod"):
        repository.unit(name, f'inputs = {{ name = "{name}" }}\n')
        repository.terragrunt(name, "apply -auto-approve")
    subprocess.run(["psql", "dev", "-c", "create schema scratch"], env=repository.folder.env, check=True)
    repository.terragrunt("dev", "drift adopt -auto-approve")
    imports = repository.read("live/dev/imports.tf")
    assert 'id = "dev.scratch"' in imports and "database = postgresql_database.this.name" in imports
    assert repository.read("modules/app/main.tf") == code
    assert "1 imported, 0 added" in repository.terragrunt("dev", "apply -auto-approve")
    for name in ("dev", "prod"):
        repository.terragrunt(name, "plan -detailed-exitcode")
