"""A cache's alerts. Each has a section in docs/how-to/runbook.md and a case in the promtool test."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ...contracts.tls import serves_tls
from .queries import DROPPED, FAILED_FETCHES, FETCHES, HIT_RATIO, REQUESTS, for_cache, rate


class Alert(NamedTuple):
    name: str
    severity: str
    lasting: str
    query: str
    summary: str


_DOWN = Alert("VinylCacheDown", "critical", "2m", "absent(varnish_up{CACHE} == 1)", "No pod runs Varnish.")
ALERTS = (
    Alert(
        "VinylCachePodDown",
        "warning",
        "5m",
        "min by (pod) (up{CACHE} == 0 or varnish_up{CACHE} == 0)",
        "Varnish or the agent in {{ $labels.pod }} does not answer.",
    ),
    Alert(
        "VinylCacheRestarting",
        "warning",
        "1m",
        "max by (pod) (resets(varnish_main_uptime{CACHE}[1h])) >= 3",
        "Varnish in {{ $labels.pod }} restarted three times within an hour.",
    ),
    Alert(
        "VinylCacheCrashed",
        "warning",
        "1m",
        "max by (pod) (increase(vinyl_varnish_crashes_total{CACHE}[15m])) > 0",
        "Varnish in {{ $labels.pod }} crashed or was killed, and lost its cache.",
    ),
    Alert(
        "VinylCacheAgentRestarting",
        "warning",
        "1m",
        "max by (pod) (increase(vinyl_agent_restarts_total{CACHE}[15m])) > 2",
        "The agent in {{ $labels.pod }} keeps crashing or hanging.",
    ),
    Alert(
        "VinylCacheVCLSyncFailed",
        "warning",
        "5m",
        "max(vinyl_vcl_error{CACHE}) == 1",
        "The wanted VCL does not load, so the last good one stays active.",
    ),
    Alert(
        "VinylCacheBackendUnhealthy",
        "critical",
        "2m",
        "max by (backend) (vinyl_backend_health{CACHE}) == 0",
        "The backend {{ $labels.backend }} has no healthy endpoint.",
    ),
    Alert(
        "VinylCacheFetchesFailing",
        "warning",
        "5m",
        f"{FAILED_FETCHES} > 0.05 * {FETCHES}",
        "More than 5% of fetches fail.",
    ),
    Alert(
        "VinylCacheResponsesCutShort",
        "warning",
        "10m",
        rate("vinyl_fetch_failures_total", 'cause!="no_response"', by="cause") + " > 0",
        "Fetches keep failing in the body ({{ $labels.cause }}), so visitors get a part of it or an error.",
    ),
    Alert(
        "VinylCacheNotCaching",
        "warning",
        "5m",
        "min by (pod) (vinyl_caching{CACHE}) == 0",
        "{{ $labels.pod }} may have missed an invalidation, so it bypasses its cache.",
    ),
    Alert(
        "VinylCacheInvalidationsFailing",
        "warning",
        "10m",
        rate("vinyl_invalidation_total", 'result="error"') + " > 0",
        "Invalidations do not reach every pod.",
    ),
    Alert(
        "VinylCacheInvalidationsRefused",
        "warning",
        "1m",
        "sum by (code) (increase(vinyl_invalidation_refused_total{CACHE}[15m])) > 0",
        "Invalidations were refused with {{ $labels.code }}, so old pages may still be served.",
    ),
    Alert("VinylCacheOverloaded", "critical", "5m", f"{DROPPED} > 0", "Varnish drops requests for lack of threads."),
    Alert(
        "VinylCacheOriginBusy",
        "warning",
        "5m",
        rate("vinyl_fetches_shed_total") + " > 0",
        "So many requests wait for the origin that further ones are refused.",
    ),
)
_CERTIFICATE = Alert(
    "VinylCacheCertificateExpiring",
    "warning",
    "10m",
    "min(vinyl_certificate_expiry_timestamp_seconds{CACHE}) - time() < 7 * 86400",
    "The certificate of tls.secretName ends within a week.",
)
_FORWARDING = Alert(
    "VinylCacheForwardingBehind",
    "warning",
    "2m",
    "max by (target) (vinyl_forward_lag_seconds{CACHE}) > 120",
    "{{ $labels.target }} has not taken invalidations, so it serves old pages. `shellac status` has the error.",
)


def _low_hit_ratio(given: Mapping[str, float]) -> Alert:
    query = f"{HIT_RATIO} < {given['threshold']:g} and {REQUESTS} > 1"
    summary = f"More than {1 - given['threshold']:.0%} of the requests reach the origin. `shellac advise` says why."
    return Alert("VinylCacheLowHitRatio", "info", f"{given['for']:.0f}s", query, summary)


def alert_rules(name: str, namespace: str, spec: Mapping[str, Any]) -> list[dict[str, Any]]:
    wanted = {_DOWN: spec["replicas"], _CERTIFICATE: serves_tls(spec), _FORWARDING: spec["invalidation"]["forward"]}
    low_hit_ratio = _low_hit_ratio(spec["monitoring"]["prometheusRules"]["lowHitRatio"])
    return [
        {
            "alert": alert.name,
            "expr": for_cache(alert.query, name, namespace),
            "for": alert.lasting,
            "labels": {"severity": alert.severity, "namespace": namespace, "cache": name},
            "annotations": {"summary": alert.summary, "runbook": f"docs/how-to/runbook.md#{alert.name.lower()}"},
        }
        for alert in (*filter(wanted.get, wanted), *ALERTS, low_hit_ratio)
    ]
