"""Local files. Their provider reports an edited one as gone and reads no mode, so trueup looks itself."""

import os
import stat
from base64 import b64encode
from contextlib import suppress

from trueup.base.diagnostics import error
from trueup.base.workdir import Workdir
from trueup.knowledge.model import LocalFile
from trueup.values.value import Value, object_of, string


def edited_file(workdir: Workdir, file: LocalFile, state: Value) -> tuple[str, Value] | None:
    """The attribute that shows the edit, and the object as if it had written the file. None if it is gone."""
    name = state.data[file.name]
    try:
        data = (workdir.root / name.data).read_bytes()
    except FileNotFoundError:
        return None
    except OSError as problem:
        raise error("Failed to read a local file", f"{problem.strerror}.") from None
    texts = dict(file.digests(data))
    if state.data[file.base64].is_present:
        texts[file.base64] = b64encode(data).decode()
    with suppress(UnicodeDecodeError):
        texts |= {
            each: data.decode() for each in file.texts if each in state.data and state.data[each].is_present
        }
    shown = next((each for each in (*file.texts, file.base64) if each in texts), file.fingerprint)
    changed = {
        each: string(text).marked(state.data[each].marks)
        for each, text in texts.items()
        if each in state.data
    }
    return shown, object_of(state.data | changed)


def with_real_mode(workdir: Workdir, file: LocalFile, stored: Value, code: Value) -> Value:
    """The object with the permissions that its file has, unless a umask can explain them."""
    written = stored.data[file.mode]
    if os.name == "nt" or not written.is_present:
        return stored
    try:
        wanted, actual = (
            int(written.data, 8),
            (workdir.root / stored.data[file.name].data).stat().st_mode & 0o777,
        )
    except (OSError, ValueError):
        return stored
    # The default is 0777, which a file from a checkout lacks, so the owner's rights count only if asked for.
    lost = wanted & ~actual & stat.S_IRWXU if code.data[file.mode].is_present else 0
    if not (actual & ~wanted or lost):
        return stored
    return object_of(stored.data | {file.mode: string(f"{actual:04o}").marked(written.marks)})
