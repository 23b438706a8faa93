"""Which workspace is selected, as the peers record it."""

import re

from trueup.base.diagnostics import Source, error
from trueup.base.workdir import Workdir
from trueup.state.backend import DEFAULT_WORKSPACE

# What may stand in a URL's path segment without being escaped.
_NAME = re.compile(r"[A-Za-z0-9_.~$&+:=@-]+")


def selected_workspace(workdir: Workdir) -> str:
    name = workdir.env.get("TF_WORKSPACE")
    if not name:
        path = workdir.data_dir / "environment"
        text = Source.decode(str(path), path.read_bytes()).text if path.is_file() else ""
        name = text.removeprefix("\ufeff").strip() or DEFAULT_WORKSPACE
    check_workspace_name(name)
    return name


def select_workspace(workdir: Workdir, name: str) -> None:
    from trueup.state.access.disk import replace_file

    check_workspace_name(name)
    replace_file(workdir.data_dir / "environment", name.encode(), 0o666)


def check_workspace_name(name: str) -> None:
    if not _NAME.fullmatch(name) or name in (".", ".."):
        raise error(
            "Invalid workspace name",
            f"{name!r} can't name a workspace. Use letters, digits, dashes and other characters that need "
            "no escaping in a URL, and no slash.",
        )
