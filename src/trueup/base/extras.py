"""Optional dependencies, which are installed as extras and imported on first use."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from trueup.base.diagnostics import error


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Turn a failed import inside the `with` block into an error that says what to install.

    `feature` starts a sentence, as in `with needs_extra("ssh", "The file provisioner"): import asyncssh`.
    """
    try:
        yield
    except ModuleNotFoundError as problem:
        # This interpreter has trueup already, so its pip fetches only what the extra adds.
        command = f"{shlex.quote(sys.executable)} -m pip install 'trueup[{extra}]'"
        raise error(
            "Missing optional dependency",
            f"{feature} needs the Python package {problem.name}, which is not installed. "
            f"Install it with:\n    {command}\n"
            f"If pipx or uv installed trueup, install it again with [{extra}] among its extras instead.",
        ) from None
