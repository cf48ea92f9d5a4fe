"""Small asyncio helpers."""

from __future__ import annotations

import asyncio
import contextlib
import logging
from collections.abc import Callable, Coroutine
from typing import Any

log = logging.getLogger(__name__)
_running: set[asyncio.Task[Any]] = set()


def spawn(work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
    """A task that is kept alive, and whose failure is logged."""
    task = asyncio.create_task(work)
    _running.add(task)
    task.add_done_callback(_finished)
    return task


def _finished(task: asyncio.Task[Any]) -> None:
    _running.discard(task)
    if not task.cancelled() and task.exception():
        log.error("a background task failed", exc_info=task.exception())


def settle(future: asyncio.Future[Any], value: Any) -> None:
    if not future.done():  # its waiter may have given up
        future.set_result(value)


async def woken(event: asyncio.Event, timeout: float | None) -> bool:
    """Waits for the event and clears it; false if the time ran out first."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(timeout):
            await event.wait()
    was_set = event.is_set()
    event.clear()
    return was_set


async def until(condition: Callable[[], object], timeout: float, step: float = 0.02) -> bool:
    deadline = asyncio.get_running_loop().time() + timeout
    while not condition():
        if asyncio.get_running_loop().time() >= deadline:
            return False
        await asyncio.sleep(step)
    return True
