"""A state in gzip, as the `kubernetes` and `consul` backends keep it."""

import gzip
import zlib

from trueup.state.backend import BackendError
from trueup.state.format.file import MAX_STATE_BYTES


def compress(data: bytes) -> bytes:
    return gzip.compress(data, 6, mtime=0)


def decompress(packed: bytes) -> bytes | None:
    """None if it is cut short or damaged."""
    stream = zlib.decompressobj(wbits=31)
    try:
        data = stream.decompress(packed, MAX_STATE_BYTES + 1)
    except zlib.error:
        return None
    if len(data) > MAX_STATE_BYTES:
        raise BackendError(f"The state is larger than the limit of {MAX_STATE_BYTES:,} bytes.")
    return data if stream.eof else None
