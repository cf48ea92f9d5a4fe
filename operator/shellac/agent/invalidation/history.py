"""The invalidations that this pod has applied lately, by stamp, and which of them bear on one object. No I/O.

An invalidation misses an object that is still being fetched. Given the stamp at which that fetch began, `since` says
what has to be done to the object now.
"""

import functools
import secrets
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from _shellac.invalidation.bans import parse_ban

KEPT_KEYS = 50_000
KEPT_BANS = 2000
_MOST_BANS_FOR_ONE = 8


@dataclass(frozen=True)
class Missed:
    removal: bool = False  # also when it is no longer known what was invalidated
    soft_purge: bool = False
    bans: tuple[str, ...] = ()  # those that may match; only Varnish can tell


@dataclass
class _Generation:
    """The last stamp of each key, by the key's hash, which is smaller. A collision only drops an object too many."""

    hard: dict[int, int] = field(default_factory=dict)
    soft: dict[int, int] = field(default_factory=dict)
    last: int = 0


def parts_of(batch: Mapping[str, Any]) -> tuple[Iterable[str], Iterable[str], Iterable[str]]:
    """The hard keys, the soft keys and the bans."""
    hard, soft = batch["keys"], batch["soft"]
    return hard.split(" ") if hard else (), soft.split(" ") if soft else (), batch.get("bans", ())


class History:
    def __init__(self) -> None:
        self.stamps = 0
        self._prefix = f"#{secrets.token_hex(3)}-"  # unlike that of any other history
        self._complete_after = 0
        self._older, self._newer = _Generation(), _Generation()
        self._bans: deque[tuple[int, str]] = deque()

    def stamp(self, number: int | None = None) -> str:
        return f"{self._prefix}{self.stamps if number is None else number}"

    def skip_to(self, stamp: str) -> None:
        """Makes this the stamp of the next invalidation. Whatever came in between is not known."""
        prefix, _, number = stamp.rpartition("-")
        if stamp != self.stamp(self.stamps + 1):
            self._prefix, self.stamps = f"{prefix}-", int(number) - 1
            self._complete_after = self.stamps

    def add(self, hard: Iterable[str], soft: Iterable[str], bans: Iterable[str]) -> None:
        self.stamps = self._newer.last = stamp = self.stamps + 1
        self._newer.hard.update(dict.fromkeys(map(hash, hard), stamp))
        self._newer.soft.update(dict.fromkeys(map(hash, soft), stamp))
        if len(self._newer.hard) + len(self._newer.soft) > KEPT_KEYS // 2:
            self._complete_after = max(self._complete_after, self._older.last)
            self._older, self._newer = self._newer, _Generation()
        for ban in bans:
            self._bans.append((stamp, ban))
            if len(self._bans) > KEPT_BANS:
                self._complete_after = max(self._complete_after, self._bans.popleft()[0])

    def add_unknown(self) -> None:
        """An invalidation that may have named any object."""
        self.stamps = self._complete_after = self.stamps + 1
        self._older, self._newer = _Generation(), _Generation()
        self._bans.clear()

    def since(self, stamp: str, keys: Iterable[str], headers: Mapping[str, str] | None) -> Missed:
        """`headers` are some of the object's, by their names in lower case. With None, bans are left out."""
        number = stamp.removeprefix(self._prefix)
        if not number.isdecimal() or (start := int(number)) < self._complete_after:
            return Missed(removal=True)
        hashes = set(map(hash, keys))

        def names_one(*logs: dict[int, int]) -> bool:
            return any(log[each] > start for log in logs for each in hashes & log.keys())

        bans = {ban for at, ban in self._bans if at > start and _may_match(ban, headers)} if headers else set()
        if names_one(self._older.hard, self._newer.hard) or len(bans) > _MOST_BANS_FOR_ONE:
            return Missed(removal=True)
        return Missed(soft_purge=names_one(self._older.soft, self._newer.soft), bans=tuple(sorted(bans)))


def _may_match(ban: str, headers: Mapping[str, str]) -> bool:
    """False only if a condition certainly fails."""
    return all(test(headers[name]) for name, test in _conditions(ban) if name in headers)


@functools.lru_cache(maxsize=256)
def _conditions(ban: str) -> list[tuple[str, Callable[[str], object]]]:
    """Those that can be tested here."""
    tests = []
    for subject, operator, argument in parse_ban(ban):
        if test := argument.__eq__ if operator == "==" else _search(argument) if operator == "~" else None:
            tests.append((subject.lower().removeprefix("obj.http."), test))
    return tests


def _search(pattern: str) -> Callable[[str], object] | None:
    """RE2 takes linear time. It refuses most of what PCRE reads differently, and the rest is left out here."""
    import re2  # type: ignore[import-untyped]  # most agents never need it

    if not pattern.isascii() or any(part in pattern for part in ("{,", "\\v", "\\p", "\\P")):
        return None
    options = re2.Options()
    options.encoding, options.log_errors, options.max_mem = re2.Options.Encoding.LATIN1, False, 1 << 16
    try:
        compiled = re2.compile(pattern.encode(), options)
    except re2.error:
        return None
    return lambda text: compiled.search(text.encode("latin-1"))
