import pytest

import trueup

PROTECTED = 'Workspace "prod" is protected'


@pytest.fixture
def prod(folder):
    folder.write('protect { workspaces = ["prod"] }\n', "trueup.hcl")
    folder.write(
        'resource "local_file" "a" {\n  filename = "a.txt"\n  content = "a"\n  file_permission = "0600"\n}\n'
    )
    folder("workspace new prod")
    return folder


def test_selecting_it_is_not_naming_it(prod):
    assert PROTECTED in prod("apply -auto-approve", code=1).err
    assert PROTECTED in prod("apply -auto-approve", code=1, TF_WORKSPACE="prod").err
    assert PROTECTED in prod("apply -input=false", code=1).err
    assert "Apply cancelled" in prod("apply", code=1, stdin="yes\n").out
    assert not (prod.path / "a.txt").exists()


def test_typing_its_name_approves(prod):
    asked = prod("apply", stdin="prod\n").out
    assert "Only 'prod' will be accepted" in asked and "Workspace: prod (protected)" in asked
    (prod.path / "a.txt").unlink()
    assert PROTECTED in prod("drift revert -auto-approve", code=1).err
    prod("drift revert", stdin="prod\n")
    assert (prod.path / "a.txt").exists()
    prod("apply", stdin="prod\n")


def test_the_usual_prompt_names_the_workspace_and_the_backend(prod):
    asked = prod("apply -workspace=default", stdin="yes\n").out
    assert "Do you want to perform these actions?\n" in asked
    assert "  Only 'yes' will be accepted to approve.\n" in asked
    assert "Workspace: default\n  Backend:   local, at terraform.tfstate\n" in asked
    assert "Only 'yes'" in prod("apply -workspace=prod", stdin="yes\n").out


def test_a_saved_plan_needs_the_name_again_even_without_the_settings(prod):
    assert 'trueup apply -workspace=prod "saved"' in prod("plan -workspace=prod -out=saved").out
    (prod.path / "trueup.hcl").unlink()
    assert PROTECTED in prod("apply saved", code=1).err
    prod("apply -workspace=prod saved")


def test_every_edit_of_the_state_needs_the_name(prod):
    prod("apply -auto-approve -workspace=prod")
    state = prod("state pull").out
    for command in (
        "refresh",
        "destroy -auto-approve",
        "state rm local_file.a",
        "state mv local_file.a local_file.b",
        "state push -force -",
        "state replace-provider -auto-approve hashicorp/local acme/local",
        "state rollback -auto-approve 1",
        "taint local_file.a",
        "untaint local_file.a",
        "import local_file.a a.txt",
    ):
        assert PROTECTED in prod(command, code=1, stdin=state).err, command
    prod("state rm -dry-run local_file.a")
    prod("plan")
    assert prod("state pull").out == state
    prod("state rm -workspace=prod local_file.a")


def test_python_callers_name_it_too(prod):
    selected = trueup.Project(prod.path, env=prod.env)
    plan = selected.plan()
    with pytest.raises(trueup.TrueupError, match=PROTECTED):
        selected.apply(plan)
    trueup.Project(prod.path, env=prod.env, workspace="prod").apply(plan)
    assert (prod.path / "a.txt").exists()


def test_a_name_that_misses_the_workspace_is_pointed_out(prod):
    prod("workspace new prod-copy")
    assert "Unknown protected workspace" not in prod("plan").out
    prod.write('protect { workspaces = ["production"] }\n', "trueup.hcl")
    assert "Unknown protected workspace" in prod("plan -workspace=prod").out


@pytest.mark.slow
@pytest.mark.parametrize("answer", ["adopt", "ignore"])
def test_an_answer_that_edits_the_code_writes_the_state_too(prod, answer):
    prod("apply -auto-approve -workspace=prod")
    (prod.path / "a.txt").chmod(0o700)
    code, state = (prod.path / "main.tf").read_text(), prod("state pull").out
    assert PROTECTED in prod(f"drift {answer} -auto-approve", code=1).err
    assert "Cancelled" in prod(f"drift {answer}", code=1, stdin="yes\n").out
    prod(f"drift {answer} -dry-run")
    assert ((prod.path / "main.tf").read_text(), prod("state pull").out) == (code, state)
    prod(f"drift {answer}", stdin="prod\n")
    prod("drift")
