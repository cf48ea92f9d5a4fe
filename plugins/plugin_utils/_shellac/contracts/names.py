"""The names and labels by which a cache's parts find each other."""

from collections.abc import Mapping
from typing import Any

CACHE_LABEL = "shellac.varnish/cache"
OWED_MAP = "-owed"  # ends the name of the ConfigMap that says which agents have something to forward
KIND_LABEL = "shellac.varnish/kind"
HOME_LABEL = "shellac.varnish/cache-namespace"  # on an object in another namespace than its cache
SERVICE_LABEL = "shellac.varnish/service"
MANAGER = "shellac"  # of fields
MANAGED_BY = {"app.kubernetes.io/managed-by": MANAGER}
CONSENT_ANNOTATION = "shellac.varnish/allowed-namespaces"
MAINTENANCE_KEY = "maintenance"  # in NAME-vcl: "on" or "off"
OVERRIDES_KEY = "overrides.json"  # in NAME-vcl: what is taken out
ON_CALL_MANAGERS = {MAINTENANCE_KEY: "shellac-maintenance", OVERRIDES_KEY: "shellac-on-call"}

# A pipeline's Secret, its port in NAME-invalidation, and its token's header: the API server removes Authorization.
PIPELINE_SECRET = "-pipeline-access"
PIPELINE_PORT = "pipeline"
PIPELINE_HEADER = "X-Shellac-Token"

# What a cache's objects may have behind its name, by kind. Those of `backend_service` come on top.
SUFFIXES = {
    **dict.fromkeys(("StatefulSet", "HorizontalPodAutoscaler", "PodDisruptionBudget", "Ingress", "HTTPRoute"), ("",)),
    "Service": ("", "-traffic", "-invalidation"),
    "NetworkPolicy": ("-traffic", "-invalidation", "-agent"),
    "ConfigMap": ("-state", "-vcl", "-fence", OWED_MAP, "-dashboard"),
    "Secret": ("-token", PIPELINE_SECRET),
    **dict.fromkeys(("ServiceMonitor", "PrometheusRule", "RoleBinding", "Role", "ServiceAccount"), ("",)),
}

CONTAINERS = ("varnish", "agent", "exporter", "access-log")
OWN_PREFIX = "shellac-"
WORKDIR_VOLUME = "shellac-workdir"


def pod_selector(name: str) -> str:
    return f"{CACHE_LABEL}={name}"


def backend_service(name: str, backend: str) -> str:
    """The Service that stands for a backend's `podSelector`."""
    return f"{name}-backend-{backend.lower().replace('_', '-')}"


def config_map_fields(vcl: Mapping[str, Any]) -> dict[str, str]:
    """The user's ConfigMaps that `spec.vcl` names, each with the field that does."""
    entries = enumerate(vcl["values"])
    named = {each["configMap"]: f"spec.vcl.values[{index}].configMap" for index, each in entries if "configMap" in each}
    return named | ({vcl["configMap"]["name"]: "spec.vcl.configMap.name"} if "configMap" in vcl else {})


def consents(service: Mapping[str, Any] | None, namespace: str) -> bool:
    """Whether a Service may be a backend of the caches in another namespace."""
    listed = (service["metadata"].get("annotations") or {}).get(CONSENT_ANNOTATION, "") if service else ""
    return namespace in listed.replace(",", " ").split()


def login_secrets(spec: Mapping[str, Any]) -> dict[str, str]:
    """Each Secret that a rule's basicAuth names, with a field that does."""
    rules = ((index, rule["basicAuth"]) for index, rule in enumerate(spec["rules"]) if "basicAuth" in rule)
    return {given["secretRef"]["name"]: f"spec.rules[{index}].basicAuth.secretRef" for index, given in rules}


def token_secrets(spec: Mapping[str, Any]) -> set[str]:
    """The Secrets with the tokens that this cache demands, and that it shows its targets."""
    holders = (spec["invalidation"], *spec["invalidation"]["forward"])
    return {each["tokenSecretRef"]["name"] for each in holders if "tokenSecretRef" in each}
