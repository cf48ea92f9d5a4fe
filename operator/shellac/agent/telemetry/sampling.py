"""Collects the records of fetches that the VCL writes for `shellac advise`. sampling.vcl.j2 has the other half."""

from __future__ import annotations

import asyncio
import contextlib
import time

from ..varnish.control import Control

_EVERY_SECONDS = 0.2
_GOES_ON_FOR = 3  # seconds after a call, so that nothing is lost before the next


class Sampling:
    def __init__(self) -> None:
        self._until = 0.0

    async def collect(self, seconds: float) -> list[str]:
        records, end = dict[str, None](), time.monotonic() + seconds
        with contextlib.closing(Control()) as control:
            while True:
                is_left_over, self._until = time.time() > self._until, time.time() + _GOES_ON_FOR
                answer = await control.ask("watch", {"shellac-until": f"{self._until:.3f}"})
                if not is_left_over:
                    records |= dict.fromkeys(answer.header("shellac-answer").split("^")[1:])
                if (left := end - time.monotonic()) <= 0:
                    return list(records)
                await asyncio.sleep(min(left, _EVERY_SECONDS))
