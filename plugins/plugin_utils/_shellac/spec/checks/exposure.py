"""Ports, routes and scaling."""

from __future__ import annotations

from typing import Any

from ...contracts import ports
from ..schema.types import Findings

_OWN_PORTS = {value for name, value in vars(ports).items() if name.isupper()}


def check_exposure(spec: dict[str, Any], findings: Findings) -> None:
    _check_ports(spec, findings)
    monitoring = spec["monitoring"]
    monitoring["serviceMonitor"].setdefault("enabled", monitoring["enabled"])
    if spec["httpRoute"]["enabled"] and not spec["httpRoute"]["parentRefs"]:
        findings.refuse("spec.httpRoute.parentRefs", "is required: it names the Gateway")
    if spec["podDisruptionBudget"].keys() >= {"minAvailable", "maxUnavailable"}:
        findings.refuse("spec.podDisruptionBudget", "takes minAvailable or maxUnavailable, not both")
    autoscaling = spec["autoscaling"]
    if autoscaling["enabled"]:
        if autoscaling["minReplicas"] > autoscaling["maxReplicas"]:
            findings.refuse("spec.autoscaling.maxReplicas", f"is below minReplicas, {autoscaling['minReplicas']}")
        resources = spec.get("resources", {})
        if not autoscaling["metrics"] and not any("cpu" in resources.get(key, {}) for key in ("requests", "limits")):
            findings.refuse("spec.resources.requests.cpu", "is required: autoscaling aims at a share of it")


def _check_ports(spec: dict[str, Any], findings: Findings) -> None:
    service, proxy, exporter = spec["service"], spec["proxyProtocol"], spec["monitoring"]["exporter"]
    on_pod = {
        "proxyProtocol.port": proxy["enabled"] and proxy["port"],
        "monitoring.port": spec["monitoring"]["port"] != ports.API and spec["monitoring"]["port"],
        "monitoring.exporter.port": exporter["enabled"] and exporter["port"],
    }
    taken = set(_OWN_PORTS)
    for field, port in on_pod.items():
        if port and (port in taken or port < 1024):
            cause = "is already in use in the pod" if port in taken else "is below 1024, and no container is root"
            findings.refuse(f"spec.{field}", f"{port} {cause}")
        taken.add(port)
    on_service = list(filter(None, (service["port"], on_pod["proxyProtocol.port"], service.get("metricsPort"))))
    if len(set(on_service)) < len(on_service):
        findings.refuse("spec.service", "port, metricsPort and proxyProtocol.port must differ")
    if "metricsNodePort" in service and "metricsPort" not in service:
        findings.refuse("spec.service.metricsNodePort", "needs service.metricsPort")
    for field in ("nodePort", "metricsNodePort"):
        if field in service and service["type"] == "ClusterIP":
            findings.refuse(f"spec.service.{field}", "needs the type NodePort or LoadBalancer")
