"""One command answers the drift of every root."""

import json

import pytest

from tests.stacks.roots import writing
from tests.stacks.test_changed import git
from tests.support.schemas import conforms

pytestmark = pytest.mark.slow


def answer(tree, line, code=0, **options):
    return conforms("stack-answer", tree.json(f"stack {line} -json", code=code, **options))


def keys(document, part="findings"):
    return {
        root["name"]: [entry.get("finding", entry)["key"] for entry in root["report"][part]]
        for root in document["roots"]
        if root["report"] and root["report"][part]
    }


def serials(tree):
    return [json.loads(path.read_text())["serial"] for path in sorted(tree.path.glob("*/*.tfstate"))]


@pytest.fixture
def drifted(tree):
    tree.add(dev=writing('"info"'), prod=writing('"info"') + writing('"a"', "other"), quiet=writing('"x"'))
    tree("stack apply -auto-approve")
    for name, text in {"dev/conf": "debug", "prod/conf": "trace", "prod/other": "b"}.items():
        tree.write(text, name)
    return tree


def test_one_diff_and_one_question_adopt_everything(drifted):
    before = drifted.read("dev/main.tf"), serials(drifted)
    document = answer(drifted, "drift adopt -dry-run")
    assert (document["files"], document["done"]) == (["dev/main.tf", "prod/main.tf"], False)
    assert "Cancelled" in drifted("stack drift adopt", stdin="no\n", code=1).err
    assert (drifted.read("dev/main.tf"), serials(drifted)) == before
    out = drifted("stack drift adopt", stdin="yes\n").out
    assert out.count("Do you want") == 1 and document["diff"] in out and "2 adopted." in out
    assert drifted.read("dev/main.tf") == writing('"debug"')
    drifted("stack plan -detailed-exitcode")
    # The states know the new values, and code without the edit still has the drift.
    assert "trace" in drifted.read("prod/terraform.tfstate")
    drifted.add(dev=writing('"info"'))
    assert [root["report"]["counts"]["changed"] for root in drifted.roots("drift", code=2).values()] == [
        1,
        0,
        0,
    ]


def test_a_selector_must_match_in_some_root_and_a_broken_root_stops_no_other(drifted):
    assert "No drift matches" in drifted("stack drift revert -auto-approve local_file.no", code=1).err
    drifted.add(broken="resource {")
    document = answer(drifted, "drift revert -auto-approve local_file.other", code=1)
    assert keys(document) == {"prod": ["local_file.other.content"]}
    assert [drifted.read(name) for name in ("dev/conf", "prod/conf", "prod/other")] == ["debug", "trace", "a"]


@pytest.mark.parametrize("meanwhile", ["file", "state"])
def test_nothing_is_written_if_anything_changes_during_the_question(drifted, meanwhile):
    with drifted.started("stack drift adopt", until="Do you want") as run:
        if meanwhile == "file":
            drifted.write(f"# Mine.\n{drifted.read('prod/main.tf')}", "prod/main.tf")
        else:
            drifted("-chdir=prod state rm local_file.other")
        said = run.communicate("yes\n")[0]
    assert run.returncode == 1 and "no file was written" in " ".join(said.lower().split())
    assert drifted.read("dev/main.tf") == writing('"info"')


@pytest.mark.parametrize(
    ("name", "text"), [("dev/conf", "again"), ("dev/main.tf", writing('"info"') + "#\n")]
)
def test_a_revert_does_no_more_than_was_approved(drifted, name, text):
    with drifted.started("stack drift revert", until="Do you want") as run:
        drifted.write(text, name)
        said = run.communicate("yes\n")[0]
    assert run.returncode == 1 and "The revert has changed since it was approved" in said
    assert drifted.read("dev/conf") != "info" and drifted.read("prod/conf") == "info"


def test_a_protected_workspace_must_be_named(tree):
    tree.add(app=writing('"info"'))
    tree.write('stack { workspaces = ["prod"] }\nprotect { workspaces = ["prod"] }\n', "app/trueup.hcl")
    tree("stack apply -auto-approve -workspace=prod")
    tree.write("debug", "app/conf")
    for verb in "adopt", "revert":
        assert answer(tree, f"drift {verb} -auto-approve", code=1)["done"] is False
    assert answer(tree, "drift adopt -auto-approve -workspace=prod")["done"]


