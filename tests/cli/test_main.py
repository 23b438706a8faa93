import re
import subprocess
import sys

import pytest

from trueup.cli.commands.completion import candidates
from trueup.cli.main import main
from trueup.cli.table import COMMANDS
from trueup.run.failures import explain


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example(name, capsys):
    assert main([*name.split(), "-help"], {}) == 0
    assert f"trueup {name}" in capsys.readouterr().out.partition("Example:")[2]


@pytest.mark.parametrize("name", [name for name, entry in COMMANDS.items() if entry.place])
def test_no_flag_is_declared_twice(name):
    names = [flag.name for flag in COMMANDS[name].load().flags]
    assert len(names) == len(set(names))


@pytest.mark.parametrize(
    ("line", "env", "message"),
    [
        ("aply", {}, 'Did you mean "apply"?'),
        ("state lst", {}, 'Did you mean "list"?'),
        ("providers schem", {}, 'Did you mean "schema"?'),
        ("apply -auto-aprove", {}, 'Did you mean "-auto-approve"?'),
        ("-chdir=/no/such/folder plan", {}, "-chdir needs a folder"),
        ("plan", {"TF_CLI_ARGS": "'open"}, "TF_CLI_ARGS can't be split"),
        ("state list", {"TF_CLI_ARGS_state_list": "-nope"}, "not defined: -nope"),
    ],
)
def test_mistakes_are_explained(line, env, message, capsys):
    assert main(line.split(), env) == 1
    assert message in " ".join(capsys.readouterr().err.split())


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("trueup appl", ["apply"]),
        ("trueup -chdir=x workspace s", ["select", "show"]),
        ("trueup plan -deta", ["-detailed-exitcode"]),
        ("trueup state rm -dry", ["-dry-run"]),
        ("trueup apply saved ", []),
    ],
)
def test_completion(line, words):
    assert candidates(line) == words


def test_version_imports_almost_nothing(tmp_path):
    code = "import sys; from trueup.cli.main import main; main(['version'], {}); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert done.stdout.startswith("trueup v")
    assert not {"asyncio", "grpclib", "boto3", "msgspec", "trueup.base.diagnostics"} & set(
        done.stdout.split()
    )


@pytest.mark.parametrize("flag", ["-v", "-version", "--version"])
def test_the_version_flag_leads_with_the_language_version(flag, capsys):
    assert main([flag], {}) == 0
    assert re.match(r"Terraform v1\.\d+\.\d+ .*trueup v", capsys.readouterr().out)


def test_a_bug_is_reported_without_its_message():
    try:
        raise KeyError("hunter2")
    except KeyError as problem:
        (diagnostic,) = explain(problem, {})
    assert "KeyError" in diagnostic.detail and "hunter2" not in diagnostic.detail
