"""Run async agents on a loop of our own, since a notebook's loop is already running."""

import asyncio
import os
import threading
from collections.abc import Awaitable
from contextlib import suppress
from functools import cache
from typing import Any

_starting = threading.Lock()


def wait_for(awaitable: Awaitable[Any]) -> Any:
    with _starting:
        loop = _loop_of_process(os.getpid())
    future = asyncio.run_coroutine_threadsafe(_settled(awaitable), loop)
    try:
        result, error = future.result()
    finally:
        future.cancel()
    if error is not None:
        raise error
    return result


async def _settled(awaitable: Awaitable[Any]) -> tuple[Any, BaseException | None]:
    try:
        return await awaitable, None
    except BaseException as error:
        return None, error


@cache
def _loop_of_process(pid: int) -> asyncio.AbstractEventLoop:
    """One loop for good: an async HTTP client is bound to the first loop that uses it."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=_spin, args=(loop,), daemon=True).start()
    return loop


def _spin(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        # asyncio lets these two escape from a task that the agent started.
        with suppress(SystemExit, KeyboardInterrupt):
            loop.run_forever()
