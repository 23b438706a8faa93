"""The file that `-json-into` names."""

import os
from pathlib import Path

from trueup.base.diagnostics import disk_errors
from trueup.base.standard_streams import failures


class JsonFile:
    """It is written as the run goes, so that it can be followed, and may be a pipe."""

    def __init__(self, path: Path) -> None:
        """Opened before any work is done. Only its owner may read a new one, since it can hold secrets."""
        with disk_errors("Failed to open the file of -json-into"):
            self._descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)

    def write(self, text: str) -> None:
        """Never raises: a full disk must not end an apply half way. The command fails once it is done."""
        data = text.encode(errors="replace")
        try:
            while data:
                data = data[os.write(self._descriptor, data) :]
        except OSError as failure:
            failures.append(failure)
