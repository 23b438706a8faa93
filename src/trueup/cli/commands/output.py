"""`trueup output`."""

from trueup.base.diagnostics import error, suggestion, warning
from trueup.cli.command import Command
from trueup.cli.flags import JSON_INTO, Arguments, UsageError, switch
from trueup.cli.options import JSON, STATE, open_root
from trueup.cli.terminal import Terminal
from trueup.render.values import outputs_json, outputs_text, value_text
from trueup.values.convert import convert
from trueup.values.json import to_plain
from trueup.values.types import STRING
from trueup.values.value import Value


async def _output(terminal: Terminal, args: Arguments) -> None:
    if args["raw"] and (args["json"] or not args.operands):
        raise UsageError("-raw prints one output, so it needs a NAME and can't be used with -json.")
    with open_root(terminal, args) as root:
        outputs = (state := root.store.read()).outputs
        if args.operands or args["json"] or args["show-sensitive"]:
            terminal.reveal()
        elif outputs:
            from trueup.run.sensitivity import learn_stored

            await learn_stored(root, state)
    if terminal.json_file and all(name in outputs for name in args.operands):
        named = [to_plain(outputs[name].deeply_unmarked()) for name in args.operands]
        terminal.give_json(named[0] if named else outputs_json(outputs), indent=not named, whole=True)
    if not outputs and not args["json"]:
        terminal.warn(warning("No outputs found", "The state has none. Add an output block, then apply."))
    elif args.operands:
        (name,) = args.operands
        if name not in outputs:
            hint = suggestion(name, outputs) or " If it is new, apply first."
            raise error(f'Output "{name}" not found', f"The state has no output of that name.{hint}")
        _print_one(terminal, args, name, outputs[name].deeply_unmarked())
    elif args["json"]:
        terminal.say_json(outputs_json(outputs), indent=True)
    else:
        shown = {name: value.deeply_unmarked() for name, value in outputs.items()}
        terminal.write(outputs_text(shown if args["show-sensitive"] else outputs))


def _print_one(terminal: Terminal, args: Arguments, name: str, value: Value) -> None:
    if args["json"]:
        terminal.say_json(to_plain(value))
    elif not args["raw"]:
        terminal.say(value_text(value))
    elif value.type.is_primitive and not value.is_null:
        terminal.write(convert(value, STRING).data)
    else:
        kind = "null" if value.is_null else value.type
        raise error(
            "Unsupported value for raw output",
            f'-raw takes a string, number or bool, but "{name}" is {kind}. Use -json.',
        )


OUTPUT = Command(
    _output,
    about="A sensitive output is masked in the list. It is shown when asked for by NAME, and with -json.",
    example="trueup output -raw database_host",
    flags=[
        JSON,
        JSON_INTO,
        switch("raw", "Print a string, number or bool as it is, with no quotes and no line end."),
        switch("show-sensitive", "Show sensitive outputs in the list too."),
        *STATE,
    ],
    operands="[NAME]",
)
