"""What every object of a cache starts from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..contracts.names import CACHE_LABEL, KIND_LABEL, MANAGED_BY
from ..spec.resource import Checked
from .monitoring import PROMETHEUS_API

Body = dict[str, Any]

API_VERSIONS = {
    "StatefulSet": "apps/v1",
    "HorizontalPodAutoscaler": "autoscaling/v2",
    "PodDisruptionBudget": "policy/v1",
    "HTTPRoute": "gateway.networking.k8s.io/v1",
    **dict.fromkeys(("ConfigMap", "Secret", "Service", "ServiceAccount"), "v1"),
    **dict.fromkeys(("Role", "RoleBinding"), "rbac.authorization.k8s.io/v1"),
    **dict.fromkeys(("Ingress", "NetworkPolicy"), "networking.k8s.io/v1"),
    **dict.fromkeys(("ServiceMonitor", "PrometheusRule"), PROMETHEUS_API),
}


@dataclass(frozen=True)
class PodSettings:
    """What goes into a pod besides its spec. The images are for specs that name none."""

    agent_image: str = ""
    varnish_image: str = ""
    account: str = ""  # changes when the ServiceAccount is made anew, which voids the tokens of the pods before


def selector(cache: Checked) -> dict[str, str]:
    return {CACHE_LABEL: cache.name}


def labels(cache: Checked) -> dict[str, str]:
    return {**MANAGED_BY, **selector(cache), KIND_LABEL: cache.kind}


def new(cache: Checked, kind: str, suffix: str = "", annotations: Mapping[str, str] | None = None, **body: Any) -> Body:
    metadata = {"name": cache.name + suffix, "namespace": cache.namespace, "labels": labels(cache)}
    metadata = present(**metadata, annotations=dict(annotations or {}))
    return {"apiVersion": API_VERSIONS[kind], "kind": kind, "metadata": metadata, **body}


def present(**fields: Any) -> Body:
    """The fields that have a value. The API server drops empty ones, which would then look like drift."""
    return {key: value for key, value in fields.items() if value not in (None, [], {}, "")}
