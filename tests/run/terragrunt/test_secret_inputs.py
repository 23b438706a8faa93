"""Inputs are traced to sops through a unit's files, without Terragrunt."""

import pytest

from trueup.run.terragrunt.files import TerragruntFiles
from trueup.run.terragrunt.secret_inputs import secret_inputs

SOPS = 'yamldecode(sops_decrypt_file("secrets.yaml"))'
SHARED = f'locals {{\n  vault = {SOPS}\n  plain = "open"\n}}\ninputs = {{ a = local.vault.a, b = "open" }}\n'
INCLUDE = 'include "root" {\n  path = find_in_parent_folders("root.hcl")\n  %s\n}\n'
READ = """locals { r = read_terragrunt_config(%s) }
inputs = { a = local.r.locals.vault.a, b = local.r.locals.plain }"""
CASES = {
    "direct": 'inputs = { a = sops_decrypt_file("a"), b = get_env("B") }',
    "quiet": 'inputs = { a = run_cmd("--terragrunt-quiet", "a"), b = run_cmd("b") }',
    "spread": 'locals { c = ["--terragrunt-quiet", "a"] }\ninputs = { a = run_cmd(local.c...) }',
    "merged first": f'inputs = merge({SOPS}, {{ b = get_env("B") }})',
    "merged last": f'inputs = merge({{ a = "default", b = "open" }}, {SOPS})',
    "loop": f'inputs = merge({{ for k, v in {SOPS} : k => v }}, {{ b = "open" }})',
    "lookup": f'locals {{ m = {{ x = {SOPS}, y = "" }} }}\n'
    'inputs = { a = lookup(local.m, "x").a, b = local.m["y"] }',
    "included": INCLUDE % "",
    "deep": INCLUDE % 'merge_strategy = "deep"',
    "exposed": INCLUDE % 'merge_strategy = "no_merge"'
    + "inputs = { a = include.root.locals.vault.a, b = include.root.locals.plain }",
    "read": READ % '"${get_terragrunt_dir()}/../root.hcl"',
    "read by a computed name": READ % '"../${get_env("NAME")}.hcl"',
}


def traced(top, text, **inputs):
    (top / "app").mkdir()
    (top / "root.hcl").write_text(SHARED)
    (top / "app/terragrunt.hcl").write_text(text + "\n")
    env = {f"TF_VAR_{name}": value for name, value in inputs.items()}
    return secret_inputs(TerragruntFiles(top), top / "app", env)


@pytest.mark.parametrize("text", CASES.values(), ids=CASES)
def test_only_what_was_decrypted_is_secret(tmp_path, text):
    assert traced(tmp_path, text, a="hidden", b="open") == {"a": ["hidden"]}


def test_the_rest_of_a_collection_stays_readable(tmp_path):
    text = f'inputs = {{ db = {{ host = get_env("H"), logins = [get_env("L"), {SOPS}.a] }} }}'
    assert traced(tmp_path, text, db='{"host":"h","logins":["l","hidden"]}') == {"db": ["hidden"]}


def test_an_overridden_input_is_not_secret(tmp_path):
    assert traced(tmp_path, INCLUDE % "" + 'inputs = { a = get_env("A") }', a="open") == {}
