"""The lookups that this pod has had lately, which say what is worth handing on.

They come from Varnish's log. That holds only some thousand requests, and one handoff is enough to overwrite it, so it
is read from time to time and ahead of each handoff, and what it held is kept here.
"""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Iterable

from .varnish.tools import Tools

log = logging.getLogger(__name__)

_MOST_LOOKUPS = 20_000
_MOST_BYTES = 2 << 20
_READ_EVERY = 30.0
_WORTH_A_READ = 2000  # requests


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
        read_at = 0
        while True:
            await asyncio.sleep(_READ_EVERY)
            if is_wanted():
                requests = (await self._tools.counters()).get("MAIN.client_req", 0)
                if abs(requests - read_at) >= _WORTH_A_READ:  # a new varnishd counts from zero
                    read_at = requests
                    log.debug("remembers %d lookups", len(await self.read()))
