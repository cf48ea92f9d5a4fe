"""The objects through which Prometheus and Grafana watch one cache.

The ServiceMonitor puts a `cache` label on every series, beside Prometheus's own `namespace`. Each alert and each query
selects by the two, so caches that share a namespace or a name never see each other's figures.
"""

import json
from collections.abc import Mapping
from typing import Any

from .alerts import alert_rules
from .dashboard import dashboard

PROMETHEUS_API = "monitoring.coreos.com/v1"
GRAFANA_SIDECAR_LABEL = {"grafana_dashboard": "1"}


def monitoring_objects(
    name: str, namespace: str, spec: Mapping[str, Any], labels: Mapping[str, str], selector: Mapping[str, str]
) -> list[dict[str, Any]]:
    """`spec` is the checked spec, `labels` go on every object, and `selector` finds the Service to scrape."""

    def new(version: str, kind: str, called: str, extra: Mapping[str, Any], **content: Any) -> dict[str, Any]:
        metadata = {"name": called, "namespace": namespace, "labels": {**extra, **labels}}
        return {"apiVersion": version, "kind": kind, "metadata": metadata, **content}

    monitor, rules, board = (spec["monitoring"][key] for key in ("serviceMonitor", "prometheusRules", "dashboard"))
    objects = []
    if monitor["enabled"]:
        scraping = {"selector": {"matchLabels": dict(selector)}, "endpoints": [_endpoint(name, monitor)]}
        objects.append(new(PROMETHEUS_API, "ServiceMonitor", name, monitor["labels"], spec=scraping))
    if rules["enabled"]:
        alerts = alert_rules(name, namespace, spec)
        group = {"name": f"shellac-{name}", "rules": alerts}
        objects.append(new(PROMETHEUS_API, "PrometheusRule", name, rules["labels"], spec={"groups": [group]}))
    if board["enabled"]:
        model = dashboard(
            name, namespace, board.get("title"), board.get("datasource"), bool(spec["invalidation"]["forward"])
        )
        # Grafana's sidecar writes the keys of all namespaces into one folder.
        data = {f"{namespace}.{name}.json": json.dumps(model, indent=1)}
        objects.append(new("v1", "ConfigMap", f"{name}-dashboard", GRAFANA_SIDECAR_LABEL | board["labels"], data=data))
    return objects


def _endpoint(name: str, monitor: Mapping[str, Any]) -> dict[str, Any]:
    endpoint = {
        "port": "metrics",
        "honorLabels": True,  # or the agent's `cache` and `namespace` would become exported_*
        "relabelings": [{"action": "replace", "targetLabel": "cache", "replacement": name}],
    }
    if interval := monitor.get("interval"):
        endpoint["interval"] = f"{round(interval)}s"
    return endpoint
