import asyncio
import os

import pytest

import trueup
from trueup.base.workdir import Workdir
from trueup.engine.changes import PlanOptions
from trueup.engine.trial import Memory, Terms
from trueup.run.root import Root
from trueup.run.session import open_session
from trueup.values.value import string

SITE = """
variable "size" { type = number }
resource "local_file" "page" {
  filename = "page.txt"
  content  = "size ${var.size}"
}
resource "terraform_data" "key" { input = sensitive("plum") }
output "size" { value = var.size }
output "key" {
  value     = "plum"
  sensitive = true
}
"""


def project(folder, text=SITE, **options):
    folder.write(text)
    return trueup.Project(folder.path, env=folder.env, **{"variables": {"size": 1.5}, **options})


def test_plan_inspect_and_apply_leave_the_process_alone(folder, capfd):
    before, events = (os.getcwd(), dict(os.environ)), []
    site = project(folder, on_event=events.append)
    site.init()
    plan = site.plan()
    page, key = plan.changes
    assert (page.address, page.action, page.before) == ("local_file.page", "create", None)
    assert (page.after["content"], page.after["id"]) == ("size 1.5", trueup.UNKNOWN)
    assert key.after["input"] is trueup.SENSITIVE and key.reveal()[1]["input"] == "plum"
    assert site.apply(plan) == {"size": 1.5, "key": trueup.SENSITIVE}
    assert site.outputs(reveal=True)["key"] == "plum"
    assert [event.kind for event in events if event.address == "local_file.page"] == ["started", "finished"]
    assert "plum" not in repr([plan, plan.changes, plan.outputs, events])
    assert (os.getcwd(), dict(os.environ)) == before and capfd.readouterr() == ("", "")


def test_drift_and_a_stale_plan(folder):
    site = project(folder)
    first = site.plan()
    site.apply(first)
    assert not site.plan().has_changes
    (folder.path / "page.txt").unlink()
    assert [(change.address, change.action) for change in site.plan().drift] == [
        ("local_file.page", "delete")
    ]
    with pytest.raises(trueup.TrueupError, match="stale"):
        site.apply(first)


def test_drift_as_objects(folder):
    secret = 'resource "local_sensitive_file" "key" {\n  filename = "key.txt"\n  content = "plum"\n}\n'
    site = project(folder, SITE + secret)
    site.apply(site.plan())
    assert site.drift() == ()
    (folder.path / "page.txt").write_text("by hand")
    (folder.path / "key.txt").write_text("quince")
    page, key = findings = asyncio.run(site.drift_async())
    assert (page.selector, page.kind, page.is_drift) == ("local_file.page.content", "changed", True)
    assert (page.code, page.state, page.live) == ("size 1.5", "size 1.5", "by hand")
    assert (page.file, page.line) == ("main.tf", 5)
    assert key.live is trueup.SENSITIVE and key.reveal() == ("plum", "plum", "quince")
    assert "plum" not in repr(findings) and "quince" not in repr(findings)
    assert site.drift(targets=["local_file.page"]) == (page,)


@pytest.mark.slow
def test_the_command_line_applies_a_saved_plan(folder):
    site = project(folder)
    site.save(site.plan(targets=["local_file.page"]), "saved")
    folder("apply saved")
    assert folder.addresses() == ["local_file.page"]


def test_mistakes_raise(folder):
    with pytest.raises(trueup.TrueupError, match='no variable "sise"'):
        project(folder, variables={"sise": 1}).plan()
    with pytest.raises(TypeError, match="target"):
        project(folder).plan(target=["local_file.page"])
    with pytest.raises(ValueError, match="float"):
        project(folder, variables={"size": [float("nan")]})
    with pytest.raises(TypeError, match="var_files takes a list"):
        project(folder, var_files="prod.tfvars")
    with pytest.raises(TypeError, match="backend_config takes a list"):
        project(folder).init(backend_config="prod.tfbackend")


def test_a_plan_warns_that_a_guard_will_stop_its_apply(folder):
    folder.write('protect { types = ["local_file"] }', "trueup.hcl")
    site = project(folder)
    site.apply(site.plan())
    plan = site.plan(destroy=True)
    assert [each.summary for each in plan.warnings] == [
        "The apply will be stopped. Protected objects would be destroyed"
    ]
    with pytest.raises(trueup.TrueupError, match="Protected objects"):
        site.apply(plan)
    project(folder, allow_destroy=["local_file.page"]).apply(plan)
    assert folder.addresses() == []


SLOW = """
resource "terraform_data" "first" {}
resource "time_sleep" "slow" {
  create_duration = "5m"
  depends_on      = [terraform_data.first]
}
"""


def test_a_cancelled_apply_saves_what_finished(folder):
    async def cancel_part_way():
        started = asyncio.Event()
        site = project(
            folder, SLOW, variables={}, on_event=lambda e: e.address == "time_sleep.slow" and started.set()
        )
        applying = asyncio.create_task(site.apply_async(await site.plan_async()))
        await started.wait()
        applying.cancel()
        with pytest.raises(asyncio.CancelledError):
            await applying

    asyncio.run(cancel_part_way())
    assert "terraform_data.first" in folder.addresses()


def test_a_listener_that_raises_loses_nothing(folder):
    def listen(event):
        if event.kind == "finished":
            raise ZeroDivisionError

    site = project(folder, SLOW, variables={}, on_event=listen)
    plan = site.plan()
    with pytest.raises(ZeroDivisionError):
        site.apply(plan)
    assert "terraform_data.first" in folder.addresses()


def test_one_unlocked_session_plans_overlays_with_other_remote_state(folder):
    text = """
data "terraform_remote_state" "up" { backend = "local" }
output "name" { value = "${data.terraform_remote_state.up.outputs.name}-old" }
"""
    folder.write(text)
    root = Root(Workdir(folder.path, folder.env, folder.path))

    async def upstream(config):
        return {"name": string("planned")}

    async def plan_both():
        async with open_session(root, "plan", read_only=True, read_remote_state=upstream) as session:
            assert not (folder.path / ".terraform.tfstate.lock.info").exists()
            edited = root.code.edited({"main.tf": text.replace("old", "new")})
            trial = await session.what_if(edited, session.state, Terms(), Memory())
            return [await session.plan(PlanOptions()), trial.plan]

    assert [plan.outputs["name"].after.data for plan in asyncio.run(plan_both())] == [
        "planned-old",
        "planned-new",
    ]
    assert (folder.path / "main.tf").read_text() == text


def test_minimal_refresh_names_what_it_left_unread(folder):
    site = project(folder)
    site.init()
    site.apply(site.plan())
    (folder.path / "page.txt").unlink()
    plan = site.plan(minimal_refresh=True)
    assert not plan.has_changes and plan.unread == ("local_file.page", "terraform_data.key")
    assert site.plan().unread == ()
    forced = site.plan(minimal_refresh=True, replace=["local_file.page"])
    assert [change.action for change in forced.changes] == ["create"]
    with pytest.raises(trueup.TrueupError, match="Incompatible refresh options"):
        site.plan(minimal_refresh=True, refresh=False)
