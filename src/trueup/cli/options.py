"""The flags that several commands share, and the root and plan options that they describe."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from trueup.base.addresses import Instance, Target
from trueup.base.durations import parse_seconds
from trueup.cli.flags import (
    JSON_INTO,
    JSON_LINES,
    Arguments,
    UsageError,
    one_of,
    option,
    positive,
    repeated,
    switch,
)

if TYPE_CHECKING:
    from trueup.cli.terminal import Terminal
    from trueup.config.model import Variable
    from trueup.engine.changes import PlanOptions
    from trueup.engine.events import Listener
    from trueup.run.request import RunRequest
    from trueup.run.root import Root

JSON = switch("json", "Print JSON.")
JSON_LOG = (JSON_LINES, JSON_INTO)
POLICIES = repeated("policies", "DIR", "")
MARKDOWN = switch("markdown", "Print a comment for a pull request.")
DETAILED_EXITCODE = switch("detailed-exitcode", "Exit 2 if there are changes, and 0 only if there are none.")
DESTROY_MODE = switch("destroy", "Plan to delete every object.")
REFRESH_FIRST = switch("refresh", "Don't read the real objects first.", default=True)
DRY_RUN = switch("dry-run", "Show what would be done, and change nothing.")
AUTO_APPROVE = switch("auto-approve", "Don't ask for approval.")
ALLOW_DESTROY = repeated(
    "allow-destroy", "ADDRESS", "Let this be deleted though its type is protected. May be repeated."
)
ALLOW_SHARED = switch("allow-shared", "Edit shared code though other environments change too, and list how.")
INPUT = switch("input", "Never prompt. Fail if an answer is needed.", default=True)
WORKSPACE = option("workspace", "NAME", "Use this workspace for this one command.")
ENVIRONMENT = option("environment", "NAME", "Use this environment of trueup.hcl for this one command.")
PARALLELISM = option(
    "parallelism",
    "N",
    "Make at most this many provider calls at once (10, and more for refreshes).",
    None,
    positive,
)
TEST_DIRECTORY = option("test-directory", "DIR", "Look for test files here too (tests).", "tests")
SHOW_SENSITIVE = switch("show-sensitive", "Print sensitive values in the clear.")
FRESH_STATE = switch("fresh-state", "Start over, though the history shows that a state has gone missing.")

_KINDS: dict[str, Literal["var", "var-file"]] = {"var": "var", "var-file": "var-file"}
VARIABLES = (
    repeated("var", "NAME=VALUE", "Set an input variable. May be repeated."),
    repeated("var-file", "FILE", "Set input variables from a file. May be repeated."),
)
LOCKING = (
    switch("lock", "Don't lock the state. Unsafe if others may run at the same time.", default=True),
    option(
        "lock-timeout", "DURATION", "Wait this long for a lock that is held, such as 5m.", 0.0, parse_seconds
    ),
    switch("ignore-remote-version", ""),
)
STATE = (
    WORKSPACE,
    ENVIRONMENT,
    option("state", "FILE", "Read this state file, with the local backend."),
    *VARIABLES,
)
"""For a command that reads the state. Variables are among them since backends and encryption may use them."""
STATE_WRITES = (
    *STATE,
    *LOCKING,
    option("state-out", "FILE", "Write the new state here, with the local backend."),
    option("backup", "FILE", "Keep the old state here, or nowhere if FILE is -, with the local backend."),
)
WARNINGS = (
    switch("compact-warnings", "Show only the summary of each warning."),
    switch("consolidate-warnings", "Show every warning, and not only the first of each kind.", default=True),
    switch("consolidate-errors", "Show only the first error of each kind."),
    option(
        "deprecation",
        "module:none",
        "Don't warn of modules' deprecated variables and outputs.",
        parse=one_of("module:all", "module:local", "module:none"),
    ),
)
RUNNING = (
    *STATE_WRITES,
    INPUT,
    PARALLELISM,
    FRESH_STATE,
    switch("timings", "At the end, show where the time went, and the critical path."),
    switch("concise", "Don't print a line for each object as it is refreshed."),
    *WARNINGS,
)
"""For a command that calls providers while it holds the lock."""
TARGETING = (
    repeated("target", "ADDRESS", "Plan only this, and what it depends on. May be repeated."),
    repeated("target-file", "FILE", "Like -target, with one address a line."),
    repeated("exclude", "ADDRESS", "Plan all but this, and what depends on it. May be repeated."),
    repeated("exclude-file", "FILE", "Like -exclude, with one address a line."),
)
MINIMAL_REFRESH = switch("minimal-refresh", "Read only the objects that would change, going by the state.")
PLANNING = (
    DESTROY_MODE,
    switch("refresh-only", "Plan only to update the state to match the real objects."),
    REFRESH_FIRST,
    MINIMAL_REFRESH,
    repeated("replace", "ADDRESS", "Replace this instance, even if nothing changed. May be repeated."),
    repeated("invoke", "ADDRESS", "Run this action, and change nothing else."),
    *TARGETING,
)


def open_root(terminal: Terminal, args: Arguments, listen: Listener | None = None) -> Root:
    """The root that the command line describes. Flags that the command lacks take their defaults."""
    from trueup.run.root import Root
    from trueup.state.backends.local import LocalPaths

    if args.get("policies"):
        raise UsageError(
            "-policies needs HashiCorp's policy plugin, which trueup can't run. "
            "A policy block in trueup.hcl checks plans with Conftest."
        )

    def ask(variable: Variable) -> str | None:
        return terminal.prompt(f"var.{variable.name}", variable.description, variable.is_secret)

    state = args.get("state")  # In `show`, this is a switch.
    request = replace(
        shared_request(args),
        chosen_workspace=args.get("workspace"),
        chosen_environment=args.get("environment"),
        test_directory=args.get("test-directory", TEST_DIRECTORY.default),
        local_paths=LocalPaths(
            state if isinstance(state, str) else None, args.get("state-out"), args.get("backup")
        ),
        fresh_state=args.get("fresh-state", False),
    )
    may_ask = terminal.may_ask and "input" in args.flags
    return Root(terminal.workdir, request, listen or terminal.listen, ask if may_ask else None)


def shared_request(args: Arguments) -> RunRequest:
    """What the flags ask of a root, whether it runs alone or in a stack."""
    from trueup.config.loading.inputs import VariableFlag
    from trueup.run.request import RunRequest

    return RunRequest(
        # In the order typed, since the last one wins.
        variable_flags=tuple(VariableFlag(_KINDS[name], text) for name, text in args.given if name in _KINDS),
        confirmed_workspace=args.get("workspace"),
        allow_destroy=tuple(map(Target.parse, args.get("allow-destroy", ()))),
        lock=args.get("lock", True),
        lock_timeout=args.get("lock-timeout", 0.0),
        parallelism=args.get("parallelism"),
    )


def plan_options(terminal: Terminal, args: Arguments) -> PlanOptions:
    from trueup.engine.changes import PlanMode, PlanOptions

    args.refuse_together("destroy", "refresh-only")
    if args.get("invoke") and any(args[name] for name in ("destroy", "replace")):
        raise UsageError("-invoke runs an action alone, so it takes no -destroy or -replace.")
    mode = PlanMode.NORMAL
    if args.get("destroy"):
        mode = PlanMode.DESTROY
    elif args.get("refresh-only"):
        mode = PlanMode.REFRESH_ONLY
    return PlanOptions(
        mode=mode,
        refresh=args.get("refresh", True),
        minimal_refresh=args.get("minimal-refresh", False),
        targets=_targets(terminal, args, "target"),
        excludes=_targets(terminal, args, "exclude"),
        replace=tuple(map(Instance.parse, args.get("replace", ()))),
        invoke=tuple(map(Target.parse, args.get("invoke", ()))),
        generate_config=bool(args.get("generate-config-out")),
    )


def _targets(terminal: Terminal, args: Arguments, flag: str) -> tuple[Target, ...]:
    from trueup.run.targets import read_targets

    listed = [target for name in args[f"{flag}-file"] for target in read_targets(terminal.workdir, name)]
    return (*map(Target.parse, args[flag]), *listed)
