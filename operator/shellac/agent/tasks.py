"""Background tasks, and small asyncio helpers.

No task fails unseen. A failure is logged and stands in the pod's status for a while, and work that something depends
on is started again. The agent does not exit for it, since that would cost more than most such failures do.
"""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable, Coroutine
from typing import Any

log = logging.getLogger(__name__)

_RESTART_SECONDS = 1
_REMEMBER_SECONDS = 300
_running: set[asyncio.Task[Any]] = set()
_failed_at: dict[str, float] = {}


def spawn(work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
    """Run something once, such as the answer to one request."""
    task = asyncio.create_task(work, name=getattr(work, "__qualname__", None))
    _running.add(task)
    task.add_done_callback(_finished)
    return task


def keep_running(work: Callable[..., Coroutine[Any, Any, None]], *arguments: Any) -> asyncio.Task[None]:
    """Run `work(*arguments)` until it returns or is cancelled, and start it again whenever it raises."""

    async def supervise() -> None:
        while True:
            try:
                return await work(*arguments)
            except Exception as error:
                _note_failure(work.__qualname__, error)
            await asyncio.sleep(_RESTART_SECONDS)

    return spawn(supervise())


def recent_failures() -> list[str]:
    """The tasks that raised lately. An error's text stays in the log, because it can quote a Secret."""
    return sorted(name for name, at in _failed_at.items() if at > time.monotonic() - _REMEMBER_SECONDS)


def _finished(task: asyncio.Task[Any]) -> None:
    _running.discard(task)
    if not task.cancelled() and (error := task.exception()):
        _note_failure(task.get_name(), error)


def _note_failure(name: str, error: BaseException) -> None:
    log.error("the background task %s failed", name, exc_info=error)
    _failed_at[f"{name}: {type(error).__name__}"] = time.monotonic()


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


async def readable(descriptor: int) -> None:
    loop = asyncio.get_running_loop()
    future = loop.create_future()
    loop.add_reader(descriptor, settle, future, None)
    try:
        await future
    finally:
        loop.remove_reader(descriptor)
