"""The one git branch of an environment's adopted drift. The work tree, the index and HEAD stay as they are.

The branch is a single commit on top of HEAD, which is replaced whenever the edit changes. A trailer holds a
digest of that commit's own diff. So a check can tell, from the branch alone, whether it has today's edit
already, and whether a person has worked on it since, in which case it is never moved.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from trueup.base.diagnostics import TrueupError, error
from trueup.base.git import Git
from trueup.base.workdir import Workdir
from trueup.run.edit_record import FileChange
from trueup.state.backend import DEFAULT_WORKSPACE

PREFIX = "trueup/adopt-"

_TRAILER = "Trueup-Edit"
_LONGEST_WORDS = 80
_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "trueup"), ("EMAIL", "trueup@localhost"))
}


class Branch:
    def __init__(self, workdir: Workdir, workspace: str, distinction: str, home: Path | None = None) -> None:
        """`distinction` tells apart the watches that share a folder and a workspace.

        `home` is the folder in the repository, for a root that is only a copy.
        """
        self._root, home = workdir.root, home or workdir.root
        env = {**_IDENTITY, **workdir.env}
        top = Path(Git(home, env, _git_failure)("rev-parse", "--show-toplevel")).resolve()
        self._git = Git(top, env, _git_failure)
        place = Path(os.path.relpath(home.resolve(), top)).as_posix()
        place += "" if workspace == DEFAULT_WORKSPACE else f"@{workspace}"
        words = "-".join(re.findall(r"[A-Za-z0-9_]+", place[-_LONGEST_WORDS:]))
        self.name = PREFIX + "-".join(filter(None, [words, _digest(f"{place}\0{distinction}")[:8]]))
        self._ref = f"refs/heads/{self.name}"

    def update(self, changes: Sequence[FileChange], message: str) -> str | None:
        """Make it hold these edits and no others. Gives the reason if it has to be left as it is."""
        git, tip = self._git, self._tip()
        head = git("rev-parse", "--verify", "HEAD^{commit}")
        tree = self._tree(head, changes)
        edit = self._edit_digest(head, tree)
        if tip and edit in self._trailers(f"{head}..{tip}"):
            return None
        if tip and (obstacle := self._obstacle(tip)):
            return obstacle
        commit = git("commit-tree", tree, "-p", head, text=f"{message}\n{_TRAILER}: {edit}\n")
        git("update-ref", self._ref, commit, tip)
        return None

    def withdraw(self) -> None:
        """Delete it, since merging it now would bring back a change that is gone. A person's work stays."""
        if (tip := self._tip()) and not self._obstacle(tip):
            self._git("update-ref", "-d", self._ref, tip)

    def _tip(self) -> str:
        return self._git("for-each-ref", "--format=%(objectname)", self._ref)

    def _obstacle(self, tip: str) -> str | None:
        git = self._git
        if git("for-each-ref", "--format=%(worktreepath)", self._ref):
            return f"the branch {self.name} is checked out"
        is_merged = not git("rev-list", "-1", f"HEAD..{tip}")
        if is_merged or self._edit_digest(tip) in self._trailers("-1", tip):
            return None
        return f"someone has worked on the branch {self.name}. Merge or delete it first"

    def _tree(self, head: str, changes: Sequence[FileChange]) -> str:
        with TemporaryDirectory() as scratch:
            env = {**self._git.env, "GIT_INDEX_FILE": os.path.join(scratch, "index")}
            git = Git(self._git.folder, env, _git_failure)
            git("read-tree", head)
            for change in changes:
                _stage(git, head, (self._root / change.name).resolve(), change)
            return git("write-tree")

    def _edit_digest(self, *ends: str) -> str:
        """Of the files that differ between two trees, or between one commit and its parent."""
        return _digest(self._git("diff-tree", "-r", "-z", "--no-commit-id", *ends))[:16]

    def _trailers(self, *commits: str) -> list[str]:
        return self._git("rev-list", f"--format=%(trailers:key={_TRAILER},valueonly)", *commits).splitlines()


def _digest(text: str) -> str:
    return sha256(os.fsencode(text)).hexdigest()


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
