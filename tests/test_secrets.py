"""Planted secrets reach no output, log, report or webhook of any command, unless asked for by name."""

import json
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl

import httpx
import pytest

from tests.install.conftest import authority, key, keyring, site, user  # noqa: F401 (fixtures)
from trueup.cli.table import COMMANDS, split_command

GIVEN, TYPED = "given-quince-7731", "typed-medlar-4410"
TOKEN = "token-sorb-9052"

CODE = """
variable "token" {
  type      = string
  sensitive = true
}
variable "fault" { default = "" }
resource "random_password" "db" {
  length  = 20
  special = false
}
resource "local_file" "given" {
  filename = "given.secret"
  content  = "token=${var.token}"
}
resource "local_sensitive_file" "made" {
  filename = "made.secret"
  content  = random_password.db.result
}
resource "terraform_data" "both" {
  input = { token = var.token, password = random_password.db.result }
  provisioner "local-exec" { command = "echo ${var.token} ${random_password.db.result}" }
}
resource "null_resource" "old" { triggers = { token = var.token } }
output "both" {
  value     = "${var.token} ${random_password.db.result}"
  sensitive = true
}
"""
FAULTS = """
locals {
  both = "${var.token} ${random_password.db.result}"
  a    = var.fault == "" ? 0 : tonumber(local.both)
  b    = var.fault == "" ? "" : file(local.both)
  c    = var.fault == "" ? "" : jsondecode(local.both)
  d    = var.fault == "" ? "" : { x = "" }[local.both]
  e    = var.fault == "" ? "" : cidrhost(local.both, 1)
  f    = var.fault == "" ? "" : regex("(${local.both}", "")
}
resource "terraform_data" "checked" {
  lifecycle {
    precondition {
      condition     = var.fault == "" || local.both == ""
      error_message = "It is ${local.both}."
    }
  }
}
resource "time_static" "parsed" {
  count   = var.fault == "" ? 0 : 1
  rfc3339 = local.both
}
"""
SUITE = """
run "fails" {
  assert {
    condition     = random_password.db.result == var.token
    error_message = "They differ."
  }
}
"""
POLICY = """
package main
warn contains sprintf("%v", [change.change.after]) if some change in input.resource_changes
"""

# Each line is the exit code, then the command. Only files named *.report are for people to read.
CREATING = """
0 init
0 init -json
0 get
0 validate
0 validate -json
0 fmt -write=false -diff
0 plan -out=first.plan -timings
0 plan -json
0 show first.plan
0 show -markdown first.plan
0 stack plan -markdown
0 apply first.plan
"""
READING = """
0 show
0 output
0 graph
0 graph -html=graph.report
0 impact var.token
0 impact -json random_password.db
0 lock status -json
0 modules -json
0 providers
0 providers schema -json
0 metadata functions -json
0 version -json
0 completion bash
0 state list
0 state identities -json
0 state show random_password.db
0 state show terraform_data.both
0 state show null_resource.old
0 state history
0 state history -json
2 state secrets
2 state secrets -json
2 lint
2 lint -json
2 lint -sarif
1 plan -var fault=yes
1 plan -var fault=yes -json
1 import random_password.db x
1 force-unlock -force none
0 plan -replace=random_password.db -out=second.plan
0 show -markdown second.plan
0 graph -plan=second.plan -html=planned.report
0 plan -destroy
0 stack list -json
0 stack plan -destroy -json
"""
DRIFTING = """
2 drift -all
2 drift -json
2 drift -markdown
2 drift -html=drift.report
2 stack drift
2 stack drift -json
2 stack drift -markdown
2 stack drift -html=stack.report
2 drift watch -once -webhook=$HOOK -metrics=metrics.report -html=watch.report
1 drift review
1 drift adopt -dry-run
1 drift adopt -dry-run -json
0 plan
0 plan -refresh-only
0 drift revert -dry-run -json
0 drift revert -auto-approve
0 drift ignore -dry-run
"""
CHANGING = """
0 refactor -dry-run -json
0 refactor -auto-approve
0 apply -auto-approve -json -replace=terraform_data.both
0 taint null_resource.new
0 untaint null_resource.new
0 refresh
0 state mv -dry-run null_resource.new null_resource.other
0 state rm -dry-run null_resource.new
0 state rm null_resource.new
0 state diff 1
0 state diff -json 1
0 state rollback -auto-approve 1
0 state recover -discard -auto-approve
0 state replace-provider -auto-approve hashicorp/tls hashicorp/http
0 stack apply -auto-approve
0 state split -into=../part -dry-run random_password.db
0 state split -into=../part -dry-run -json local_file.given
0 workspace new other
0 workspace list
0 workspace show
0 workspace select default
0 workspace delete other
0 destroy -auto-approve -target=terraform_data.both
0 stack destroy -auto-approve
1 test -verbose -junit-xml=junit.report
1 test -json
"""
BY_NAME = [
    "output -raw both",
    "output -json",
    "output -show-sensitive",
    "show -json",
    "show -show-sensitive",
    "state pull",
]
FETCHING = """
0 providers lock
0 providers mirror mirror
0 providers lock -fs-mirror=mirror
0 providers lock -net-mirror=https://me:$GIVEN@$HOST/mirror/
1 providers lock -net-mirror=https://me:$GIVEN@$HOST/nowhere/
1 providers lock -net-mirror=http://me:$GIVEN@$HOST/mirror/
1 providers lock -platform=plan9_arm
0 init
"""
REFUSED = """
1 providers lock
1 providers mirror mirror
"""
RUN_APART = {"console", "state push", "query", "state pull", "login", "logout"}


