"""A history that outlasts its agent. Without it, the next one would drop every object that it is asked about.

The journal writes each batch to the pod's one log of invalidations just before it is applied. The history adds the
stamp as a line of its own, before varnishd hears of it: whether it is that batch's, or one for something unknown.
"""

import json
from collections.abc import Iterable

from ..mesh.line_log import LineLog
from .history import History, parts_of


class KeptHistory(History):
    def __init__(self, log: LineLog) -> None:
        super().__init__()
        self._log, batch = log, None
        for line in log.read():
            if isinstance(line, dict):
                batch = line
                continue
            stamp, is_of_batch = line
            self.skip_to(stamp)
            if is_of_batch and batch:
                super().add(*parts_of(batch))
                batch = None
            else:
                super().add_unknown()

    def add(self, hard: Iterable[str], soft: Iterable[str], bans: Iterable[str]) -> None:
        super().add(hard, soft, bans)
        self._write(is_of_batch=True)

    def add_unknown(self) -> None:
        super().add_unknown()
        self._write(is_of_batch=False)

    def _write(self, *, is_of_batch: bool) -> None:
        self._log.append(json.dumps([self.stamp(), is_of_batch]).encode() + b"\n")
