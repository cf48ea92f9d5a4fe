"""Collects the records of fetches that the VCL writes for `shellac advise`. sampling.vcl.j2 has the other half."""

import asyncio
import contextlib
import re
import secrets
import time

from _shellac.contracts.outcomes import LOG_PREFIX

from ..tasks import settle
from ..varnish.control import Control, instruction

_RECORD, _MARK = (re.compile(f" {LOG_PREFIX}{kind} (.*)") for kind in ("record", "mark"))
_EVERY_SECONDS = 0.5
_MOST_AT_ONCE = 500  # Then the VCL stops until they are taken, or a flood of records would overrun the log.
_GOES_ON_FOR = 3  # seconds after a call, so that nothing is lost before the next
_LONGEST_LAG = 0.5


class Sampling:
    def __init__(self, control: Control) -> None:
        self._control = control
        self._until = 0.0
        self._records: list[str] = []
        self._marks: dict[str, asyncio.Future[None]] = {}

    @property
    def _wants_records(self) -> bool:
        return time.time() < self._until and len(self._records) < _MOST_AT_ONCE

    def add(self, text: str) -> None:
        if self._wants_records:
            self._records += _RECORD.findall(text)
            if len(self._records) >= _MOST_AT_ONCE:
                self._control.send(instruction("watch", {}), lambda _: None)
        for mark in self._marks.keys() & _MARK.findall(text) if self._marks else ():
            settle(self._marks[mark], None)

    async def catch_up(self) -> None:
        """Tells the VCL whether to record, and waits until the reader of the log has come to that instruction."""
        headers = {"shellac-mark": (mark := secrets.token_hex(4))}
        if self._wants_records:
            headers["shellac-until"] = f"{self._until:.3f}"
        self._marks[mark] = asyncio.get_running_loop().create_future()
        try:
            await self._control.ask("watch", headers)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._marks[mark], _LONGEST_LAG)
        finally:
            del self._marks[mark]

    async def collect(self, seconds: float) -> list[str]:
        records, end = list[str](), time.monotonic() + seconds
        if time.time() > self._until:
            self._records = []
        while True:
            is_last, self._until = time.monotonic() >= end, time.time() + _GOES_ON_FOR
            records, self._records = records + self._records, []
            await self.catch_up()
            if is_last:
                records, self._records = records + self._records, []
                return records
            await asyncio.sleep(min(end - time.monotonic(), _EVERY_SECONDS))
