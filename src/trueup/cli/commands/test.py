"""`trueup test`."""

from collections.abc import Callable
from typing import cast

from trueup.cli.command import Command
from trueup.cli.flags import JSON_INTO, Arguments, option, repeated, switch
from trueup.cli.options import JSON, PARALLELISM, TEST_DIRECTORY, VARIABLES, WARNINGS, open_root
from trueup.cli.terminal import Terminal
from trueup.testing.results import Reporter
from trueup.testing.runner import run_suite
from trueup.testing.stream import JsonReporter
from trueup.testing.text import TextReporter


class _Both:
    """A `Reporter` that passes each call on to two."""

    def __init__(self, first: Reporter, second: Reporter) -> None:
        self._reporters = first, second

    def __getattr__(self, name: str) -> Callable[..., None]:
        def tell(*arguments: object, **named: object) -> None:
            for reporter in self._reporters:
                getattr(reporter, name)(*arguments, **named)

        return tell


async def _test(terminal: Terminal, args: Arguments) -> int:
    reporter: Reporter
    if args["json"]:
        reporter = JsonReporter(terminal.start_stream(), args["verbose"])
    elif terminal.json_file:
        text = TextReporter(terminal.say, terminal.show, terminal.style, args["verbose"])
        reporter = cast(Reporter, _Both(text, JsonReporter(terminal.start_stream(), args["verbose"])))
    else:
        reporter = TextReporter(terminal.say, terminal.report, terminal.style, args["verbose"])
    results, passed = await run_suite(open_root(terminal, args), args["filter"], reporter, terminal.stop)
    if name := args["junit-xml"]:
        from trueup.testing.junit import junit_xml

        terminal.write_file(name, junit_xml(results), "JUnit report")
    return 0 if passed else 1


TEST = Command(
    _test,
    about="""It runs the .tftest.hcl and .tofutest.hcl files in this folder and in the test directory. Unless
    a test uses mocks or only plans, it creates real objects, and destroys them when its file ends. The
    root's own state is never touched.""",
    example="trueup test -filter=tests/network.tftest.hcl",
    flags=[
        repeated("filter", "FILE", "Run only this test file. May be repeated."),
        TEST_DIRECTORY,
        switch("verbose", "Print the plan or the state after each run."),
        option("junit-xml", "FILE", "Also write the results as JUnit XML."),
        JSON,
        JSON_INTO,
        PARALLELISM,
        *VARIABLES,
        *WARNINGS,
    ],
    narrates=True,
)
