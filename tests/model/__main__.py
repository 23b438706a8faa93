"""Plays many seeds, goes on past failures, and prints a tally."""

import argparse
import multiprocessing
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from functools import partial

from tests.model.history import backend_of
from tests.model.worker import play
from tests.support.seeds import seed_list
from tests.support.servers import moto_server

_COLUMNS = ["local", "s3", "http"]


def main():
    parser = argparse.ArgumentParser("python -m tests.model", description=__doc__)
    parser.add_argument("--seeds", type=seed_list, default="0:20", help="such as 0:1000, or 3,17")
    parser.add_argument("--jobs", type=int, default=1, help="how many cores to keep busy")
    parser.add_argument("--backend", choices=_COLUMNS, help="play only the seeds that use this backend")
    parser.add_argument("--python", default=sys.executable, help="the Python that has the trueup to test")
    parser.add_argument("--verbose", action="store_true", help="print the histories that pass, too")
    args = parser.parse_args()
    seeds = [seed for seed in args.seeds if args.backend in (None, backend_of(seed))]
    tallies, failures, started = defaultdict(Counter), defaultdict(list), time.monotonic()
    # A history spends about two thirds of its time waiting, as for trueup's pauses between tries.
    workers = min(args.jobs * 3, len(seeds))
    with (
        moto_server() if "s3" in map(backend_of, seeds) else nullcontext({}) as aws,
        ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool,
    ):
        outcomes = pool.map(partial(play, python=args.python, aws=aws), seeds)
        for seed, (tally, failure, text) in zip(seeds, outcomes, strict=True):
            tallies[backend_of(seed)].update(tally, seeds=1)
            if failure:
                failures[failure].append(seed)
            if failure or args.verbose:
                print(f"{'FAILED' if failure else 'PASSED'} seed {seed}: {text}\n", flush=True)
    print(f"{'':<60}", *(f"{column:>6}" for column in [*_COLUMNS, "all"]))
    for row in sorted(set().union(*tallies.values()), key=lambda row: (":" in row, row)):
        counts = [tallies[backend][row] for backend in _COLUMNS]
        print(f"{row:<60}", *(f"{count:>6}" for count in [*counts, sum(counts)]))
    failed = sum(map(len, failures.values()))
    print(f"\n{failed} of {len(seeds)} seeds failed, in {time.monotonic() - started:.0f} seconds.")
    for kind, failed_seeds in failures.items():
        print(f"  {kind}: {','.join(map(str, failed_seeds))}")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
