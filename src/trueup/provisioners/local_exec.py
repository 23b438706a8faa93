"""The `local-exec` provisioner: a command on the machine that runs trueup."""

import asyncio
import json
import os
import signal
from asyncio.subprocess import DEVNULL, PIPE, STDOUT, Process
from contextlib import ExitStack, suppress
from typing import Any

from trueup.base.diagnostics import TrueupError, error
from trueup.base.process_group import ProcessGroup
from trueup.base.workdir import Workdir
from trueup.provisioners.arguments import given_arguments
from trueup.provisioners.protocol import Invocation
from trueup.provisioners.streams import relay_lines, until_stopped
from trueup.schema import Attribute, Block
from trueup.values.types import BOOL, STRING, list_type, map_type
from trueup.values.value import Value

GRACE_SECONDS = 5


class LocalExec:
    schema = Block(
        {
            "command": Attribute(STRING, required=True),
            "interpreter": Attribute(list_type(STRING), optional=True),
            "working_dir": Attribute(STRING, optional=True),
            "environment": Attribute(map_type(STRING), optional=True),
            "quiet": Attribute(BOOL, optional=True),
        }
    )

    def validate(self, config: Value) -> None:
        """Like the peers, leave an empty command until it is to run: the resource may already exist."""

    async def run(self, invocation: Invocation) -> None:
        await until_stopped(_run(invocation), invocation.stop, "local-exec")


async def _run(invocation: Invocation) -> None:
    arguments = given_arguments(invocation.config)
    if not arguments.get("command"):
        raise error("Invalid local-exec provisioner command", "The command must not be null or empty.")
    interpreter = [word for word in arguments.get("interpreter", ()) if word is not None]
    words = [*(interpreter or ["/bin/sh", "-c"]), arguments["command"]]
    if arguments.get("quiet"):
        invocation.output("local-exec: Executing: Suppressed by quiet=true")
    else:
        invocation.output(f"Executing: [{' '.join(json.dumps(word, ensure_ascii=False) for word in words)}]")
    process, group = await _start(words, arguments, invocation.workdir)
    assert process.stdout
    try:
        await relay_lines(process.stdout.read, invocation.output)
        status = await process.wait()
    except BaseException:
        await _end(process, group)
        raise
    finally:
        group.release()  # As with the peers, what a finished command left in the background goes on.
    if status:
        outcome = f"exit status {status}" if status > 0 else f"signal {-status}"
        raise _failure(f"Error running command: {outcome}. Its output is above.")


async def _start(
    words: list[str], arguments: dict[str, Any], workdir: Workdir
) -> tuple[Process, ProcessGroup]:
    extra = {name: text for name, text in arguments.get("environment", {}).items() if text is not None}
    folder = workdir.root / arguments.get("working_dir", "")
    if not os.path.isdir(folder):
        raise _failure("working_dir is not a folder. Create it first, or correct the path.")
    try:
        with ExitStack() as undo:
            group = ProcessGroup()
            undo.callback(group.kill)
            process = await asyncio.create_subprocess_exec(
                *words,
                cwd=folder,
                env={**workdir.env, "PWD": os.path.normpath(folder), **extra},
                stdin=DEVNULL,
                stdout=PIPE,
                stderr=STDOUT,
                process_group=group.id,
            )
            group.follow(process.pid)
            undo.pop_all()
        return process, group
    except (OSError, ValueError) as problem:
        reason = problem.strerror if isinstance(problem, OSError) else problem
        raise _failure(f"The interpreter could not be started: {reason}.") from None


async def _end(process: Process, group: ProcessGroup) -> None:
    """Ask the command to end, and insist if it doesn't."""
    for request in (signal.SIGTERM, signal.SIGKILL):
        group.send(request)
        group.send(signal.SIGCONT)  # It may have been stopped while it waits for the terminal.
        with suppress(TimeoutError):
            await asyncio.wait_for(process.communicate(), GRACE_SECONDS)


def _failure(detail: str) -> TrueupError:
    # Neither the command nor its output is quoted here: only the engine knows whether they are secret.
    return error("local-exec provisioner error", detail)
