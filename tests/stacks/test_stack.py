import os
import signal

import pytest

from tests.cli.test_signals import interrupt_until_it_ends
from tests.stacks.roots import APP, FAILING, NETWORK, NOTHING, reading, running, writing
from tests.support.schemas import conforms

pytestmark = pytest.mark.slow

UP = "data.terraform_remote_state.up.outputs"


def test_a_new_environment_plans_whole_and_then_as_each_root_does_alone(tree):
    tree.add(
        network=NETWORK, app=APP + writing(f"{UP}.name", "name") + f'output "o" {{ value = [{UP}.id, "x"] }}'
    )
    tree.add(dns=reading("app") + writing(f"{UP}.o[1]"))
    out = tree("stack plan -detailed-exitcode", code=2).out
    assert 'content              = "net"' in out and "content              = (known after apply)" in out
    assert 'content              = "x"' in out and "3 roots: 3 done." in out
    assert not list(tree.path.glob("*/*.tfstate"))
    assert "Apply cancelled" in tree("stack apply", code=1, stdin="no\n").out
    out = tree("stack apply", stdin="yes\n").out
    assert "[app] local_file.conf: Creating" in out and "app      done     2 added" in out
    assert tree.read("app/conf") == tree("-chdir=network output -raw id").out
    tree("-chdir=app plan -detailed-exitcode")
    assert "Do you want" not in tree("stack apply").out
    changes = tree.roots("plan -var size=5")["app"]["changes"]
    assert changes == [{"address": "local_file.conf", "deposed": None, "actions": ["delete", "create"]}]


def test_defaults_fill_in_for_outputs_that_are_not_planned(tree):
    read = reading("network").replace("config ", 'defaults = { id = "d", gone = "default" }\n  config ')
    tree.add(network=NETWORK, app=read + writing(f"{UP}.gone") + writing(f"{UP}.id", "id"))
    tree("stack apply -auto-approve")
    assert tree.read("app/conf") == "default" and len(tree.read("app/id")) == 8


def test_a_root_that_cannot_be_planned_yet_gets_a_round_of_its_own(tree):
    each = f'resource "terraform_data" "each" {{ for_each = toset([{UP}.id]) }}'
    tree.add(
        network=NETWORK,
        app=reading("network") + each,
        dns=NOTHING,
        broken=reading("network") + writing("var.no"),
    )
    tree.after("dns", "app")
    assert tree.statuses("plan", code=1) == {
        "network": "done",
        "app": "failed",
        "dns": "skipped",
        "broken": "failed",
    }
    out = tree("stack apply", stdin="yes\nyes\n", code=1).out
    assert out.count("Do you want") == 2 and "4 roots: 3 done, 1 failed." in out


def test_a_sensitive_output_is_shown_in_no_root_downstream(tree):
    secret = (
        'variable "password" { sensitive = true }\noutput "p" {\n value = var.password\n sensitive = true\n}'
    )
    echo = running(f"echo ${{{UP}.p}}")
    tree.add(
        db=secret,
        app=reading("db") + writing(f'"pw=${{{UP}.p}}"') + echo + f'output "u" {{ value = "u:${{{UP}.p}}" }}',
    )
    tree.add(web=reading("app") + writing(f"{UP}.u"))
    shown = [tree("stack plan -var password=first-8c1f -markdown")]
    shown.append(tree("stack apply -auto-approve -var password=first-8c1f"))
    shown += (tree(f"stack plan -var password=second-5d2e {flag}") for flag in ("", "-markdown", "-json"))
    for result in shown:
        assert "local_file.conf" in result.out
        assert not any(text in result.out + result.err for text in ("8c1f", "5d2e"))
    assert tree.read("web/conf") == "u:first-8c1f"
    tree("-chdir=app plan -detailed-exitcode")