def test_one_watch_names_each_root_and_keeps_one_page(drifted):
    line = "stack drift watch -once -metrics=drift.prom -html=drift.html"
    out = drifted(line, code=2).out
    assert "[dev] appeared  local_file.conf.content" in out and "[quiet] No drift." in out
    (record,) = drifted.path.glob("dev/.trueup/*/drift")
    document = json.loads(record.read_text())
    document["watches"]["default"]["known"]["local_file.conf.content"]["first_seen"] = "2020-01-01T00:00:00Z"
    record.write_text(json.dumps(document))
    drifted.add(broken="resource {")
    assert "appeared" not in drifted(line, code=1).out
    page, metrics = drifted.read("drift.html"), drifted.read("drift.prom")
    assert page.count("<i>age</i>") == 3 and page.count(" days</span>") == 1 and "-chdir=prod" in page
    assert metrics.count("# TYPE trueup_drift_findings ") == 1
    for root, success in ("dev", 1), ("prod", 1), ("broken", 0):
        assert f'trueup_drift_check_success{{root="{root}",workspace="default"}} {success}\n' in metrics


def test_a_rename_in_a_shared_module_is_written_once(tree):
    code = 'resource "random_id" "%s" { byte_length = 4 }\n'
    tree.write(code % "old", "modules/app/main.tf")
    call = 'module "app" { source = "../modules/app" }\n'
    tree.add(dev=call, prod=call + code % "first")
    tree("stack apply -auto-approve")
    tree.write(code % "new", "modules/app/main.tf")
    tree.add(prod=call + code % "second")
    document = answer(tree, "refactor -auto-approve")
    assert document["files"] == ["modules/app/moved.tf", "prod/moved.tf"]
    assert tree.read("modules/app/moved.tf").count("moved {") == 1
    assert all(root["counts"]["destroy"] == 0 for root in tree.roots("plan").values())


MODULE = """resource "local_file" "level" {
  filename = "level"
  content  = "info"
}

resource "local_file" "motd" {
  filename = "motd"
  content  = "hello"
}
"""


@pytest.fixture
def sharing(tree):
    tree.write(MODULE, "modules/app/main.tf")
    call = 'module "app" {\n  source = "../../modules/app"\n}\n'
    tree.add(**dict.fromkeys(["envs/dev", "envs/prod", "envs/staging"], call))
    git(tree, "init")
    tree("stack apply -auto-approve")
    return tree


def test_edits_to_one_shared_file_build_on_each_other(sharing):
    for name, text in {"dev/level": "debug", "prod/level": "trace", "prod/motd": "bye"}.items():
        sharing.write(text, f"envs/{name}")
    diffs = {answer(sharing, f"drift adopt -dry-run -jobs={jobs}")["diff"] for jobs in (1, 4)}
    document = answer(sharing, "drift adopt -auto-approve")
    assert diffs == {document["diff"]} and "envs/staging/main.tf" not in document["files"]
    assert sharing.read("modules/app/variables.tf").count("variable ") == 2
    sharing("stack plan -detailed-exitcode")


def test_the_same_change_everywhere_is_one_edit(sharing):
    for name in "dev", "prod", "staging":
        sharing.write("debug", f"envs/{name}/level")
    sharing.write("bye", "envs/prod/motd")
    # The names of the environments start elsewhere than the repository does.
    sharing("-chdir=envs stack drift adopt -auto-approve")
    module = sharing.read("modules/app/main.tf")
    assert 'content  = "debug"' in module and module.count("var.") == 1
    assert "debug" not in sharing.read("envs/prod/main.tf")
    sharing("stack plan -detailed-exitcode")
    state = sharing.read("envs/prod/terraform.tfstate")
    assert '"debug"' in state and '"bye"' in state
    sharing.write(module.replace('"debug"', '"info"'), "modules/app/main.tf")
    assert all(root["report"]["counts"]["changed"] == 1 for root in sharing.roots("drift", code=2).values())


def test_the_same_change_in_only_some_spares_the_rest(sharing):
    for name in "dev", "prod":
        sharing.write("debug", f"envs/{name}/level")
    assert len(keys(answer(sharing, "drift adopt -auto-approve"))) == 2
    sharing("stack plan -detailed-exitcode")


def test_an_allowed_shared_edit_does_not_undo_an_earlier_one(sharing):
    sharing.write("debug", "envs/dev/level")
    sharing.write("trace", "envs/prod/level")
    assert "envs/staging" in sharing("stack drift adopt -auto-approve -allow-shared").out
    changed = [name for name, root in sharing.roots("plan").items() if root["has_changes"]]
    assert changed == ["envs/staging"]
