import asyncio
import os
import re
import subprocess

import pytest

from tests.drift.boxes import BOXES, applied
from tests.drift.world import World
from trueup.base.workdir import Workdir
from trueup.drift.survey import SurveyOptions
from trueup.drift.watch import watcher
from trueup.run.root import Root

pytestmark = pytest.mark.slow

PLAIN_GIT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


@pytest.fixture
def git(folder):
    """A repository, with the root in a folder of it."""
    top, folder.path = folder.path, folder.path / "envs" / "my prod"
    folder.path.mkdir(parents=True)
    folder.env |= PLAIN_GIT

    def run(*words):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *words]
        return subprocess.check_output(command, cwd=top, env=folder.env, text=True)

    run("init", "-q", "-b", "main")
    (top / ".gitignore").write_text(".*\n*.tfstate*\n__pycache__\n")
    return run


def commit(git):
    git("add", ".")
    git("commit", "-qm", "Start")


def test_a_revert_by_rule_never_deletes_or_replaces(folder, hook, watch):
    world = applied(folder, alert="*.note", revert="sky_box.*")
    for place, value in {"a.zone": "west", "b.size": 7, "b.note": "mine"}.items():
        world.change(place, value)
    world.calls()
    watch(2)
    assert hook.news()[3:] == ["refused sky_box.a.zone", "reverted sky_box.b.size"]
    watch(2)
    assert hook.news() == []
    assert [call for call in world.calls() if not call.startswith("read")] == ["update b"]
    assert (world.live("a")["zone"], world.live("b")["size"], world.live("b")["note"]) == ("west", 2, "mine")


def test_a_reverted_change_is_told_even_if_the_post_fails(folder, hook, watch):
    applied(folder, revert="*").change("b")
    hook.statuses = [500]
    assert "No drift." in watch(1).out
    watch(0)
    assert hook.news() == ["appeared sky_box.b", "reverted sky_box.b"]


def test_a_failed_revert_is_told_once_and_tried_again(folder, hook, watch):
    world = applied(folder, ignore="*.note", revert="*")
    world.change("b.size", 7)
    world.change("b.note", "frozen")
    assert "Frozen" in watch(1).err
    watch(1)
    assert hook.news() == ["appeared sky_box.b.size", "refused sky_box.b.size"]
    world.change("b.note", None)
    watch(0)
    assert hook.news() == ["reverted sky_box.b.size"]


def test_a_conflict_or_an_incomplete_check_is_left_to_a_person(folder, watch):
    world = applied(folder, revert="*")
    world.change("b.size", 7)
    world.change("a.denied", True)
    watch(1)
    world.change("a.denied")
    folder.write(BOXES.replace("size = 2", "size = 3"))
    assert "a person must choose" in watch(2).out
    assert world.live("b")["size"] == 7


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_an_adopt_by_rule_goes_to_a_branch_and_disturbs_nothing(folder, git, hook, watch, ending):
    git("config", "core.autocrlf", "input")
    world = applied(folder, BOXES.replace("\n", ending), adopt="*.tags")
    commit(git)
    folder.write("staged", "staged.txt")
    git("add", ".")
    folder.write("unfinished", "staged.txt")
    world.change(("a", "tags", "@everyone fixes #1"), "yes")

    def surroundings():
        state = (folder.path / "terraform.tfstate").read_bytes()
        return git("status", "--porcelain=2", "--branch"), world.files(), state

    before = surroundings()
    watch(2)
    watch(2)
    assert [event.split()[0] for event in hook.news()] == ["appeared", "adopted"]
    assert surroundings() == before
    (branch,) = git("branch", "--list", "trueup/*").split()
    assert hook.bodies[0]["findings"][1]["event"]["detail"] == branch
    assert git("diff", "--numstat", "main", branch) == "1\t1\tenvs/my prod/main.tf\n"
    assert "everyone" not in git("log", branch)
    git("commit", "-qam", "Finish")
    git("merge", "-q", "--no-edit", branch)
    watch(0)
    assert [event.split()[0] for event in hook.news()] == ["cleared"]


@pytest.mark.parametrize("reason", ["has uncommitted changes", "is not committed to git"])
def test_nothing_but_the_edit_is_ever_committed(folder, git, hook, watch, reason):
    world = applied(folder, adopt="*")
    if reason.startswith("is not"):
        folder.write("main.tf\n", ".gitignore")
    commit(git)
    folder.write(f"{BOXES}# the password is hunter2\n")
    world.change("b.size", 7)
    watch(1)
    assert hook.news()[1:] == ["refused sky_box.b.size"] and reason in hook.bodies[0]["text"]
    assert git("branch", "--list", "trueup/*") == ""


def test_an_apply_that_runs_meanwhile_is_not_drift(tmp_path, monkeypatch):
    world, real = World(tmp_path), watcher.check_drift
    world.start(BOXES)

    async def overtaken(session, options):
        monkeypatch.setattr(watcher, "check_drift", real)
        world.write(BOXES.replace("size = 2", "size = 3"))
        await asyncio.to_thread(world.apply)
        survey = await real(session, options)
        assert survey.drift
        return survey

    monkeypatch.setattr(watcher, "check_drift", overtaken)
    options = watcher.WatchOptions(SurveyOptions(), "app")
    root = Root(Workdir(tmp_path, world.env, tmp_path))
    check = asyncio.run(watcher.Watcher(lambda: root, options, asyncio.Event(), pytest.fail).check())
    assert check.document["complete"] and check.events == []


def test_the_branch_is_updated_until_a_person_works_on_it(folder, git, hook, watch, tmp_path_factory):
    world, texts = applied(folder, adopt="*"), tmp_path_factory.mktemp("descriptions")
    commit(git)
    world.change("b.size", 7)
    watch(2)
    (branch,) = git("branch", "--list", "trueup/*").split()
    assert branch.startswith("trueup/adopt-envs-my-prod-")
    first = git("rev-parse", branch)
    git("commit", "-q", "--allow-empty", "-m", "Something else")
    watch(2)
    assert git("rev-parse", branch) == first

    world.change(("a", "tags", "@everyone fixes #1"), "```\n/merge <b>")
    watch(2, f"-descriptions={texts}")
    assert git("branch", "--list", "trueup/*").split() == [branch]
    assert git("rev-list", "--count", f"main..{branch}") == "1\n"
    assert all(part in git("diff", "main", branch) for part in ("size = 7", "@everyone"))
    text = (texts / f"{branch.partition('/')[2]}.md").read_text()
    assert "`sky_box.b.size`: changed from `2` to `7`" in text and "What was proved" in text
    prose = re.sub(r"(?s)(`+).*?(?<!`)\1(?!`)", "", text)
    assert "#1" not in text and "\n/" not in text and not {"@", "<"} & set(prose)

    theirs = git("commit-tree", f"{branch}^{{tree}}", "-p", branch, "-m", "Review").strip()
    git("branch", "-f", branch, theirs)
    hook.news()
    world.change("a.size", 9)
    watch(2)
    assert hook.news() == ["appeared sky_box.a.size", "refused sky_box.a.size"]
    assert git("rev-parse", branch).strip() == theirs


def test_a_branch_goes_when_its_drift_does(folder, git, watch):
    world = applied(folder, adopt="*")
    commit(git)
    world.change("b.size", 7)
    watch(2)
    assert git("branch", "--list", "trueup/*")
    world.change("b.size", 2)
    watch(0)
    assert not git("branch", "--list", "trueup/*")
