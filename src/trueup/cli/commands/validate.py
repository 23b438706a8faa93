"""`trueup validate`."""

from dataclasses import replace

from trueup.base.diagnostics import Diagnostic, DiagnosticCode, Problems, Severity
from trueup.cli.command import Command
from trueup.cli.flags import JSON_INTO, Arguments, switch
from trueup.cli.options import JSON, TEST_DIRECTORY, VARIABLES, WARNINGS, open_root
from trueup.cli.terminal import Terminal
from trueup.run.session import validate


async def _validate(terminal: Terminal, args: Arguments) -> int:
    problems = Problems()
    with problems.collect():
        root = open_root(terminal, args).with_request(queries=args["query"])
        await validate(root, terminal.stop)
        if not args["no-tests"] and root.code.suite.modules:
            from trueup.testing.runner import validate_suite

            await validate_suite(root, terminal.stop)
    found = list(dict.fromkeys([*terminal.take_warnings(), *map(_as_hooks_know_it, problems.diagnostics)]))
    if args["json"] or terminal.json_file:
        terminal.give_json(_verdict(found), indent=True)
    if not args["json"]:
        terminal.report(found)
        if not problems.diagnostics:
            caveat = ", but there were some validation warnings as shown above" if found else ""
            terminal.write(f"{terminal.paint('Success!', 'green')} The configuration is valid{caveat}.\n\n")
    return 1 if problems.diagnostics else 0


def _as_hooks_know_it(diagnostic: Diagnostic) -> Diagnostic:
    """pre-commit-terraform runs `init` again when it sees this summary."""
    needs_init = diagnostic.code is DiagnosticCode.PROVIDER_NOT_INSTALLED
    return replace(diagnostic, summary="Missing required provider") if needs_init else diagnostic


def _verdict(found: list[Diagnostic]) -> dict[str, object]:
    from trueup.render.diagnostics import diagnostic_json

    errors = sum(diagnostic.severity is Severity.ERROR for diagnostic in found)
    return {
        "format_version": "1.0",
        "valid": not errors,
        "error_count": errors,
        "warning_count": len(found) - errors,
        "diagnostics": [diagnostic_json(diagnostic) for diagnostic in found],
    }


VALIDATE = Command(
    _validate,
    about="""It needs the modules and providers installed, but no state, credentials or variables' values.
    In CI, init -backend=false is enough before it.""",
    example="trueup validate -json",
    flags=[
        JSON,
        JSON_INTO,
        switch("query", "Check the .tfquery.hcl files too."),
        switch("no-tests", "Leave the test files out."),
        TEST_DIRECTORY,
        *VARIABLES,
        *WARNINGS,
    ],
    narrates=True,
)