@pytest.fixture
def hook():
    bodies = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/", bodies
        server.shutdown()


def steps(script):
    return [(int(line[0]), line[2:]) for line in script.strip().splitlines()]


def test_every_command_is_swept():
    lines = [line for each in (CREATING, READING, DRIFTING, CHANGING, FETCHING) for _, line in steps(each)]
    swept = {split_command(line.split())[0] for line in lines} | RUN_APART
    assert {name for name, entry in COMMANDS.items() if entry.place} <= swept


def test_no_command_shows_a_secret(folder, hook):
    url, bodies = hook
    folder.path /= "root"
    folder.env |= {"TF_VAR_token": GIVEN, "TF_LOG": "trace", "TF_LOG_PATH": str(folder.path / "log.report")}
    folder.write(CODE)
    folder.write(FAULTS, "faults.tf")
    folder.write(SUITE, "tests/main.tftest.hcl")
    folder.write(POLICY, "policy/main.rego")
    folder.write('policy { paths = ["policy"] }\n', "trueup.hcl")
    said = []

    def run(script, **options):
        for code, line in steps(script):
            done = folder(line.replace("$HOOK", url), code=code, **options)
            said.append((line, done.out + done.err))

    run(CREATING)
    made = (folder.path / "made.secret").read_text()
    run(READING)
    run("0 console", stdin="[var.token, random_password.db, terraform_data.both, null_resource.old]\n")
    run("1 console", stdin="tonumber(var.token)\n")
    run("1 query")
    for line in BY_NAME:
        shown = folder(line).out
        assert GIVEN in shown and made in shown
    run("1 state push -", stdin=shown[:-30])
    run("1 state push -", stdin=json.dumps(json.loads(shown) | {"lineage": "other"}))
    for name in "given.secret", "made.secret":
        folder.write(TYPED, name)
    run(DRIFTING)
    folder.write(CODE.replace('"old"', '"new"'))
    run(CHANGING)

    reports = [*folder.path.glob("*.report"), *folder.path.glob("*.tf")]
    assert bodies and len(reports) >= 10
    said += [(file.name, file.read_text()) for file in reports] + [("webhook", body) for body in bodies]
    leaks = [(place, secret) for place, text in said for secret in (GIVEN, made, TYPED) if secret in text]
    assert leaks == []


@pytest.fixture
def visitor(folder, user, site):  # noqa: F811
    """Runs scripts as a user of the site. No secret may be in their output, or in a file that they wrote."""
    folder.path, folder.env = user.root, user.env | {"TF_VAR_token": GIVEN, "TF_LOG": "trace"}
    folder.env["TF_PROVIDER_DOWNLOAD_RETRY"] = "0"

    def run(script, **options):
        for code, line in steps(script):
            done = folder(line.replace("$HOST", site.host).replace("$GIVEN", GIVEN), code=code, **options)
            files = {path: path.read_text("latin-1") for path in user.root.rglob("*") if path.is_file()}
            places = {line: done.out + done.err} | files
            assert [place for place, text in places.items() if GIVEN in text or TOKEN in text] == []

    return run


