"""What the agent serves at /metrics: Varnish's counters, and the `vinyl_` metrics under cloud-vinyl's names.

Events are recorded as they happen. Gauges are read from the agent's status at each scrape, so a backend or a peer
that is gone leaves no series behind.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from _shellac.contracts import outcomes
from _shellac.vcl.pools import server_name

from ..varnish.flushes import Flush
from .exposition import Histogram, Sample, family, histogram
from .outcomes import Counts
from .varnishstat import VarnishMetrics

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
RESULTS = {True: "success", False: "error"}
_FORWARDING = (
    ("forward_backlog", "backlog", "Batches of invalidations that a target is still owed"),
    ("forward_lag_seconds", "lag", "The age of the oldest of those"),
    ("forward_widened_total", "widened", "Times that a target lost all of this cache's pages unasked"),
)


class Metrics:
    def __init__(self, cache: str, namespace: str) -> None:
        self._labels = {"cache": cache, "namespace": namespace}
        self.flushes = Counter({reason.name.lower(): 0 for reason in Flush})
        self._varnish = VarnishMetrics()
        self._version: dict[str, str] = {}
        # Series start at zero, or rate() would miss the first event.
        self._invalidations = Counter({(kind, ok): 0 for kind in ("purge", "ban", "xkey") for ok in RESULTS})
        self._refusals = Counter(dict.fromkeys((400, 401, 403, 413, 414, 429, 431), 0))
        self._loads = Counter(dict.fromkeys(RESULTS, 0))
        self._broadcasts: Counter[tuple[str, bool]] = Counter()
        self._partial_failures = 0
        self._invalidation_time = Histogram()
        self._load_time = Histogram()

    def invalidation(self, kind: str, status: str, seconds: float) -> None:
        """`status` is that of the aggregate reply: ok, partial or failed."""
        self._invalidations[kind, status == "ok"] += 1
        self._partial_failures += status == "partial"
        self._invalidation_time.observe(seconds)

    def refusal(self, status: int) -> None:
        self._refusals[status] += 1

    def broadcast(self, pod: str, ok: bool, count: int = 1) -> None:
        self._broadcasts[pod, ok] += count

    def vcl_load(self, ok: bool, seconds: float) -> None:
        self._loads[ok] += 1
        self._load_time.observe(seconds)

    def varnish_version(self, banner: str) -> None:
        if found := re.search(r"-((\d+)\.(\d+)\.(\d+))(?: revision (\w+))?", banner):
            self._version = dict(zip(("version", "major", "minor", "patch", "revision"), found.groups(""), strict=True))

    def render(
        self,
        stats: Mapping[str, Any] | None,
        active_vcl: str,
        status: Mapping[str, Any] | None = None,
        probed: Collection[str] = (),
    ) -> bytes:
        """`stats` is None with no varnishd; `status` is /v1/status; `probed` names the backends with a probe."""
        counters = stats.get("counters", {}) if stats else {}
        parts = [
            self._varnish.render(counters, active_vcl),
            family("varnish_up", "gauge", "Whether Varnish's counters were read", [({}, int(bool(counters)))]),
            *self._events(),
            *self._from_counters(counters),
        ]
        if self._version:
            parts.append(family("varnish_version", "gauge", "The version of Varnish", [(self._version, 1)]))
        if status:
            parts += self._from_status(status, self._varnish.probe_results(counters), probed)
        return "".join(parts).encode()

    def render_traffic(self, counts: Counts, recent: Mapping[str, int]) -> bytes:
        requests: list[Sample] = [
            ({"outcome": outcome, "status": status}, count) for (outcome, status), count in counts.responses.items()
        ]
        ratio = outcomes.hit_ratio(recent) or 0
        events, shed = counts.events, counts.failures["shed"]
        failures: list[Sample] = [({"cause": cause}, counts.failures[cause]) for cause in outcomes.FETCH_FAILURES]
        parts = [
            self._family("requests_total", "Visitors' requests", requests),
            self._family("cache_hit_ratio", "Share of the last 5 minutes' requests that reached no origin", ratio),
            self._family("rate_limit_dry_run_total", "Requests over a dry-run limit", events["over-dry-limit"]),
            self._family("unindexed_total", "Responses not stored, as a purge could miss them", events["unindexed"]),
            self._family("fetches_shed_total", "Fetches refused because too many were under way", shed),
            self._family("fetch_failures_total", "Fetches that failed", failures),
            self._family("log_overruns_total", "Times that Varnish's log was overwritten unread", events["overruns"]),
        ]
        if counts.latencies:
            name, meaning = "vinyl_origin_duration_seconds", "Time until an origin's headers"
            bounds = outcomes.LATENCY_BOUNDS
            parts.append(histogram(name, meaning, self._labels, bounds, counts.latencies, events["origin-ms"] / 1000))
        return "".join(parts).encode()

    def render_certificate(self, end: int) -> bytes:
        return self._family(
            "certificate_expiry_timestamp_seconds", "When the certificate for clients ends", end
        ).encode()

    def _family(self, name: str, meaning: str, samples: list[Sample] | float) -> str:
        listed = samples if isinstance(samples, list) else [({}, samples)]
        kind = "counter" if name.endswith("_total") else "gauge"
        return family(f"vinyl_{name}", kind, meaning, [({**self._labels, **more}, value) for more, value in listed])

    def _events(self) -> Iterator[str]:
        yield self._family(
            "invalidation_total",
            "Invalidations that this pod received and sent on",
            [({"type": kind, "result": RESULTS[ok]}, count) for (kind, ok), count in self._invalidations.items()],
        )
        refusals: list[Sample] = [({"code": str(status)}, count) for status, count in self._refusals.items()]
        yield self._family("invalidation_refused_total", "Invalidations that this pod refused", refusals)
        yield self._family(
            "broadcast_total",
            "Invalidations sent to each pod",
            [({"pod": pod, "result": RESULTS[ok]}, count) for (pod, ok), count in self._broadcasts.items()],
        )
        yield self._family("partial_failure_total", "Invalidations that only some pods took", self._partial_failures)
        flushes: list[Sample] = [({"reason": reason}, count) for reason, count in self.flushes.items()]
        yield self._family("cache_flush_total", "Times that this pod's cache was emptied", flushes)
        loads: list[Sample] = [({"result": RESULTS[ok]}, count) for ok, count in self._loads.items()]
        yield self._family("vcl_push_total", "VCL loads", loads)
        yield self._invalidation_time.render("vinyl_invalidation_duration_seconds", "Time to reply", self._labels)
        yield self._load_time.render("vinyl_vcl_push_duration_seconds", "Time to compile and load VCL", self._labels)

    def _from_counters(self, counters: Mapping[str, Any]) -> Iterator[str]:
        if "MAIN.n_vcl" in counters:
            yield self._family("vcl_versions_loaded", "VCLs that Varnish holds", counters["MAIN.n_vcl"]["value"])
            evicted = counters["MAIN.n_lru_nuked"]["value"]
            yield self._family("memory_evictions_total", "Objects evicted to make room for others", evicted)

    def _from_status(self, status: Mapping[str, Any], probes: dict[str, int], probed: Collection[str]) -> Iterator[str]:
        ready: list[Sample] = [({"backend": each["name"]}, each["ready"]) for each in status["backends"]]
        health: list[Sample] = [
            ({"backend": each["name"]}, int(_is_healthy(each, probes if each["name"] in probed else {})))
            for each in status["backends"]
        ]
        unreachable = sum(peer["ready"] and not peer["connected"] for peer in status["peers"])
        yield self._family("backend_health", "Whether a ready endpoint passes its probe, if it has one", health)
        yield self._family("backend_endpoints", "Ready endpoints", ready)
        yield self._family("caching", "Whether this pod may serve from its cache", int(status["caching"]))
        yield self._family("maintenance", "Whether maintenance mode is on", int(status["maintenance"]))
        yield self._family("varnish_crashes_total", "Crashes and kills of varnishd", status["crashes"]["count"])
        yield self._family("agent_restarts_total", "Crashes and hangs of the agent", status["agentRestarts"])
        yield self._family("vcl_error", "Whether the wanted VCL failed to load", int(bool(status["vcl"]["error"])))
        yield self._family("peers_unreachable", "Ready pods that this pod has no connection to", unreachable)
        yield self._family("invalidations_pending", "Invalidations still owed", status["invalidations"]["pending"])
        if targets := status.get("forwarding"):
            for name, field, meaning in _FORWARDING:
                yield self._family(name, meaning, [({"target": each["name"]}, each[field]) for each in targets])
            failures: list[Sample] = [
                ({"target": each["name"], "code": code}, count)
                for each in targets
                for code, count in each["failures"].items()
            ]
            yield self._family("forward_failures_total", "Requests to a target that failed", failures)


def _is_healthy(backend: Mapping[str, Any], probes: Mapping[str, int]) -> bool:
    servers = (
        server_name(backend["name"], endpoint["address"], endpoint["port"])
        for endpoint in backend["endpoints"]
        if endpoint["ready"]
    )
    return bool(backend["ready"]) and any(probes.get(server, 1) for server in servers)
