"""What `state split` refuses. Each refusal names its cause, and leaves every file as it was."""

import fcntl

import pytest

PAIR = """
resource "terraform_data" "vpc" {}
resource "terraform_data" "web" { input = terraform_data.vpc.id }
"""


def test_a_cycle_is_named(app):
    app.applied("""
resource "terraform_data" "vpc" {}
resource "terraform_data" "web" { input = local.id }
resource "terraform_data" "dns" { depends_on = [terraform_data.web] }
locals { id = terraform_data.vpc.id }
""")
    message = app.refuses("terraform_data.vpc terraform_data.dns")
    assert "cycle" in message
    assert "terraform_data.dns -> terraform_data.web" in message
    assert "terraform_data.web -> local.id -> terraform_data.vpc" in message


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("terraform_data.vcp", 'Did you mean "terraform_data.vpc"?'),
        ("'terraform_data.vpc[0]'", "only a part of terraform_data.vpc"),
        ("module.a.terraform_data.b", "only a part of module.a"),
        ("terraform_data.vpc terraform_data.web", "Nothing would be left"),
        ("-into=. terraform_data.vpc", "this root's folder"),
        ("-into=.. terraform_data.vpc", "this root's folder"),
        ("-into=main.tf terraform_data.vpc", "is a file"),
        ("-into=main.tf/below terraform_data.vpc", "Not a directory"),
        ("-into= terraform_data.vpc", "-into=DIR"),
        ("-backend-config=path=other.tfstate terraform_data.vpc", "no backend block"),
    ],
)
def test_bad_arguments(app, words, expected):
    app.applied(PAIR)
    assert expected in app.refuses(words)


@pytest.mark.parametrize("name", ["main.tf", "other.tf", "terraform.tfvars", ".terraform/x", "motd"])
def test_no_file_is_overwritten_or_taken_in(app, network, name):
    app.write("hello", "motd")
    app.applied(PAIR.replace("{}", '{ input = file("motd") }'))
    network.write("# mine", name)
    assert f"already has {name.partition('/')[0]}" in app.refuses("terraform_data.vpc")


def test_no_state_is_overwritten(app, network):
    app.applied(PAIR)
    network.write(app.read("terraform.tfstate"), "terraform.tfstate")
    assert "never overwrites a state" in app.refuses("terraform_data.vpc")


def test_other_files_in_the_folder_stay(app, network):
    app.applied(PAIR)
    network.write("Read me", "README.md")
    app.split("terraform_data.vpc")
    assert network.read("README.md") == "Read me"


@pytest.mark.parametrize("held", ["app", "network"])
def test_it_needs_both_locks(request, app, network, held):
    app.applied(PAIR)
    network.write("", "terraform.tfstate")
    with open(request.getfixturevalue(held).path / "terraform.tfstate", "r+") as state:
        fcntl.lockf(state, fcntl.LOCK_EX)
        assert "Error acquiring the state lock" in app.split("terraform_data.vpc", 1).err
    assert app.read() == PAIR and not list(network.path.glob("*.tf"))


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        (
            'resource "terraform_data" "x" {\n  lifecycle { replace_triggered_by = [terraform_data.vpc] }\n}',
            "replace_triggered_by crosses",
        ),
        (
            'resource "terraform_data" "moves" { triggers_replace = basename(abspath(path.root)) }',
            "terraform_data.moves: replace, for triggers_replace",
        ),
    ],
)
def test_code_that_would_not_mean_the_same(app, more, expected):
    app.applied(PAIR + more)
    assert expected in app.refuses("terraform_data.vpc" + " terraform_data.moves" * ("moves" in more))


def test_a_pending_change_may_not_cross(app):
    app.applied(PAIR)
    app("taint terraform_data.vpc")
    assert 'Run "trueup apply" first' in app.refuses("terraform_data.vpc")


def test_nothing_applied(app):
    app.write(PAIR)
    app("init")
    assert "Nothing to split" in app.refuses("terraform_data.vpc")


def test_json_is_refused_only_where_it_has_to_change(app, network):
    app.write('{"resource": {"terraform_data": {"j": {"input": "${terraform_data.web.id}"}}}}', "j.tf.json")
    app.applied(PAIR)
    assert "j.tf.json" in app.refuses("terraform_data.j")
    assert "j.tf.json" in app.refuses("terraform_data.vpc terraform_data.web")
    app.split("terraform_data.vpc")
    assert network.is_settled() and app.is_settled()


def test_a_linked_file_is_never_edited(app, network):
    app.write('variable "name" { default = "x" }\n', "../variables.tf")
    app.write('resource "terraform_data" "linked" {}\n', "../linked.tf")
    for name in ("variables.tf", "linked.tf"):
        (app.path / name).symlink_to(f"../{name}")
    app.applied(PAIR.replace("{}", "{ input = var.name }"))
    assert "linked.tf is a link" in app.refuses("terraform_data.linked")
    app.split("terraform_data.vpc")
    assert (app.path / "variables.tf").is_symlink() and "name" in app.read("variables.tf")
    assert network.is_settled() and app.is_settled()


def test_other_workspaces_with_objects_are_named(app):
    app.applied(PAIR)
    app("workspace new staging")
    app("apply -auto-approve")
    app("workspace new empty")
    assert "objects too: staging." in app.refuses("-workspace=default terraform_data.vpc")


BACKEND = 'terraform {\n  backend "local" {}\n}\n'
OBJECTS = 'resource "terraform_data" "db" {}\nresource "terraform_data" "web" {}\n'


def test_an_environment_that_a_backend_file_names_is_spared(app):
    app.write(BACKEND + OBJECTS)
    app.write('path = "../prod/state"', "prod.tfbackend")
    app("init")
    app("apply -auto-approve")
    assert "prod.tfbackend it removes terraform_data.db" in app.refuses("terraform_data.db")
    assert "it removes terraform_data.db" in " ".join(
        app.split("-allow-shared terraform_data.db").out.split()
    )


@pytest.mark.parametrize("pattern", ["{}.tfstate", "../states/{}/app.json"])
def test_a_state_that_only_flags_name_is_spared(app, pattern):
    app.write(BACKEND + OBJECTS)
    for name in ("prod", "dev"):
        app(f"init -reconfigure -backend-config=path={pattern.format(name)}")
        app("apply -auto-approve")
    assert f"{pattern.format('prod')} has objects at the same" in app.refuses("terraform_data.db")
    (app.path / pattern.format("prod")).unlink()
    app.split("terraform_data.db")


@pytest.mark.parametrize("way", ["link", "call"])
def test_another_root_that_reads_the_files_is_spared(app, way):
    (app.path.parent / ".git").mkdir()
    app.applied(OBJECTS)
    app.write(BACKEND, "../prod/backend.tf")
    if way == "link":
        (app.path / "../prod/main.tf").symlink_to("../app/main.tf")
    else:
        app.write('module "app" { source = "../app" }', "../prod/main.tf")
    assert "in prod it removes" in app.refuses("terraform_data.db")


def test_a_protected_workspace_has_to_be_named(app):
    app.applied(PAIR)
    app.write('protect { workspaces = ["default"] }', "trueup.hcl")
    assert "-workspace=default" in app.refuses("terraform_data.vpc")
    app.split("-workspace=default terraform_data.vpc")
