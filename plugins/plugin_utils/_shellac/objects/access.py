"""What agents need in order to run a config: permissions, and a Service for each `podSelector`.

These take several configs, because the last good one must go on working while a new one is tried.
"""

from collections.abc import Mapping, Sequence

from ..contracts import tls
from ..contracts.config import Config
from ..contracts.names import (
    HOME_LABEL,
    OWED_MAP,
    PIPELINE_SECRET,
    SERVICE_LABEL,
    backend_service,
    config_map_fields,
    login_secrets,
    token_secrets,
)
from ..spec.resource import Checked
from ..vcl.pools import purged_on_release
from .common import Body, new, present
from .network import service_port

_READ = ["get", "list", "watch"]


def _rule(resources: list[str], names: list[str] | None = None, verbs: list[str] = _READ, group: str = "") -> Body:
    return present(apiGroups=[group], resources=resources, resourceNames=names, verbs=verbs)


def _grant(cache: Checked, rules: list[Body], **metadata: object) -> list[Body]:
    role = new(cache, "Role", rules=rules)
    subject = {"kind": "ServiceAccount", "name": cache.name, "namespace": cache.namespace}
    reference = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": metadata.get("name", cache.name)}
    binding = new(cache, "RoleBinding", roleRef=reference, subjects=[subject])
    return [each | {"metadata": each["metadata"] | metadata} for each in (role, binding)]


def agent_permissions(cache: Checked, configs: Sequence[Config]) -> list[Body]:
    sources = [config["spec"]["vcl"] for config in configs]
    values = [entry for vcl in sources for entry in vcl["values"]]
    config_maps = {f"{cache.name}-vcl", *(name for vcl in sources for name in config_map_fields(vcl))}
    secrets = {f"{cache.name}-token", cache.name + PIPELINE_SECRET}
    secrets |= {entry["secret"] for entry in values if "secret" in entry}
    for spec in (config["spec"] for config in configs):
        secrets |= {*tls.secret_names(spec), *login_secrets(spec), *token_secrets(spec)}
    written = ["-fence", *([OWED_MAP] if any(each["spec"]["invalidation"]["forward"] for each in configs) else [])]
    rules = [
        _rule(["endpointslices"], group="discovery.k8s.io"),
        _rule(["services"]),
        _rule(["configmaps"], sorted(config_maps)),
        _rule(["secrets"], sorted(secrets)),
        _rule(["configmaps"], [cache.name + suffix for suffix in written], ["get", "patch"]),
    ]
    if any(purged_on_release(config["spec"]) for config in configs):
        rules.append(_rule(["pods"], verbs=["get"]))  # Only a pod's labels say which release it is of.
    return [new(cache, "ServiceAccount", automountServiceAccountToken=False), *_grant(cache, rules)]


def pod_selector_services(cache: Checked, configs: Sequence[Config]) -> list[Body]:
    """Where two configs have a backend of one name, the later one counts."""
    services = {}
    for backend in (backend for config in configs for backend in config["spec"]["backends"]):
        if "podSelector" in backend:
            port = backend["port"]
            named = service_port("http", port) if isinstance(port, int) else service_port(port, 80, port)
            ports = [named | {"appProtocol": "tcp"}]  # Istio would route HTTP by the visitor's Host.
            spec = {"type": "ClusterIP", "clusterIP": "None", "selector": backend["podSelector"], "ports": ports}
            suffix = backend_service(cache.name, backend["name"]).removeprefix(cache.name)
            services[suffix] = new(cache, "Service", suffix, spec=spec)
            services[suffix]["metadata"]["labels"][SERVICE_LABEL] = "backend"
    return list(services.values())


def foreign_services(configs: Sequence[Config]) -> list[tuple[str, str]]:
    """The namespace and name of each backend in another namespace."""
    references = (backend.get("serviceRef", {}) for config in configs for backend in config["spec"]["backends"])
    return sorted({(each["namespace"], each["name"]) for each in references if "namespace" in each})


def grant_name(cache: Checked, service: str) -> str:
    return f"shellac.{cache.namespace}.{cache.name}.{service}"


def foreign_permissions(cache: Checked, service: Mapping[str, str]) -> list[Body]:
    """Read access to one consenting Service, given by its metadata. EndpointSlices cannot be granted by name."""
    labels = new(cache, "Role")["metadata"]["labels"] | {HOME_LABEL: cache.namespace}
    metadata: Body = {"name": grant_name(cache, service["name"]), "labels": labels}
    if "uid" in service:  # an owner cannot be in another namespace, so the grant goes when its Service does
        owner = {"apiVersion": "v1", "kind": "Service", "name": service["name"], "uid": service["uid"]}
        metadata["ownerReferences"] = [owner]
    rules = [_rule(["services", "endpoints"], [service["name"]])]
    return _grant(cache, rules, namespace=service["namespace"], **metadata)
