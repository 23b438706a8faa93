"""Keeps what Terraform and OpenTofu did, so that after a fix the same seeds run on trueup alone."""

import hashlib
import json
import shutil
from pathlib import Path

from tests.differential import provider


def kept_or_run(keep, name, start, flags, run):
    """A tool's outcome as plain data. It is found by all that the round starts from, but not by the tool's
    version, so empty the folder after an upgrade."""
    files = (path for path in sorted(start.rglob("*")) if path.is_file() and ".terraform" not in path.parts)
    given = {str(path.relative_to(start)): path.read_text() for path in files}
    question = json.dumps([name, flags, given, Path(provider.__file__).read_text()])
    place = keep / hashlib.sha256(question.encode()).hexdigest()[:24]
    record = place / "outcome.json"
    if not record.exists():
        outcome = run()
        shutil.rmtree(place, ignore_errors=True)
        shutil.copytree(outcome.pop("folder"), place, ignore=shutil.ignore_patterns(".terraform", "saved"))
        (unfinished := place / "unfinished").write_text(json.dumps(outcome))
        unfinished.rename(record)
    return json.loads(record.read_text()) | {"folder": place}
