"""Text from the system that is not UTF-8, such as a file's name in Latin-1.

Python keeps each stray byte of it as a lone surrogate. That still opens the file, but no format can hold it.
Text that a user gives is refused where it comes in. A path is refused only where it would go to a provider or
into an address. Reports and records get U+FFFD for each stray byte, as the peers' do.
"""

import re
from typing import Any

from trueup.base.diagnostics import Span, TrueupError, error

_STRAY = re.compile("[\ud800-\udfff]")


def is_utf8(text: str) -> bool:
    return text.isascii() or not _STRAY.search(text)


def repaired(data: Any) -> Any:
    """A text, or lists and dictionaries of them, with U+FFFD for each stray byte."""
    match data:
        case str():
            return _STRAY.sub("\ufffd", data)
        case list() | tuple():
            return [repaired(item) for item in data]
        case dict():
            return {repaired(key): repaired(item) for key, item in data.items()}
    return data


def not_utf8(subject: str, span: Span | None = None) -> TrueupError:
    """`subject` says which text it is, and doesn't quote one that may be a secret."""
    return error("Invalid character encoding", f"{subject} is not UTF-8. Give it in UTF-8.", span)


def stray_text() -> TrueupError:
    """For text whose source is no longer known."""
    return not_utf8("The name of a file or folder, or an environment variable that is in use,")
