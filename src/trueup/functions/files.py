"""Functions on paths and files. Relative paths start at the root module's folder."""

from __future__ import annotations

import hashlib
import os
import posixpath
import re
import stat
from base64 import b64encode
from collections.abc import Callable, Iterator
from io import BytesIO

from trueup.functions.context import FunctionContext
from trueup.functions.crypto import DIGESTS
from trueup.functions.declare import Family, Refusal
from trueup.functions.limits import check_text_size
from trueup.hcl.evaluation.scope import FunctionError
from trueup.values.quoting import quoted
from trueup.values.sets import set_of
from trueup.values.types import BOOL, STRING, set_type
from trueup.values.value import Value, string

family = Family(contextual=True)

_CHUNK_BYTES = 2**20


def _clean(path: str) -> str:
    return posixpath.normpath(re.sub("^/+", "/", path))


@family.plain(STRING, path=STRING)
def abspath(context: FunctionContext, path: str) -> str:
    return _clean(posixpath.join(context.workdir.root, path))


@family.plain(STRING, path=STRING)
def basename(context: FunctionContext, path: str) -> str:
    return posixpath.basename(path.rstrip("/")) or ("/" if path else ".")


@family.plain(STRING, path=STRING)
def dirname(context: FunctionContext, path: str) -> str:
    return _clean(posixpath.dirname(path))


@family.plain(STRING, path=STRING)
def pathexpand(context: FunctionContext, path: str) -> str:
    if not path.startswith("~"):
        return path
    if path[1:2] not in ("", "/", "\\"):
        raise FunctionError("cannot expand another user's home folder", 0)
    return _clean(f"{context.workdir.home}/{path[1:]}")


def _chunks(context: FunctionContext, path: str) -> Iterator[bytes]:
    """A file's content, which is checked against the plan's record of it as it ends."""
    name = _clean(pathexpand(context, path))
    location, digest, size = context.workdir.root / name, hashlib.sha256(), 0
    try:
        edited = context.edited_files.get(os.path.realpath(location)) if context.edited_files else None
        with location.open("rb") if edited is None else BytesIO(edited.encode()) as source:
            may_be_endless = not location.is_file()
            while chunk := source.read(_CHUNK_BYTES):
                size += len(chunk)
                check_text_size(size if may_be_endless else 0)
                digest.update(chunk)
                yield chunk
    except (FileNotFoundError, ValueError):
        advice = (
            "it must exist before the run starts, so take a file that a resource makes from that resource"
        )
        raise Refusal("no file exists at this path", 0, f"{quoted(path)}; {advice}") from None
    except OSError as problem:
        raise Refusal(f"cannot read the file ({problem.strerror})", 0, quoted(path)) from None
    if context.file_hashes.setdefault(name, digest.hexdigest()) != digest.hexdigest() and context.applying:
        raise Refusal("the file has changed since the plan was made, so plan again", 0, quoted(path))


def _read(context: FunctionContext, path: str) -> bytearray:
    content = bytearray()
    for chunk in _chunks(context, path):
        content += chunk
        check_text_size(len(content))
    return content


@family.plain(STRING, path=STRING)
def file(context: FunctionContext, path: str) -> str:
    try:
        return _read(context, path).decode()
    except UnicodeDecodeError:
        advice = "the file is not valid UTF-8; save it as UTF-8, or use filebase64 or a file hash function"
        raise Refusal(advice, 0, quoted(path)) from None


@family.plain(STRING, path=STRING)
def filebase64(context: FunctionContext, path: str) -> str:
    return b64encode(_read(context, path)).decode()


def _declare_hash(name: str, algorithm: str, write: Callable[[bytes], str]) -> None:
    @family.plain(STRING, named=f"file{name}", path=STRING)
    def digest(context: FunctionContext, path: str) -> str:
        state = hashlib.new(algorithm, usedforsecurity=False)
        for chunk in _chunks(context, path):
            state.update(chunk)
        return write(state.digest())


for _name, _digest in DIGESTS.items():
    _declare_hash(_name, *_digest)


@family.plain(BOOL, path=STRING)
def fileexists(context: FunctionContext, path: str) -> bool:
    try:
        mode = (context.workdir.root / _clean(pathexpand(context, path))).stat().st_mode
    except (FileNotFoundError, ValueError):
        return False
    except OSError as problem:
        raise Refusal(f"cannot look at the path ({problem.strerror})", 0, quoted(path)) from None
    if not stat.S_ISREG(mode):
        kind = "a directory, not a file" if stat.S_ISDIR(mode) else "not a regular file"
        raise Refusal(f"the path is {kind}", 0, quoted(path))
    return True


@family.function(set_type(STRING), path=STRING, pattern=STRING)
def fileset(context: FunctionContext, folder: Value, pattern: Value) -> Value:
    from trueup.functions.globs import matching_files

    start = abspath(context, folder.data)
    # Wildcards count in the folder's name too.
    joined = _clean(f"{folder.data or '.'}/{pattern.data}")
    found = matching_files("/" if joined.startswith("/") else str(context.workdir.root), joined)
    return set_of(STRING, [string(posixpath.relpath(path, start)) for path in found])
