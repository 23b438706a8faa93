"""Keeps new code in the files that both Terraform and OpenTofu read.

Terraform reads no `.tofu` file, and OpenTofu no `.tf` file that has a `.tofu` one of the same name. trueup
reads what OpenTofu does, so no plan of its own would show that a colleague's Terraform lacks a declaration.
"""

from __future__ import annotations

import posixpath
from collections import Counter
from collections.abc import Iterable
from itertools import chain, count

from trueup.config.files import Files
from trueup.hcl.syntax.tree import Block


def is_missed_by_terraform(files: Files, name: str) -> bool:
    """Whether Terraform would pass over a file, and find others in its folder to read."""
    return name.endswith(".tofu") and any(
        other.endswith((".tf", ".tf.json")) for other in files.names(posixpath.dirname(name))
    )


def file_among(files: Files, folder: str, blocks: Iterable[Block], usual: str) -> str:
    """The file for one more of some blocks: the one that has most of them, or else `USUAL.tf`."""
    for name, _ in Counter(block.span.source.name for block in blocks).most_common():
        if not name.endswith(".json") and not is_missed_by_terraform(files, name):
            return name
    stems = chain([usual, f"{usual}_shared"], (f"{usual}_shared_{number}" for number in count(2)))
    present = files.names(folder)
    stem = next(stem for stem in stems if f"{stem}.tofu" not in present)
    return posixpath.normpath(posixpath.join(folder, f"{stem}.tf"))


def twin_notes(files: Files, edited: Iterable[str]) -> list[str]:
    """What to tell a reviewer about each edited file in whose place Terraform reads another."""
    twins = {name: f"{name.removesuffix('.tofu')}.tf" for name in edited if name.endswith(".tofu")}
    return [
        f"Terraform reads {twin} in place of {name}. If you use it, make the same edit there."
        for name, twin in twins.items()
        if posixpath.basename(twin) in files.names(posixpath.dirname(name))
    ]
