import json

import pytest

import trueup

PROTECT = 'protect { types = ["random_id"] }\n'
DATABASE = 'resource "random_id" "db" { byte_length = 8 }\n'
OTHER = 'resource "terraform_data" "other" {}\n'
STOPPED = "Protected objects would be destroyed"


@pytest.fixture
def site(folder):
    folder.write(PROTECT, "trueup.hcl")
    folder.write(DATABASE + OTHER)
    folder("apply -auto-approve")
    return folder


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "command"),
    [
        (OTHER, "apply"),
        (DATABASE + OTHER, "destroy"),
        (DATABASE + OTHER, "apply -destroy -json"),
        (DATABASE + OTHER, "apply -replace=random_id.db"),
        (DATABASE.replace("8", "9"), "apply"),
        (
            DATABASE.replace("8", "9\nlifecycle { create_before_destroy = true }\n").replace("{ b", "{\nb"),
            "apply",
        ),
        (DATABASE.replace('"db"', '"renamed"'), "apply"),
        (OTHER + "removed {\n  from = random_id.db\n  lifecycle { destroy = true }\n}\n", "apply"),
    ],
)
def test_nothing_changes_until_the_object_is_named(site, code, command):
    site.write(code)
    before = (site.path / "terraform.tfstate").read_text()
    refused = site(f"{command} -auto-approve -allow-destroy=random_id.other", code=1)
    assert "-allow-destroy=random_id.db" in refused.out + refused.err
    assert (site.path / "terraform.tfstate").read_text() == before
    site(f"{command} -auto-approve -allow-destroy=random_id.db")
    assert (site.path / "terraform.tfstate").read_text() != before


@pytest.mark.parametrize(
    "code",
    [
        DATABASE,
        OTHER + "removed {\n  from = random_id.db\n  lifecycle { destroy = false }\n}\n",
        DATABASE.replace('"db"', '"new"') + "moved {\n  from = random_id.db\n  to = random_id.new\n}\n",
    ],
)
def test_what_deletes_no_protected_object_goes_ahead(site, code):
    site.write(code)
    assert "Warning: The apply will be stopped" not in site("plan").out
    site("apply -auto-approve")


def test_plan_warns_and_nobody_is_asked_in_vain(site):
    site.write(OTHER)
    assert f"The apply will be stopped. {STOPPED}" in site("plan -detailed-exitcode", code=2).out
    refused = site("apply", code=1, stdin="yes\n")
    assert STOPPED in refused.err and "Enter a value" not in refused.out


def test_a_deposed_object_is_protected(site):
    file = site.path / "terraform.tfstate"
    state = json.loads(file.read_text())
    instances = next(each for each in state["resources"] if each["type"] == "random_id")["instances"]
    instances.append(instances[0] | {"deposed": "00000001"})
    file.write_text(json.dumps(state))
    assert "random_id.db (deposed object 00000001)" in site("apply -auto-approve", code=1).err


def test_a_key_allows_one_instance_and_a_module_all_of_its_own(folder):
    folder.write(PROTECT, "trueup.hcl")
    folder.write(
        'resource "random_id" "db" {\n  for_each = toset(["a", "b"])\n  byte_length = 8\n}\n', "m/main.tf"
    )
    folder.write('module "m" { source = "./m" }\n')
    folder("init")
    folder("apply -auto-approve")
    refused = folder("""destroy -auto-approve '-allow-destroy=module.m.random_id.db["a"]'""", code=1).err
    assert """-allow-destroy='module.m.random_id.db["b"]'""" in refused and '["a"]' not in refused
    folder("destroy -auto-approve -allow-destroy=module.m")


def test_a_move_to_another_type_is_no_way_round(folder):
    folder.write('protect { types = ["null_resource"] }\n', "trueup.hcl")
    folder.write('resource "null_resource" "db" {}\n')
    folder("apply -auto-approve")
    move = "moved {\n  from = null_resource.db\n  to = terraform_data.db\n}\n"
    folder.write(move + 'resource "terraform_data" "db" {}\n')
    assert "A move ends an object's protection" in folder("plan").out
    assert STOPPED in folder("apply -auto-approve -replace=terraform_data.db", code=1).err


@pytest.mark.parametrize(("planned", "applied"), [(PROTECT, ""), ("", PROTECT)])
def test_a_saved_plan_is_held_to_the_settings_of_both_days(site, planned, applied):
    site.write(planned, "trueup.hcl")
    site("plan -destroy -out=saved")
    site.write(applied, "trueup.hcl")
    assert STOPPED in site("apply saved", code=1).err
    site("apply -allow-destroy=random_id.db saved")
    assert site.addresses() == []


def test_python_callers_are_stopped_too(site):
    project = trueup.Project(site.path, env=site.env)
    plan = project.plan(destroy=True)
    with pytest.raises(trueup.TrueupError, match=STOPPED):
        project.apply(plan)
    trueup.Project(site.path, env=site.env, allow_destroy=["random_id.db"]).apply(plan)
    assert site.addresses() == []


def test_a_test_cleans_up_its_own_objects(site):
    site.write('protect {\n  types = ["random_id"]\n  workspaces = ["default"]\n}\n', "trueup.hcl")
    site.write('run "creates" {}\n', "a.tftest.hcl")
    assert "1 passed" in site("test").out


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('protect { types = ["random_idd"] }', 'Did you mean "random_id"?'),
        ('protect { types = ["randon_id"] }', STOPPED),
        ('protect { types = ["random_*"] }', "is not a resource type"),
        ('protect { types = ["random_id.db"] }', "is not a resource type"),
        ('protect { workspaces = ["def*"] }', "is not the name of one workspace"),
        ('protect { type = ["random_id"] }', 'Did you mean "types"?'),
        ('protects { types = ["random_id"] }', 'Did you mean "protect"?'),
    ],
)
def test_a_slip_in_the_settings_stops_the_delete(site, settings, message):
    site.write(settings, "trueup.hcl")
    assert message in " ".join(site("destroy -auto-approve", code=1).err.split())


def test_a_misspelt_type_is_reported_before_anything_depends_on_it(site):
    site.write('protect { types = ["random_idd"] }', "trueup.hcl")
    assert "Unknown protected type" in site("plan -detailed-exitcode").out


def test_types_that_other_roots_use_stop_nothing(site):
    site.write('protect { types = ["aws_db_instance", "random_pet", "random_future"] }', "trueup.hcl")
    said = site("destroy -auto-approve").out
    assert '"random_future"' in said and "aws_db_instance" not in said and '"random_pet",' not in said
