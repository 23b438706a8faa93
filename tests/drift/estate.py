"""A repository of several environments on the sky provider, each of which is a `World`."""

import asyncio
import os
import shutil
import subprocess
from pathlib import Path

from tests.drift.world import REQUIRED, SETTINGS, World
from trueup import Project
from trueup.base.workdir import Workdir
from trueup.run.request import RunRequest
from trueup.run.root import Root
from trueup.run.session import open_session


class Site(World):
    """One environment: a folder, in a workspace, with variables files."""

    def __init__(self, path, workspace=None, var_files=()):
        super().__init__(path)
        self.workspace = workspace
        self.values = {}
        for name in var_files:
            self.var(name, "var-file")

    def run(self, work):
        async def in_session():
            request = RunRequest(
                self.flags, self.values, chosen_workspace=self.workspace, may_create_workspace=True
            )
            with Root(Workdir(self.path, self.env, self.path), request) as root:
                async with open_session(root, "test") as session:
                    return await work(session)

        return asyncio.run(in_session())

    def reload(self):
        """Take in the files as they are now. A plain root does so at every run."""


class Unit(Site):
    """A Terragrunt unit. It runs in the real program's copy, with the variables that the program gives."""

    def __init__(self, folder):
        super().__init__(folder)
        self._folder = folder
        self.reload()

    def reload(self):
        flags = "--in-download-dir", "--log-level=error", f"--tf-path={shutil.which('trueup')}"
        words = ["terragrunt", "exec", *flags, "--", "sh", "-c", 'printf "%s\\0" "$PWD"; env -0']
        done = subprocess.run(words, cwd=self._folder, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        copy, *entries = done.stdout.decode().split("\0")[:-1]
        self.path = Path(copy)
        self.env = dict(entry.split("=", 1) for entry in entries) | {"TF_CLI_CONFIG_FILE": os.devnull}


class Estate:
    def __init__(self, path, files):
        self.path = path
        (path / ".git").mkdir()
        settings = SETTINGS.format("tests.drift.sky") + files.get("trueup.hcl", "")
        for name, text in (files | {"trueup.hcl": settings}).items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_bytes(text.encode())
            if name.endswith(".tf"):
                (path / name).with_name("versions.tf").write_text(REQUIRED)

    def start(self, folder=".", workspace=None, var_files=()):
        return self._applied(Site(self.path / folder, workspace, var_files))

    def start_unit(self, folder):
        return self._applied(Unit(self.path / folder))

    def _applied(self, site):
        Project(site.path, env=site.env).init()
        site.apply()
        return site

    def files(self):
        """The text of each file that a person would commit."""
        names = {str(file.relative_to(self.path)): file for file in self.path.rglob("*") if file.is_file()}
        return {
            name: file.read_bytes().decode()
            for name, file in sorted(names.items())
            if not any(part.startswith((".", "terraform.tfstate", "versions.")) for part in name.split("/"))
        }

    def changed(self, before):
        return {name: text for name, text in self.files().items() if before.get(name) != text}
