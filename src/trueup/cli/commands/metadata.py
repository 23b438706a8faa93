"""`trueup metadata functions`."""

from trueup.cli.command import Command
from trueup.cli.flags import Arguments
from trueup.cli.options import JSON
from trueup.cli.terminal import Terminal
from trueup.functions.table import FunctionContext, functions
from trueup.render.json.functions import functions_json


def _functions(terminal: Terminal, args: Arguments) -> None:
    args.require_json()
    terminal.say_json(functions_json(functions(FunctionContext(terminal.workdir))))


FUNCTIONS = Command(
    _functions,
    about="It gives each function's parameters and the type of its result.",
    example="trueup metadata functions -json",
    flags=[JSON],
)
