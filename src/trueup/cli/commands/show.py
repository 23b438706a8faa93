"""`trueup show`."""

from trueup.cli.command import Command
from trueup.cli.flags import JSON_INTO, Arguments, UsageError, option, switch
from trueup.cli.options import ENVIRONMENT, JSON, SHOW_SENSITIVE, VARIABLES, WORKSPACE, open_root
from trueup.cli.terminal import Terminal
from trueup.run.planfile import SavedPlan, decode_saved_plan, is_plan
from trueup.run.plugins import provider_schemas, state_requirements
from trueup.run.root import Root
from trueup.state.format.model import State


async def _show(terminal: Terminal, args: Arguments) -> None:
    args.refuse_together("json", "markdown")
    if len([*args.operands, *filter(None, [args["plan"], args["state"], args["config"]])]) > 1:
        raise UsageError("Give only one of FILE, -plan, -state and -config.")
    if args["config"]:
        await _show_config(terminal, args)
        return
    name = args["plan"] or next(iter(args.operands), None)
    with open_root(terminal, args) as root:
        data = root.read_file(name) if name else b""
        if name and (args["plan"] or is_plan(data)):
            await _show_plan(terminal, args, root, decode_saved_plan(root, name, data))
        elif args["markdown"]:
            raise UsageError("-markdown needs a saved plan.")
        elif name:
            await _show_state(terminal, args, root, root.decode_state(data, name), is_own=False)
        else:
            await _show_state(terminal, args, root, root.store.read())


async def _show_config(terminal: Terminal, args: Arguments) -> None:
    from trueup.config.loading.requirements import provider_requirements
    from trueup.render.json.config import config_json

    if not args["json"]:
        raise UsageError("-config needs -json.")
    with open_root(terminal, args) as root:
        schemas = await provider_schemas(root, provider_requirements(root.config))
        terminal.reveal()
        terminal.say_json(config_json(root.config, schemas))


async def _show_plan(terminal: Terminal, args: Arguments, current: Root, saved: SavedPlan) -> None:
    root = saved.root(current)
    plan = await saved.to_show(root)
    if args["json"] or terminal.json_file:
        from trueup.render.json.plan import plan_json

        terminal.give_json(plan_json(plan, root.config), whole=True)
    if args["markdown"]:
        from trueup.render.markdown import plan_markdown

        terminal.say(plan_markdown(plan))
    elif not args["json"]:
        from trueup.render.plan import plan_text

        terminal.write(plan_text(plan, terminal.style))


async def _show_state(
    terminal: Terminal, args: Arguments, root: Root, state: State, is_own: bool = True
) -> None:
    schemas = await provider_schemas(root, state_requirements(state), state)
    if args["json"] or terminal.json_file:
        from trueup.render.json.state import state_json

        terminal.give_json(state_json(state, schemas), whole=True)
    if not args["json"]:
        from trueup.render.state import state_text
        from trueup.run.sensitivity import learn_stored

        await learn_stored(root, state, is_trusted=is_own)
        terminal.say(
            state_text(state, schemas, terminal.style) if state.lineage or state.objects else "No state."
        )


SHOW = Command(
    _show,
    about="""FILE is a saved plan or a state file. Without it, the current state is shown. As with Terraform,
    -json holds sensitive values in the clear; the other forms mask them.""",
    example="trueup show -markdown prod.plan",
    flags=[
        JSON,
        JSON_INTO,
        switch("markdown", "Print a saved plan as a comment for a pull request."),
        option("plan", "FILE", "Show this saved plan."),
        switch("state", ""),
        switch("config", "With -json, show the configuration as a plan describes it."),
        SHOW_SENSITIVE,
        WORKSPACE,
        ENVIRONMENT,
        *VARIABLES,
    ],
    operands="[FILE]",
)
