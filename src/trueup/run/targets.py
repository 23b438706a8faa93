"""Reads the files of addresses that `-target-file` and `-exclude-file` name."""

import re

from trueup.base.addresses import Target
from trueup.base.diagnostics import Span, error, errors_at
from trueup.base.workdir import Workdir
from trueup.config.files import Files

_ADDRESS_LINE = re.compile(r"^[ \t\ufeff]*([^#\s\ufeff][^\r\n]*)", re.MULTILINE)


def read_targets(workdir: Workdir, name: str) -> list[Target]:
    """One address a line. Blank lines, and lines that begin with `#`, are skipped."""
    source = Files(workdir).read(name)
    targets = []
    for line in _ADDRESS_LINE.finditer(source.text):
        with errors_at(Span(source, *line.span(1))):
            targets.append(Target.parse(line[1].strip()))
    if not targets:
        raise error("No addresses given", f"{name} lists no address, which would put everything in the plan.")
    return targets
