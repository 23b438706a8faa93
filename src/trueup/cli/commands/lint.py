"""`trueup lint`."""

import os

from trueup.cli.command import Command
from trueup.cli.flags import Arguments, one_of, repeated, switch
from trueup.cli.options import JSON
from trueup.cli.terminal import Terminal
from trueup.lint.findings import Rule
from trueup.lint.reports import findings_json, findings_sarif, findings_text
from trueup.lint.survey import Survey


def _lint(terminal: Terminal, args: Arguments) -> int:
    args.refuse_together("json", "sarif")
    workdir = terminal.workdir
    survey = Survey(workdir, args["recursive"], terminal.warn)
    findings, errors = survey.findings(args["ignore"]), survey.problems.diagnostics
    if args["json"]:
        terminal.say_json(findings_json(findings, errors), indent=True)
    elif args["sarif"]:
        folder = os.path.relpath(workdir.root, workdir.cwd).replace(os.sep, "/")
        terminal.say_json(findings_sarif(findings, errors, folder), indent=True)
    elif findings or not errors:
        terminal.write(findings_text(findings, len(survey.modules), terminal.style))
    survey.problems.raise_if_any()
    return 2 if findings else 0


LINT = Command(
    _lint,
    about=f"""It reads this folder and the local modules that it calls, and needs no init, plugin or
    credentials. It exits 2 if it finds anything. The comment "# trueup:ignore RULE" silences a rule for the
    line or block below it.

    The rules are {", ".join(Rule)}.""",
    example="trueup lint\ntrueup lint -recursive -sarif >lint.sarif",
    flags=[
        switch("recursive", "Read every folder below this one too."),
        repeated("ignore", "RULE", "Leave this rule out. May be repeated.", one_of(*Rule)),
        JSON,
        switch("sarif", "Print SARIF 2.1.0, for a code host to show on the lines."),
    ],
)
