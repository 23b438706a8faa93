"""`trueup version`, which imports almost nothing unless there is a lock file to read."""

import os

from trueup import version
from trueup.cli.command import Command
from trueup.cli.flags import Arguments, switch
from trueup.cli.terminal import Terminal


def _show(terminal: Terminal, args: Arguments) -> None:
    platform, locked = version.current_platform(), _locked_versions(terminal)
    if args["json"]:
        import json

        report = {
            "format_version": "1.0",
            "trueup_version": version.VERSION,
            "terraform_version": version.TERRAFORM_VERSION,
            "opentofu_version": version.OPENTOFU_VERSION,
            "platform": platform,
            "provider_selections": locked,
            "terraform_outdated": False,
        }
        terminal.say(json.dumps(report, indent=2))
        return
    terminal.say(f"trueup v{version.VERSION}\non {platform}")
    terminal.say(
        f"for the language of Terraform v{version.TERRAFORM_VERSION} and OpenTofu v{version.OPENTOFU_VERSION}"
    )
    for source, chosen in locked.items():
        terminal.say(f"+ provider {source} v{chosen}")


def _locked_versions(terminal: Terminal) -> dict[str, str]:
    if not os.path.exists(os.path.join(terminal.folder, ".terraform.lock.hcl")):
        return {}
    from trueup.base.diagnostics import TrueupError
    from trueup.install.packages.lockfile import read_locks

    try:
        return {
            str(source): str(entry.version) for source, entry in sorted(read_locks(terminal.workdir).items())
        }
    except TrueupError:
        terminal.notice("The providers are left out, because the dependency lock file can't be read.")
        return {}


VERSION = Command(
    _show,
    about="""It also names the versions of Terraform and OpenTofu that trueup stands in for, and the locked
    providers.""",
    example="trueup version -json",
    flags=[switch("json", "Print JSON.")],
)
