"""`trueup drift watch`."""

import asyncio
import gc
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from trueup.base.atomic import write_file
from trueup.base.diagnostics import Diagnostic, TrueupError, disk_errors
from trueup.base.durations import parse_seconds
from trueup.cli.command import Command
from trueup.cli.commands.drift_reports import HTML, write_page
from trueup.cli.commands.drift_view import SURVEYING, WHO, survey_options
from trueup.cli.flags import Arguments, UsageError, option, switch
from trueup.cli.options import LOCKING, open_root
from trueup.cli.terminal import Terminal
from trueup.drift.reports.listing import error_texts
from trueup.drift.reports.overview import Overview
from trueup.drift.survey import SurveyOptions
from trueup.drift.watch.metrics import metrics_text
from trueup.drift.watch.text import check_text
from trueup.drift.watch.watcher import Check, Watcher, WatchOptions
from trueup.drift.watch.webhook import FORMATS, Webhook
from trueup.run.failures import explain
from trueup.secrets.known import own_secrets


def _interval(text: str) -> float:
    if (seconds := parse_seconds(text)) < 1:
        raise ValueError("a second or more")
    return seconds


def _format(text: str) -> str:
    if text not in FORMATS:
        raise ValueError(f"one of {', '.join(FORMATS)}")
    return text


async def _watch(terminal: Terminal, args: Arguments) -> int:
    folder = terminal.workdir.root
    name = args["name"] or args["environment"] or folder.name
    options = watch_options(terminal, args, survey_options(terminal, args), name)
    options = replace(options, record=folder / args["record"] if args["record"] else None)
    watcher = Watcher(
        partial(open_root, terminal, args), options, terminal.stop, partial(explain, env=terminal.env)
    )

    async def check() -> int:
        checked = await watcher.check()
        terminal.write(check_text(checked))
        terminal.report(checked.problems)
        return publish(terminal, args, {"": checked})

    return await keep_checking(terminal, args, check)


async def keep_checking(terminal: Terminal, args: Arguments, check: Callable[[], Awaitable[int]]) -> int:
    """Once, or until interrupted. `check` gives the exit code of a single check."""
    if args["once"] == args.has("every"):
        raise UsageError("Give either -every=DURATION, to keep checking, or -once.")
    terminal.may_ask = False
    clock = asyncio.get_running_loop().time
    while not terminal.stop.is_set():
        started = clock()
        # Each check reads the code afresh, so it also judges afresh what is secret.
        with own_secrets():
            code = await check()
        if args["once"]:
            return code
        # The program collects rarely, which suits one run. A watch would pile up those of many.
        gc.collect()
        with suppress(TimeoutError):
            await asyncio.wait_for(terminal.stop.wait(), started + args["every"] - clock())
    return 1 if args["once"] else 0


def watch_options(terminal: Terminal, args: Arguments, survey: SurveyOptions, name: str) -> WatchOptions:
    url = args["webhook"] if args.has("webhook") else terminal.env.get("TRUEUP_WEBHOOK") or None
    return WatchOptions(
        survey,
        name,
        None if url is None else Webhook(url, terminal.env, args["webhook-format"] or None),
        who=args["who"],
        descriptions=terminal.workdir.root / args["descriptions"] if args["descriptions"] else None,
    )


def publish(terminal: Terminal, args: Arguments, checks: Mapping[str, Check]) -> int:
    """Write the page and the metrics of one round of checks, and give its exit code."""
    documents = {name: check.document for name, check in checks.items() if check.document}
    if len(documents) < len(checks):
        return 1  # It was interrupted, and the files of the last whole round stay.
    problems: list[Diagnostic] = []
    samples = [sample for check in checks.values() for sample in check.samples]
    for flag in "metrics", "html":
        try:
            if args[flag] and flag == "html":
                write_page(terminal, args[flag], documents)
            elif args[flag]:
                with disk_errors("Failed to write the metrics"):
                    text = metrics_text(samples).encode(errors="replace")
                    write_file(terminal.workdir.root / args[flag], text)
        except TrueupError as problem:
            problems += problem.diagnostics
    terminal.report(problems)
    if problems or any(error_texts(check.problems) for check in checks.values()):
        return 1
    return 2 if Overview(documents).drift else 0


WATCHING = (
    option("every", "DURATION", "Check this often, such as 1h.", None, _interval),
    switch("once", "Check once, for cron and CI."),
    option("webhook", "URL", "Post alerts here. TRUEUP_WEBHOOK does too, and stays out of ps."),
    option("webhook-format", "NAME", "slack, teams or google-chat (by the URL's host).", None, _format),
    option("metrics", "FILE", "Write Prometheus's text format here after each check."),
    option("descriptions", "FOLDER", "Describe each adopt rule's branch here, for a pull request."),
    HTML,
    WHO,
)

WATCH = Command(
    _watch,
    about="""It checks for drift, carries out the drift rules of trueup.hcl, and posts to the webhook when a
    finding appears, changes or clears. A revert by rule never deletes or replaces, and an adopt by rule is
    committed to the root's own git branch. What has been seen and posted is recorded beside the state.

    With -every it outlives any failure, and exits 0 when interrupted. With -once it exits 0 if no drift is
    left, 2 if some is, and 1 if anything failed.""",
    example="trueup drift watch -every=1h -metrics=drift.prom",
    flags=[
        *WATCHING,
        option("record", "FILE", "Keep the record here, and not beside the state."),
        option("name", "NAME", "Call the root this in alerts and metrics (its -environment, or folder)."),
        *(flag for flag in SURVEYING if flag.name != "input"),
        *LOCKING,
    ],
)
