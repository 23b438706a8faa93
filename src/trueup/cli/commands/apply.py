"""`trueup apply`, `destroy` and `refresh`."""

from dataclasses import replace

from trueup.base.diagnostics import error
from trueup.cli.approval import approved, refuse_unapprovable
from trueup.cli.command import Command
from trueup.cli.flags import JSON_INTO, Arguments, UsageError, switch
from trueup.cli.options import (
    ALLOW_DESTROY,
    AUTO_APPROVE,
    JSON,
    MINIMAL_REFRESH,
    PLANNING,
    POLICIES,
    REFRESH_FIRST,
    RUNNING,
    SHOW_SENSITIVE,
    TARGETING,
    open_root,
    plan_options,
)
from trueup.cli.terminal import Terminal
from trueup.cli.view import View
from trueup.engine.changes import Plan, PlanMode, PlanOptions
from trueup.engine.planning.hooks import BareRefresh
from trueup.render.style import abridged
from trueup.run.session import Session

_SUPPRESS_FORGET_ERRORS = switch(
    "suppress-forget-errors", "Exit 0 from a destroy that leaves objects with destroy = false."
)
_QUESTIONS = {
    PlanMode.NORMAL: ("Do you want to perform these actions{}?", "trueup will make the changes shown above."),
    PlanMode.DESTROY: (
        "Do you really want to destroy all resources{}?",
        "trueup will delete every object shown above, and that can't be undone.",
    ),
    PlanMode.REFRESH_ONLY: (
        "Would you like to update the state{} to reflect these detected changes?",
        "trueup will change the state only, and none of the real objects.",
    ),
}


async def _apply(terminal: Terminal, args: Arguments) -> int:
    view = View(terminal, args)
    if args.operands:
        return await _apply_saved(terminal, args, view)
    return await _plan_and_apply(terminal, args, view, plan_options(terminal, args))


async def _destroy(terminal: Terminal, args: Arguments) -> int:
    view = View(terminal, args)
    options = replace(plan_options(terminal, args), mode=PlanMode.DESTROY)
    return await _plan_and_apply(terminal, args, view, options)


async def _refresh(terminal: Terminal, args: Arguments) -> None:
    view = View(terminal, args)
    options = replace(plan_options(terminal, args), mode=PlanMode.REFRESH_ONLY)
    root = open_root(terminal, args, view)
    root.refuse_unnamed_workspace()
    async with view.session(root, "refresh") as session:
        await session.apply(await session.plan(options, hooks=BareRefresh()))
    terminal.report()
    view.outputs(session.state.outputs)


async def _plan_and_apply(terminal: Terminal, args: Arguments, view: View, options: PlanOptions) -> int:
    refuse_unapprovable(args, "a saved plan")
    destroys = options.mode is PlanMode.DESTROY
    root = open_root(terminal, args, view)
    if args["auto-approve"] or not terminal.may_ask:
        root.refuse_unnamed_workspace()
    async with view.session(root, "destroy" if destroys else "apply") as session:
        plan, failure = await view.plan(session, options)
        if failure:
            raise failure
        await session.check(plan)
        terminal.report()
        # Even a plan with no changes saves what the refresh found.
        if (
            (plan.has_changes or root.needs_naming)
            and not args["auto-approve"]
            and not await _approved(terminal, session, plan)
        ):
            terminal.say(f"{'Destroy' if destroys else 'Apply'} cancelled.")
            return 1
        view.applying()
        await session.apply(plan)
    _conclude(terminal, view, session, destroys)
    _refuse_leftovers(args, plan)
    return 0


async def _approved(terminal: Terminal, session: Session, plan: Plan) -> bool:
    question, effect = _QUESTIONS[PlanMode.NORMAL if plan.invocations else plan.options.mode]
    workspace = session.root.workspace
    place = "" if workspace == "default" else f' in workspace "{workspace}"'
    if not plan.has_changes:
        effect = _QUESTIONS[PlanMode.REFRESH_ONLY][1]
    return await approved(terminal, session, question.format(place), effect)


async def _apply_saved(terminal: Terminal, args: Arguments, view: View) -> int:
    from trueup.run.planfile import read_plan

    (name,) = args.operands
    current = open_root(terminal, args, view)
    saved = read_plan(current, name)
    _refuse_other_options(plan_options(terminal, args), saved.plan.options)
    async with view.session(saved.root(current), "apply") as session:
        plan = await saved.to_apply(session, current)
        session.root.refuse_unnamed_workspace()
        await session.check(plan)
        view.applying(plan)
        await session.apply(plan)
    _conclude(terminal, view, session, destroys=args["destroy"])
    _refuse_leftovers(args, plan)
    return 0


def _refuse_other_options(given: PlanOptions, saved: PlanOptions) -> None:
    """Scripts often repeat the plan's flags, which is harmless. Ignoring different ones would not be."""
    narrowed = (
        set(getattr(given, name)) not in (set(), set(getattr(saved, name)))
        for name in ("targets", "excludes", "replace", "invoke")
    )
    if given.mode not in (PlanMode.NORMAL, saved.mode) or any(narrowed):
        raise UsageError("A saved plan is applied as it is, and it was made with other options. Plan again.")


def _conclude(terminal: Terminal, view: View, session: Session, destroys: bool) -> None:
    terminal.report()
    view.applied(destroys)
    view.outputs(session.state.outputs)


def _refuse_leftovers(args: Arguments, plan: Plan) -> None:
    """Scripts take a destroy's success to mean that nothing is left to pay for."""
    kept = [str(change.object) for change in plan.changes if change.is_kept]
    if kept and plan.options.mode is PlanMode.DESTROY and not args["suppress-forget-errors"]:
        lines = "".join(f"\n  - {line}" for line in abridged(kept, 20))
        raise error(
            "Destroy was successful but left behind forgotten instances",
            f"These have destroy = false, so they still exist, and are no longer managed:{lines}\n\n"
            "If that is expected, pass -suppress-forget-errors.",
        )


APPLY = Command(
    _apply,
    about="""It plans, shows the plan, asks for approval, and carries it out. Given a PLAN that plan -out
    saved, it carries out exactly that without asking.

    The first Ctrl-C lets the calls in flight finish and saves their results. The second exits at once.""",
    example="trueup apply -var size=2\ntrueup apply prod.plan",
    flags=[
        AUTO_APPROVE,
        ALLOW_DESTROY,
        _SUPPRESS_FORGET_ERRORS,
        *PLANNING,
        *RUNNING,
        SHOW_SENSITIVE,
        JSON,
        JSON_INTO,
        POLICIES,
    ],
    operands="[PLAN]",
    narrates=True,
)
DESTROY = Command(
    _destroy,
    about="It is the same as apply -destroy.",
    example="trueup destroy -target=module.staging",
    flags=[
        AUTO_APPROVE,
        ALLOW_DESTROY,
        _SUPPRESS_FORGET_ERRORS,
        REFRESH_FIRST,
        MINIMAL_REFRESH,
        *TARGETING,
        *RUNNING,
        SHOW_SENSITIVE,
        JSON,
        JSON_INTO,
    ],
    narrates=True,
)
REFRESH = Command(
    _refresh,
    about="It doesn't ask first. To see the differences and approve them, use apply -refresh-only.",
    example="trueup refresh",
    flags=[*TARGETING, *RUNNING, JSON, JSON_INTO],
    narrates=True,
)
