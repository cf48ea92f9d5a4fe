"""Sources that cannot be watched and are read again and again: host names and mounted files."""

import asyncio
import math
import socket
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

from ..tasks import keep_running

_RESOLVE_EVERY = 5.0
# A bucket's name has other addresses in each answer, and those before go on working. Each change costs a compile.
_PROMPT_CHANGES, _RESTLESS_SECONDS = 4, 60.0
_READ_EVERY = 0.25


class HostName:
    def __init__(self, name: str, on_change: Callable[[], None]) -> None:
        self.addresses: list[str] = []
        self.tried = False
        self._task = keep_running(self._follow, name, on_change)

    def stop(self) -> None:
        self._task.cancel()

    async def _follow(self, name: str, on_change: Callable[[], None]) -> None:
        changes = deque([-math.inf] * _PROMPT_CHANGES, maxlen=_PROMPT_CHANGES)
        while True:
            try:
                found = await asyncio.get_running_loop().getaddrinfo(name, None, type=socket.SOCK_STREAM)
                addresses = sorted({str(entry[4][0]) for entry in found})
            except (OSError, UnicodeError):
                addresses = self.addresses  # the last answer is better than none
            changed, self.addresses, self.tried = addresses != self.addresses, addresses, True
            if changed:
                changes.append(time.monotonic())
                on_change()
            is_restless = changed and changes[-1] - changes[0] < _PROMPT_CHANGES * _RESTLESS_SECONDS
            await asyncio.sleep(_RESTLESS_SECONDS if is_restless else _RESOLVE_EVERY if addresses else 1)


class MountedFiles:
    """A file, or the YAML files of a folder."""

    def __init__(self, path: Path, on_change: Callable[[], None]) -> None:
        self.path = path
        self.contents = self._read()
        self._task = keep_running(self._follow, on_change)

    def stop(self) -> None:
        self._task.cancel()

    def _read(self) -> dict[str, bytes] | None:
        try:
            paths = sorted(self.path.glob("*.y*ml")) if self.path.is_dir() else [self.path]
            return {path.name: path.read_bytes() for path in paths}
        except OSError:
            return None

    async def _follow(self, on_change: Callable[[], None]) -> None:
        while True:
            await asyncio.sleep(_READ_EVERY)
            if (contents := self._read()) != self.contents:
                self.contents = contents
                on_change()
