"""Doing trueup's work in a unit at the moment when Terragrunt would run Terraform.

`terragrunt run` starts with a stand-in for its tool. By the time it calls the stand-in it has fetched the
source, read the dependencies' outputs, assumed its role, generated files, initialized and run the earlier
hooks. The stand-in reports through one named pipe and waits on another. Once it is told how the work ended it
exits in the same way, and Terragrunt runs the later hooks. Inputs and credentials never touch the disk.
"""

from __future__ import annotations

import asyncio
import json
import os
import re
import signal
import sys
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from trueup.base.diagnostics import TrueupError, error
from trueup.run.terragrunt import program
from trueup.secrets.known import current

_LEVEL = re.compile(r"^(ERRO|WARN)\[\d+\] ")
_LONGEST_LINE = 64 << 20


class ToolCall(NamedTuple):
    """How Terragrunt would have run Terraform."""

    folder: Path
    env: Mapping[str, str]
    arguments: Sequence[str]
    """Those after the command."""


@asynccontextmanager
async def handed_over(
    unit: Path, words: Sequence[str], env: Mapping[str, str], say: Callable[[str], None], stop: asyncio.Event
) -> AsyncIterator[ToolCall]:
    """Run `terragrunt run -- WORDS` in a unit, with the body of the `with` in place of the tool.

    `say` gets each line that Terragrunt and its hooks print. It raises if either fails.
    """
    async with AsyncExitStack() as cleanup:
        pipes = Path(cleanup.enter_context(TemporaryDirectory(prefix="trueup-")))
        for name in ("call", "answer"):
            os.mkfifo(pipes / name)
        calls = asyncio.StreamReader(_LONGEST_LINE)
        transport, _ = await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(calls), (pipes / "call").open("r+b", buffering=0)
        )
        cleanup.callback(transport.close)
        answers = cleanup.enter_context((pipes / "answer").open("r+b", buffering=0))
        stand_in = str(Path(__file__).with_name("stand_in.py"))
        tool = program.write_tool(pipes, [sys.executable, "-I", "-S", stand_in, str(pipes), words[0]])
        process = await asyncio.create_subprocess_exec(
            *program.command_line(env, "run", f"--tf-path={tool}", "--", *words),
            cwd=unit,
            env=program.environment_in(unit, env),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            limit=_LONGEST_LINE,
            # Ctrl-C is for trueup, which lets its calls finish while Terragrunt still waits.
            start_new_session=True,
        )
        printed, answered = list[str](), set[str]()
        ending = asyncio.ensure_future(_follow(process, printed, answered, say))
        calling, stopping = asyncio.ensure_future(calls.readline()), asyncio.ensure_future(stop.wait())
        for waiting in (ending, calling, stopping):
            cleanup.callback(waiting.cancel)
        await asyncio.wait([ending, calling, stopping], return_when=asyncio.FIRST_COMPLETED)
        (pipes / "call").unlink()

        async def finish(failure: str | None) -> int:
            answered.update((failure or "").splitlines())
            await asyncio.to_thread(answers.write, f"{json.dumps(failure)}\n".encode())
            return await ending

        if not calling.done():
            if ending.done():
                raise _failure(f"Terragrunt did not run {words[0]}", printed)
            with suppress(ProcessLookupError):
                # As from a terminal, so that a hook gets it at once.
                os.killpg(process.pid, signal.SIGINT)
            await finish("Interrupted.")
            raise error("Interrupted")
        folder, variables, arguments = json.loads(calling.result())
        try:
            yield ToolCall(Path(folder), variables, arguments)
        except BaseException as problem:
            # An error_hook chooses by the text of the error.
            await finish(
                current().hide(str(problem))[:4000] if isinstance(problem, TrueupError) else "Failed."
            )
            raise
        printed.clear()
        if await finish(None):
            raise _failure(f"Terragrunt failed after {words[0]} had finished", printed)


async def _follow(
    process: asyncio.subprocess.Process, printed: list[str], answered: set[str], say: Callable[[str], None]
) -> int:
    """Pass on what is printed, but for errors. Those are reported once, as the job's own."""
    assert process.stdout
    is_in_error = False
    async for data in process.stdout:
        if line := data.decode(errors="replace").rstrip().lstrip("\r"):
            printed.append(_LEVEL.sub("", line))
            is_in_error = line.startswith("ERRO[") or (is_in_error and line[0] in " *")
            if not (is_in_error or line in answered):
                say(printed[-1])
    return await process.wait()


def _failure(summary: str, printed: Sequence[str]) -> TrueupError:
    said = program.last_words(printed)
    return error(summary, f"It said:\n{said}" if said else "The unit's exclude block may be the reason.")
