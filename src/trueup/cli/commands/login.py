"""`trueup login` and `logout`."""

import sys
import webbrowser
from contextlib import closing

from trueup.base.diagnostics import error, warning
from trueup.cli.command import Command
from trueup.cli.flags import Arguments
from trueup.cli.options import INPUT
from trueup.cli.terminal import Terminal
from trueup.install.cliconfig.config import load_cli_config
from trueup.install.cliconfig.credentials import host_key
from trueup.install.registries.login import obtain_token
from trueup.install.registries.web import Web
from trueup.render.style import harmless


def _login(terminal: Terminal, args: Arguments) -> None:
    host, config = host_key(args.operands[0]), load_cli_config(terminal.workdir)
    plan = f"It will be kept in {config.credentials.place(host)}.\nOnly 'yes' will be accepted to confirm."
    if terminal.ask(f"Do you want trueup to get an API token for {host}?", plan).strip() != "yes":
        raise error("Login cancelled", "Nothing was changed.")

    def visit(url: str) -> None:
        terminal.say(f"Open this page in a browser, if it doesn't open by itself:\n\n    {harmless(url)}\n\n")
        if sys.stdout.isatty():
            webbrowser.open(url)

    def ask_token() -> str:
        return terminal.ask(
            f"Token for {host}:", "Make a token on that page, and paste it here.", secret=True
        )

    with closing(Web(config, lambda _: None)) as web:
        config.credentials.store(host, obtain_token(web, host, visit, ask_token))
    terminal.say(terminal.paint(f"Success! trueup has obtained and saved an API token for {host}.", "green"))
    if terminal.env.get("TF_CLI_CONFIG_FILE") and not config.credentials.helper:
        detail = f"While TF_CLI_CONFIG_FILE is set, {config.credentials.file} isn't read."
        terminal.warn(warning("The saved token won't be used here", detail))


def _logout(terminal: Terminal, args: Arguments) -> None:
    host, credentials = host_key(args.operands[0]), load_cli_config(terminal.workdir).credentials
    credentials.store(host, None)
    terminal.say(
        terminal.paint(f"Success! No API token for {host} is left in {credentials.place(host)}.", "green")
    )


LOGIN = Command(
    _login,
    about="The token serves that host's private providers and modules. Terraform and OpenTofu find it too.",
    example="trueup login registry.example.com",
    flags=[INPUT],
    operands="HOST",
    narrates=True,
)
LOGOUT = Command(
    _logout,
    about="The token stays valid until you revoke it at the host.",
    example="trueup logout registry.example.com",
    operands="HOST",
    narrates=True,
)
