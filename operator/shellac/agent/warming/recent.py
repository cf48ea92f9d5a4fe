"""The lookups that this pod has had lately, which say what is worth handing on.

They come from Varnish's log. That holds only some thousand requests, and one handoff is enough to overwrite it, so it
is read from time to time and ahead of each handoff, and what it held is kept here.
"""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ..varnish.tools import Tools

log = logging.getLogger(__name__)

_MOST_LOOKUPS = 20_000
_MOST_BYTES = 2 << 20
_LOOK_EVERY = 2.0
_READ_EVERY = 30.0
_WORTH_A_READ = 2000  # requests
_FILLING = 500  # new objects; a fetch takes several times as much of the log as a hit


@dataclass(frozen=True)
class Progress:
    time: float = 0
    requests: int = 0
    objects: int = 0

    def calls_for_a_read(self, last_read: Progress) -> bool:
        busy = abs(self.requests - last_read.requests) >= _WORTH_A_READ  # a new varnishd counts from zero
        return self.objects - last_read.objects >= _FILLING or (busy and self.time - last_read.time >= _READ_EVERY)


class Recent:
    def __init__(self, tools: Tools) -> None:
        self._tools = tools
        self._text = ""  # one a line; as a list they would take three times the memory

    async def read(self) -> list[str]:
        """The latest first."""
        return self.add(await self._tools.lookups())

    def add(self, latest_first: Iterable[str]) -> list[str]:
        lookups, size = list[str](), 0
        for lookup in filter(None, dict.fromkeys([*latest_first, *self._text.split("\n")])):
            if (size := size + len(lookup)) > _MOST_BYTES or len(lookups) == _MOST_LOOKUPS:
                break
            lookups.append(lookup)
        self._text = "\n".join(lookups)
        return lookups

    async def follow(self, is_wanted: Callable[[], bool]) -> None:
        last_read = Progress(time.monotonic())
        while True:
            await asyncio.sleep(_LOOK_EVERY)
            if is_wanted():
                counters = await self._tools.counters()
                now = Progress(time.monotonic(), counters.get("MAIN.client_req", 0), counters.get("MAIN.n_object", 0))
                if now.calls_for_a_read(last_read):
                    last_read = now
                    log.debug("remembers %d lookups", len(await self.read()))
