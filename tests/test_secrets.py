"""Planted secrets reach no output, record, webhook or edit of any command, unless asked for by name.

Each seed plants secrets of 4 to 40 characters by every route, changes some, and moves them by hand. Then
every command in the table runs in each of its formats, in a copy of that world. `SECRET_SEEDS=20` runs more.
"""

import html
import json
import os
import random
import re
import shutil
import string
import subprocess
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, HTTPServer
from shlex import split

import pytest

from tests.support.folder import Folder
from trueup.cli.table import COMMANDS

pytestmark = pytest.mark.real_parts

UPSTREAM = """
variable "upstream" { sensitive = true }
output "password" {
  value     = var.upstream
  sensitive = true
}
output "region" { value = "plain-region" }
"""
CODE = """
variable "token" {
  type      = string
  sensitive = true
}
variable "unmarked" { type = string }
variable "wrapped" { type = string }
variable "stored" { sensitive = true }
variable "fault" { default = "" }
data "terraform_remote_state" "db" {
  backend = "local"
  config  = { path = "../db/terraform.tfstate" }
}
locals { upstream = data.terraform_remote_state.db.outputs.password }

resource "random_password" "db" {
  length  = 12
  special = false
}
resource "local_file" "given" {
  filename = "given.managed"
  content  = "token=${var.token}"
}
resource "local_sensitive_file" "by_schema" {
  filename = "by_schema.managed"
  content  = var.unmarked
}
resource "terraform_data" "vault" {
  input = { token = var.token, made = random_password.db.result, wrapped = sensitive(var.wrapped) }
  provisioner "local-exec" {
    when    = destroy
    command = "echo $TEXT"

    environment = { TEXT = self.output.wrapped }
  }
}
resource "terraform_data" "store" {
  store { input = { inner = var.stored } }
}
resource "terraform_data" "reader" {
  input = [
    "plain-element", terraform_data.vault.output.wrapped, local.upstream, terraform_data.store.store.output,
  ]
  provisioner "local-exec" {
    command     = "printf '%s' \\"$TEXT\\"; printf '%s' \\"$TEXT\\" | base64"
    environment = { TEXT = local.upstream }
  }
}
resource "local_file" "encoded" {
  filename = "encoded.managed"
  content  = jsonencode({ url = "db:${local.upstream}@host", blob = base64encode(local.upstream) })
}
resource "local_file" "public" {
  for_each = toset(["token", "upstream", "made", "schema", "named", "url", "key", "harmless"])
  filename = "${each.key}.managed"
  content  = "level=warn\\n"
}
resource "local_file" "conf" {
  filename = "conf.managed"
  content  = "level=warn\\n"
}
resource "local_file" "private" {
  filename        = "private.managed"
  content         = "level=warn\\n"
  file_permission = "0600"
}
resource "null_resource" "old" { triggers = { token = var.token } }
output "both" {
  value     = "${var.token} ${random_password.db.result}"
  sensitive = true
}
output "passed_on" { value = local.upstream }
output "region" { value = data.terraform_remote_state.db.outputs.region }
"""
FAULTS = """
locals {
  texts = var.fault == "" ? [] : [var.token, local.upstream, terraform_data.vault.output.wrapped]
  a     = [for text in local.texts : tonumber(text)]
  b     = [for text in local.texts : file(text)]
  c     = [for text in local.texts : { x = "" }[text]]
  d     = [for text in local.texts : cidrhost(text, 1)]
  e     = [for text in local.texts : regex("(${text}", "")]
}
resource "terraform_data" "checked" {
  lifecycle {
    precondition {
      condition     = var.fault == "" || local.upstream == ""
      error_message = "It is ${local.upstream}, and that won't do."
    }
  }
}
resource "time_static" "parsed" {
  count   = length(local.texts)
  rfc3339 = local.texts[count.index]
}
"""
SUITE = """
run "fails" {
  assert {
    condition     = local.upstream == var.token
    error_message = "They differ."
  }
}
"""
SETTINGS = """
policy { command = ["cat"] }
drift {
  rule {
    match  = "local_file.*"
    action = "adopt"
  }
}
"""
PRIVATE_KEY = "-----BEGIN PRIVATE KEY-----\n{}AAAAAAAAAAAAAAAAAAAA\n-----END PRIVATE KEY-----\n"

