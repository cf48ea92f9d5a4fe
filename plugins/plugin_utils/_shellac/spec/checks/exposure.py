"""Ports, routes and scaling."""

import ipaddress
from typing import Any

from ...contracts import ports, tls
from ...contracts.names import CACHE_LABEL, KIND_LABEL, MANAGED_BY, SERVICE_LABEL
from ..schema.types import Findings

_OWN_PORTS = {value for name, value in vars(ports).items() if name.isupper()}
_TLS_PORTS = {tls.HTTPS_PORT, tls.TO_ORIGINS_PORT, tls.FROM_CLIENTS_PORT}
_EXTERNAL_TYPES = ("NodePort", "LoadBalancer")
_SERVICE_TYPES = {
    "nodePort": _EXTERNAL_TYPES,
    "metricsNodePort": _EXTERNAL_TYPES,
    "externalTrafficPolicy": _EXTERNAL_TYPES,
    "healthCheckNodePort": ("LoadBalancer",),
    "allocateLoadBalancerNodePorts": ("LoadBalancer",),
    "loadBalancerClass": ("LoadBalancer",),
    "loadBalancerIP": ("LoadBalancer",),
    "loadBalancerSourceRanges": ("LoadBalancer",),
}


def check_exposure(spec: dict[str, Any], findings: Findings) -> None:
    _check_ports(spec, findings)
    _check_service(spec["service"], findings)
    _check_tls(spec, findings)
    if "persistentVolumeClaimRetentionPolicy" in spec and not spec["volumeClaimTemplates"]:
        findings.warn("spec.persistentVolumeClaimRetentionPolicy", "has no effect without volumeClaimTemplates")
    if spec["httpRoute"]["enabled"] and not spec["httpRoute"]["parentRefs"]:
        findings.refuse("spec.httpRoute.parentRefs", "is required: it names the Gateway")
    if spec["podDisruptionBudget"].keys() >= {"minAvailable", "maxUnavailable"}:
        findings.refuse("spec.podDisruptionBudget", "takes minAvailable or maxUnavailable, not both")
    if spec["tracing"]["enabled"] and "endpoint" not in spec["tracing"]["otlp"]:
        findings.refuse("spec.tracing.otlp.endpoint", "is required: it names the collector, as HOST:PORT")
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
    taken = _OWN_PORTS | (_TLS_PORTS if tls.uses_tls(spec) else set())
    for field, port in on_pod.items():
        if port and (port in taken or port < 1024):
            cause = "is already in use in the pod" if port in taken else "is below 1024, and no container is root"
            findings.refuse(f"spec.{field}", f"{port} {cause}")
        taken.add(port)
    on_service = list(filter(None, (service["port"], on_pod["proxyProtocol.port"], service.get("metricsPort"))))
    if len(set(on_service)) < len(on_service):
        findings.refuse("spec.service", "port, metricsPort and proxyProtocol.port must differ")
    if tls.serves_tls(spec) and spec["tls"]["port"] in on_service:
        findings.refuse("spec.tls.port", f"{spec['tls']['port']} is already in use in the Service")


def _check_tls(spec: dict[str, Any], findings: Findings) -> None:
    if "tls" in spec and not tls.uses_tls(spec):
        findings.warn("spec.tls", "has no effect without tls.secretName or a backend with tls")
    if "nodePort" in spec.get("tls", {}) and not (tls.serves_tls(spec) and spec["service"]["type"] in _EXTERNAL_TYPES):
        findings.refuse(
            "spec.tls.nodePort", f"needs tls.secretName, and the service.type {' or '.join(_EXTERNAL_TYPES)}"
        )


def _check_service(service: dict[str, Any], findings: Findings) -> None:
    """The API server would refuse most of these too, but only half-way through a deploy."""
    if "metricsNodePort" in service and "metricsPort" not in service:
        findings.refuse("spec.service.metricsNodePort", "needs service.metricsPort")
    for field, types in _SERVICE_TYPES.items():
        if service.get(field) not in (None, "", []) and service["type"] not in types:
            findings.refuse(f"spec.service.{field}", f"needs the type {' or '.join(types)}")
    if "healthCheckNodePort" in service and service.get("externalTrafficPolicy") != "Local":
        findings.refuse("spec.service.healthCheckNodePort", "needs externalTrafficPolicy: Local")
    if address := service.get("loadBalancerIP"):
        try:
            ipaddress.ip_address(address)
        except ValueError:
            findings.refuse("spec.service.loadBalancerIP", f"{address!r} is not an IP address")
    families = service["ipFamilies"]
    if len(set(families)) < len(families):
        findings.refuse("spec.service.ipFamilies", f"names {families[0]} twice")
    elif len(families) == 2 and service.get("ipFamilyPolicy", "SingleStack") == "SingleStack":
        findings.refuse("spec.service.ipFamilyPolicy", "must be PreferDualStack or RequireDualStack for two families")
    for label in (*MANAGED_BY, CACHE_LABEL, KIND_LABEL, SERVICE_LABEL):
        if label in service["labels"]:
            findings.refuse(f"spec.service.labels.{label}", "Shellac sets this label")
