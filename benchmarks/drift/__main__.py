"""Measures which hand changes trueup finds, adopts and puts back: `python -m benchmarks.drift`."""

import sys
import tempfile
import time
from argparse import ArgumentTypeError
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from benchmarks.drift.change import StepFailed
from benchmarks.drift.estate import PUBLIC_MODULES, serving_estate
from benchmarks.drift.platforms import PLATFORMS
from benchmarks.drift.results import summary
from benchmarks.drift.trial import Trial
from benchmarks.page import conditions, publish
from benchmarks.runs import names_from, parser

# Each is a method of Trial. Timing comes last but for the answers, when every cache is warm.
PHASES = ("build", "quiet", "change", "find", "dev", "time", "adopt", "peer", "apply", "advice", "revert")
NEEDED = ("build", "change", "find")


def module_source(text):
    name, _, source = text.partition("=")
    if name not in PUBLIC_MODULES or not source:
        raise ArgumentTypeError(f"give NAME=SOURCE, where NAME is one of {', '.join(PUBLIC_MODULES)}")
    return name, str(Path(source).resolve()) if Path(source).exists() else source


def arguments():
    flags = parser(__doc__)
    flags.add_argument("--platforms", type=names_from(PLATFORMS), default=list(PLATFORMS))
    flags.add_argument(
        "--phases", type=names_from(PHASES), default=list(PHASES), help=f"{', '.join(NEEDED)} always run"
    )
    flags.add_argument("--peer", choices=("tofu", "terraform"), default="tofu")
    flags.add_argument(
        "--module",
        type=module_source,
        action="append",
        default=[],
        metavar="NAME=SOURCE",
        help=f"fetch {' or '.join(PUBLIC_MODULES)} from this clone or git URL, and not from GitHub",
    )
    flags.add_argument("--plain-apply", action="store_true", help="let an unrelated apply undo what it can")
    flags.add_argument("--one-by-one", action="store_true", help="try each advised command alone (slow)")
    flags.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="work in this new folder, and keep its logs"
    )
    flags.add_argument(
        "--edits", type=Path, metavar="FOLDER", help="write the adopted diffs and refusals here"
    )
    given = flags.parse_args()
    if given.write and (given.plain_apply or (given.platforms, given.phases) != ([*PLATFORMS], [*PHASES])):
        flags.error("--write needs every platform and phase, and no --plain-apply")
    if given.keep and given.keep.exists():
        flags.error(f"{given.keep} exists already")
    return given


def run_phases(trials, phases):
    """A platform whose phase can't be carried out stops there, and the others go on."""
    stopped = []

    def run(trial, phase):
        try:
            getattr(trial, phase)()
        except StepFailed as failure:
            trial.results.errors.append(f"stopped in the phase {phase}: {failure}")
            stopped.append(trial)

    for phase in phases:
        start = time.monotonic()
        going = [trial for trial in trials if trial not in stopped]
        with ThreadPoolExecutor(1 if phase == "time" else len(trials)) as pool:
            list(pool.map(run, going, [phase] * len(going)))
        print(f"{phase}: {time.monotonic() - start:.0f} s", file=sys.stderr)
    return not stopped


def main():
    given = arguments()
    with ExitStack() as stack:
        top = given.keep.resolve() if given.keep else Path(stack.enter_context(tempfile.TemporaryDirectory()))
        estates = [
            stack.enter_context(serving_estate(name, top / name, given.peer, dict(given.module)))
            for name in given.platforms
        ]
        trials = [Trial(estate, given.plain_apply, given.one_by_one, given.edits) for estate in estates]
        finished = run_phases(trials, [phase for phase in PHASES if phase in (*NEEDED, *given.phases)])
    for trial in trials:
        print(f"\n{trial.results.title}", *trial.results.shortfalls(), sep="\n  ")
    figures = summary([trial.results for trial in trials])
    publish("drift", f"{figures}\n\n{conditions([given.peer])}", given.write and finished)
    return 0 if finished else 1


if __name__ == "__main__":
    sys.exit(main())
