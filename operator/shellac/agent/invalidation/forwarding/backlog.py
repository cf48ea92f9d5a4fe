"""What one target is still owed. No I/O.

Every pod keeps this for the batches of all agents. `done` has, for each agent, the number up to which the target has
them all.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from _shellac.contracts.frames import Batch
from _shellac.invalidation.bans import EVERYTHING

MOST_BYTES = 2 << 20
_ENTRY_BYTES = 200  # beside its text
_ROUND_BYTES = 64 << 10
_MOST_ORIGINS = 200

ASKED = "everything was purged"
OVERFLOWED = "the backlog grew too large"
RELAYED = "only this cache's VCL knows what a broadcast means"
LOST = "pods that owed it invalidations have gone"


class Entry(NamedTuple):
    origin: str
    seq: int
    time: float
    keys: str = ""
    bans: tuple[str, ...] = ()
    prefixes: tuple[str, ...] = ()  # with their hosts; they say the same as the bans
    via: tuple[str, ...] = ()  # the caches that it has come through
    everything: str = ""  # why all of this cache's pages have to go, if they do

    @classmethod
    def of(cls, batch: Batch) -> "Entry":
        keys = " ".join(filter(None, (batch["keys"], batch["soft"], batch.get("inFront"))))
        bans = tuple(batch.get("bans", ()))
        everything = ASKED if EVERYTHING in bans else RELAYED if "relayed" in batch and not (keys or bans) else ""
        prefixes, via = tuple(batch.get("prefixes", ())), tuple(batch.get("via", ()))
        return cls(
            batch["origin"], batch["seq"], batch["time"], keys, () if everything else bans, prefixes, via, everything
        )

    @classmethod
    def read(cls, fields: list[Any]) -> "Entry":
        return cls._make(tuple(each) if isinstance(each, list) else each for each in fields[: len(cls._fields)])

    @property
    def size(self) -> int:
        return _ENTRY_BYTES + len(self.keys) + sum(map(len, self.bans))


class Backlog:
    def __init__(self) -> None:
        self.done: dict[str, int] = {}
        self.entries: dict[str, dict[int, Entry]] = {}
        self._collapsed: dict[str, int] = {}  # up to which number one entry stands for all
        self._size = 0

    def __len__(self) -> int:
        return sum(map(len, self.entries.values()))

    @property
    def oldest(self) -> float | None:
        return min((entry.time for entries in self.entries.values() for entry in entries.values()), default=None)

    def add(self, entry: Entry) -> None:
        origin = entry.origin
        if entry.seq <= max(self.done.get(origin, 0), self._collapsed.get(origin, 0)):
            return
        if entry.everything == OVERFLOWED:
            self._collapse(entry)
        elif entry.seq not in (entries := self.entries.setdefault(origin, {})):
            entries[entry.seq] = entry
            self._size += entry.size
        if self._size > MOST_BYTES:
            for name, held in list(self.entries.items()):
                self._collapse(Entry(name, max(held), min(each.time for each in held.values()), everything=OVERFLOWED))

    def advance(self, done: Mapping[str, int]) -> None:
        for origin, seq in done.items():
            if seq > self.done.get(origin, 0):
                self.done.pop(origin, None)  # The latest to move stand last.
                self.done[origin] = seq
                self._drop(origin, seq)
        for origin in list(self.done)[:-_MOST_ORIGINS]:
            del self.done[origin]
            self._collapsed.pop(origin, None)

    def next_round(self, ready: Mapping[str, float]) -> list[Entry]:
        """The oldest entries of these agents, up to the number given for each."""
        taken, room = [], _ROUND_BYTES
        for origin, limit in ready.items():
            entries = self.entries.get(origin, {})
            for seq in sorted(entries):
                if seq > limit or room <= 0:
                    break
                taken.append(entries[seq])
                room -= entries[seq].size - _ENTRY_BYTES
        return taken

    def all(self) -> Iterable[Entry]:
        return (entry for entries in self.entries.values() for entry in entries.values())

    def _collapse(self, entry: Entry) -> None:
        self._drop(entry.origin, entry.seq)
        self.entries.setdefault(entry.origin, {})[entry.seq] = entry
        self._collapsed[entry.origin] = entry.seq
        self._size += entry.size

    def _drop(self, origin: str, last: int) -> None:
        entries = self.entries.get(origin, {})
        for seq in [seq for seq in entries if seq <= last]:
            self._size -= entries.pop(seq).size
        if not entries:
            self.entries.pop(origin, None)
