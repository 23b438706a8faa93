"""Results as Markdown tables, and their places in `docs/performance.md`."""

import json
import os
import platform
import re
import subprocess
from pathlib import Path

from benchmarks.runs import TOOLS

PAGE = Path(__file__).parent.parent / "docs" / "performance.md"
README = PAGE.parent.parent / "README.md"


def table(heading, rows, labels=1):
    """The first columns are `labels`, and the rest are figures."""
    rule = ["---"] * labels + ["---:"] * (len(heading) - labels)
    return "\n".join(f"| {' | '.join(row)} |" for row in (heading, rule, *rows))


def conditions(tools):
    """One sentence on the machine and the versions."""
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}"
    peers = [f"{TOOLS[tool]} {_version(tool)}" for tool in tools if tool != "trueup"]
    return f"Measured on {machine}, with {', '.join([f'Python {platform.python_version()}', *peers])}."


def publish(name, text, write, page=None):
    """Print the text. With `write`, it also replaces what the page has between this name's markers."""
    page = page or PAGE
    print(f"\n{text}")
    if write:
        opening, closing = f"<!-- {name} -->\n", f"<!-- /{name} -->\n"
        before, rest = page.read_text().split(opening)
        page.write_text(f"{before}{opening}{text}\n{closing}{rest.split(closing)[1]}")


def _version(tool):
    return json.loads(subprocess.check_output([tool, "version", "-json"]))["terraform_version"]
