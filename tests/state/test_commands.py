"""The JSON, the prompts and the exit codes of the commands about history, recovery and the lock."""

import json

import pytest

from tests.state.contract import Place
from tests.support.schemas import conforms

CONFIGURATION = """
variable "size" {
  type    = number
  default = 1
}
resource "random_password" "db" { length = 20 }
resource "terraform_data" "pool" {
  count = var.size
  input = var.size
}
"""


@pytest.fixture
def trueup(workdir, warm_trueup):
    def run(line, code=0, stdin=b""):
        # On a slow machine, checkpoints would use up serials.
        env = {**workdir.env, "TF_STATE_PERSIST_INTERVAL": "3600"}
        done = warm_trueup(line.split(), workdir.root, env, stdin)
        assert done.returncode == code, done.stderr
        if "-json" in line and code != 1:
            return conforms("-".join(line.split()[:2]), json.loads(done.stdout))
        return (done.stdout + done.stderr).decode()

    (workdir.root / "main.tf").write_text(CONFIGURATION)
    run("init")
    run("apply -auto-approve")
    return run


def test_history_diff_and_rollback(trueup):
    trueup("apply -auto-approve")
    trueup("apply -auto-approve -var size=2")
    newest, oldest = trueup("state history -json")["versions"]
    assert (oldest["serial"], newest["serial"], newest["command"]) == (1, 2, "apply")
    assert newest["changes"] == {"added": 1, "changed": 1, "removed": 0}
    changed, added = trueup("state diff -json 1 2")["changes"]
    assert changed["attributes"][0] == {"path": "input", "before": 1, "after": 2, "sensitive": False}
    assert (added["address"], added["action"]) == ("terraform_data.pool[1]", "added")
    assert "input: 1 -> 2" in trueup("state diff 1")
    assert "no serial 7" in trueup("state diff 7", 1)
    assert "terraform_data.pool[1]" in trueup("state rollback 1", 1, b"no\n")
    result = trueup("state rollback -json -auto-approve 1")
    assert (result["serial"], result["forgotten"]) == (3, ["terraform_data.pool[1]"])


def test_recover_and_fresh_state(trueup, workdir):
    assert not trueup("state recover -json")["written"]
    (workdir.root / "terraform.tfstate").write_text("")
    assert "state recover" in trueup("plan", 1)
    assert "2 to add" in trueup("plan -fresh-state")
    assert "-auto-approve" in trueup("state recover -json", 1)
    assert "Stored as serial 2" in trueup("state recover", 0, b"yes\n")
    trueup("plan -detailed-exitcode")
    (workdir.root / "terraform.tfstate").write_text("{")
    result = trueup("state recover -json -auto-approve")
    assert (result["problem"], result["from"], result["serial"]) == ("damaged", 2, 3)
    assert trueup("state recover -json -discard -auto-approve")["discarded"]


def test_secrets_that_an_older_state_does_not_mark_are_found_in_the_schema(trueup, workdir):
    path = workdir.root / "terraform.tfstate"
    state = json.loads(path.read_text())
    state["resources"][0]["instances"][0]["sensitive_attributes"] = []
    path.write_text(json.dumps(state))
    assert [secret["path"] for secret in trueup("state secrets -json", 2)["secrets"]] == [
        "bcrypt_hash",
        "result",
    ]


def test_lock_status(trueup, workdir):
    assert trueup("lock status -json")["holder"] is None
    with Place(workdir, "local", {}).run().session("state rm"):
        holder = trueup("lock status -json", 2)["holder"]
        assert (holder["operation"], holder["liveness"]) == ("state-rm", "alive")
        assert "still running" in trueup(f"force-unlock -force {holder['id']}", 1)
