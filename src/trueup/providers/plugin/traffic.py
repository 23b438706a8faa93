"""The requests and refusals in the debug log of a plugin that is built on HashiCorp's AWS base library.

Such a plugin retries a throttled request inside a call, so its log is the only place where that shows. It
also writes each request to the log before it sends it. Reading the log slowly therefore paces the requests
within a call, which no limit on calls can do.
"""

from __future__ import annotations

import fcntl
import re
import time
from contextlib import suppress
from typing import BinaryIO

from trueup.clouds.aws_errors import THROTTLING_CODES
from trueup.providers.protocol import Traffic

LOGS_TRAFFIC = ("aws", "awscc")

_DEBUG = b'"@level":"debug"'
_REQUEST = b'"@message":"HTTP Request Sent"'
_STATUS = re.compile(rb'"http\.status_code":([45]\d\d)')
_OPERATION = re.compile(rb'"rpc\.method":"([\w ./-]{1,80})"')
_THROTTLED = re.compile("|".join([*THROTTLING_CODES, "Rate exceeded"]).encode())
_SMALL_PIPE, _USUAL_PIPE = 1 << 12, 1 << 16


class TrafficLog:
    def __init__(self, keep_debug: bool) -> None:
        self.traffic: Traffic | None = None
        self._keep_debug = keep_debug
        self._partial = b""
        self._pause = 0.0
        self._narrow = False

    def sift(self, output: bytes) -> bytes:
        """Report what the output tells, and give the whole lines to keep of it. Empty output is the end."""
        whole, end, self._partial = (self._partial + output).rpartition(b"\n")
        kept = []
        for line in (whole + end).splitlines(keepends=True) if output else [self._partial]:
            is_debug = _DEBUG in line
            if is_debug and self.traffic is not None:
                self._report(line, self.traffic)
            if self._keep_debug or not is_debug:
                kept.append(line)
        return b"".join(kept)

    def hold_back(self, pipe: BinaryIO) -> None:
        """Leave the pipe unread for as long as the pace asks, with room in it for about one request."""
        narrow = bool(self.traffic and self.traffic.rate)
        # Only Linux can resize a pipe, and not below what it holds. Then the next round tries again.
        if narrow != self._narrow and hasattr(fcntl, "F_SETPIPE_SZ"):
            with suppress(OSError):
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _SMALL_PIPE if narrow else _USUAL_PIPE)
                self._narrow = narrow
        pause, self._pause = self._pause, 0.0
        if pause and self._narrow:
            time.sleep(pause)

    def _report(self, line: bytes, traffic: Traffic) -> None:
        if _REQUEST in line:
            self._pause = traffic.request()
        elif (status := _STATUS.search(line)) and (status[1] in (b"429", b"503") or _THROTTLED.search(line)):
            operation = _OPERATION.search(line)
            self._pause = traffic.refuse(f"AWS ({operation[1].decode()})" if operation else "AWS")
