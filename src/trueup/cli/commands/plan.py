"""`trueup plan`."""

from trueup.cli.command import Command
from trueup.cli.flags import JSON_INTO, Arguments, option
from trueup.cli.options import (
    DETAILED_EXITCODE,
    JSON,
    PLANNING,
    POLICIES,
    RUNNING,
    SHOW_SENSITIVE,
    open_root,
    plan_options,
)
from trueup.cli.terminal import Terminal
from trueup.cli.view import View
from trueup.editing.generated import check_unused, write_generated


async def _plan(terminal: Terminal, args: Arguments) -> int:
    view = View(terminal, args)
    root, options = open_root(terminal, args, view), plan_options(terminal, args)
    out, generated = args["out"], args["generate-config-out"]
    if generated:
        check_unused(root.workdir, generated)
    async with view.session(root, "plan") as session:
        plan, failure = await view.plan(session, options)
        if not failure:
            await session.forewarn(plan)
        if out:
            from trueup.run.planfile import SavedPlan, write_plan

            write_plan(root, out, SavedPlan.of(plan, session))
    if generated and write_generated(root.workdir, generated, plan):
        terminal.notice(f"\ntrueup has generated configuration and written it to {generated}. Review it.")
    if failure:
        raise failure
    terminal.report()
    if plan.has_changes:
        view.advise(_next_step(out, root.workspace if root.workspace in root.guards.workspaces else None))
    return 2 if plan.has_changes and args["detailed-exitcode"] else 0


def _next_step(out: str | None, protected: str | None) -> str:
    if out:
        command = f'trueup apply -workspace={protected} "{out}"' if protected else f'trueup apply "{out}"'
        return f"Saved the plan to: {out}\n\nTo make exactly these changes, run:\n    {command}"
    return 'Note: This plan was not saved with -out, so "trueup apply" will plan again and may differ.'


PLAN = Command(
    _plan,
    about="""It reads the real objects, compares them with the configuration, and changes nothing. A saved
    plan holds sensitive values, so keep it as you would the state.""",
    example="trueup plan -var-file=prod.tfvars -out=prod.plan",
    flags=[
        option("out", "FILE", "Save the plan, for apply to carry out exactly."),
        DETAILED_EXITCODE,
        option("generate-config-out", "FILE", "Write blocks for the imports that lack one to this new file."),
        *PLANNING,
        *RUNNING,
        SHOW_SENSITIVE,
        JSON,
        JSON_INTO,
        POLICIES,
    ],
    narrates=True,
)
