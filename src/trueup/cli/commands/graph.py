"""`trueup graph` and `impact`."""

from trueup.cli.command import Command
from trueup.cli.flags import Arguments, UsageError, one_of, option, switch
from trueup.cli.options import JSON, STATE, open_root
from trueup.cli.terminal import Terminal
from trueup.engine.changes import Plan, PlanMode, PlanOptions
from trueup.run.graphs import root_graph
from trueup.run.root import Root
from trueup.run.session import open_session

_MODES = {
    "plan": PlanMode.NORMAL,
    "plan-refresh-only": PlanMode.REFRESH_ONLY,
    "plan-destroy": PlanMode.DESTROY,
}


async def _graph(terminal: Terminal, args: Arguments) -> None:
    if args["plan"] and args["type"] in _MODES:
        raise UsageError(f"-plan draws the apply of a saved plan, so it takes no -type={args['type']}.")
    with open_root(terminal, args) as root:
        plan = None
        if args["plan"]:
            root, plan = await _saved(root, args["plan"])
        elif args["html"] and args["type"] in _MODES:
            async with open_session(root, "graph", terminal.stop, read_only=True) as session:
                plan = await session.plan(PlanOptions(_MODES[args["type"]]))
        graph = await root_graph(root)
    if args["html"]:
        from trueup.render.graph_page.page import graph_page

        terminal.write_file(args["html"], graph_page(root.workdir.root.name, graph, plan), "page")
        terminal.notice(f"Wrote the graph to {args['html']}.")
    elif args["format"] == "mermaid":
        from trueup.render.mermaid import operation_mermaid, resources_mermaid

        terminal.write(operation_mermaid(graph, plan) if plan or args["type"] else resources_mermaid(graph))
    else:
        from trueup.render.dot import operation_dot, resources_dot

        terminal.write(operation_dot(graph, plan) if plan or args["type"] else resources_dot(graph))


async def _saved(current: Root, name: str) -> tuple[Root, Plan]:
    from trueup.run.planfile import read_plan

    saved = read_plan(current, name)
    root = saved.root(current)
    return root, await saved.to_show(root)


async def _impact(terminal: Terminal, args: Arguments) -> None:
    from trueup.render.impact import impact_json, impact_text
    from trueup.stacks.impact import impact

    (address,) = args.operands
    with open_root(terminal, args) as root:
        found = await impact(root, address)
    if args["json"]:
        terminal.say_json(impact_json(address, found), indent=True)
    else:
        terminal.write(impact_text(address, found, terminal.style))


GRAPH = Command(
    _graph,
    about="""It prints Graphviz's DOT language: the resources alone, or with -type all that is evaluated.

    -html writes a page to open in a browser instead. It shows the changes of a saved plan given with -plan,
    or of a plan made now if -type is plan, plan-refresh-only or plan-destroy. It holds no values.""",
    example="trueup graph -plan=prod.plan -html=graph.html",
    flags=[
        option("html", "FILE", "Write one self-contained page, with search and a plan's changes."),
        option("format", "FORMAT", "dot, or mermaid for a flowchart (dot).", "dot", one_of("dot", "mermaid")),
        option("plan", "FILE", "Draw this saved plan."),
        option(
            "type", "TYPE", "plan, plan-refresh-only, plan-destroy or apply.", None, one_of(*_MODES, "apply")
        ),
        switch("draw-cycles", ""),
        option("module-depth", "N", ""),
        switch("verbose", ""),
        *STATE,
    ],
)
IMPACT = Command(
    _impact,
    about="""ADDRESS is a resource, a data source, a module, a variable, a local or an output. The list
    follows references, depends_on and providers, through modules, nearest first. It goes on into the
    other roots that read this one's outputs. It reads states, and calls no other cloud API.""",
    example="trueup impact module.network.aws_vpc.main",
    flags=[JSON, *STATE],
    operands="ADDRESS",
)
