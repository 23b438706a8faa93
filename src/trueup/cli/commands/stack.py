"""`trueup stack list`, `plan`, `apply`, `destroy` and `drift`."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from trueup.base.diagnostics import TrueupError
from trueup.cli.approval import refuse_unapprovable, said_yes
from trueup.cli.command import Command
from trueup.cli.commands.drift_reports import ALL, HTML, write_reports
from trueup.cli.commands.stack_view import StackView, open_stack, stack_request
from trueup.cli.flags import Arguments, UsageError, option, positive, repeated, switch
from trueup.cli.options import (
    ALLOW_DESTROY,
    AUTO_APPROVE,
    DESTROY_MODE,
    DETAILED_EXITCODE,
    INPUT,
    JSON,
    LOCKING,
    MARKDOWN,
    MINIMAL_REFRESH,
    PARALLELISM,
    REFRESH_FIRST,
    VARIABLES,
)
from trueup.cli.terminal import Terminal
from trueup.render.style import counted
from trueup.stacks import report
from trueup.stacks.schedule import Status
from trueup.stacks.stack import Results


async def _list(terminal: Terminal, args: Arguments) -> int:
    view = StackView(terminal, False)
    async with open_stack(
        terminal, args, stack_request(terminal, args), view, mentions_doubts=False
    ) as stack:
        results = stack.listed()
    if args["json"]:
        terminal.say_json(
            report.stack_json(stack, results, report.place_json) | report.left_out_json(view.left_out)
        )
    else:
        terminal.write(report.list_text(stack, results) + report.left_out_text(view.left_out))
    return exit_code(results)


async def _plan(terminal: Terminal, args: Arguments) -> int:
    view, out = StackView(terminal, _prints_text(args)), args["out"]
    request = replace(stack_request(terminal, args), saves=bool(out))
    try:
        async with open_stack(terminal, args, request, view) as stack:
            results = await stack.plan()
    except TrueupError as problem:
        # A comment from an earlier plan must not be left to stand for this one.
        if args["markdown"]:
            terminal.say(report.failure_comment(problem))
        raise
    if out:
        from trueup.stacks.planfile import write_stack_plan

        write_stack_plan(terminal.workdir.root, out, stack, results)
    view.summarize(results, report.planned)
    if args["json"]:
        terminal.say_json(report.stack_json(stack, results, report.plan_json))
    elif args["markdown"]:
        terminal.say(report.plan_comment(results))
    has_changes = any(result.outcome.has_changes for result in results.values())
    return exit_code(results) or (2 if has_changes and args["detailed-exitcode"] else 0)


async def _apply(terminal: Terminal, args: Arguments, destroy: bool = False) -> int:
    view = StackView(terminal, _prints_text(args))
    request = replace(stack_request(terminal, args), destroy=destroy, will_apply=True, saves=True)
    results: Results | None
    if args.operands:
        from trueup.stacks.planfile import read_stack_plan

        if args["changed-since"] is not None or not args["refresh"]:
            raise UsageError("A saved plan is applied as it is, so it takes no -changed-since or -refresh.")
        if args["minimal-refresh"]:
            raise UsageError("A saved plan is applied as it is. Give -minimal-refresh when you plan.")
        if args["environment"]:
            raise UsageError("A saved plan is applied whole. Give -environment when you plan.")
        saved = read_stack_plan(terminal.workdir.root, args.operands[0])
        if request.workspace and (others := {unit.workspace for unit in saved.units} - {request.workspace}):
            raise UsageError(f'This plan covers the workspace "{min(others)}". Plan with -workspace too.')
        async with open_stack(terminal, args, request, view, saved.units) as stack:
            results = await stack.apply(saved.restore(stack))
    else:
        refuse_unapprovable(args, "a saved plan")
        async with open_stack(terminal, args, request, view) as stack:
            results = await stack.converge(partial(_approved, terminal, args, view, destroy))
    if results is None:
        terminal.notice(f"{'Destroy' if destroy else 'Apply'} cancelled.")
        return 1
    view.summarize(results, report.applied)
    if args["json"]:
        terminal.say_json(report.stack_json(stack, results, report.apply_json))
    return exit_code(results)


async def _approved(
    terminal: Terminal, args: Arguments, view: StackView, destroy: bool, plans: Results
) -> bool:
    busy = sum(plan.status is Status.DONE and plan.outcome.has_changes for plan in plans.values())
    if args["auto-approve"] or not busy:
        return True
    view.summarize(plans, report.planned)
    terminal.say()
    roots = counted(busy, "root")
    return await said_yes(
        terminal,
        f"Do you really want to destroy all resources in {roots}?"
        if destroy
        else f"Do you want to perform these actions in {roots}?",
        "Each is planned again at its turn, and stops if it would do more than is shown above.",
    )


async def _drift(terminal: Terminal, args: Arguments) -> int:
    view, request = StackView(terminal, _prints_text(args)), stack_request(terminal, args)
    try:
        async with open_stack(terminal, args, request, view) as stack:
            results = await stack.drift()
        if request.unmanaged and results and not exit_code(results):
            report.require_search(results, request.unmanaged_types)
    except TrueupError as problem:
        from trueup.drift.reports.listing import failure_json

        write_reports(terminal, args, {"": failure_json(problem.diagnostics)})
        raise
    for paragraph in report.coverage(results, terminal.style):
        terminal.notice(f"\n{paragraph}")
    view.summarize(results, report.checked)
    document = report.stack_json(stack, results, report.drift_json)
    if args["json"]:
        terminal.say_json(document)
    write_reports(terminal, args, {root["name"]: root["report"] for root in document["roots"]})
    return exit_code(results) or (2 if any(result.outcome.drifted for result in results.values()) else 0)


def _prints_text(args: Arguments) -> bool:
    args.refuse_together("json", "markdown")
    return not (args["json"] or args.get("markdown"))


def exit_code(results: Results) -> int:
    return int(any(result.status is not Status.DONE for result in results.values()))


LOCAL = (
    option("workspace", "NAME", "Use this workspace, and leave out the roots that list only others."),
    repeated("environment", "NAME", "Only this environment, in which * is any text. May be repeated."),
    *VARIABLES,
    repeated("backend-config", "NAME=VALUE", "Complete each backend block, as in init. May be repeated."),
    option("jobs", "N", "Run at most this many roots at once (one a core, and at least 4).", None, positive),
)
_COMMON = (
    *LOCAL,
    option("scheduler", "ADDRESS", "Run the roots on the workers of this Dask scheduler."),
    JSON,
)
UNMANAGED = (
    switch("unmanaged", "Also look for objects that no root's state has."),
    repeated("unmanaged-type", "TYPE", "Like -unmanaged, but only for this type, in which * is any text."),
)
CHANGED = option("changed-since", "REF", "Only roots changed since this commit, and their dependents.")
_PLANNING = (REFRESH_FIRST, MINIMAL_REFRESH, *_COMMON, *LOCKING, INPUT, PARALLELISM)

LIST = Command(
    _list,
    about="""A root is a folder under this one with .tf files that no other folder calls, and that is not an
    unused module, an example or a test. The list ends with what was left out, and why. A root goes after
    the roots whose state it reads, and after those that stack { after } names in its trueup.hcl.""",
    example="trueup stack list -changed-since=origin/main",
    flags=[CHANGED, *_COMMON],
)
PLAN = Command(
    _plan,
    about="""Each root is planned on the outputs that the roots before it will have, so a new environment
    plans whole. A saved plan holds sensitive values, so keep it as you would the state.""",
    example="trueup stack plan -changed-since=origin/main -out=stack.plan",
    flags=[
        option("out", "FILE", "Save the plans, for stack apply to keep to."),
        DETAILED_EXITCODE,
        DESTROY_MODE,
        MARKDOWN,
        CHANGED,
        *_PLANNING,
    ],
)
APPLY = Command(
    _apply,
    about="""It plans every root and asks for approval, unless given a PLAN that stack plan -out saved. Each
    root is planned again at its turn, and stops if it would do more than was approved. A failure skips only
    the roots that depend on it.

    The first Ctrl-C lets the calls in flight finish and saves their results. The second exits at once.""",
    example="trueup stack apply\ntrueup stack apply stack.plan",
    flags=[AUTO_APPROVE, ALLOW_DESTROY, CHANGED, *_PLANNING],
    operands="[PLAN]",
)
DESTROY = Command(
    partial(_apply, destroy=True),
    about="A root is destroyed only once all that depend on it have been.",
    example="trueup stack destroy -workspace=staging",
    flags=[AUTO_APPROVE, ALLOW_DESTROY, *_PLANNING],
)
DRIFT = Command(
    _drift,
    about="""It writes one report for all roots. It exits 1 if any could not be checked, and otherwise 2 if
    any has drift.""",
    example="trueup stack drift -unmanaged -html=drift.html",
    flags=[
        ALL,
        *UNMANAGED,
        MARKDOWN,
        HTML,
        CHANGED,
        *_COMMON,
        INPUT,
        PARALLELISM,
    ],
)