# What a command needs beyond its format. One that is not here runs bare, and fails the test if it can't.
ARGUMENTS = {
    "apply": ["", "-replace=terraform_data.reader", "saved.plan"],
    "compare": ["-with=tofu"],
    "completion": ["bash"],
    "drift": ["-all"],
    "drift watch": ["-once -webhook=$HOOK"],
    "fmt": ["-write=false -diff"],
    "force-unlock": ["-force none"],
    "graph": ["", "-plan=saved.plan"],
    "impact": ["var.token"],
    "import": ["random_password.db x"],
    "plan": ["", "-destroy", "-refresh-only", "-var fault=yes"],
    "show": ["", "saved.plan", "terraform.tfstate"],
    "stack drift watch": ["-once -webhook=$HOOK"],
    "stack compare": ["-with=tofu"],
    "state diff": ["1"],
    "state mv": ["null_resource.old null_resource.other"],
    "state push": ["terraform.tfstate.backup"],
    "state replace-provider": ["hashicorp/tls hashicorp/http"],
    "state rm": ["null_resource.old"],
    "state rollback": ["1"],
    "state show": ["terraform_data.reader", "terraform_data.store", "data.terraform_remote_state.db"],
    "state split": ["-into=../part local_file.given"],
    "taint": ["null_resource.old"],
    "untaint": ["null_resource.old"],
    "workspace delete": ["other"],
    "workspace new": ["other"],
    "workspace select": ["default"],
}
FORMATS = {"json", "markdown", "sarif", "verbose"}
REPORT_FILES = {"html", "junit-xml", "metrics", "generate-config-out"}
TYPED = {
    "console": "[var.token, local.upstream, terraform_data.vault, terraform_data.reader]\n"
    "terraform_data.store\ntonumber(local.upstream)\n",
    "drift review": "a\n" * 20 + "yes\n",
}
BY_NAME = {("output", "-json"), ("show", "-json"), ("state show", "-json"), ("state pull", "")}
NEED_A_REGISTRY = {"login", "logout", "providers lock", "providers mirror"}
"""These are swept in secrets/test_credentials.py."""
HOLDS_SECRETS = re.compile(r"\.(managed|plan|tfstate)(\.backup)?$|/history-\d+$|/\.git/")
NEEDS_MORE = re.compile(r"prints only JSON|needs a saved plan")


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


def command_lines():
    for name, entry in COMMANDS.items():
        if not (command := entry.load()) or name in NEED_A_REGISTRY:
            continue
        flags = {flag.name for flag in command.flags if flag.help}
        always = [f"-{flag}={flag}.report" for flag in sorted(flags & REPORT_FILES)]
        always += ["-auto-approve"] * ("auto-approve" in flags)
        for form in ["", *(f"-{flag}" for flag in sorted(flags & FORMATS))]:
            if (name, form) not in BY_NAME:
                for arguments in ARGUMENTS.get(name, [""]):
                    yield name, " ".join([name, form, *always, arguments])


def plant(chance):
    """A secret for each route. Each has a core of rare letters, which no output has by chance."""
    routes = "token old_token upstream old_upstream unmarked wrapped named url key private stored old_stored"
    lengths = [4, 4, 5, 40, *(chance.randint(4, 40) for _ in range(8))]
    chance.shuffle(lengths)
    secrets = {}
    for route, length in zip(routes.split(), lengths, strict=True):
        alphabet = chance.choice(["", string.ascii_letters + string.digits, "aZ09-_.", "aZ09\"<&\\ '$é"])
        alphabet = (route not in ("named", "url", "key") and alphabet) or string.ascii_lowercase
        core = "".join(chance.choices("jkqvwxz", k=4))
        secrets[route] = core + "".join(chance.choices(alphabet, k=length - 4)).rstrip()
    return secrets


def spellings(secret):
    """A text that shows any part of a secret in clear is taken to show its start."""
    tail = [html.escape(secret[-12:]), json.dumps(secret[-12:])[1:-1]] if len(secret) > 16 else []
    return [secret[:6] if secret[:6].isalnum() else secret[:4], b64encode(secret.encode()).decode(), *tail]


def texts_under(top):
    files = (path for path in top.rglob("*") if path.is_file() and not HOLDS_SECRETS.search(str(path)))
    return {str(path.relative_to(top)): path.read_text(errors="replace") for path in files}


