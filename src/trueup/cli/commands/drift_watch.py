"""`trueup drift watch`."""

import asyncio
import gc
from contextlib import suppress
from functools import partial

from trueup.base.diagnostics import TrueupError
from trueup.base.durations import parse_seconds
from trueup.cli.command import Command
from trueup.cli.commands.drift_reports import HTML, write_page
from trueup.cli.commands.drift_view import SURVEYING, WHO, survey_options
from trueup.cli.flags import Arguments, UsageError, option, switch
from trueup.cli.options import LOCKING, open_root
from trueup.cli.terminal import Terminal
from trueup.drift.findings import Kind
from trueup.drift.reports.listing import error_texts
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
    if args["once"] == args.has("every"):
        raise UsageError("Give either -every=DURATION, to keep checking, or -once.")
    terminal.may_ask = False
    options, clock = _options(terminal, args), asyncio.get_running_loop().time
    watcher = Watcher(
        partial(open_root, terminal, args), options, terminal.stop, partial(explain, env=terminal.env)
    )
    while not terminal.stop.is_set():
        started = clock()
        # Each check reads the code afresh, so it also judges afresh what is secret.
        with own_secrets():
            code = _show(terminal, args, await watcher.check())
        if args["once"]:
            return code
        # The program collects rarely, which suits one run. A watch would pile up those of many.
        gc.collect()
        with suppress(TimeoutError):
            await asyncio.wait_for(terminal.stop.wait(), started + args["every"] - clock())
    return 1 if args["once"] else 0


def _options(terminal: Terminal, args: Arguments) -> WatchOptions:
    folder = terminal.workdir.root
    url = args["webhook"] if args.has("webhook") else terminal.env.get("TRUEUP_WEBHOOK") or None
    return WatchOptions(
        survey_options(terminal, args),
        args["name"] or folder.name,
        None if url is None else Webhook(url, terminal.env, args["webhook-format"] or None),
        folder / args["record"] if args["record"] else None,
        folder / args["metrics"] if args["metrics"] else None,
        args["who"],
    )


def _show(terminal: Terminal, args: Arguments, check: Check) -> int:
    terminal.write(check_text(check))
    if args["html"] and check.document:
        try:
            write_page(terminal, args["html"], {"": check.document})
        except TrueupError as problem:
            check.problems += problem.diagnostics
    terminal.report(check.problems)
    if check.document is None or error_texts(check.problems):
        return 1
    return 2 if any(Kind(each["kind"]).is_drift for each in check.document["findings"]) else 0


WATCH = Command(
    _watch,
    about="""It checks for drift, carries out the drift rules of trueup.hcl, and posts to the webhook when a
    finding appears, changes or clears. A revert by rule never deletes or replaces, and an adopt by rule is
    committed to a new git branch. What has been seen and posted is recorded beside the state.

    With -every it outlives any failure, and exits 0 when interrupted. With -once it exits 0 if no drift is
    left, 2 if some is, and 1 if anything failed.""",
    example="trueup drift watch -every=1h -metrics=drift.prom",
    flags=[
        option("every", "DURATION", "Check this often, such as 1h.", None, _interval),
        switch("once", "Check once, for cron and CI."),
        option("webhook", "URL", "Post alerts here. TRUEUP_WEBHOOK does too, and stays out of ps."),
        option("webhook-format", "NAME", "slack, teams or google-chat (by the URL's host).", None, _format),
        option("metrics", "FILE", "Write Prometheus's text format here after each check."),
        option("record", "FILE", "Keep the record here, and not beside the state."),
        option("name", "NAME", "Call the root this in alerts and metrics (its folder's name)."),
        HTML,
        WHO,
        *(flag for flag in SURVEYING if flag.name != "input"),
        *LOCKING,
    ],
)
