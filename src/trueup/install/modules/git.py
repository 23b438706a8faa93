"""Clones a module's repository. Nothing in a source can become an option or a command for git or ssh."""

import base64
import re
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from trueup.base.diagnostics import TrueupError, error
from trueup.base.git import Git
from trueup.base.workdir import Workdir
from trueup.install.packages.sources import RemotePackage, without_secrets

# Inside a git hook these name the user's own repository, which a checkout here would then overwrite.
_REPOSITORY_VARIABLES = {
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
}


def clone(package: RemotePackage, folder: Path, workdir: Workdir) -> None:
    _check(package)
    ref, depth = package.arguments.get("ref", ""), int(package.arguments.get("depth") or 0)
    shallow = [f"--depth={depth}"] if depth else []

    def failure(said: str) -> TrueupError:
        return error("Failed to download module", f"git could not fetch {package}:\n{without_secrets(said)}")

    with _environment(workdir, package.arguments.get("sshkey")) as env:
        outside = partial(Git(workdir.root, env, failure), "-c", "protocol.ext.allow=never")
        git = partial(outside, "-C", str(folder))
        # Git has no shallow clone of a commit, only a shallow fetch.
        by_commit = re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", ref)
        branch = [f"--branch={ref}"] if ref and depth and not by_commit else []
        outside("clone", "--quiet", *shallow, *branch, "--", _remote(package), str(folder))
        if depth and by_commit:
            git("fetch", "--quiet", *shallow, "origin", ref)
        if ref and not branch:
            git("checkout", "--quiet", ref, "--")
        if (folder / ".gitmodules").exists():
            git("submodule", "update", "--quiet", "--init", "--recursive", *shallow)


def _remote(package: RemotePackage) -> str:
    """The URL for git, with the arguments that are meant for the server."""
    url = package.url
    if url.lower().startswith(("http://", "https://")):
        url = url.replace(" ", "%20")
    pairs = parse_qsl(package.query, keep_blank_values=True)
    others = urlencode([pair for pair in pairs if pair[0] not in ("ref", "depth", "sshkey")])
    return f"{url}?{others}" if others else url


def _invalid(detail: str) -> TrueupError:
    return error("Invalid git source", detail)


def _check(package: RemotePackage) -> None:
    url, arguments = urlsplit(package.url), package.arguments
    if url.scheme in ("ext", "fd") or re.search(r"(^|[@\[])-", unquote(url.netloc)):
        raise _invalid("The URL must name a host, and neither it nor the user may start with a dash.")
    if re.search(r"^-|[\x00-\x20]", arguments.get("ref", "")):
        raise _invalid("The ref must name a branch, a tag or a commit, and can't start with a dash.")
    if not re.fullmatch("[0-9]{0,9}", arguments.get("depth", "")):
        raise _invalid("The depth must be a whole number.")


@contextmanager
def _environment(workdir: Workdir, ssh_key: str | None) -> Iterator[dict[str, str]]:
    env = {name: value for name, value in workdir.env.items() if name not in _REPOSITORY_VARIABLES}
    if not ssh_key:
        yield env
        return
    try:
        key = base64.b64decode(ssh_key.replace(" ", "+"), validate=True)  # A query reads + as a space.
    except ValueError:
        raise _invalid("The sshkey must be a private key in base64.") from None
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        file.write(key)
        yield env | {"GIT_SSH_COMMAND": f"{env.get('GIT_SSH_COMMAND') or 'ssh'} -i {shlex.quote(file.name)}"}
