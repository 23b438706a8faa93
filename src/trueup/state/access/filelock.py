"""Locks on open files that exclude the peers' `fcntl` locks.

A plain `fcntl` lock ends when its process closes any descriptor of the file, as reading it would.
These belong to one descriptor: Linux has them as open file description locks, and the BSDs as `flock`.
"""

import errno
import fcntl
import struct
import sys

# struct flock: type, whence, start, length, pid.
_FLOCK = struct.Struct("hhqqi4x")
_WHOLE_FILE = _FLOCK.pack(fcntl.F_WRLCK, 0, 0, 0, 0)


def try_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "linux":
            fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, _WHOLE_FILE)
        else:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as problem:
        if problem.errno in (errno.EAGAIN, errno.EACCES):
            return False
        raise
    return True


def is_locked(descriptor: int) -> bool:
    """Whether another descriptor has the lock. The caller closes this one straight afterwards."""
    if sys.platform == "linux":
        kind: int = _FLOCK.unpack(fcntl.fcntl(descriptor, fcntl.F_OFD_GETLK, _WHOLE_FILE))[0]
        return kind != fcntl.F_UNLCK
    return not try_lock(descriptor)
