"""Plays many histories, and prints each kind of difference that the manual doesn't list."""

import argparse
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from tests.differential.generate import history
from tests.differential.listed import excuses
from tests.differential.play import Player, peers_for
from tests.differential.provider import scripted_provider
from tests.differential.shrink import scenario_text, shrunk
from tests.support.seeds import seed_list
from tests.support.warm import WarmTrueup


def main():
    parser = argparse.ArgumentParser("python -m tests.differential", description=__doc__)
    parser.add_argument("--seeds", type=seed_list, default="0:20", help="such as 0:500, or 3,17")
    parser.add_argument("--jobs", type=int, default=1, help="how many histories to play at once")
    parser.add_argument(
        "--shrink", type=Path, metavar="FOLDER", help="write a scenario for each that differs"
    )
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="keep what Terraform and OpenTofu did, and use it again"
    )
    parser.add_argument("--verbose", action="store_true", help="show what the tools printed")
    args = parser.parse_args()
    tally, kinds, waiting = Counter(), defaultdict(list), iter(args.seeds)

    def work():
        with closing(WarmTrueup()) as trueup, scripted_provider() as variables:
            player = Player(trueup, variables, args.keep)
            for seed in waiting:
                _play(player, seed, args, tally, kinds)
            tally["calls that trueup applied"] += player.applied_calls

    with ThreadPoolExecutor(args.jobs) as threads:
        for job in [threads.submit(work) for _ in range(args.jobs)]:
            job.result()
    for row, number in sorted(tally.items()):
        print(f"{number:6} {row}")
    print(f"{len(set().union(*kinds.values()))} of {len(args.seeds)} histories differ, in {len(kinds)} ways.")
    for kind, seeds in sorted(kinds.items()):
        print(f"  {kind}: {','.join(map(str, dict.fromkeys(seeds)))}")
    return bool(kinds)


def _play(player, seed, args, tally, kinds):
    rounds, first = history(seed), None
    tally["rounds"] += len(rounds)
    for disagreement in player.play(rounds, peers_for(seed)):
        excused, unlisted = excuses(disagreement)
        tally.update(f"listed: {phrase}" for phrase in excused)
        for kind in {difference.kind for difference in unlisted}:
            kinds[kind].append(seed)
        if unlisted:
            first = first or (disagreement.number, unlisted[0].kind)
            lines = [f"seed {seed}, round {disagreement.number} {' '.join(disagreement.flags)}"]
            lines += [f"  {kind}: {place} {detail}"[:400] for kind, place, detail in unlisted[:6]]
            for outcome in [disagreement.ours, *disagreement.theirs] if args.verbose else ():
                lines += [f"--- {outcome.name}", outcome.printed]
            print("\n".join(lines), flush=True)
    if first and args.shrink:
        number, kind = first

        def still_differs(smaller):
            found = player.play(smaller, peers_for(seed))
            return any(difference.kind == kind for one in found for difference in excuses(one)[1])

        text = scenario_text(shrunk(rounds[: number + 1], still_differs), f"A generated history: {kind}.")
        (args.shrink / f"history-{seed}.txt").write_text(text)


if __name__ == "__main__":
    sys.exit(main())
