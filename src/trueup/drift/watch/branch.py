"""Committing edits to a new git branch, without touching the work tree, the index or HEAD."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from trueup.diagnostics import TrueupError, error
from trueup.project.edit_record import FileChange
from trueup.workdir import Workdir

PREFIX = "trueup/adopt-"

_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "trueup"), ("EMAIL", "trueup@localhost"))
}


def commit_to_branch(workdir: Workdir, changes: Sequence[FileChange], message: str) -> str:
    """The name of a branch that has these edits on top of HEAD. No existing branch is ever moved."""
    env = {**_IDENTITY, **workdir.env}
    top = Path(_Git(workdir.root, env)("rev-parse", "--show-toplevel")).resolve()
    with TemporaryDirectory() as scratch:
        git = _Git(top, {**env, "GIT_INDEX_FILE": os.path.join(scratch, "index")})
        head = git("rev-parse", "--verify", "HEAD^{commit}")
        git("read-tree", head)
        for change in changes:
            _stage(git, head, (workdir.root / change.name).resolve(), change)
        tree = git("write-tree")
    git = _Git(top, env)
    # Named by its content, so a check that was killed before it could record the branch finds it again.
    branch = f"{PREFIX}{tree[:12]}"
    if not git("for-each-ref", f"refs/heads/{branch}"):
        commit = git("commit-tree", tree, "-p", head, text=message)
        git("update-ref", f"refs/heads/{branch}", commit, "")
    return branch


def _stage(git: _Git, head: str, path: Path, change: FileChange) -> None:
    """Nothing but the edit may be committed: not somebody's unfinished work, nor a file kept out of git."""
    if not path.is_relative_to(git.folder):
        raise _refused(f"{change.name} is outside the git repository.")
    name = path.relative_to(git.folder).as_posix()
    # With a path, git applies the file's own filters, such as those for line endings or encryption.
    hashing = "hash-object", "--stdin", f"--path={name}"
    mode, _, blob = git("--literal-pathspecs", "ls-tree", head, "--", name).split()[:3] or (
        "100644",
        "",
        None,
    )
    if change.before is None and git("check-ignore", "--", f"./{name}", codes=(0, 1)):
        raise _refused(f"{change.name} is ignored by git.")
    if blob != (None if change.before is None else git(*hashing, text=change.before)):
        raise _refused(f"{change.name} {'has uncommitted changes' if blob else 'is not committed to git'}.")
    git("update-index", "--add", "--cacheinfo", mode, git(*hashing, "-w", text=change.after), name)


class _Git:
    def __init__(self, folder: Path, env: Mapping[str, str]) -> None:
        self.folder = folder
        self._env = env

    def __call__(self, *words: str, text: str = "", codes: Sequence[int] = (0,)) -> str:
        try:
            done = subprocess.run(
                ["git", *words], input=text.encode(), cwd=self.folder, env=self._env, capture_output=True
            )
        except FileNotFoundError:
            raise _refused("git is not installed.") from None
        if done.returncode not in codes:
            raise _refused(f"git says: {done.stderr.decode(errors='replace').strip()}")
        return os.fsdecode(done.stdout).removesuffix("\n")


def _refused(why: str) -> TrueupError:
    return error("No branch can be made", why)
