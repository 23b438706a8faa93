"""A unit as a root that is ready to run, for as long as Terragrunt waits for it."""

from __future__ import annotations

import asyncio
import fcntl
import os
import shlex
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from trueup.config.settings.terragrunt import SEARCH_VARIABLE
from trueup.engine.events import Listener, Notice
from trueup.repository.environments import Environment
from trueup.repository.opening import environment_root
from trueup.repository.project import Checkout
from trueup.repository.terragrunt.handover import handed_over
from trueup.run.request import RunRequest
from trueup.run.root import Root
from trueup.run.terragrunt.arguments import flags_in, with_arguments
from trueup.run.terragrunt.files import UNIT_FILES

_POLL_SECONDS = 0.05


class OpenUnit(NamedTuple):
    root: Root
    """In Terragrunt's copy, with the unit's inputs and arguments."""
    plan_file: str | None
    """Where the unit's arguments ask for a plan to be saved, as for a hook to read."""


@asynccontextmanager
async def open_unit(
    environment: Environment,
    checkout: Checkout,
    words: Sequence[str],
    request: RunRequest,
    emit: Listener,
    stop: asyncio.Event,
) -> AsyncIterator[OpenUnit]:
    """`words` are the command whose hooks and `extra_arguments` hold, such as `["plan", "-destroy"]`."""
    folder = (checkout.top / environment.folder).resolve()
    env = {**checkout.env, SEARCH_VARIABLE: str(folder)}
    async with AsyncExitStack() as cleanup:
        # To read a dependency's outputs, Terragrunt may renew that unit's copy. Nobody may be in it then.
        with ExitStack() as dependencies:
            for other in sorted({folder, *((checkout.top / name).resolve() for name in environment.after)}):
                await _take_turn(other, cleanup if other == folder else dependencies)
            handover = handed_over(folder, words, env, lambda line: emit(Notice(line)), stop)
            call = await cleanup.enter_async_context(handover)
        variables = f"TF_CLI_ARGS_{words[0]}", "TF_CLI_ARGS"
        added = [call.env[name] for name in variables if call.env.get(name, env.get(name)) != env.get(name)]
        arguments = [*shlex.split(" ".join(added)), *(word for word in call.arguments if word not in words)]
        own = with_arguments(replace(request, variable_flags=()), arguments, ["out"] * (words[0] == "plan"))
        in_copy = replace(environment, folder=os.path.relpath(call.folder, checkout.top))
        asked = replace(own, variable_flags=request.variable_flags)
        root = environment_root(in_copy, checkout._replace(env=call.env), asked, emit)
        root = root.with_request(variable_flags=[*own.variable_flags, *root.request.variable_flags])
        if not (environment.is_listed or request.confirmed_workspace):
            # A hook may have selected a workspace, or the unit may set TF_WORKSPACE.
            root = root.with_request(chosen_workspace=None)
        yield OpenUnit(root, dict(flags_in(arguments)).get("out"))


async def _take_turn(unit: Path, held: ExitStack | AsyncExitStack) -> None:
    for path in (unit / name for name in UNIT_FILES if (unit / name).is_file()):
        file = held.enter_context(path.open("rb"))
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                await asyncio.sleep(_POLL_SECONDS)
