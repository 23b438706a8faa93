"""Times `trueup stack plan` beside Terragrunt driving OpenTofu, and on ten times as many roots.

    python -m benchmarks.stack [--roots 50] [--jobs 2] [--runs 3]

Each root has four resources from the random and null plugins, and four in five read the state of another.
Everything is initialized and applied beforehand, since Terragrunt can't plan a root whose remote state
doesn't exist. Both tools then plan the same folders, with the same plugins, and find nothing to do.
trueup plans them as Terragrunt's units, which starts Terragrunt for each, and then as plain roots.
It needs trueup, terragrunt and tofu on PATH, and a TF_CLI_CONFIG_FILE that offers those plugins.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = """
terraform {
  backend "local" { path = "%s/state.tfstate" }
}
resource "random_id" "name" { byte_length = 4 }
resource "random_integer" "port" {
  min = 1024
  max = 65535
}
resource "null_resource" "service" {
  count    = 2
  triggers = { name = random_id.name.hex, port = random_integer.port.result, network = %s }
}
output "id" { value = random_id.name.hex }
"""
READ = """
data "terraform_remote_state" "network" {
  backend = "local"
  config  = { path = "%s/state.tfstate" }
}
"""


def build(top, count):
    """States are named by absolute paths, since Terragrunt runs in a copy of each folder."""
    for number in range(count):
        folder, network = top / f"root{number:04}", top / f"root{number - number % 5:04}"
        folder.mkdir(parents=True)
        if folder == network:
            code, order = ROOT % (folder, '"own"'), ""
        else:
            code = ROOT % (folder, "data.terraform_remote_state.network.outputs.id") + READ % network
            order = f'dependencies {{\n  paths = ["../{network.name}"]\n}}\n'
        (folder / "main.tf").write_text(code)
        (folder / "terragrunt.hcl").write_text(order)


def make_plain(top):
    """Turn the units into plain roots. Their order then follows from the states that they read."""
    for folder in top.glob("root*"):
        (folder / "terragrunt.hcl").unlink()
        shutil.rmtree(folder / ".terragrunt-cache", ignore_errors=True)


def run(command, top):
    """The seconds that it took, and its output."""
    env = {**os.environ, "TG_TF_PATH": "tofu", "TG_NON_INTERACTIVE": "true", "CHECKPOINT_DISABLE": "1"}
    started = time.perf_counter()
    done = subprocess.run(command, cwd=top, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return time.perf_counter() - started, done.stdout + done.stderr


def median_plan(command, top, count, runs):
    """The first run only warms the caches."""
    times = []
    for _ in range(runs + 1):
        seconds, output = run(command, top)
        if (idle := output.count("No changes.")) != count:
            raise SystemExit(
                f"{command[0]} found nothing to do in {idle} of {count} roots:\n{output[-2000:]}"
            )
        times.append(seconds)
    return statistics.median(times[1:])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--roots", type=int, default=50)
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="roots at once, for both tools")
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    trueup = ["trueup", "stack", "plan", f"-jobs={given.jobs}"]
    apply = ["trueup", "stack", "apply", "-auto-approve", f"-jobs={given.jobs}"]
    terragrunt = ["terragrunt", "run", "--all", "--parallelism", str(given.jobs), "--"]
    with tempfile.TemporaryDirectory() as name:
        few, many = Path(name, "few"), Path(name, "many")
        build(few, given.roots)
        # Two at once would both write the plugin into Terragrunt's cache, and one may fail.
        run(["terragrunt", "run", "--all", "--parallelism", "1", "--", "init"], few)
        run(apply, few)
        units = median_plan(trueup, few, given.roots, given.runs)
        theirs = median_plan([*terragrunt, "plan"], few, given.roots, given.runs)
        make_plain(few)
        ours = median_plan(trueup, few, given.roots, given.runs)
        build(many, 10 * given.roots)
        make_plain(many)
        run(apply, many)
        larger = median_plan(trueup, many, 10 * given.roots, given.runs)
    print(f"{given.jobs} roots at once, median of {given.runs}, goals in brackets")
    print(f"{given.roots:5} units  Terragrunt  {theirs:6.2f} s")
    print(f"{given.roots:5} units  trueup      {units:6.2f} s  {theirs / units:.1f} times as fast")
    print(f"{given.roots:5} roots  trueup      {ours:6.2f} s  {theirs / ours:.1f} times as fast (2)")
    print(f"{10 * given.roots:5} roots  trueup      {larger:6.2f} s  {larger / ours:.1f} times as long (12)")
    return int(theirs / ours < 2 or larger / ours > 12)


if __name__ == "__main__":
    raise SystemExit(main())
