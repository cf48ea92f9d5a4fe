"""A cache's Grafana dashboard: rows of time series, three to a line."""

import hashlib
from typing import Any, NamedTuple

from .queries import DROPPED, FAILED_FETCHES, FETCHES, HIT_RATIO, for_cache, rate

WIDTH, HEIGHT, COLUMNS = 8, 8, 3


class Panel(NamedTuple):
    title: str
    unit: str
    queries: dict[str, str]  # by legend


def _by(label: str, query: str) -> dict[str, str]:
    return {"{{" + label + "}}": query}


def _p99(histogram: str) -> dict[str, str]:
    return {"p99": f"histogram_quantile(0.99, {rate(f'{histogram}_bucket', by='le')})"}


ROWS = {
    "Traffic": (
        Panel("Requests", "reqps", _by("pod", rate("vinyl_requests_total", by="pod"))),
        Panel("Hit ratio", "percentunit", {"hit ratio": HIT_RATIO}),
        Panel("Outcomes", "reqps", _by("outcome", rate("vinyl_requests_total", by="outcome"))),
    ),
    "Responses": (
        Panel("Statuses", "reqps", _by("status", rate("vinyl_requests_total", by="status"))),
        Panel("Time to the origin's headers", "s", _p99("vinyl_origin_duration_seconds")),
        Panel(
            "Over a rate limit",
            "reqps",
            {
                "refused": rate("vinyl_requests_total", 'outcome="limited"'),
                "dry run": rate("vinyl_rate_limit_dry_run_total"),
            },
        ),
    ),
    "Backends": (
        Panel("Fetches", "reqps", {"all": FETCHES, "failed": FAILED_FETCHES}),
        Panel("Ready endpoints", "short", _by("backend", "min by (backend) (vinyl_backend_endpoints{CACHE})")),
        Panel("Requests by server", "reqps", _by("backend", rate("varnish_backend_req", by="backend"))),
    ),
    "Storage": (
        Panel(
            "Bytes stored",
            "bytes",
            _by("type", 'sum by (type) ({__name__=~"varnish_sm[af]_g_bytes",CACHE})'),
        ),
        Panel("Objects", "short", _by("pod", "sum by (pod) (varnish_main_n_object{CACHE})")),
        Panel(
            "Objects removed",
            "ops",
            {"expired": rate("varnish_main_n_expired"), "evicted": rate("varnish_main_n_lru_nuked")},
        ),
    ),
    "Invalidation": (
        Panel("Invalidations", "ops", {"{{type}} {{result}}": rate("vinyl_invalidation_total", by="type, result")}),
        Panel("Time to invalidate", "s", _p99("vinyl_invalidation_duration_seconds")),
        Panel(
            "Backlog",
            "short",
            {"pending": "sum(vinyl_invalidations_pending{CACHE})", "bans": "max(varnish_main_bans{CACHE})"},
        ),
    ),
    "Pods": (
        Panel(
            "Pods",
            "short",
            {
                "running": "sum(varnish_up{CACHE})",
                "caching": "sum(vinyl_caching{CACHE})",
                "with a VCL error": "sum(vinyl_vcl_error{CACHE})",
            },
        ),
        Panel("VCL loads", "ops", _by("result", rate("vinyl_vcl_push_total", by="result"))),
        Panel(
            "Threads",
            "short",
            {
                "threads": "sum(varnish_main_threads{CACHE})",
                "queued": "sum(varnish_main_thread_queue_len{CACHE})",
                "dropped a second": DROPPED,
            },
        ),
    ),
}
_FORWARDING = (
    Panel("Owed", "short", _by("target", "max by (target) (vinyl_forward_backlog{CACHE})")),
    Panel("Lag", "s", _by("target", "max by (target) (vinyl_forward_lag_seconds{CACHE})")),
    Panel("Failures", "ops", {"{{target}} {{code}}": rate("vinyl_forward_failures_total", by="target, code")}),
)


def dashboard(name: str, namespace: str, title: str | None, datasource: str | None, forwards: bool) -> dict[str, Any]:
    panels: list[dict[str, Any]] = []
    for number, (heading, row) in enumerate((ROWS | ({"Forwarding": _FORWARDING} if forwards else {})).items()):
        top = number * (HEIGHT + 1)
        panels.append({"type": "row", "title": heading, "gridPos": {"x": 0, "y": top, "w": WIDTH * COLUMNS, "h": 1}})
        panels += [
            {**_graph(panel, name, namespace), "gridPos": {"x": column * WIDTH, "y": top + 1, "w": WIDTH, "h": HEIGHT}}
            for column, panel in enumerate(row)
        ]
    source: dict[str, Any] = {"name": "datasource", "label": "Data source", "type": "datasource", "query": "prometheus"}
    if datasource:
        source["current"] = {"text": datasource, "value": datasource}
    return {
        "uid": "shellac-" + hashlib.sha256(f"{namespace}/{name}".encode()).hexdigest()[:16],
        "title": title or f"Varnish: {namespace}/{name}",
        "tags": ["varnish", "shellac"],
        "schemaVersion": 39,
        "time": {"from": "now-3h", "to": "now"},
        "refresh": "1m",
        "templating": {"list": [source]},
        "panels": [{"id": number, **panel} for number, panel in enumerate(panels, 1)],
    }


def _graph(panel: Panel, name: str, namespace: str) -> dict[str, Any]:
    return {
        "type": "timeseries",
        "title": panel.title,
        "datasource": {"type": "prometheus", "uid": "${datasource}"},
        "fieldConfig": {"defaults": {"unit": panel.unit, "min": 0}, "overrides": []},
        "targets": [
            {"refId": chr(ord("A") + number), "legendFormat": legend, "expr": for_cache(query, name, namespace)}
            for number, (legend, query) in enumerate(panel.queries.items())
        ],
    }
