"""What each process of `python -m tests.model` does with a seed."""

import traceback
from functools import cache
from multiprocessing.util import Finalize

from tests.model.audit import Violation
from tests.model.history import History
from tests.model.launcher import Launcher


def play(seed, python, aws):
    """Gives the history's tally, the kind of its failure if it failed, and its story."""
    history = History(seed, _launcher(python), aws)
    try:
        history.play()
    except Violation as violation:
        return history.tally, violation.kind, "\n".join([str(violation), *violation.__notes__])
    except Exception:
        return history.tally, "the test could not go on", traceback.format_exc()
    return history.tally, None, history.story()


@cache
def _launcher(python):
    launcher = Launcher(python)
    Finalize(launcher, launcher.close, exitpriority=0)
    return launcher
