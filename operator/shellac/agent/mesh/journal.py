"""What this pod has applied, and the latest of it for pods that missed some.

Each agent numbers its own batches. A pod's position is a vector: for each such origin, the last number applied, that
batch's time, and the last number known to be on every pod. What cannot be replayed is made up for with a flush.
"""

import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, cast

from _shellac.contracts.frames import COMMITTED, SEQ, TIME, Batch, Vector, encode, read_frame

from ..varnish.flushes import Flush
from . import timing
from .line_log import LineLog
from .local_cache import Done, LocalCache

_KEPT_BYTES = 2 << 20
_KEPT_BATCHES = 5000
_MOST_ORIGINS = 100
_CLOCK_SLACK_SECONDS = 300  # A batch has the time of the pod that sent it.


class Entry(NamedTuple):
    origin: str
    seq: int
    frame: bytes


class _Uncommitted(NamedTuple):
    stamps_before: int
    origin: str
    seq: float
    expires: float


class Journal:
    def __init__(self, cache: LocalCache, log: LineLog, on_new: Callable[[Batch], None] = lambda _: None) -> None:
        self._on_new = on_new
        self.vector: Vector = {}
        self.applied = 0
        self._cache = cache
        self._log = log
        self._entries: deque[Entry] = deque()
        self._bytes = 0
        self._uncommitted: deque[_Uncommitted] = deque()

    def seq(self, origin: str) -> float:
        return self.vector[origin][SEQ] if origin in self.vector else 0

    def resume(self, vector: Vector, since: float) -> None:
        """Takes over from the agent before this one, which noted this position at that time.

        Its later batches are applied again. If all agents ended at once, no other pod could repeat them.
        """
        self.vector = vector | self.vector
        for origin, position in vector.items():
            if position[COMMITTED] < position[SEQ]:  # It is not known which stamps those had.
                self._uncommitted.appendleft(self._pending(origin, position[SEQ])._replace(stamps_before=0))
        for batch in self.logged_since(since - _CLOCK_SLACK_SECONDS):
            if batch["seq"] > self.seq(batch["origin"]):
                self.accept(batch, encode(batch), lambda *_: None)
            else:
                self._keep(Entry(batch["origin"], batch["seq"], encode(batch)))

    def logged_since(self, moment: float) -> Iterator[Batch]:
        """The log's other lines are stamps, and what was for this pod alone."""
        return (line for line in self._log.read() if "time" in line and line["time"] > moment)

    def accept(self, batch: Batch, frame: bytes, done: Done) -> None:
        origin, seq = batch["origin"], batch["seq"]
        position = self.vector.setdefault(origin, [0, 0, 0])
        if seq <= position[SEQ]:
            self._cache.apply(None, done)
        else:
            if seq > position[SEQ] + 1:
                self._cache.owes_flush = Flush.MISSED_INVALIDATIONS
            position[SEQ], position[TIME] = seq, batch["time"]
            self._uncommitted.append(self._pending(origin, seq))
            self._keep(Entry(origin, seq, frame))
            self._log.append(frame)
            self._on_new(batch)
            self._cache.apply(batch, done)
        self.commit(origin, batch["committed"])

    def apply_here(self, keys: list[str]) -> None:
        """A purge for this pod alone. It has no number, and no other pod hears of it."""
        batch = cast(Batch, {"keys": " ".join(keys), "soft": ""})
        self._log.append(encode(batch))
        self._cache.apply(batch, lambda *_: None)
        self.advance()

    def commit(self, origin: str, seq: float) -> None:
        """Every pod has had this origin's batches up to `seq`, so copies from other pods are no older than them."""
        if position := self.vector.get(origin):
            position[COMMITTED] = max(position[COMMITTED], seq)
        self.advance()

    def advance(self) -> None:
        waiting, now = self._uncommitted, time.monotonic()
        while waiting and (waiting[0].expires < now or self.vector[waiting[0].origin][COMMITTED] >= waiting[0].seq):
            waiting.popleft()
        stable = waiting[0].stamps_before if waiting else self._cache.stamps
        if stable != self._cache.stable_stamps:
            self._cache.mark_stable(stable)

    def behind(self, other: Mapping[str, list[float]]) -> bool:
        return any(position[SEQ] > self.seq(origin) for origin, position in other.items())

    def flush(self, reason: Flush, *others: Mapping[str, list[float]]) -> None:
        """An empty cache is as up to date as anyone's, so the flush takes over the others' positions."""
        for other in others:
            for origin, position in other.items():
                if position[SEQ] > self.seq(origin):
                    self.vector[origin] = list(position)
                    self._uncommitted.append(self._pending(origin, position[SEQ]))
        self._cache.flush(reason)
        self.advance()

    def advertised(self) -> Vector:
        """Old origins are kept for longer than they are advertised, so that no pod seems behind for forgetting one."""
        now = time.time()
        needed = {entry.origin for entry in self._uncommitted}
        for origin in [origin for origin, known in self.vector.items() if known[TIME] < now - 2 * timing.ADVERTISED]:
            if origin not in needed:
                del self.vector[origin]
        recent = sorted(self.vector.items(), key=lambda item: -item[1][TIME])[:_MOST_ORIGINS]
        return {origin: position for origin, position in recent if position[TIME] > now - timing.ADVERTISED}

    def missed_by(self, other: Mapping[str, list[float]]) -> Iterator[Entry]:
        lacks = {
            origin: theirs
            for origin, position in self.advertised().items()
            if position[SEQ] > (theirs := other[origin][SEQ] if origin in other else 0)
        }
        return (entry for entry in (self._entries if lacks else ()) if entry.seq > lacks.get(entry.origin, entry.seq))

    def latest_first(self) -> Iterator[Batch]:
        return (cast(Batch, read_frame(entry.frame)) for entry in reversed(list(self._entries)))

    def _pending(self, origin: str, seq: float) -> _Uncommitted:
        return _Uncommitted(self._cache.stamps, origin, seq, time.monotonic() + timing.UNCOMMITTED)

    def _keep(self, entry: Entry) -> None:
        self.applied += 1
        self._entries.append(entry)
        self._bytes += len(entry.frame)
        while self._bytes > _KEPT_BYTES or len(self._entries) > _KEPT_BATCHES:
            self._bytes -= len(self._entries.popleft().frame)