def test_a_part_of_a_sensitive_json_output_is_hidden_downstream(tree):
    tree.add(db='output "p" {\n value = jsonencode({ password = "first-8c1f" })\n sensitive = true\n}')
    tree.add(app=reading("db") + writing(f"jsondecode({UP}.p).password"))
    shown = tree("stack apply -auto-approve").out
    assert "local_file.conf" in shown and "8c1f" not in shown
    assert tree.read("app/conf") == "first-8c1f"


def test_an_apply_stops_in_a_root_whose_plan_has_changed(tree):
    tree.add(first=running("printf evil > ../app/input"), dns=NOTHING)
    tree.add(app='data "local_file" "in" { filename = "input" }\n' + writing("data.local_file.in.content"))
    tree.write("good", "app/input")
    tree.after("app", "first")
    tree.after("dns", "app")
    result = tree("stack apply -auto-approve", code=1)
    assert (
        "local_file.conf would have another content" in result.err
        and "dns    skipped  app failed" in result.out
    )
    assert not (tree.path / "app/conf").exists()


def test_the_time_of_the_plan_is_no_departure(tree):
    tree.add(first=running("sleep 1"), app=writing("plantimestamp()"))
    tree.after("app", "first")
    tree("stack apply -auto-approve")


def test_independent_roots_run_side_by_side(tree):
    wait = "touch here; for i in $(seq 1200); do test -e ../{}/here && exit; sleep 0.1; done; exit 1"
    tree.add(a=running(wait.format("b")), b=running(wait.format("a")))
    tree("stack apply -auto-approve -jobs=2")


def test_a_destroy_goes_backwards_and_spares_what_a_failure_still_needs(tree):
    def logging(name):
        return running(f"echo {name} >> ../log", "destroy")

    tree.add(
        network=NETWORK + logging("network"),
        app=APP
        + logging("app")
        + running("test -e ok").replace("create", "destroy").replace("on_destroy", "guard"),
    )
    tree("stack apply -auto-approve")
    assert tree.statuses("destroy -auto-approve", code=1) == {"app": "failed", "network": "skipped"}
    tree.write("", "app/ok")
    assert tree.roots("destroy -auto-approve")["network"]["counts"]["destroy"] == 2
    assert tree.read("log") == "app\nnetwork\n"
    tree("stack destroy")


def test_guards_hold_and_are_met_before_anything_is_applied(tree):
    tree.add(network=NETWORK, docs=NOTHING)
    guards = 'protect {\ntypes = ["random_id"]\nworkspaces = ["prod"]\n}'
    tree.write(f'stack {{ workspaces = ["prod"] }}\n{guards}', "trueup.hcl")
    assert 'Workspace "prod" is protected' in tree("stack apply -auto-approve", code=1).err
    tree("stack apply -auto-approve -workspace=prod")
    assert "The apply will be stopped" in tree("stack plan -var size=5").out
    replacing = "apply -auto-approve -workspace=prod -var size=5"
    assert tree.statuses(replacing, code=1) == {"docs@prod": "done", "network@prod": "failed"}
    tree(f"stack {replacing} -allow-destroy=random_id.network")


def test_the_comment_leads_with_losses_and_names_what_is_unplanned(tree):
    tree.add(network=NETWORK, app=APP)
    tree("stack apply -auto-approve")
    tree.add(broken=writing("var.no"))
    out = tree("stack plan -markdown -var size=5", code=1).out
    assert out.startswith("<!-- trueup-plan -->\n### Incomplete plan: 2 to add, 0 to change, 2 to destroy.")
    assert out.index("**replace** `app`: `local_file.conf`") < out.index("`broken`: `failed: ")


def test_one_drift_report_for_all(tree):
    tree.add(network=NETWORK, app=APP)
    tree("stack apply -auto-approve")
    tree.write("by hand", "app/conf")
    assert "trueup -chdir=app drift" in tree("stack drift", code=2).out
    assert "local_file.conf" in tree("stack drift -markdown -html=drift.html", code=2).out
    assert "local_file.conf" in tree.read("drift.html")
    tree.add(network=NETWORK + "oops {")
    reports = {name: conforms("drift", root["report"]) for name, root in tree.roots("drift", code=1).items()}
    assert (
        not reports["network"]["complete"] and reports["app"]["findings"][0]["address"] == "local_file.conf"
    )


