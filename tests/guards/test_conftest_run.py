"""Rego policies, run by the real conftest."""

import asyncio
import json
import os
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from trueup.base.diagnostics import TrueupError
from trueup.base.workdir import Workdir
from trueup.guards.policy import _evaluate
from trueup.guards.rules import Bundle

pytestmark = pytest.mark.real_parts

POLICIES = Path(__file__).parent / "policies"
DENIED = "Denied by policy"
BEFORE = 'resource "terraform_data" "old" { input = { name = "old-1" } }\n'
AFTER = """
variable "stage" { default = "dev" }
resource "terraform_data" "app" {
  for_each = {
    web = { name = "Web", tags = { Owner = "é" }, ingress = [{ port = 22, from = "0.0.0.0/0" }] }
    db  = { name = "db-1", tags = null, ingress = null }
    iam = { policy = jsonencode({ Statement = [{ Action = ["s3:*", "iam:*"] }] }) }
  }
  input = each.value
}
"""


def verdict(path, plan=None, namespaces=("main",), **env):
    async def evaluate():
        run = SimpleNamespace(workdir=Workdir(path, os.environ | env, path), stop=asyncio.Event())
        return await _evaluate(Bundle((path,), namespaces), json.dumps(plan or {"n": 1}).encode(), run)

    return sorted((diagnostic.summary, diagnostic.detail) for diagnostic in asyncio.run(evaluate()))


def written(folder, rules):
    folder.mkdir(exist_ok=True)
    (folder / "a.rego").write_text(f"package main\n{rules}\n")
    return folder


def test_whole_policies_in_both_syntaxes_give_what_conftest_gives_by_hand(folder):
    folder.write(BEFORE)
    folder("apply -auto-approve")
    folder.write(AFTER)
    folder("plan -out=saved")
    plan = folder.json("show -json saved")
    for name, version, least in (("current", "v1", 7), ("old", "v0", 3)):
        path = POLICIES / name
        command = ["conftest", "test", "-p", path, "-d", path, "-o", "json", "--rego-version", version, "-"]
        report = subprocess.run(command, input=json.dumps(plan), capture_output=True, text=True).stdout
        expected = sorted(
            (summary, message["msg"])
            for result in json.loads(report)
            for kind, summary in (("failures", DENIED), ("warnings", "Policy warning"))
            for message in result.get(kind, ())
        )
        assert verdict(path, plan) == expected and len(expected) >= least


def test_each_namespace_must_have_a_rule(tmp_path):
    written(tmp_path, "limit := 1")
    (tmp_path / "b.rego").write_text('package aws.s3\ndeny contains "no" if data.main.limit == 1\n')
    assert verdict(tmp_path, namespaces=("aws.s3",)) == [(DENIED, "no")]
    with pytest.raises(TrueupError, match='Package "main" has no deny'):
        verdict(tmp_path, namespaces=("aws.s3", "main"))


@pytest.mark.parametrize(
    "rule",
    [
        "deny if input.n",
        "violation_x contains input.n",
        'deny := "a"',
        'deny contains ""',
        "deny { input.n }",
    ],
)
def test_a_rule_that_holds_denies_whatever_its_shape(tmp_path, rule):
    assert [summary for summary, _ in verdict(written(tmp_path, rule))] == [DENIED]


@pytest.mark.parametrize(
    "rules",
    [
        "default deny := false",
        'deny_a contains "no"\ndeny_b := true\nexception contains ["a", "b"]',
        'deny contains "no" if input.absent # deny_gone, warn',
    ],
)
def test_a_rule_that_does_not_hold_or_is_excepted_passes(tmp_path, rules):
    assert verdict(written(tmp_path, rules)) == []


def test_conftests_own_settings_change_nothing(tmp_path):
    written(tmp_path, 'deny contains "no" if input.n == 1')
    (tmp_path / "conftest.toml").write_text("combine = true\nno-fail = true\nquiet = true\n")
    assert verdict(tmp_path, CONFTEST_COMBINE="true", CONFTEST_NO_FAIL="true") == [(DENIED, "no")]


def test_data_is_read_and_plans_kept_for_tests_are_not(tmp_path):
    written(tmp_path, 'deny contains "a" if input.n in data.banned')
    (tmp_path / "a.json").write_text('\ufeff{"banned": [1], "format_version": "1"}')
    (tmp_path / "b.yaml").write_text("format_version: 2")
    assert verdict(tmp_path) == [(DENIED, "a")]
    (tmp_path / "b.yaml").write_text("banned: []")
    with pytest.raises(TrueupError, match=r"b\.yaml: merge error"):
        verdict(tmp_path)


def test_a_file_from_windows_in_a_folder_with_an_odd_name(tmp_path):
    folder = written(tmp_path / 'a:b,"c', "")
    (folder / "a.rego").write_bytes("\ufeffpackage main\r\ndeny contains `é\r\nb` if input.n == 1".encode())
    (folder / "loop").symlink_to(folder)
    assert verdict(folder) == [(DENIED, "é\nb")]


def test_without_conftest_the_way_to_install_it_is_given(tmp_path):
    with pytest.raises(TrueupError, match="conda install -c conda-forge conftest"):
        verdict(written(tmp_path, 'deny contains "a" if false'), PATH=str(tmp_path))


def test_a_conftest_that_gives_no_report_is_no_pass(tmp_path):
    (tmp_path / "conftest").write_text("#!/bin/sh\n")
    (tmp_path / "conftest").chmod(0o755)
    with pytest.raises(TrueupError, match="gave no verdict"):
        verdict(written(tmp_path, 'deny contains "a" if false'), PATH=str(tmp_path))
