"""Running a team's own Terraform or OpenTofu, to get its plan of a root."""

from __future__ import annotations

import asyncio
import json
import os
import shutil
import signal
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import NamedTuple

from trueup.base.diagnostics import TrueupError, error
from trueup.base.process_group import ProcessGroup
from trueup.base.workdir import Workdir
from trueup.comparing.plans import PlanJson, parse_plan
from trueup.run.root import Root

_LINES_QUOTED = 40


class TimedPlan(NamedTuple):
    json: PlanJson
    seconds: float


def find_program(name: str, workdir: Workdir) -> str:
    """The absolute path of a program that is named as a shell would take it."""
    wanted = str(workdir.root / name) if os.sep in name else name
    if not (found := shutil.which(wanted, path=workdir.env.get("PATH", os.defpath))):
        raise error(
            "No such program",
            f'"{name}" is not a program that can be run. Give -with=terraform, -with=tofu, or a path.',
        )
    return os.path.abspath(found)


@dataclass(frozen=True)
class Tool:
    name: str
    """As the user typed it."""
    program: str
    root: Root
    flags: Sequence[str]
    """For its `plan`."""
    stop: asyncio.Event

    async def version(self) -> str:
        """Such as `OpenTofu v1.11.5`."""
        line = (await self._run(["-version"])).decode(errors="replace").strip().partition("\n")[0]
        # A team that has switched may have linked the old name to trueup, which would always agree.
        if "run by trueup" in line:
            raise error(
                "Nothing to compare with", f'"{self.name}" is trueup. Give the path of Terraform or OpenTofu.'
            )
        return line

    async def plan(self) -> TimedPlan:
        # A saved plan holds secrets in clear, and only its owner can open a folder made this way.
        with tempfile.TemporaryDirectory(prefix="trueup-compare-") as scratch:
            saved, began = str(Path(scratch, "plan")), time.monotonic()
            # With -json, errors come unwrapped, so that a secret in one is still in one piece to be hidden.
            words = [
                "plan",
                "-input=false",
                "-lock=false",
                "-json",
                *self._stated_flags(),
                *self.flags,
                f"-out={saved}",
            ]
            await self._run(words, scratch)
            seconds = time.monotonic() - began
            shown = await self._run(["show", "-json", *self._key_flags(), saved], scratch)
        with suppress(ValueError, RecursionError):
            if isinstance(plan := parse_plan(shown), dict) and "planned_values" in plan:
                if not str(plan.get("format_version")).startswith(("0.", "1.")):
                    detail = f"{self.name} prints plans in a newer format than trueup knows. Upgrade trueup."
                    raise error("Unsupported format", detail)
                return TimedPlan(plan, seconds)
        raise error(
            f"{self.name} gave no plan",
            f'"{self.name} show -json" must print the plan, and nothing else. If it is a wrapper, give the '
            "path of Terraform or OpenTofu itself.",
        )

    def _stated_flags(self) -> list[str]:
        """The variables files that `trueup.hcl` gives the root's environment."""
        flags, given = self.root.code.variable_flags, len(self.root.request.variable_flags)
        return [f"-{kind}={text}" for kind, text in flags[: len(flags) - given]]

    def _key_flags(self) -> list[str]:
        """OpenTofu needs the variables again to decrypt its plan. Terraform's `show` takes none."""
        flags = self.root.code.variable_flags if self.root.module.encryption else ()
        return [f"-{kind}={text}" for kind, text in flags]

    async def _run(self, words: Sequence[str], scratch: str = "") -> bytes:
        workdir = self.root.workdir
        # The flags in these variables are among `flags` already.
        env = {name: text for name, text in workdir.env.items() if not name.startswith("TF_CLI_ARGS")}
        if self.root.workspace != self.root.code.folder.selected_workspace:
            env["TF_WORKSPACE"] = self.root.workspace
        chdir = [] if workdir.root == workdir.cwd else [f"-chdir={workdir.root}"]
        group = ProcessGroup(scratch)
        try:
            try:
                process = await asyncio.create_subprocess_exec(
                    self.program,
                    *chdir,
                    *words,
                    cwd=workdir.cwd,
                    env=env,
                    stdin=DEVNULL,
                    stdout=PIPE,
                    stderr=PIPE,
                    process_group=group.id,
                )
            except OSError as problem:
                raise error(f"{self.name} could not be started", f"{problem.strerror}.") from None
            group.follow(process.pid)
            interrupting = asyncio.ensure_future(self._pass_on_interrupt(process))
            out, err = await process.communicate()
            interrupting.cancel()
        finally:
            group.kill()
        if self.stop.is_set():
            raise error("Interrupted")
        if process.returncode:
            raise self._failure(words[0], out, err)
        return out

    async def _pass_on_interrupt(self, process: asyncio.subprocess.Process) -> None:
        await self.stop.wait()
        with suppress(ProcessLookupError):
            process.send_signal(signal.SIGINT)

    def _failure(self, command: str, out: bytes, err: bytes) -> TrueupError:
        said = "\n\n".join(filter(None, map(_streamed_error, out.splitlines())))
        # Standard output is never quoted: that of `show` is the plan, with its secrets.
        said = said or "\n".join(err.decode(errors="replace").strip().splitlines()[-_LINES_QUOTED:])
        advice = f'It must be able to plan in this folder by itself, which may take a "{self.name} init".'
        return error(f"{self.name} {command} failed", f"{said}\n\n{advice}".strip())


def _streamed_error(line: bytes) -> str:
    """The error that a line of `plan -json` reports, or nothing."""
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return ""
    match message:
        case {"diagnostic": {"severity": "error", "summary": str(summary)} as found}:
            match found.get("range"):
                case {"filename": file, "start": {"line": number}}:
                    summary += f" ({file} line {number})"
            return f"{summary}: {found['detail']}" if found.get("detail") else summary
    return ""
