"""One platform's part of the repository, applied by a peer to servers of its own."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from benchmarks.drift.change import StepFailed, command
from benchmarks.drift.changes.aws import aws
from benchmarks.drift.platforms import PLATFORMS
from tests.support.servers import moto_server

REPOSITORY = Path(__file__).parent / "repository"
ENVIRONMENTS = ("dev", "prod")
LAYERS = ("foundation", "services")
STATE_BUCKET = "state"
MOTO = (sys.executable, "-P", Path(__file__).parent / "corrected_moto.py")
PUBLIC_MODULES = {
    name: f"https://github.com/terraform-aws-modules/terraform-aws-{name}.git"
    for name in ("vpc", "s3-bucket")
}


class Estate:
    """The peer and trueup each have a checkout, as colleagues would, and share the remote state."""

    def __init__(self, name, folder, variables, peer):
        self.name, self.folder, self.variables, self.peer = name, folder, variables, peer
        self.platform = PLATFORMS[name]

    def root(self, tool, environment, layer):
        return self.folder / tool / self.name / environment / layer

    def run(self, tool, environment, layer, *words, exits=(0,)):
        reply = subprocess.run(
            [tool, *words],
            cwd=self.root(tool, environment, layer),
            env=self.variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if reply.returncode not in exits:
            output = (reply.stdout + reply.stderr)[-3000:]
            raise StepFailed(
                f"{tool} {' '.join(words)} failed in {self.name}/{environment}/{layer}:\n{output}"
            )
        return reply

    def probe(self, change):
        try:
            return change.probe(self.variables)
        except StepFailed:
            return None

    def build(self):
        aws("s3.create_bucket", Bucket=STATE_BUCKET)(self.variables)
        for tool in (self.peer, "trueup"):
            self._check_out(self.folder / tool)
        # The providers spend most of an apply waiting, so the environments go side by side.
        with ThreadPoolExecutor() as pool:
            list(pool.map(self._apply_first, ENVIRONMENTS))

    @contextmanager
    def state_restored(self):
        """Put the states, and the records beside them, back as they were when the block ends."""
        keys = aws("s3.list_objects_v2", "Contents[].Key", Bucket=STATE_BUCKET)
        bodies = {
            key: aws("s3.get_object", "Body", Bucket=STATE_BUCKET, Key=key)(self.variables).read()
            for key in keys(self.variables)
        }
        try:
            yield
        finally:
            for key in keys(self.variables):
                aws("s3.delete_object", Bucket=STATE_BUCKET, Key=key)(self.variables)
            for key, body in bodies.items():
                aws("s3.put_object", Bucket=STATE_BUCKET, Key=key, Body=body)(self.variables)

    def _check_out(self, checkout):
        for part in (self.name, "modules", "charts"):
            shutil.copytree(REPOSITORY / part, checkout / part)
        command("git init --quiet", str(checkout))(self.variables)

    def _apply_first(self, environment):
        for layer in LAYERS:
            self.run(self.peer, environment, layer, "init", "-no-color")
            self.run(self.peer, environment, layer, "apply", "-auto-approve", "-no-color")
            if layer == "foundation":
                self.platform.after_foundation(environment)(self.variables)
            self.run("trueup", environment, layer, "init")


@contextmanager
def serving_estate(name, folder, peer, module_sources):
    """Start a platform's servers. `module_sources` says where git is to find public modules instead."""
    (folder / "server").mkdir(parents=True)
    # The user's own settings must not point a client at anything real.
    foreign = ("AWS_", "KUBE", "HELM_", "PG", "VAULT_", "TRUEUP_", "PYTHONDONTWRITEBYTECODE")
    variables = {key: value for key, value in os.environ.items() if not key.startswith(foreign)}
    variables["GIT_CONFIG_COUNT"] = str(len(module_sources))
    for number, (module, source) in enumerate(module_sources.items()):
        variables[f"GIT_CONFIG_KEY_{number}"] = f"url.{source}.insteadOf"
        variables[f"GIT_CONFIG_VALUE_{number}"] = PUBLIC_MODULES[module]
    with moto_server(MOTO) as moto, PLATFORMS[name].server(folder / "server") as own:
        yield Estate(name, folder, variables | moto | own, peer)
