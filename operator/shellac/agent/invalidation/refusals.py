"""Keeps track of refused invalidations, since most clients ignore the reply."""

import logging
import time
from collections.abc import Callable

from _shellac.contracts.agent_status import RefusalStatus

RECENT_SECONDS = 900
_MOST_CAUSES = 5

log = logging.getLogger(__name__)


class Refusals:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._count = 0
        self._last = ""
        self._seen: dict[str, float] = {}

    def record(self, cause: str) -> None:
        self._count += 1
        self._last = cause = cause[:400]
        self._forget()
        # A new cause does not push out a recent one, so a stream of them changes neither the status nor the log.
        if cause not in self._seen:
            if len(self._seen) == _MOST_CAUSES:
                return
            log.warning("refused an invalidation: %s", cause)
        self._seen[cause] = self._clock()

    def status(self) -> RefusalStatus:
        self._forget()
        return {"count": self._count, "lastCause": self._last, "recentCauses": sorted(self._seen)}

    def _forget(self) -> None:
        oldest = self._clock() - RECENT_SECONDS
        self._seen = {cause: seen for cause, seen in self._seen.items() if seen > oldest}
