"""The scheduled pipelines: their own scripts are run on fresh clones, with a program playing gh and glab."""

import json
import shutil
import subprocess
import sys

import pytest
import yaml

from tests.stacks.roots import writing
from tests.stacks.test_changed import commit, git
from tests.stacks.test_workflows import HOSTILE, WORKFLOWS

pytestmark = pytest.mark.real_parts

RULE = 'drift {\n  rule {\n    match  = "*"\n    action = "adopt"\n  }\n}\n'
FORGE = """
import json, os, subprocess, sys
from pathlib import Path

store, (_, verb, *words) = Path(os.environ["FORGE"]), sys.argv[1:]
requests = json.loads(store.read_text())
flag = lambda *names: next((words[words.index(name) + 1] for name in names if name in words), None)
branch = flag("--head", "--source-branch")
body = flag("--description") or (verb != "list" and Path(flag("--body-file")).read_text())
if verb == "list":
    listed = [
        {"number": n, "state": r["state"], "headRefOid": r["sha"], "isCrossRepository": False}
        if flag("--jq")
        else {"iid": n, "state": {"OPEN": "opened"}.get(r["state"], "closed"), "sha": r["sha"]}
        for n, r in enumerate(requests)
        if r["branch"] == branch
    ]
    subprocess.run(["jq", "-r", flag("--jq") or "."], input=json.dumps(listed), text=True, check=True)
elif verb == "create":
    sha = subprocess.check_output(["git", "rev-parse", branch], text=True).strip()
    requests.append({"branch": branch, "state": "OPEN", "sha": sha, "title": flag("--title"), "body": body})
else:
    requests[int(words[0])]["body"] = body
store.write_text(json.dumps(requests))
"""


def github_script():
    steps = yaml.safe_load((WORKFLOWS / "drift.yml").read_text())["jobs"]["watch"]["steps"]
    scripts = [step["run"] for step in steps if "run" in step and step["name"] != "Install trueup"]
    assert not any("${{" in script for script in scripts)
    return "\n".join(scripts)


def gitlab_script():
    return yaml.safe_load((WORKFLOWS / "drift.gitlab-ci.yml").read_text())["drift"]["script"][0]


@pytest.mark.parametrize("script", [github_script, gitlab_script])
def test_an_environment_has_one_request_for_as_long_as_it_has_drift(tree, tmp_path_factory, script):
    outside = tmp_path_factory.mktemp("outside")
    live, origin, forge, runner = (outside / name for name in ("live", "origin.git", "forge.json", "runner"))
    backend = f'terraform {{\n  backend "local" {{ path = "{outside}/state" }}\n}}\n'
    tree.add(prod=backend + writing('"info"').replace('= "conf"', f'= "{live}"'))
    tree.write(RULE, "trueup.hcl")
    git(tree, "init -b main")
    commit(tree)
    git(tree, f"clone --bare . {origin}")
    tree("stack apply -auto-approve")
    forge.write_text("[]")
    for name in "gh", "glab":
        (outside / name).write_text(f"#!{sys.executable}\n{FORGE}")
        (outside / name).chmod(0o755)
    env = tree.env | {"PATH": f"{outside}:{tree.env['PATH']}", "FORGE": str(forge), "DRIFT_TOKEN": "token"}
    env |= {"RUNNER_TEMP": str(runner / ".temp"), "GITHUB_REF_NAME": "main", "CI_COMMIT_BRANCH": "main"}
    env |= {"CI_PROJECT_URL": str(outside / "origin"), "CI_SERVER_URL": "http://127.0.0.1"}

    def check(text):
        live.write_text(text)
        shutil.rmtree(runner, ignore_errors=True)
        git(tree, f"clone {origin} {runner}")
        (runner / ".temp").mkdir()
        subprocess.run(["bash", "-eo", "pipefail", "-c", script()], cwd=runner, env=env, check=True)
        assert not list(runner.rglob("ran"))
        tips = subprocess.check_output(["git", "for-each-ref", "refs/heads/trueup"], cwd=origin, text=True)
        return json.loads(forge.read_text()), tips.split()[:1]

    (request,), first = check("debug")
    assert request["title"] == "Adopt hand changes in prod" and first == [request["sha"]]
    forge.write_text(json.dumps([request | {"state": "CLOSED"}]))
    assert check("debug") == ([request | {"state": "CLOSED"}], first)
    forge.write_text(json.dumps([request]))
    (request,), second = check(HOSTILE)
    assert HOSTILE in request["body"] and second and second != first
    assert check("info")[1] == []
