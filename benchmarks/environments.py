"""What it costs to prove edits in many environments: `python -m benchmarks.environments [--size 50]`.

That many roots call one module, whose resources have literal values, and that many findings are adopted: all
in one root, and then one in each. Exits 1 if either takes more than 3 times the CPU of a `stack drift`.
"""

import ctypes
import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from benchmarks.page import conditions, publish, table
from benchmarks.runs import Root, environment, parser

LIMIT = 3
PR_SET_CHILD_SUBREAPER = 36
CALL = 'module "app" {\n  source = "../../modules/app"\n}\n'
RESOURCE = 'resource "local_file" "part{0}" {{\n  filename = "part{0}"\n  content  = "old"\n}}\n'


def cpu(root, *words, exits=0):
    """The seconds of a command and all its workers, which outlive it by a moment and so are handed to us."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    before = os.times()
    root.run(*words, exits=exits)
    with suppress(ChildProcessError):
        while True:
            os.wait()
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def measure(size, spread):
    """The CPU seconds of a check with no drift, of one with the findings, and of adopting them."""
    with tempfile.TemporaryDirectory() as name:
        # With no mirror the provider is the built-in one, so that starting plugins hides none of the cost.
        env = environment() | {"TF_CLI_CONFIG_FILE": os.devnull, "TF_PLUGIN_CACHE_DIR": ""}
        top, root = Path(name), Root("trueup", Path(name), env)
        files = {f"envs/env{number}/main.tf": CALL for number in range(size)}
        files["modules/app/main.tf"] = "\n".join(map(RESOURCE.format, range(size)))
        for file, text in files.items():
            (top / file).parent.mkdir(parents=True)
            (top / file).write_text(text)
        cpu(root, "stack", "apply", "-auto-approve")
        clean = cpu(root, "stack", "drift")
        for number in range(size):
            (top / f"envs/env{number if spread else 0}/part{number}").write_text(f"new {number}")
        check = cpu(root, "stack", "drift", exits=2)
        adopt = cpu(root, "stack", "drift", "adopt", "-auto-approve")
        cpu(root, "stack", "plan", "-detailed-exitcode")
        return clean, check, adopt


def main():
    arguments = parser(__doc__)
    arguments.add_argument(
        "--size", type=int, default=50, help="environments, resources in each, and findings"
    )
    given = arguments.parse_args()
    costs = {
        "All in one environment": measure(given.size, spread=False),
        "One in each environment": measure(given.size, spread=True),
    }
    heading = f"{given.size} findings", "`stack drift`, none", "`stack drift`", "`stack drift adopt`", "Ratio"
    rows = [
        (label, *(f"{seconds:.1f} s" for seconds in cost), f"{cost[2] / cost[1]:.1f}")
        for label, cost in costs.items()
    ]
    publish("environments", f"{table(heading, rows)}\n\n{conditions([])}", given.write)
    return int(any(adopt > LIMIT * check for _, check, adopt in costs.values()))


if __name__ == "__main__":
    sys.exit(main())
