import pytest

from tests.stacks.roots import APP, NETWORK, NOTHING, reading, writing

pytestmark = pytest.mark.slow


def order(tree, flags="", **options):
    return {name: root["after"] for name, root in tree.roots(f"list {flags}", **options).items()}


def test_reads_are_followed_through_variables_modules_and_repetition(tree):
    tree.add(a=NOTHING, b=NOTHING, c=NOTHING, d='terraform {\n backend "local" { path = "../states/d" }\n}')
    tree.write('variable "root" {}\n' + reading("${var.root}"), "modules/reader/main.tf")
    tree.add(
        app="""
        variable "extra" {}
        locals { names = toset(["a", var.extra]) }
        module "reader" {
          for_each = local.names
          source   = "../modules/reader"
          root     = each.key
        }
        data "terraform_remote_state" "d" {
          count   = 1
          backend = "local"
          config  = { path = "${abspath(path.root)}/../link/./d" }
        }
        data "terraform_remote_state" "c" {
          count   = 0
          backend = "local"
          config  = { path = "../c/terraform.tfstate" }
        }
        """
        + reading("app", "own")
        + reading("outside", "outside")
    )
    (tree.path / "link").symlink_to(tree.path / "states")
    assert order(tree, "-var extra=b")["app"] == ["a", "b", "d"]
    assert tree("stack list -var extra=c").out == "a\nc\nd\napp  after a, c, d\nb\n"
    assert 'mean "extra"' in tree("stack list -var extar=c", code=1).err


def test_a_module_with_a_source_from_a_variable_is_no_root(tree):
    tree.add(app='variable "v" { default = "m" }\nmodule "m" { source = "../${var.v}" }', m=NOTHING)
    assert order(tree) == {"app": []}


def test_workspaces_follow_their_namesakes(tree):
    read = reading("network").replace("config ", "workspace = terraform.workspace\n  config ")
    read = read.replace(
        'path = "../network/terraform.tfstate"', 'workspace_dir = "../network/terraform.tfstate.d"'
    )
    tree.add(network='variable "id" {}\noutput "id" { value = var.id }', dns=NOTHING)
    tree.add(
        app=read
        + writing("data.terraform_remote_state.up.outputs.id").replace('= "conf"', "= terraform.workspace")
    )
    tree.write('stack { workspaces = ["dev", "prod"] }', "app/trueup.hcl")
    tree.write(
        'stack {\nworkspaces = ["dev", "prod"]\nvar_files = ["{workspace}.tfvars"]\n}', "network/trueup.hcl"
    )
    tree.after("dns", "app")
    for name in "dev", "prod":
        tree.write(f'id = "net-{name}"', f"network/{name}.tfvars")
    found = order(tree)
    assert found["app@prod"] == ["network@prod"] and found["dns"] == ["app@dev", "app@prod"]
    tree("stack apply -auto-approve")
    assert (tree.read("app/dev"), tree.read("app/prod")) == ("net-dev", "net-prod")
    assert tree("-chdir=app workspace show").out == "default\n"
    assert tree.statuses("plan -workspace=prod", code=1)["dns@prod"] == "failed"


def test_a_state_that_only_a_plan_can_place(tree):
    late = APP.replace("../network", "../${data.local_file.which.content}")
    tree.add(network=NETWORK, app=late + 'data "local_file" "which" { filename = "which" }')
    tree.write("network", "app/which")
    assert "order of this root is not certain" in tree("stack list").err
    assert tree.roots("apply -auto-approve")["app"]["after"] == ["network"]
    assert tree.read("app/conf") == tree("-chdir=network output -raw id").out
    # From now on the state says what was read, so a destroy, which reads nothing, is in order too.
    assert list(tree.roots("destroy -auto-approve")) == ["app", "network"]


def test_a_cycle_is_refused_before_anything_runs(tree):
    tree.add(a=reading("b"), b=NOTHING, c=reading("a"), free=writing('"x"'))
    tree.after("b", "c")
    err = tree("stack apply -auto-approve", code=1).err
    assert "a -> b -> c -> a" in err and "a reads the state of b" in err and "b is set to come after c" in err
    assert not (tree.path / "free/conf").exists()
    for command in "plan", "drift":
        assert "a -> b -> c -> a" in tree(f"stack {command} -markdown", code=1).out


def test_two_roots_with_one_state_are_refused(tree):
    tree.add(a=NOTHING, b='terraform {\n backend "local" { path = "../a/./terraform.tfstate" }\n}')
    assert "a and b keep their objects in the same state" in tree("stack plan", code=1).err


def test_a_root_that_does_not_parse_holds_up_only_what_may_depend_on_it(tree):
    tree.add(network=NETWORK, app=APP, docs=NOTHING)
    tree("stack apply -auto-approve")
    tree.add(network=NETWORK + "oops {")
    assert tree.statuses("plan", code=1) == {"network": "failed", "app": "skipped", "docs": "done"}
    tree.add(network=NETWORK, app=APP + "oops {")
    result = tree("stack destroy -auto-approve", code=1)
    assert "app/main.tf line" in result.err
    assert tree("-chdir=network state list").out == "random_id.network\n"


def test_no_roots(tree):
    assert "No roots" in tree("stack plan", code=1).err


def test_of_what_installing_reports_only_the_fetching_is_shown(tree):
    tree.add(**{".shared": NOTHING})
    source = tree.path / ".shared"
    tree.add(app=f'module "far" {{ source = "{source}" }}\nmodule "near" {{ source = "../m" }}', m=NOTHING)
    printed = tree("stack list").err
    assert f"[app] Downloading file://{source} for far..." in printed
    assert "near" not in printed
