"""Committing edits to a new git branch, without touching the work tree, the index or HEAD."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from trueup.base.diagnostics import TrueupError, error
from trueup.base.git import Git
from trueup.base.workdir import Workdir
from trueup.run.edit_record import FileChange

PREFIX = "trueup/adopt-"

_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "trueup"), ("EMAIL", "trueup@localhost"))
}


def commit_to_branch(workdir: Workdir, changes: Sequence[FileChange], message: str) -> str:
    """The name of a branch that has these edits on top of HEAD. No existing branch is ever moved."""
    env = {**_IDENTITY, **workdir.env}
    top = Path(Git(workdir.root, env, _git_failure)("rev-parse", "--show-toplevel")).resolve()
    with TemporaryDirectory() as scratch:
        git = Git(top, {**env, "GIT_INDEX_FILE": os.path.join(scratch, "index")}, _git_failure)
        head = git("rev-parse", "--verify", "HEAD^{commit}")
        git("read-tree", head)
        for change in changes:
            _stage(git, head, (workdir.root / change.name).resolve(), change)
        tree = git("write-tree")
    git = Git(top, env, _git_failure)
    # Named by its content, so a check that was killed before it could record the branch finds it again.
    branch = f"{PREFIX}{tree[:12]}"
    if not git("for-each-ref", f"refs/heads/{branch}"):
        commit = git("commit-tree", tree, "-p", head, text=message)
        git("update-ref", f"refs/heads/{branch}", commit, "")
    return branch


def _stage(git: Git, head: str, path: Path, change: FileChange) -> None:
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


def _git_failure(said: str) -> TrueupError:
    return _refused(f"git failed: {said}")


def _refused(why: str) -> TrueupError:
    return error("No branch can be made", why)
