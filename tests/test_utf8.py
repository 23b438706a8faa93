"""Text in Latin-1, by each way that it can come in."""

import os
import subprocess

import pytest

ACUTE, GRAVE = os.fsdecode(b"\xe9"), os.fsdecode(b"\xe8")
OWNED = 'variable "owner" {}\nresource "terraform_data" "vm" { input = var.owner }\n'


@pytest.fixture
def site(folder):
    for name in f"caf{ACUTE}", f"caf{GRAVE}", "plain":
        folder.write("text", f"site/{name}.txt")
    return folder


@pytest.mark.parametrize(
    ("flags", "env"), [("", {"TF_VAR_owner": f"Ren{ACUTE}"}), (f"-var=owner=Ren{ACUTE}", {})]
)
def test_a_variable_is_refused_unquoted_before_anything_is_made(flags, env, folder):
    folder.write(OWNED)
    said = folder(f"apply -auto-approve {flags}", code=1, **env).err
    assert "UTF-8" in said and "Ren" not in said and folder("state pull").out == ""


def test_so_is_an_answer_at_the_prompt(folder):
    folder.write(OWNED)
    command = ["trueup", "apply", "-auto-approve"]
    done = subprocess.run(command, input=b"Ren\xe9\n", cwd=folder.path, env=folder.env, capture_output=True)
    assert done.returncode == 1 and b"UTF-8" in done.stderr and folder("state pull").out == ""


def test_a_variable_that_this_root_does_not_declare_does_no_harm(folder):
    folder.write(OWNED)
    assert "1 added" in folder("apply -auto-approve -var=owner=me", TF_VAR_other=ACUTE).out


@pytest.mark.parametrize(("pattern", "count"), [("*", 3), ("**", 3), ("caf?.txt", 2)])
def test_fileset_lists_every_file_by_a_name_that_opens_it(pattern, count, site):
    site.write("")
    expression = f'join("", [for name in fileset("site", "{pattern}") : file("site/${{name}}")])'
    assert site("console", stdin=expression).out == f'"{"text" * count}"\n'


@pytest.mark.parametrize(
    "argument", ['for_each = fileset("site", "*")', 'input = [for name in fileset("site", "*") : md5(name)]']
)
def test_such_a_name_is_refused_where_it_would_give_a_wrong_result(argument, site):
    site.write(f'resource "terraform_data" "file" {{\n  {argument}\n}}')
    said = site("apply -auto-approve", code=1).err
    assert "UTF-8" in said and "main.tf line 2" in said and site("state pull").out == ""


def test_a_saved_plan_and_a_stack_keep_the_hash_of_such_a_file(site):
    digests = '[for name in fileset("site", "*") : filesha1("site/${name}")]'
    site.write(f'resource "terraform_data" "site" {{ input = {digests} }}')
    site("plan -out=saved")
    site.write("edited", f"site/caf{ACUTE}.txt")
    assert "changed" in site("apply saved", code=1).err
    assert "1 added" in site("stack apply -auto-approve").out


def test_a_folder_or_a_commands_output_in_latin_1_loses_no_object(folder):
    provisioner = 'provisioner "local-exec" { command = "pwd" }'
    text = f'resource "terraform_data" "a" {{\n {provisioner}\n}}\noutput "here" {{ value = abspath(".") }}'
    folder.write(text, f"{ACUTE}/{ACUTE}.tf")
    folder(f"-chdir={ACUTE} apply -auto-approve")
    state = folder.json(f"-chdir={ACUTE} state pull")
    assert len(state["resources"]) == 1 and state["outputs"]["here"]["value"].endswith("/\ufffd")
