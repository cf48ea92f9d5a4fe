"""Counts what became of visitors' requests on this pod.

The VCL logs every response but the plain hits, which it would slow down. Those are Varnish's own count of hits, less
the ones that the log has. The log is read after that count, so the difference is too low for a moment and not too high.
"""

import asyncio
import contextlib
import time
from collections import Counter, deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import count, product
from typing import Any

from _shellac.contracts import outcomes

from ..varnish.admin import VarnishUnreachable
from ..varnish.tools import Tools, values_of
from .sampling import Sampling
from .tally import Tally

_SAMPLE_EVERY = 15


@dataclass
class Counts:
    """Since varnishd started."""

    responses: dict[tuple[str, str], int] = field(default_factory=dict)  # by outcome and status class
    latencies: list[int] = field(default_factory=list)  # fetches from origins, in each bucket
    failures: Counter[str] = field(default_factory=Counter)  # of fetches, by cause
    events: Counter[str] = field(default_factory=Counter)

    def by_outcome(self) -> Counter[str]:
        totals = Counter[str]()
        for (outcome, _), number in self.responses.items():
            totals[outcome] += number
        return totals


class Window:
    """Totals from time to time, which give the requests of the last few minutes."""

    def __init__(self) -> None:
        self._samples: deque[tuple[float, Counter[str]]] = deque()
        self._uptime = 0

    def add(self, now: float, uptime: int, totals: Counter[str]) -> Counter[str]:
        """Returns the counts within the window."""
        if uptime < self._uptime or not self._samples:
            self._samples = deque([(now - uptime, Counter())])
        self._uptime = uptime
        if now - self._samples[-1][0] >= _SAMPLE_EVERY:
            self._samples.append((now, totals))
        while len(self._samples) > 1 and self._samples[0][0] < now - outcomes.WINDOW_SECONDS - _SAMPLE_EVERY / 2:
            self._samples.popleft()
        return totals - self._samples[0][1]


class Outcomes:
    def __init__(self, tools: Tools, tally: Tally, sampling: Sampling, is_logged: Callable[[], bool]) -> None:
        """`is_logged` says whether the active VCL writes Shellac's lines."""
        self.counts = Counts()
        # These are of the last few minutes: requests by outcome, passes by header, and fetches by cause of failure.
        self.recent, self.identity_headers, self.failed_fetches = Counter[str](), Counter[str](), Counter[str]()
        self._windows = Window(), Window(), Window()
        self._tools, self._tally, self._sampling, self._is_logged = tools, tally, sampling, is_logged
        self._plain_hits = self._uptime = 0
        self._lock = asyncio.Lock()

    async def run(self) -> None:
        for second in count(1):
            await asyncio.sleep(1)
            self._tally.warn()
            if second % _SAMPLE_EVERY == 0:
                await self.read()

    async def read(self) -> dict[str, Any] | None:
        """Brings the counts up to date, and returns what varnishstat printed for that."""
        async with self._lock:  # Readings that overtook each other would look like a restart.
            stats = await self._tools.stats()
            if "MAIN.uptime" in (counters := values_of(stats)):
                if self._is_logged():
                    with contextlib.suppress(VarnishUnreachable):
                        await self._sampling.catch_up()
                self._update(counters)
            return stats

    def _update(self, counters: Mapping[str, int]) -> None:
        sums, uptime = self._tally.sums, counters["MAIN.uptime"]
        earlier = self._plain_hits if uptime >= self._uptime else 0
        self._plain_hits, self._uptime = max(earlier, counters["MAIN.cache_hit"] - sums["events"]["hit-seen"]), uptime
        counts = self.counts = Counts(failures=sums["failures"].copy(), events=sums["events"].copy())
        if self._is_logged():
            kinds = product(outcomes.OUTCOMES, outcomes.STATUS_CLASSES)
            counts.responses = {kind: sums["requests"][" ".join(kind)] for kind in kinds}
            counts.responses["hit", "2xx"] += self._plain_hits
            counts.latencies = [sums["latencies"][str(bucket)] for bucket in range(len(outcomes.LATENCY_BOUNDS) + 1)]
        else:
            counts.responses = {(name, "other"): number for name, number in outcomes.from_varnish(counters).items()}
            counts.failures["no_response"] = max(0, counters["MAIN.fetch_failed"] - counts.failures.total())
        totals = counts.by_outcome(), sums["identities"].copy(), counts.failures
        self.recent, self.identity_headers, self.failed_fetches = (
            window.add(time.monotonic(), uptime, total) for window, total in zip(self._windows, totals, strict=True)
        )
