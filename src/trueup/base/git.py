"""Running the user's own git."""

import os
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from trueup.base.diagnostics import TrueupError


@dataclass(frozen=True)
class Git:
    folder: Path
    env: Mapping[str, str]
    failure: Callable[[str], TrueupError]
    """Makes the caller's own error from what git said, which may be nothing."""

    def __call__(self, *words: str, text: str = "", codes: Sequence[int] = (0,)) -> str:
        """What git prints, less its last newline. `text` is its input, and `codes` mean success."""
        try:
            done = subprocess.run(
                ["git", *words], input=text.encode(), cwd=self.folder, env=self.env, capture_output=True
            )
        except FileNotFoundError:
            raise self.failure("git is not installed, or is not on PATH.") from None
        if done.returncode not in codes:
            raise self.failure(done.stderr.decode(errors="replace").strip())
        return os.fsdecode(done.stdout).removesuffix("\n")
