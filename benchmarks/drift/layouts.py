"""The same estate as plain roots and as Terragrunt's units, in fresh checkouts that may be edited."""

import json
import shutil
import subprocess
from pathlib import Path

from benchmarks.drift.change import StepFailed, command
from benchmarks.drift.changes.aws import aws
from benchmarks.drift.estate import ENVIRONMENTS, LAYERS, REPOSITORY, STATE_BUCKET

UNITS = Path(__file__).parent / "terragrunt"


class Plain:
    """trueup and the peer each get a checkout. Use it while the estate's states will be restored."""

    name = "plain"

    def __init__(self, estate):
        self.estate = estate
        self.folder = estate.folder / f"adopt-{self.name}"
        self._unedited = {}

    def prepare(self):
        for tool in ("trueup", self.estate.peer):
            shutil.copytree(self.estate.folder / tool, self.folder / tool, symlinks=True)

    def key(self, layer, key):
        """What this layout calls a finding of the plain one."""
        return key

    def trueup(self, *words):
        return self._run(["trueup", *words], self.folder / "trueup", exits=(0, 1))

    def share(self, names):
        """Give the peer the files that trueup has edited."""
        for name in names:
            theirs = self.folder / self.estate.peer / name
            self._unedited.setdefault(theirs, theirs.read_bytes() if theirs.exists() else None)
            shutil.copy(self.folder / "trueup" / name, theirs)

    def take_back(self):
        """Give the peer its own files again."""
        while self._unedited:
            path, content = self._unedited.popitem()
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content)

    def peer_plan(self, environment, layer):
        """The peer's plan, as text and as JSON."""
        root, saved = (
            self.folder / self.estate.peer / self.estate.name / environment / layer,
            self.folder / "plan",
        )
        text = self._run([*self._peer(), "plan", "-no-color", "-input=false", f"-out={saved}"], root).stdout
        return text, json.loads(self._run([*self._peer(), "show", "-json", str(saved)], root).stdout)

    def _peer(self):
        return [self.estate.peer]

    def _run(self, words, folder, exits=(0,)):
        reply = subprocess.run(
            words,
            cwd=folder,
            env=self.estate.variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if reply.returncode not in exits:
            raise StepFailed(f"{' '.join(words)} failed in {folder}:\n{reply.stderr[-3000:]}")
        return reply


class Terragrunt(Plain):
    """Each unit's source is the module that the plain root calls, with the same values as its inputs."""

    name = "terragrunt"

    def prepare(self):
        estate = self.estate
        for tool in ("trueup", estate.peer):
            checkout = self.folder / tool
            shutil.copytree(UNITS / estate.name, checkout / estate.name)
            for part in ("modules", "charts"):
                shutil.copytree(REPOSITORY / part, checkout / part)
            command("git init --quiet", str(checkout))(estate.variables)
        for key in (f"{estate.name}/{env}/{layer}.tfstate" for env in ENVIRONMENTS for layer in LAYERS):
            stored = aws("s3.get_object", "Body", Bucket=STATE_BUCKET, Key=key)(estate.variables).read()
            body = as_unit_state(stored.decode(), estate.name, Path(key).stem)
            aws("s3.put_object", Bucket=STATE_BUCKET, Key=f"terragrunt/{key}", Body=body)(estate.variables)

    def key(self, layer, key):
        return key.removeprefix(f"module.{layer}.")

    def _peer(self):
        return [
            "terragrunt",
            "run",
            "--non-interactive",
            "--tf-forward-stdout",
            "--tf-path",
            self.estate.peer,
            "--",
        ]


def as_unit_state(text, platform, layer):
    """A plain root's state, as it would be if the module that it calls were the root."""
    prefix = f"module.{layer}."
    state = json.loads(text.replace(f"../../../modules/{platform}-{layer}/", "./"))
    state["check_results"] = None
    state["resources"] = [resource for resource in state["resources"] if "module" in resource]
    for resource in state["resources"]:
        if module := f"{resource.pop('module')}.".removeprefix(prefix).removesuffix("."):
            resource["module"] = module
        for instance in resource["instances"]:
            own = (name for name in instance.get("dependencies", ()) if name.startswith(prefix))
            instance["dependencies"] = [name.removeprefix(prefix) for name in own]
    return json.dumps(state)


LAYOUTS = {layout.name: layout for layout in (Plain, Terragrunt)}
