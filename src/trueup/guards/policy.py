"""Hands a plan's JSON to each policy and checker. Whatever keeps one from answering stops the apply."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from subprocess import PIPE, CompletedProcess
from tempfile import TemporaryDirectory
from textwrap import indent
from typing import Any

from trueup.base.diagnostics import Diagnostic, Problems, error
from trueup.engine.changes import Plan
from trueup.engine.evaluation.run import Run
from trueup.engine.events import Notice
from trueup.guards.conftest_run import REGO_VERSIONS, ConftestRun
from trueup.guards.rules import Bundle, Checker, Guards
from trueup.render.json.plan import plan_json
from trueup.render.style import harmless
from trueup.secrets.appearance import strings_in
from trueup.secrets.known import current
from trueup.secrets.learning import learn_texts
from trueup.secrets.reach import Reach
from trueup.values.json import dumps

PLAN_FILE = "{plan}"
"""In a checker's arguments, a file that holds the plan's JSON."""
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


async def judge_policy(plan: Plan, guards: Guards, run: Run) -> list[Diagnostic]:
    document = plan_json(plan, run.config)
    data, problems, remarks = dumps(document), Problems(), []
    for bundle in guards.policies:
        with problems.collect():
            problems.diagnostics += await _evaluate(bundle, data, run)
    for checker in guards.checkers:
        with problems.collect():
            remarks.append(await _check(checker, data, run))
    if not problems.diagnostics and not any(remarks):
        return []
    secrets = current()
    learn_texts(secrets, _credentials(document, plan), with_pieces=True)
    hide = partial(secrets.hide, reach=Reach.SHORT)
    for remark in filter(None, remarks):
        run.emit(Notice(f"\n{harmless(hide(remark))}"))
    # An indented line is never wrapped, so a script finds a message as the policy wrote it.
    return [replace(each, detail=indent(hide(each.detail), "  ")) for each in problems.diagnostics]


def _credentials(document: Mapping[str, Any], plan: Plan) -> Iterator[str]:
    """The providers' sensitive arguments, which the plan's JSON gives as they are written."""
    arguments = (schema.provider.attributes.items() for schema in plan.schemas.values())
    sensitive = {name for declared in arguments for name, attribute in declared if attribute.sensitive}
    for provider in document.get("configuration", {}).get("provider_config", {}).values():
        for name in sensitive & provider.get("expressions", {}).keys():
            yield from strings_in(provider["expressions"][name].get("constant_value"))


async def _evaluate(bundle: Bundle, data: bytes, run: Run) -> list[Diagnostic]:
    """conftest's verdict. The plan reaches it through a pipe, since it holds secrets."""
    complaints: dict[str, str] = {}
    with TemporaryDirectory(prefix="trueup-") as scratch:
        conftest = ConftestRun(bundle, run.workdir, Path(scratch))
        for version in REGO_VERSIONS:
            done = await _run(conftest.command(version), data, run.stop, run.workdir.root, conftest.env)
            if (verdict := conftest.verdict(done.stdout, done.returncode)) is not None:
                return verdict
            complaint = conftest.with_real_names(_text(done.stderr))
            complaints.setdefault(complaint or f"It exited with code {done.returncode}.", version)
    tries = (f"Read as Rego {version}:\n{complaint}" for complaint, version in complaints.items())
    raise error("Broken policy", "\n\n".join(["conftest gave no verdict.", *tries]))


async def _check(checker: Checker, data: bytes, run: Run) -> str:
    """What a checker that passes the plan has to say."""
    command = checker.command
    with ExitStack() as stack:
        if any(PLAN_FILE in word for word in command):
            file = Path(stack.enter_context(TemporaryDirectory(prefix="trueup-")), "plan.json")
            file.write_bytes(data)
            command = tuple(word.replace(PLAN_FILE, str(file)) for word in command)
        done = await _run(command, data, run.stop, checker.folder, run.workdir.env)
    said = "\n".join(filter(None, map(_text, (done.stdout, done.stderr))))
    if done.returncode:
        raise error("Denied by policy", f"{command[0]} exited with code {done.returncode}.\n{said}".strip())
    return said


async def _run(
    command: Sequence[str], data: bytes, stop: asyncio.Event, folder: Path, env: Mapping[str, str]
) -> CompletedProcess[bytes]:
    try:
        process = await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, stderr=PIPE, cwd=folder, env=env
        )
    except OSError as problem:
        raise error("Broken policy", f"{command[0]} can't be run: {problem.strerror}.") from None
    answer, stopped = asyncio.create_task(process.communicate(data)), asyncio.create_task(stop.wait())
    try:
        await asyncio.wait([answer, stopped], return_when=asyncio.FIRST_COMPLETED)
        if stop.is_set():
            raise error("Interrupted", "The policy had not given its verdict.")
        return CompletedProcess(command, await process.wait(), *answer.result())
    finally:
        answer.cancel()
        stopped.cancel()
        with suppress(ProcessLookupError):
            process.kill()


def _text(output: bytes) -> str:
    return _COLOUR.sub("", output.decode(errors="replace")).strip()
