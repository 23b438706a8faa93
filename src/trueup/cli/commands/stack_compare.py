"""`trueup stack compare`."""

from trueup.cli.command import Command
from trueup.cli.commands.compare import WITH, named_tool
from trueup.cli.commands.stack import CHANGED, LOCAL, exit_code
from trueup.cli.commands.stack_view import StackView, open_stack, stack_request
from trueup.cli.flags import Arguments
from trueup.cli.options import DESTROY_MODE, INPUT, JSON, MINIMAL_REFRESH, PARALLELISM, REFRESH_FIRST
from trueup.cli.terminal import Terminal
from trueup.comparing.tool import find_program
from trueup.stacks.comparing import compare_all, compared, compared_json
from trueup.stacks.report import stack_json


async def _compare(terminal: Terminal, args: Arguments) -> int:
    name, view = named_tool(args), StackView(terminal, not args["json"])
    program = find_program(name, terminal.workdir)
    async with open_stack(terminal, args, stack_request(terminal, args), view) as stack:
        results = await compare_all(stack, name, program)
    view.summarize(results, compared)
    if args["json"]:
        terminal.say_json(stack_json(stack, results, compared_json))
    reports = filter(None, (result.outcome.report for result in results.values()))
    return exit_code(results) or (0 if all(report["agree"] for report in reports) else 2)


COMPARE = Command(
    _compare,
    about="""It runs trueup compare in every root. The other tool must be able to plan in each, so run
    its init there first.

    It exits 1 if any root could not be compared, and otherwise 2 if any two plans differ.""",
    example="trueup stack compare -with=terraform",
    flags=[WITH, DESTROY_MODE, REFRESH_FIRST, MINIMAL_REFRESH, CHANGED, *LOCAL, INPUT, PARALLELISM, JSON],
)