def test_fetching_shows_no_token_password_or_signed_address(folder, visitor, user, site, key):  # noqa: F811
    user.configure(f'credentials "{site.host}" {{ token = "{TOKEN}" }}')
    user.require(f"{site.host}/acme/dns")
    folder.write('variable "token" { sensitive = true }\nprovider "dns" { token = var.token }\n')
    release = site.publish("acme/dns", "1.0.0", key)
    archive = release["download_url"]
    for name in "download_url", "shasums_url", "shasums_signature_url":
        release[name] += f"?signature={TOKEN}"
    offered = {"archives": {f"{release['os']}_{release['arch']}": {"url": release["download_url"]}}}
    site.pages[f"/mirror/{site.host}/acme/dns/1.0.0.json"] = offered
    visitor(FETCHING)
    assert site.asked("/versions")[0].headers["Authorization"] == f"Bearer {TOKEN}"

    echo = f"You sent {TOKEN}".encode()
    for page in (403, {}, echo), (302, {"Location": f"/gone?signature={TOKEN}"}, b""), echo:
        site.pages[archive] = page
        visitor(REFUSED)
    for page in (401, {}, echo), echo:
        site.pages["/.well-known/terraform.json"] = page
        visitor(REFUSED)
    for token in f"{TOKEN}\nX: y", f"{TOKEN}é":
        user.configure(f'credentials "{site.host}" {{ token = {json.dumps(token)} }}')
        visitor(REFUSED)
    user.configure(f'credentials "{site.host}" {{ token = {TOKEN} }}')
    visitor(REFUSED)
    user.configure("")
    folder.write('module "named" { source = "./${var.token}" }', "module.tf")
    visitor(REFUSED)


def test_a_pasted_token_is_never_shown(visitor, user, site):  # noqa: F811
    saved = user.home / ".terraform.d/credentials.tfrc.json"
    site.pages["/.well-known/terraform.json"] = {"tfe.v2": "/api/"}
    for status in 401, 500:
        site.pages["/api/account/details"] = (status, {}, TOKEN.encode())
        visitor("1 login $HOST", stdin=f"yes\n{TOKEN}\n")
    site.pages["/api/account/details"] = {}
    visitor("1 login $HOST", stdin=f"{TOKEN}\n")
    visitor("1 login $HOST", stdin=f"yes\n{TOKEN}é\n")
    visitor("0 login $HOST", stdin=f"yes\n{TOKEN}\n")
    text = saved.read_text()
    assert TOKEN in text
    visitor("0 logout $HOST")
    saved.write_text(text.replace(f'{TOKEN}"', TOKEN))
    visitor("1 logout $HOST\n1 login $HOST")


@pytest.mark.parametrize(
    ("code", "page"),
    [(0, {"access_token": TOKEN}), (1, {"token": TOKEN}), (1, (400, {}, GIVEN.encode()))],
    ids=["granted", "misshapen", "refused"],
)
def test_a_granted_token_and_its_code_are_never_shown(user, site, code, page):  # noqa: F811
    login = {"client": "cli", "authz": "/authorize", "token": "/token"}
    site.pages |= {"/.well-known/terraform.json": {"login.v1": login}, "/token": page}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    command, said = [sys.executable, "-m", "trueup", "login", site.host], ""
    with subprocess.Popen(command, cwd=user.root, env=user.env | {"TF_LOG": "trace"}, **pipes) as running:
        print("yes", file=running.stdin, flush=True)
        for line in running.stdout:
            said += line
            if address := re.search(r"/authorize\?(\S+)", line):
                asked = dict(parse_qsl(address[1]))
                answer = {"code": GIVEN, "state": asked["state"]}
                said += httpx.get(asked["redirect_uri"], params=answer, trust_env=False).text
    [request] = site.asked("/token")
    assert running.returncode == code and request.form["code"] == GIVEN
    assert [secret for secret in (TOKEN, GIVEN, request.form["code_verifier"]) if secret in said] == []
