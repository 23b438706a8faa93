"""`trueup init` and `get`."""

from trueup.cli.command import Command
from trueup.cli.flags import JSON_INTO, Arguments, one_of, option, repeated, switch
from trueup.cli.narrator import Narrator
from trueup.cli.options import (
    ENVIRONMENT,
    INPUT,
    JSON,
    LOCKING,
    TEST_DIRECTORY,
    VARIABLES,
    WARNINGS,
    WORKSPACE,
    open_root,
)
from trueup.cli.terminal import Terminal
from trueup.install.providers.installer import InstallOptions
from trueup.run.initialize import InitOptions, initialize, install_modules
from trueup.state.setup.init import BackendOptions


def _init(terminal: Terminal, args: Arguments) -> None:
    narrator = Narrator(terminal, args["json"])
    # With -reconfigure, -force-copy only approves the copy of a local state into the new backend.
    migrate = args["migrate-state"] or (args["force-copy"] and not args["reconfigure"])
    args.refuse_together("migrate-state", "reconfigure")
    if args["from-module"]:
        from trueup.run.scaffold import copy_module

        copy_module(terminal.workdir, args["from-module"], narrator)
    backend = BackendOptions(tuple(args["backend-config"]), args["reconfigure"], migrate, args["force-copy"])
    options = InitOptions(
        backend if args["backend"] and args["cloud"] else None,
        InstallOptions(args["upgrade"], args["lockfile"] == "readonly", args["plugin-dir"]),
        args["get"],
    )
    ask = terminal.ask if terminal.may_ask else None
    found = initialize(open_root(terminal, args), options, narrator, narrator.stage, ask)
    terminal.report()
    narrator.stage("done" if found else "empty")
    if not (terminal.in_automation or args["json"]):
        step = 'Run "trueup plan" to see what would change.' if found else "Write a .tf file here to begin."
        terminal.say(f"\n{step}")


def _get(terminal: Terminal, args: Arguments) -> None:
    install_modules(open_root(terminal, args), args["update"], Narrator(terminal, args["json"]))


INIT = Command(
    _init,
    about="""Run it in a new checkout, and again after changing the backend, a module's source or the
    providers. It is safe to repeat. Terraform and OpenTofu can use the folder that it prepares.""",
    example="trueup init -backend-config=prod.tfbackend",
    flags=[
        switch("backend", "Leave the backend as it is.", default=True),
        repeated("backend-config", "FILE|KEY=VALUE", "Add to the backend block's settings. May be repeated."),
        switch("reconfigure", "Switch to the new backend without copying any state."),
        switch("migrate-state", "Switch to the new backend, and offer to copy the state."),
        switch("force-copy", "Like -migrate-state, without asking."),
        option("from-module", "SOURCE", "First copy this module into the empty folder."),
        switch("get", "Don't install modules.", default=True),
        switch("upgrade", "Take the newest modules and providers that the constraints allow."),
        option(
            "lockfile",
            "readonly",
            "Check the dependency lock file, and never change it.",
            None,
            one_of("readonly", ""),
        ),
        repeated("plugin-dir", "DIR", "Look for providers only here. May be repeated."),
        switch("cloud", "", default=True),
        TEST_DIRECTORY,
        INPUT,
        *LOCKING,
        WORKSPACE,
        ENVIRONMENT,
        *VARIABLES,
        JSON,
        JSON_INTO,
        *WARNINGS,
    ],
    narrates=True,
)
GET = Command(
    _get,
    about="It is the part of init that installs modules.",
    example="trueup get -update",
    flags=[
        switch("update", "Fetch the modules that are already installed again."),
        JSON,
        JSON_INTO,
        TEST_DIRECTORY,
        *VARIABLES,
    ],
    narrates=True,
)
