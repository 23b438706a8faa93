"""Waiting for a blocking call that may never return."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from threading import Thread
from typing import TypeVar

T = TypeVar("T")


def in_daemon_thread(call: Callable[[], T]) -> asyncio.Future[T]:
    """Like `asyncio.to_thread`, but the process doesn't wait for a call that was given up."""
    result: Future[T] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(call())
        except Exception as problem:
            result.set_exception(problem)

    Thread(target=copy_context().run, args=[run], daemon=True).start()
    return asyncio.wrap_future(result)
