"""What the VCL does when the origin fails or is overloaded: stale pages, error pages and limits on fetches."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..contracts.capacity import Capacity
from .pools import is_generated
from .presets import for_sites

_DAY = 86400
_LARGEST_BUFFERED = 1 << 20
_LONGEST_FETCH = 90  # seconds, with varnishd's default timeouts
_PLAIN_PAGE = """\
<!DOCTYPE html>
<html lang="en">
<title>{title}</title>
<h1>{title}</h1>
<p>Please try again in a moment.</p>
</html>
"""


@dataclass(frozen=True)
class Stale:
    FAILED_SECONDS = 5  # for this long after a failed fetch of a page, no visitor waits for another
    PAUSE_SECONDS = 2  # between the fetches of a page while they fail

    if_error: float
    timeout: float
    overrides_origin: str  # a condition in VCL

    @classmethod
    def of(cls, spec: Mapping[str, Any]) -> Stale | None:
        """A user's own VCL may have its own idea of grace, so it gets this only on request."""
        wanted = is_generated(spec) or "stale" in spec
        if not wanted and spec["invalidation"]["whenCutOff"] != "staleIfError":
            return None
        given = spec.get("stale", {})
        overrides = (for_sites(spec["presets"]) if is_generated(spec) else "") or "false"
        if "overrideOrigin" in given or given.get("ifError"):
            overrides = "true" if given.get("overrideOrigin", True) else "false"
        return cls(given.get("ifError", _DAY if wanted else 0), given.get("timeout", 5), overrides)


@dataclass(frozen=True)
class Pages:
    MAINTENANCE = "Site under maintenance"  # the reason phrase, by which the VCL knows these responses
    ERROR_RETRY_SECONDS = 5
    MAINTENANCE_RETRY_SECONDS = 60

    own_error: bool
    error: str  # empty: the user's VCL or Varnish makes it
    maintenance: str

    @classmethod
    def of(cls, spec: Mapping[str, Any]) -> Pages:
        own = spec.get("errorPage", "")
        plain = _PLAIN_PAGE.format(title="This page is not available right now") if is_generated(spec) else ""
        maintenance = spec.get("maintenance", {}).get("page") or own
        return cls(bool(own), own or plain, maintenance or _PLAIN_PAGE.format(title="This site is under maintenance"))


@dataclass(frozen=True)
class Limits:
    """Numbers of fetches at one time in one pod. Each holds two threads."""

    POLL_SECONDS = 0.04

    fetches: int  # all that may take long, whether they run or wait
    each_backend: int
    with_queue: int  # past this no fetch waits, which leaves room for the backends that are well
    hops: int  # those that wait for an owner's fetch
    with_quick_hops: int  # asking an owner for what it holds takes no time, so those may go past `fetches`
    pauses: int  # those that may start to sleep within one pause, for a failing page or for the agent
    counter_size: int

    @classmethod
    def of(cls, threads: int) -> Limits:
        def share(part: float) -> int:
            return math.ceil(threads * part)

        return cls(
            fetches=share(0.36),
            each_backend=share(0.2),
            with_queue=share(0.32),
            hops=share(0.1),
            with_quick_hops=share(0.44),
            pauses=share(0.05),
            counter_size=share(0.5) + 100,
        )

    def connections(self, servers: int) -> int:
        """For each server. Unlike the counts of fetches, this also holds while a body is under way, and for pipes."""
        return max(self.each_backend + self.hops, self.fetches // max(servers, 1))

    def tries(self, seconds: float) -> int:
        return min(256, math.ceil(seconds / self.POLL_SECONDS))


def outage_context(spec: Mapping[str, Any], capacity: Capacity) -> dict[str, Any]:
    return {
        "stale": Stale.of(spec),
        "pages": Pages.of(spec),
        "limits": Limits.of(capacity.threads),
        "maintainers": spec.get("maintenance", {}).get("allowedSources", []),
        "when_cut_off": spec["invalidation"]["whenCutOff"],
        "largest_buffered": _LARGEST_BUFFERED,
        "longest_fetch": _LONGEST_FETCH,
        "first_byte_timeouts": {},
    }
