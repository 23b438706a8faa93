"""The example pipelines: their own scripts are run, with the forge played by a file or a small server."""

import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import yaml

from tests.stacks.roots import APP, NETWORK, writing
from tests.stacks.test_changed import commit, git

WORKFLOWS = Path(__file__).parents[2] / "examples/workflows"
GITHUB, GITLAB = WORKFLOWS / "pull-request.yml", WORKFLOWS / "merge-request.gitlab-ci.yml"
HOSTILE = "$(touch ran) `touch ran`"


@pytest.fixture
def request_(tree):
    """A branch that adds two roots."""
    tree.add(untouched=writing('"x"'))
    git(tree, "init -b main")
    commit(tree)
    git(tree, "switch -c work")
    tree.add(network=NETWORK, app=APP + writing(f'"{HOSTILE}"', "note"))
    commit(tree)
    tree.env["PLAN_KEY"] = "a long random text"
    return tree


def bash(tree, script, **env):
    command = ["bash", "-eo", "pipefail", "-c", script]
    return subprocess.run(command, cwd=tree.path, env=tree.env | env, stdin=subprocess.DEVNULL).returncode


def assert_applied_as_planned(tree):
    assert tree.read("app/note") == HOSTILE and len(tree.read("app/conf")) == 8
    assert not (tree.path / "untouched/conf").exists() and not list(tree.path.rglob("ran"))


@pytest.mark.real_parts
def test_the_github_workflow_passes_actionlint():
    subprocess.run(["actionlint", GITHUB], check=True)


@pytest.mark.real_parts
def test_github(request_, tmp_path_factory):
    jobs = yaml.safe_load(GITHUB.read_text())["jobs"].values()
    scripts = {step["name"]: step["run"] for job in jobs for step in job["steps"] if "run" in step}
    assert not any("${{" in script for script in scripts.values())
    temp = tmp_path_factory.mktemp("runner")
    request_.env |= {"RUNNER_TEMP": str(temp), "GITHUB_OUTPUT": str(temp / "output"), "BASE": "main"}
    request_.env |= {"GITHUB_REPOSITORY": "o/r", "NUMBER": "5", "HEAD": "abc"}
    assert bash(request_, scripts["Plan"]) == 0
    (temp / "plan").unlink()
    assert b"trueup" not in (temp / "plan.enc").read_bytes()
    gh = (
        'gh() { if [ "$2" = --silent ]; then echo "$4 $5" >>"$RUNNER_TEMP/calls"; else echo "$FOUND"; fi; }\n'
    )
    for found in "", "77":
        assert bash(request_, gh + scripts["Comment"], FOUND=found) == 0
    assert (
        temp / "calls"
    ).read_text() == "POST repos/o/r/issues/5/comments\nPATCH repos/o/r/issues/comments/77\n"
    assert "3 to add" in (temp / "comment.md").read_text()
    superseded = gh + scripts["Refuse a plan that a later push has replaced"]
    assert [bash(request_, superseded, FOUND=head) for head in ("abc", "def")] == [0, 1]
    assert bash(request_, scripts["Apply"], DIGEST="0" * 64) == 1
    assert (
        bash(request_, scripts["Apply"], DIGEST=(temp / "output").read_text().strip().partition("=")[2]) == 0
    )
    assert_applied_as_planned(request_)


class Notes(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply({"id": 1} if self.path == "/user" else self.server.notes if "page=1" in self.path else [])

    def do_POST(self):
        self.server.notes.append({"id": len(self.server.notes), "author": {"id": 1}})
        self.write(self.server.notes[-1])

    def do_PUT(self):
        self.write(self.server.notes[int(self.path.rpartition("/")[2])])

    def write(self, note):
        note.update(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.reply(note)

    def reply(self, data):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(data).encode())


@pytest.mark.real_parts
def test_gitlab(request_):
    pipeline = yaml.safe_load(GITLAB.read_text())
    (plan,), (apply,) = pipeline["plan"]["script"], pipeline["apply"]["script"]
    head = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=request_.path, text=True).strip()
    imitation = {"id": 0, "author": {"id": 2}, "body": "<!-- trueup-plan --> by someone else"}
    with HTTPServer(("127.0.0.1", 0), Notes) as server:
        server.notes = [dict(imitation)]
        threading.Thread(target=server.serve_forever, daemon=True).start()
        request_.env |= {
            "CI_API_V4_URL": f"http://127.0.0.1:{server.server_port}",
            "CI_PROJECT_ID": "1",
            "CI_MERGE_REQUEST_IID": "5",
            "CI_COMMIT_SHA": head,
            "GITLAB_TOKEN": "token",
            "NO_PROXY": "127.0.0.1",
        }
        codes = [bash(request_, plan, CI_MERGE_REQUEST_DIFF_BASE_SHA=base) for base in ("nowhere", "main")]
        server.shutdown()
    assert codes == [1, 0]
    assert server.notes[0] == imitation and ["3 to add" in note["body"] for note in server.notes] == [
        False,
        True,
    ]
    git(request_, "remote add origin .")
    git(request_, "update-ref refs/merge-requests/5/head main")
    assert bash(request_, apply) == 1
    git(request_, "update-ref refs/merge-requests/5/head work")
    assert bash(request_, apply) == 0
    assert_applied_as_planned(request_)
