"""Writes the resource blocks that a plan generated for imports that had none."""

from collections.abc import Iterable

from trueup.base.addresses import Instance
from trueup.base.diagnostics import disk_errors, error
from trueup.base.workdir import Workdir
from trueup.engine.changes import Plan

_HEADER = "# __generated__ by trueup\n# Review these blocks, and move them to where they belong.\n"


def check_unused(workdir: Workdir, name: str) -> None:
    if (workdir.root / name).exists():
        raise error("Target generated file already exists", f"Move {name} away, or name a new file.")


def write_generated(workdir: Workdir, name: str, plan: Plan) -> bool:
    """Whether there was anything to write."""
    addresses = sorted(plan.generated, key=Instance.sort_key)
    return write_blocks(workdir, name, ((str(address), plan.generated[address]) for address in addresses))


def write_blocks(workdir: Workdir, name: str, found: Iterable[tuple[str, str]]) -> bool:
    """Write a new file, unless there is nothing for it. Each text comes after the address that it is for."""
    blocks = [f"\n# __generated__ by trueup for {address}\n{text.rstrip()}\n" for address, text in found]
    if blocks:
        with (
            disk_errors("Failed to write the generated configuration"),
            open(workdir.root / name, "xb") as file,
        ):
            file.write("".join([_HEADER, *blocks]).encode())
    return bool(blocks)
