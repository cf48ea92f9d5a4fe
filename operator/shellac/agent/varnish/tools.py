"""Reads varnishstat and varnishncsa through the named pipes that the `varnish` container offers."""

import asyncio
import json
import os
from collections.abc import Callable
from typing import Any

from _shellac.contracts import layout

from ..settings import VARNISH_DIR
from ..tasks import settle


def values_of(stats: dict[str, Any] | None) -> dict[str, int]:
    return {name: counter["value"] for name, counter in (stats or {}).get("counters", {}).items()}


class Tools:
    def __init__(self) -> None:
        self._locks = {layout.COUNTERS_PIPE: asyncio.Lock(), layout.RECENT_PIPE: asyncio.Lock()}

    async def stats(self) -> dict[str, Any] | None:
        """What `varnishstat -j` prints; None while varnishd does not run."""
        parts: list[bytes] = []
        await self._read(layout.COUNTERS_PIPE, parts.append, 5)
        try:
            return dict(json.loads(b"".join(parts)))
        except ValueError:
            return None

    async def counters(self) -> dict[str, int]:
        return values_of(await self.stats())

    async def lookups(self) -> list[str]:
        """Those in Varnish's log, the latest first: a URL and RECENT_HEADERS, set apart by tabs."""
        seen: dict[bytes, None] = {}
        rest = b""

        def collect(data: bytes) -> None:
            nonlocal rest
            *lines, rest = (rest + data).split(b"\n")
            for line in lines:
                seen.pop(line, None)
                seen[line] = None

        await self._read(layout.RECENT_PIPE, collect, 10)
        return [line.decode("latin-1") for line in reversed(seen)]

    async def _read(self, name: str, collect: Callable[[bytes], None], timeout: float) -> None:
        loop = asyncio.get_running_loop()
        finished = loop.create_future()

        def readable() -> None:
            try:
                if data := os.read(pipe, 1 << 16):
                    collect(data)
                else:
                    settle(finished, None)
            except BlockingIOError:
                pass

        async with self._locks[name]:
            try:
                pipe = os.open(VARNISH_DIR / name, os.O_RDONLY | os.O_NONBLOCK)
            except OSError:
                return
            loop.add_reader(pipe, readable)
            try:
                await asyncio.wait([finished], timeout=timeout)
            finally:
                loop.remove_reader(pipe)
                os.close(pipe)
