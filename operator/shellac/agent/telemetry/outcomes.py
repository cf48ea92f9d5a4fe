"""Counts what became of visitors' requests on this pod.

The VCL counts every response but the plain hits, which it would slow down. Those are Varnish's own count of hits, less
the ones that the VCL has seen to. Varnish's count lags, so the difference is too low for a moment and never too high.
"""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections import Counter, deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from _shellac.contracts import outcomes

from ..varnish.admin import VarnishUnreachable
from ..varnish.control import Control
from ..varnish.tools import Tools, values_of

_SAMPLE_EVERY = 15
_MOST_NAMES = 32  # So many always fit into the VCL's list whole.
_WRAPS_AT = 2**32  # The vsthrottle module gives only so much of a bucket's count.


@dataclass
class Counts:
    """Since varnishd started."""

    responses: dict[tuple[str, str], int] = field(default_factory=dict)  # by outcome and status class
    latencies: list[int] = field(default_factory=list)  # fetches from origins, in each bucket
    origin_seconds: float = 0
    over_dry_limit: int = 0
    identity_passes: int = 0
    identity_names: list[str] = field(default_factory=list)  # the headers of the last of those, the latest first

    def by_outcome(self) -> Counter[str]:
        totals = Counter[str]()
        for (outcome, _), count in self.responses.items():
            totals[outcome] += count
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


def shared_out(count: int, latest_names: list[str]) -> dict[str, int]:
    """Divides the passes for identity among the headers that the latest of them had."""
    names = latest_names[: min(count, _MOST_NAMES)]
    return {name: count * times // len(names) for name, times in Counter(map(str.title, names)).items()}


def _unwrapped(earlier: int, reading: int) -> int:
    """A reading that is lower by little is not past the wrap. It is that of a varnishd that has restarted unseen."""
    rise = (reading - earlier) % _WRAPS_AT
    return earlier + rise if rise < _WRAPS_AT // 2 else reading % _WRAPS_AT


class Outcomes:
    def __init__(self, tools: Tools, is_counted: Callable[[], bool]) -> None:
        """`is_counted` says whether the active VCL keeps the counters."""
        self.counts, self.recent = Counts(), Counter[str]()
        self.identity_headers: dict[str, int] = {}  # the recent requests that were passed for each
        self._identity_window = Window()
        self._tools, self._is_counted = tools, is_counted
        self._control, self._window = Control(timeout=2), Window()
        self._plain_hits = self._uptime = 0
        self._rows: dict[str, list[int]] = {}
        self._lock = asyncio.Lock()

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_SAMPLE_EVERY)
            await self.read()

    async def read(self) -> dict[str, Any] | None:
        """Brings the counts up to date, and returns what varnishstat printed for that."""
        async with self._lock:  # Readings that overtook each other would look like a restart.
            stats = await self._tools.stats()
            await self._update(values_of(stats))
            return stats

    async def _update(self, counters: Mapping[str, int]) -> None:
        """While varnishd does not answer, the counts stay as they are."""
        if "MAIN.uptime" not in counters:
            return
        if self._uptime > (uptime := counters["MAIN.uptime"]):
            self._plain_hits, self._rows = 0, {}
        self._uptime = uptime
        with contextlib.suppress(VarnishUnreachable, ValueError):
            if self._is_counted():
                self.counts = await self._ask_vcl(counters["MAIN.cache_hit"])
            else:
                self.counts = Counts(
                    {(name, "other"): count for name, count in outcomes.from_varnish(counters).items()}
                )
            self.recent = self._window.add(time.monotonic(), uptime, self.counts.by_outcome())
            passes = self._identity_window.add(time.monotonic(), uptime, Counter(all=self.counts.identity_passes))
            self.identity_headers = shared_out(passes["all"], self.counts.identity_names)

    async def _ask_vcl(self, hits: int) -> Counts:
        names = (*outcomes.OUTCOMES, *outcomes.LATENCY_ROWS, outcomes.OTHER_ROW)
        answers = await asyncio.gather(*(self._control.ask("counters", {"shellac-row": name}) for name in names))
        rows = {}
        for name, answer in zip(names, answers, strict=True):
            milliseconds, *readings = map(int, answer.header("shellac-answer").split(" "))
            earlier = self._rows.get(name, [0] * len(readings))
            rows[name] = list(map(_unwrapped, earlier, readings))
        self._rows = rows
        counted_hits, over_dry_limit, identity_passes, *_ = rows[outcomes.OTHER_ROW]
        responses = {
            (outcome, status): count
            for outcome in outcomes.OUTCOMES
            for status, count in zip(outcomes.STATUS_CLASSES, rows[outcome], strict=True)
        }
        self._plain_hits = max(self._plain_hits, hits - counted_hits)
        responses["hit", "2xx"] += self._plain_hits
        latencies = [count for name in outcomes.LATENCY_ROWS for count in rows[name]]
        identity_names = answers[-1].header("shellac-identity").split()
        return Counts(responses, latencies, milliseconds / 1000, over_dry_limit, identity_passes, identity_names)
