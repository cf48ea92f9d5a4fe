"""Sums up the lines of Varnish's log that outcomes.vcl.j2 writes. A file keeps the sums for the next agent."""

import bisect
import contextlib
import json
import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from _shellac.contracts import outcomes

log = logging.getLogger(__name__)

# Under load nearly all lines are alike, so they are counted before any is looked at.
_LINE = re.compile(rf" {outcomes.LOG_PREFIX}(?!record |mark )(.*)")
_FAILURE = re.compile(
    rf"(?m)^ *(\d+) (?:VCL_Log +b {outcomes.LOG_PREFIX}(failed) \d$|FetchError +b "
    r"(?:backend (?!shellac_)\S+ (busy)|(Could not get storage)|"
    r"(.*insufficient bytes|chunked |eof socket|.*[Gg]u?n?zip)))"
)
_HELD = re.compile(rf"(?m)^ *(\d+) VCL_Log +b {outcomes.LOG_PREFIX}failed 1$")
_CAUSES = ("no_response", "shed", "no_storage", "broken_off")  # one for each group above
# These are varnishlog's own words. It abandons the log when the process that has the counters ends.
_OVERRUN, _ABANDONED = "Log overrun\n", re.compile(rf"(?m)Log abandoned \(\w+\)$|^{outcomes.LOG_STARTS}$")
_STATUS_CLASSES = {name[0]: name for name in outcomes.STATUS_CLASSES}
_MOST_NAMES = 100  # of headers, which clients choose


def _failures(text: str) -> Iterator[str]:
    """A fetch that fails may say so several times, and its first line has the cause.

    A body that was held and found no room is no failure, since it is then passed whole.
    """
    causes = {found[1]: _CAUSES[(found.lastindex or 0) - 2] for found in reversed(list(_FAILURE.finditer(text)))}
    held = set(_HELD.findall(text))
    return (cause for fetch, cause in causes.items() if not (cause == "no_storage" and fetch in held))


class Tally:
    """Since varnishd started. `sums` has a counter for each of requests, identities, latencies, failures and events."""

    def __init__(self, path: Path) -> None:
        self.sums = defaultdict[str, Counter[str]](Counter)
        self._unindexed = ""
        self._file = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        with contextlib.suppress(ValueError):
            kept = json.loads(path.read_bytes().partition(b"\n")[0])
            self.sums.update({name: Counter(counts) for name, counts in kept.items()})

    def add(self, text: str) -> None:
        if "Log abandoned" in text or outcomes.LOG_STARTS in text:
            *earlier, text = _ABANDONED.split(text)
            if earlier:
                self.sums.clear()
        events = self.sums["events"]
        events["overruns"] += text.count(_OVERRUN)
        for line, count in Counter(_LINE.findall(text)).items():
            with contextlib.suppress(ValueError):  # varnishlog's own words can stand in the middle of a line.
                self._count(line, count)
        if "failed " in text or "FetchError" in text:
            self.sums["failures"].update(_failures(text))
        if len(names := self.sums["identities"]) > _MOST_NAMES:
            self.sums["identities"] = Counter(dict(names.most_common(_MOST_NAMES // 2)))
        with contextlib.suppress(OSError):  # It is written in place, since a rename can wait for the disk.
            os.pwrite(self._file, json.dumps(self.sums).encode() + b"\n", 0)

    def warn(self) -> None:
        """Logs the last response that could not be indexed, if there has been one since the last call."""
        url, _, cause = self._unindexed.partition(" ")
        if url:
            log.warning("%s was not stored, because a purge could have missed it: %s", url, cause)
        self._unindexed = ""

    def _count(self, line: str, count: int) -> None:
        kind, _, rest = line.partition(" ")
        if kind == "request":
            outcome, status, identity = f"{rest} ".split(" ", 2)
            if outcome in outcomes.OUTCOMES:
                self.sums["requests"][f"{outcome} {_STATUS_CLASSES.get(status[:1], 'other')}"] += count
            if outcome == "pass" and (name := identity.strip().title()):
                self.sums["identities"][name] += count
        elif kind == "fetch":
            self.sums["latencies"][str(bisect.bisect_left(outcomes.LATENCY_BOUNDS, float(rest)))] += count
            self.sums["events"]["origin-ms"] += round(1000 * float(rest)) * count
        elif kind == "shed":
            self.sums["failures"][kind] += count
        elif kind in ("hit-seen", "error", "over-dry-limit", "unindexed"):
            self.sums["events"][kind] += count
            self._unindexed = rest or self._unindexed
