"""What became of visitors' requests: the outcomes that the VCL logs, and the hit ratio that comes of them."""

from collections import Counter
from collections.abc import Iterable, Mapping

FROM_CACHE = ("hit", "stale")
FROM_ORIGIN = ("miss", "pass", "pipe")
OUTCOMES = (*FROM_CACHE, *FROM_ORIGIN, "denied", "limited", "synth")

WINDOW_SECONDS = 300  # of the hit ratio, wherever it is shown

STATUS_CLASSES = ("other", "2xx", "3xx", "4xx", "5xx")
LATENCY_BOUNDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)  # seconds
FETCH_FAILURES = {
    "no_response": "got no response",
    "broken_off": "broke off in the body",
    "no_storage": "found no room in the storage",
}
_COSTLY_SHARE = 0.02

LOG_PREFIX = "shellac:"  # of the lines that the VCL writes to Varnish's log for the agent
LOG_STARTS = "Log of a new container"  # the first line that the agent reads of one
CACHE_NAME = "Shellac"  # in Cache-Status
# Reason phrases, by which the VCL knows these responses.
RATE_LIMITED, NOT_CACHED = "Rate limit exceeded", "Not in the cache"


def hit_ratio(counts: Mapping[str, int]) -> float | None:
    """The share of the requests that did not reach an origin."""
    total = sum(counts.values())
    return round(1 - sum(counts.get(outcome, 0) for outcome in FROM_ORIGIN) / total, 4) if total else None


def costly_identity_headers(counts: Mapping[str, int], passes: Iterable[Mapping[str, int]]) -> dict[str, float]:
    """The share of the requests that were passed for each header, where that matters. `passes` has each pod's."""
    total, by_name = sum(counts.values()) or 1, sum(map(Counter, passes), Counter[str]())
    return {name: round(count / total, 4) for name, count in by_name.most_common() if count / total >= _COSTLY_SHARE}


def from_varnish(counters: Mapping[str, int]) -> dict[str, int]:
    """The nearest that Varnish's own counters come, for a pod whose VCL or agent does not count."""
    names = {"hit": "cache_hit", "miss": "cache_miss", "pass": "s_pass", "pipe": "s_pipe"}
    return {outcome: counters.get(f"MAIN.{name}", 0) for outcome, name in names.items()}
