"""Local files. Their provider reports an edited one as gone, so trueup looks for itself."""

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
