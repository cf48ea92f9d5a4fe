"""A history that outlasts its agent. Without it, the next one would drop every object that it is asked about."""

from __future__ import annotations

import json
from collections.abc import Iterable

from ..mesh.line_log import LineLog
from .history import History


class KeptHistory(History):
    """Each invalidation is a line in the log before varnishd hears of it."""

    def __init__(self, log: LineLog) -> None:
        super().__init__()
        self._log = log
        for stamp, *parts in log.read():
            self.skip_to(stamp)
            if parts:
                super().add(*parts)
            else:
                super().add_unknown()

    def add(self, hard: Iterable[str], soft: Iterable[str], bans: Iterable[str]) -> None:
        parts = list(hard), list(soft), list(bans)
        super().add(*parts)
        self._write(*parts)

    def add_unknown(self) -> None:
        super().add_unknown()
        self._write()

    def _write(self, *parts: list[str]) -> None:
        self._log.append(json.dumps([self.stamp(), *parts]).encode() + b"\n")
