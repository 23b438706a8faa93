"""Secrets are traced through a unit's files, without Terragrunt."""

import random

import pytest

from trueup.config.loading.inputs import VariableFlag
from trueup.run.terragrunt.files import TerragruntFiles
from trueup.run.terragrunt.passed_secrets import in_environment, in_flags, in_generated_files
from trueup.run.terragrunt.secrecy import PUBLIC, SECRET, filled_in
from trueup.run.terragrunt.tracing import trace_unit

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


def traced(top, text, env=None, unit="app", shared=SHARED):
    (top / unit).mkdir(parents=True, exist_ok=True)
    (top / "root.hcl").write_text(shared)
    (top / unit / "terragrunt.hcl").write_text(text + "\n")
    return trace_unit(TerragruntFiles(top), top / unit, env or {})


def secrets(top, text, shell=None, unit="app", **inputs):
    env = {f"TF_VAR_{name}": value for name, value in inputs.items()} | (shell or {})
    return set(in_environment(traced(top, text, env, unit), env))


def extra(arguments):
    block = f'extra_arguments "x" {{\ncommands = ["plan"]\n{arguments}\n}}'
    return f"locals {{ vault = {SOPS} }}\nterraform {{\n{block}\n}}"


def generate(contents, path='"made.tf"'):
    return f'locals {{ vault = {SOPS} }}\ngenerate "x" {{\npath = {path}\ncontents = {contents}\n}}\n'


@pytest.mark.parametrize("text", CASES.values(), ids=CASES)
def test_only_what_was_decrypted_is_secret(tmp_path, text):
    assert secrets(tmp_path, text, a="hidden", b="open") == {"hidden"}


def test_the_rest_of_a_collection_stays_readable(tmp_path):
    text = f'inputs = {{ db = {{ host = get_env("H"), logins = [get_env("L"), {SOPS}.a] }} }}'
    assert secrets(tmp_path, text, db='{"host":"h","logins":["l","hidden"]}') == {"hidden"}


def test_an_overridden_input_is_not_secret(tmp_path):
    assert secrets(tmp_path, INCLUDE % "" + 'inputs = { a = get_env("A") }', a="open") == set()


def test_the_secret_part_of_a_string_is_known_alone(tmp_path):
    text = (
        f'locals {{ login = "${{get_env("U")}}/${{{SOPS}.a}}" }}\ninputs = {{ a = "as ${{local.login}}!" }}'
    )
    assert secrets(tmp_path, text, a="as me/hid/den!") == {"as me/hid/den!", "hid/den"}


@pytest.mark.parametrize(
    ("written", "name", "value", "is_secret"),
    [
        ('"DB_PASSWORD"', "DB_PASSWORD", "Zq7hidden9Xk", True),
        ('"${upper(local.env)}_API_TOKEN"', "DEV_API_TOKEN", "Zq7hidden9Xk", True),
        ('"DATABASE"', "DATABASE", "postgres://app:Zq7hidden9Xk@db/app", True),
        ('"ROTATE_PASSWORD"', "ROTATE_PASSWORD", "true", False),
        ('"REGION"', "REGION", "north", False),
    ],
)
def test_an_environment_variable_is_secret_by_its_name_or_shape(tmp_path, written, name, value, is_secret):
    shell = {name: value, "OTHER_PASSWORD": "Yp3unread8Wj"}
    known = secrets(tmp_path, f"inputs = {{ a = get_env({written}) }}", shell, a=value)
    assert known == ({value} if is_secret else set())


def test_a_stack_files_values_are_followed_through_a_nested_stack(tmp_path):
    inner = tmp_path / ".terragrunt-stack/team"
    inner.mkdir(parents=True)
    (tmp_path / "terragrunt.stack.hcl").write_text(
        f'stack "team" {{\npath = "team"\nvalues = {{ key = {SOPS}.a, size = get_env("S") }}\n}}\n'
    )
    (inner / "terragrunt.stack.hcl").write_text(
        'unit "app" {\npath = "app"\nvalues = { a = values.key, b = values.size }\n}\n'
        'unit "other" {\npath = "other"\nvalues = { b = values.key }\n}\n'
    )
    unit = ".terragrunt-stack/team/.terragrunt-stack/app"
    text = "inputs = { a = values.a, b = values.b }"
    assert secrets(tmp_path, text, unit=unit, a="hidden", b="open") == {"hidden"}