def git(folder, line):
    names = "-c user.name=test -c user.email=test@localhost"
    return subprocess.check_output(split(f"git {names} {line}"), cwd=folder, text=True, errors="replace")


def build_world(top, trueup, secrets):
    """Two applied roots whose secrets were then changed and moved. Gives the reading root."""
    db, app = Folder(top / "db", trueup), Folder(top / "app", trueup)
    db.write(UPSTREAM)
    for text, name in (CODE, "main.tf"), (FAULTS, "faults.tf"), (SUITE, "main.tftest.hcl"):
        app.write(text, name)
    given = {
        f"TF_VAR_{name}": secrets[name] for name in ("token", "upstream", "unmarked", "wrapped", "stored")
    }
    app.env |= given
    app("init")
    db("apply -auto-approve", TF_VAR_upstream=secrets["old_upstream"])
    app("apply -auto-approve", TF_VAR_token=secrets["old_token"], TF_VAR_stored=secrets["old_stored"])
    app("apply -auto-approve", TF_VAR_stored=secrets["old_stored"])
    db("apply -auto-approve", **given)
    secrets["made"] = app("output -raw both").out.rpartition(" ")[2]

    by_hand = {route: f"see {secrets[route]} here" for route in ("token", "upstream", "made")} | {
        "schema": secrets["unmarked"],
        "named": f"DB_PASSWORD={secrets['named']}",
        "url": f"postgres://app:{secrets['url']}@db.internal/app",
        "key": PRIVATE_KEY.format(secrets["key"]),
        "private": secrets["private"],
        "conf": f"note {secrets['wrapped']}",
        "harmless": "plain-edit",
    }
    for name, line in by_hand.items():
        app.write(f"level=warn\n{line}\n", f"{name}.managed")
    app.write(CODE.replace('"old"', '"new"'))
    app.write(SETTINGS, "trueup.hcl")
    app("plan -out=saved.plan")
    (top / ".gitignore").write_text("*.managed\n*.tfstate*\n*.plan\n.terraform/\n")
    for line in "init -q", "add .", "commit -qm start":
        git(top, line)
    return app


@pytest.mark.parametrize("seed", range(int(os.environ.get("SECRET_SEEDS", "1"))))
def test_no_command_shows_a_secret(tmp_path, warm_trueup, hook, seed):
    url, bodies = hook
    secrets, top = plant(random.Random(seed)), tmp_path / "work"
    app = build_world(top, warm_trueup, secrets)
    shutil.copytree(top, tmp_path / "kept", symlinks=True)
    leaks, said = [], {}
    for name, line in command_lines():
        words, typed = split(line.replace("$HOOK", url)), TYPED.get(name, "").encode()
        done = warm_trueup(words, top if name.startswith("stack") else app.path, app.env, typed)
        printed = (done.stdout + done.stderr).decode()
        assert "failed unexpectedly" not in printed, (line, printed)
        assert NEEDS_MORE.search(printed) or "shows how to use this command" not in printed, (line, printed)
        if "-json" in words and done.stdout and not done.stdout.startswith(b"{\n"):
            assert None not in map(json.loads, done.stdout.splitlines()), line
        places = {"output": printed, "webhook": "".join(bodies), "git": git(top, "log -p --all")}
        for place, text in (places | texts_under(top)).items():
            shown = [route for route in secrets if any(part in text for part in spellings(secrets[route]))]
            leaks += [(line, place, shown)] if shown else []
        said[name] = said.get(name, "") + printed + places["webhook"]
        bodies.clear()
        shutil.rmtree(top)
        shutil.copytree(tmp_path / "kept", top, symlinks=True)
    assert leaks == []

    # The commands got as far as showing values, and hid no more than they had to.
    for name in "drift", "drift watch", "stack drift":
        assert "plain-edit" in said[name]
    for name in "plan", "show", "state show", "console", "stack destroy":
        assert "plain-element" in said[name] and "(sensitive value)" in said[name]
    assert "plain-region" in said["output"] and "Apply complete!" in said["apply"]
    for line in "output -raw both", "output -json", "show -json", "show -show-sensitive", "state pull":
        assert secrets["made"] in app(line).out
    assert app("output -raw passed_on").out == secrets["old_upstream"]
