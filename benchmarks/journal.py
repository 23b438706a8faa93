"""What the journal adds to an apply on local state: `python -m benchmarks.journal`.

trueup has no switch for the journal, so the baseline is a process in which the recorder keeps results in
memory. Both write the state and its history at the end. Exits 1 if the journal adds more than a tenth.
"""

import shutil
import sys
from argparse import ArgumentParser
from statistics import median

from benchmarks.runs import Root, hundreds, roots

LIMIT = 0.10

_RUN = "from trueup.cli.main import run; run()"
_WITHOUT_JOURNAL = """
from contextlib import asynccontextmanager
from trueup.state.journal.recorder import Recorder
from trueup.state.session.session import StateSession

@asynccontextmanager
async def in_memory(session, state):
    yield Recorder(state)
    session.save(state)

StateSession.journal = in_memory
"""
PROGRAMS = {"with": _RUN, "without": _WITHOUT_JOURNAL + _RUN}


def first_apply(root, program):
    cost = Root(sys.executable, root.folder, root.env).run("-c", program, "apply", "-auto-approve")
    (root.folder / "terraform.tfstate").unlink()
    shutil.rmtree(root.folder / ".trueup")
    return cost


def main():
    arguments = ArgumentParser(description=__doc__)
    arguments.add_argument("--size", type=hundreds, default=1000)
    arguments.add_argument("--pairs", type=int, default=7)
    options = arguments.parse_args()
    pairs = []
    with roots("flat", options.size, ["trueup"]) as (root,):
        first_apply(root, _RUN)  # fills the caches
        for number in range(options.pairs):
            order = sorted(PROGRAMS, reverse=bool(number % 2))
            pairs.append({name: first_apply(root, PROGRAMS[name]) for name in order})
            for name in PROGRAMS:
                print(f"{name:8}{pairs[-1][name]}", flush=True)

    def added(measure):
        return median(measure(pair["with"]) / measure(pair["without"]) for pair in pairs) - 1

    wall, cpu = added(lambda cost: cost.wall), added(lambda cost: cost.own_cpu + cost.plugins_cpu)
    print(
        f"The journal adds {wall:.1%} to the time and {cpu:.1%} to the CPU (medians of {len(pairs)} pairs)."
    )
    return int(wall > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