@pytest.mark.parametrize(
    "variables", ['{ TF_VAR_a = local.vault.a, VAULT_TOKEN = local.vault.t, X = "x" }', "local.vault"]
)
def test_the_variables_of_extra_arguments_are_followed(tmp_path, variables):
    text = extra(f"env_vars = {variables}") + '\ninputs = { b = "open" }'
    shell = {"VAULT_TOKEN": "unseen", "HOME": "/home"}
    assert secrets(tmp_path, text, shell, a="hidden", b="open") == {"hidden", "unseen"}


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ('["-var", "a=${local.vault.a}", "-var", "b=${get_env("B")}"]', {"hid=den"}),
        ('["-var=a=${local.vault.a}"]', {"hid=den"}),
        ('[for name, value in local.vault : "-var=${name}=${value}"]', {"hid=den", "open", "typed"}),
        ('["-var", format("%s=%s", "a", local.vault.a)]', {"hid=den", "open", "typed"}),
        ('["-var", format("a=%s", local.vault.a)]', {"hid=den"}),
        ('["-var", "a=${get_env("A")}"]', set()),
    ],
)
def test_the_flags_of_extra_arguments_are_followed(tmp_path, words, expected):
    flags = [VariableFlag("var", text) for text in ("a=hid=den", "b=open", "data=typed")]
    assert set(in_flags(traced(tmp_path, extra(f"arguments = {words}")), flags)) == expected


HEREDOC = """<<-END
  provider "p" {
    place = "${get_env("P")}"
    motto = %s
  }
END"""
FORMATTED = 'provider "p" {\n  place   = "north"\n  motto   = "hid\\"den"\n}\n'


@pytest.mark.parametrize("path", ['"made.tf"', '"${get_env("N")}.tf"'])
@pytest.mark.parametrize("secret", ['"${local.vault.a}"', "${jsonencode(local.vault.a)}"])
def test_only_the_secret_in_a_generated_file_is_secret(tmp_path, path, secret):
    (tmp_path / "made.tf").write_text(f"# Generated by Terragrunt. Sig: x\n{FORMATTED}")
    unit = traced(tmp_path, INCLUDE % "", shared=generate(HEREDOC % secret, path))
    (texts,) = in_generated_files(unit, tmp_path).values()
    assert 'hid"den' in texts
    assert not any("north" in text for text in texts)


def test_every_value_of_a_file_is_secret_if_the_secrets_place_is_not_known(tmp_path):
    (tmp_path / "made.tf").write_text('{"a": "hidden", "region": "eu-west-1", "on": true}')
    unit = traced(tmp_path, generate("jsonencode(local.vault)"))
    assert in_generated_files(unit, tmp_path) == {"made.tf": ["hidden"]}


def test_a_template_files_own_values_are_not_secret(tmp_path):
    (tmp_path / "made.tf").write_text('size = "t3.large"\nmotto = "hidden"\nplace = "north"\n')
    (tmp_path / "made.tpl").write_text('size = "t3.large"\nmotto = "${a}"\nplace = "${b}"\n')
    contents = 'templatefile("../made.tpl", { a = local.vault.a, b = get_env("B") })'
    assert set(in_generated_files(traced(tmp_path, generate(contents)), tmp_path)["made.tf"]) == {"hidden"}


def test_a_secret_setting_of_a_generated_backend_is_secret(tmp_path):
    backend = 'terraform {\nbackend "http" {\nusername = "me"\npassword = "hidden"\n}\n}\n'
    (tmp_path / "backend.tf").write_text(backend)
    settings = f'config = {{ username = "me", password = {SOPS}.a }}'
    shared = f'remote_state {{\ngenerate = {{ path = "backend.tf" }}\n{settings}\n}}\n'
    unit = traced(tmp_path, INCLUDE % "", shared=shared)
    assert in_generated_files(unit, tmp_path) == {"backend.tf": ["hidden"]}


def test_a_units_own_block_replaces_the_included_one(tmp_path):
    (tmp_path / "made.tf").write_text(FORMATTED)
    unit = traced(tmp_path, INCLUDE % "" + generate('"plain"'), shared=generate("local.vault.a"))
    assert in_generated_files(unit, tmp_path) == {}


def test_the_spans_cover_a_secret_whatever_filled_the_other_gaps():
    chance = random.Random(0)

    def word(shortest):
        return "".join(chance.choices("ab: ", k=chance.randint(shortest, 4)))

    for _ in range(2000):
        template, text, wanted = [], "", set()
        for part in chance.choices([SECRET, PUBLIC, None], k=chance.randint(1, 7)):
            template.append(part or word(1))
            filling = word(0) if part else template[-1]
            wanted |= {len(text) + i for i, char in enumerate(filling) if part is SECRET and char != " "}
            text += filling
        spans = filled_in(tuple(template)).secret_spans(text)
        assert wanted <= {index for span in spans for index in range(span.start, span.stop)}