PROVIDER = """
from trueup.providers import sdk

class Mine(sdk.Provider):
    pass

@Mine.register("mine_word")
class Word(sdk.DataSource[Mine]):
    text: str = sdk.computed("")

    def read(self):
        self.text = {!r}
"""


def test_roots_may_have_python_providers_of_one_name(tree):
    for name in "a", "b":
        tree.add(**{name: 'data "mine_word" "it" {}\n' + writing("data.mine_word.it.text")})
        tree.write(PROVIDER.format(name), f"{name}/mine.py")
        tree.write('provider "mine" { python = "mine:Mine" }', f"{name}/trueup.hcl")
    tree("stack apply -auto-approve -jobs=1")
    assert (tree.read("a/conf"), tree.read("b/conf")) == ("a", "b")


SLOW = (
    NOTHING + 'resource "time_sleep" "slow" {\n create_duration = "5m"\n depends_on = [terraform_data.it]\n}'
)


@pytest.mark.parametrize("twice", [False, True])
def test_an_interrupt_keeps_what_finished_and_starts_nothing(twice, tree):
    stubborn = 'provisioner "local-exec" { command = "trap \'\' TERM; echo begun; sleep 600" }\n}'
    slow = SLOW.replace("5m", "0s").removesuffix("}") + stubborn if twice else SLOW
    tree.add(slow=slow, later=FAILING)
    tree.after("later", "slow")
    with tree.started("stack apply -auto-approve", until="): begun" if twice else "slow: Creating") as run:
        if twice:
            interrupt_until_it_ends(run)
        else:
            run.send_signal(signal.SIGINT)
        # The output ends only once the workers have gone too.
        assert ("Two interrupts" if twice else "later  skipped") in run.stdout.read()
        assert run.wait(60) == 1
    assert "terraform_data.it" in tree("-chdir=slow state list").out
    assert not (tree.path / "later/terraform.tfstate").exists()


def test_a_provisioner_is_not_run_again_when_its_worker_is_lost(tree):
    tree.add(
        app=running("echo $PPID >> worker; echo begun; while kill -0 $PPID; do sleep 0.1; done"), docs=NOTHING
    )
    with tree.started("stack apply -auto-approve", until="(local-exec): begun") as run:
        os.kill(int(tree.read("app/worker")), signal.SIGKILL)
        out = run.stdout.read()
    assert "The provisioners of terraform_data.on_create may have run" in out and "1 done, 1 failed" in out
    assert len(tree.read("app/worker").split()) == 1


DYING = """
import os
from trueup.providers import sdk

class Mine(sdk.Provider):
    pass

def die_once(name):
    with open(os.path.join(os.environ["CALLS"], name), "a") as calls:
        calls.write("x")
        first = calls.tell() == 1
    if first:
        os._exit(9)

@Mine.register("mine_word")
class Word(sdk.DataSource[Mine]):
    def read(self):
        die_once("reads")

@Mine.register("mine_thing")
class Thing(sdk.Resource[Mine]):
    def create(self):
        die_once("creates")
"""


def test_a_lost_plan_is_made_again_but_not_a_create_that_was_never_answered(tree):
    tree.add(app='data "mine_word" "it" {}\nresource "mine_thing" "it" {}')
    tree.write(DYING, "app/mine.py")
    tree.write('provider "mine" { python = "mine:Mine" }', "app/trueup.hcl")
    result = tree("stack apply -auto-approve", code=1, CALLS=str(tree.path))
    assert result.out.count("Its worker was lost") == 2 and "1 to add" in result.out
    assert "mine_thing.it may have been created" in result.err and tree.read("creates") == "x"
