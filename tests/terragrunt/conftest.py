"""A repository of Terragrunt units, with the real program."""

import shlex
import shutil
import subprocess

import pytest

ROOT = """
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "${get_terragrunt_dir()}/terraform.tfstate" }
}
"""
INCLUDE = 'include "root" { path = find_in_parent_folders("root.hcl") }\n'


class Repository:
    def __init__(self, folder):
        self.folder, self.path = folder, folder.path
        (self.path / ".git").mkdir()
        self.write("live/root.hcl", ROOT)

    def __call__(self, line, code=0):
        return self.folder(line, code)

    def write(self, name, text):
        self.folder.write(text, name)

    def read(self, name):
        return (self.path / name).read_bytes().decode()

    def unit(self, name, text="", module="app", include=INCLUDE, terraform=""):
        up = "../" * (name.count("/") + 2)
        source = f'terraform {{\n  source = "{up}modules//{module}"\n{terraform}}}\n'
        self.write(f"live/{name}/terragrunt.hcl", include + source + text)

    def terragrunt(self, unit, line, code=0, with_errors=False):
        """What trueup prints when Terragrunt runs it in a unit."""
        words = ["terragrunt", "run", "--no-color", "--tf-forward-stdout", "--", *shlex.split(line)]
        env = self.folder.env | {"TG_TF_PATH": shutil.which("trueup")}
        done = subprocess.run(words, cwd=self.path / "live" / unit, env=env, capture_output=True, text=True)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr if with_errors else done.stdout

    def variables(self, unit):
        """Those that Terragrunt puts in the environment."""
        words = [
            "terragrunt",
            "exec",
            f"--tf-path={shutil.which('trueup')}",
            "--log-disable",
            "--",
            "env",
            "-0",
        ]
        done = subprocess.run(
            words, cwd=self.path / "live" / unit, env=self.folder.env, capture_output=True, check=True
        )
        pairs = (entry.partition("=") for entry in done.stdout.decode().split("\0"))
        return {name.removeprefix("TF_VAR_"): text for name, _, text in pairs if name.startswith("TF_VAR_")}


@pytest.fixture
def repository(folder):
    return Repository(folder)
