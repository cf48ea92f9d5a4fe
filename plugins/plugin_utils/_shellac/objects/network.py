"""Services, routes to them, and NetworkPolicies."""

from collections.abc import Mapping
from typing import Any

from ..contracts import ports, tls
from ..contracts.names import PIPELINE_PORT, SERVICE_LABEL
from ..spec.resource import Checked
from ..spec.schema.vinylcache import SERVICE_SPEC
from .common import Body, new, present, selector

_EVERY_POD: list[Body] = [{"namespaceSelector": {}}]
_LINKERD_TUNNEL, _ISTIO_TUNNEL = 4143, 15008
_ISTIO_PROBE_SOURCES = ("169.254.7.127/32", "fd16:9254:7127:1337:ffff:ffff:ffff:ffff/128")


def service_port(name: str, port: int, target: int | str | None = None, node_port: int | None = None) -> Body:
    return present(name=name, port=port, targetPort=target or port, nodePort=node_port, protocol="TCP")


def _service(cache: Checked, role: str, suffix: str, annotations: Mapping[str, str] | None = None, **spec: Any) -> Body:
    spec = {"type": "ClusterIP", "selector": selector(cache), **spec}
    service = new(cache, "Service", suffix, annotations, spec=spec)
    service["metadata"]["labels"][SERVICE_LABEL] = role
    return service


def _public_metrics_port(spec: dict[str, Any]) -> int:
    exporter = spec["monitoring"]["exporter"]
    return int(exporter["port"] if exporter["enabled"] else spec["monitoring"]["port"])


def _peer_ports(spec: dict[str, Any]) -> list[Body]:
    """A service mesh encrypts traffic to a pod's address only on the ports that a headless Service declares."""
    metrics = spec["monitoring"]["port"]
    # The agents' frames are not HTTP, and a mesh must not pool or retry the fetches between pods.
    opaque = {"peer": ports.PEER, "mesh": ports.MESH}
    if metrics != ports.API:
        opaque["api"] = ports.API
    return [
        service_port("http", ports.TRAFFIC),
        service_port("metrics", metrics),
        *(service_port(name, port) | {"appProtocol": "tcp"} for name, port in opaque.items()),
    ]


def services(cache: Checked) -> list[Body]:
    spec, given, proxy = cache.spec, cache.spec["service"], cache.spec["proxyProtocol"]
    traffic = [service_port("http", given["port"], ports.TRAFFIC, given.get("nodePort"))]
    if proxy["enabled"]:
        traffic.append(service_port("proxy", proxy["port"], "proxy"))  # by name: old pods keep the old number
    if tls.serves_tls(spec):
        traffic.append(service_port("https", spec["tls"]["port"], "https", spec["tls"].get("nodePort")))
    if "metricsPort" in given:
        metrics = given["metricsPort"], _public_metrics_port(spec), given.get("metricsNodePort")
        traffic.append(service_port("metrics", *metrics))
    passed_on = present(**{field: given.get(field) for field in ("type", *SERVICE_SPEC)})
    public = _service(cache, "traffic", "-traffic", given["annotations"], ports=traffic, **passed_on)
    public["metadata"]["labels"] = given["labels"] | public["metadata"]["labels"]
    invalidation = [service_port("invalidation", ports.INVALIDATION), service_port(PIPELINE_PORT, ports.PIPELINE)]
    return [
        _service(cache, "peers", "", clusterIP="None", publishNotReadyAddresses=True, ports=_peer_ports(spec)),
        public,
        _service(cache, "invalidation", "-invalidation", ports=invalidation),
    ]


def routes(cache: Checked) -> list[Body]:
    ingress, route, traffic = cache.spec["ingress"], cache.spec["httpRoute"], f"{cache.name}-traffic"
    result = []
    if ingress["enabled"]:
        backend = {"service": {"name": traffic, "port": {"name": "http"}}}
        paths = {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}
        rules = [present(host=host, http=paths) for host in ingress["hosts"] or [None]]
        spec = present(ingressClassName=ingress.get("className"), tls=ingress["tls"], rules=rules)
        result.append(new(cache, "Ingress", annotations=ingress["annotations"], spec=spec))
    if route["enabled"]:
        rules = [{"backendRefs": [{"name": traffic, "port": cache.spec["service"]["port"]}]}]
        spec = present(parentRefs=route["parentRefs"], hostnames=route["hostnames"], rules=rules)
        result.append(new(cache, "HTTPRoute", spec=spec))
    return result


def network_policies(cache: Checked) -> list[Body]:
    spec, given = cache.spec, cache.spec["networkPolicy"]
    if not given["enabled"]:
        return []
    own_pods = {"matchLabels": selector(cache)}
    traffic: list[int | str] = [ports.TRAFFIC, *(["proxy"] if spec["proxyProtocol"]["enabled"] else [])]
    if tls.serves_tls(spec):
        traffic.append(tls.HTTPS_PORT)
    if "metricsPort" in spec["service"]:
        traffic.append(_public_metrics_port(spec))
    agent = sorted({ports.API, spec["monitoring"]["port"], _public_metrics_port(spec)})
    rules = {
        "-traffic": [_allow(given["trafficFrom"], *traffic)],
        "-invalidation": [
            _allow(given["invalidationFrom"] or _invalidators(cache), ports.INVALIDATION),
            # No selector matches the API server on every cluster. The port demands a token.
            _allow([], ports.PIPELINE),
        ],
        "-agent": [
            _allow(given["agentFrom"] or _EVERY_POD, *agent),
            # A template may shard over the traffic port.
            _allow([{"podSelector": own_pods}], ports.TRAFFIC, ports.PEER, ports.MESH, ports.API),
        ],
    }
    if mesh := given.get("mesh"):
        rules["-agent"] += _for_mesh(mesh)
    return [
        new(cache, "NetworkPolicy", suffix, spec={"podSelector": own_pods, "policyTypes": ["Ingress"], "ingress": rule})
        for suffix, rule in rules.items()
    ]


def _for_mesh(mesh: str) -> list[Body]:
    if mesh == "linkerd":
        return [_allow(_EVERY_POD, _LINKERD_TUNNEL)]
    kubelet = [{"ipBlock": {"cidr": cidr}} for cidr in _ISTIO_PROBE_SOURCES]
    return [_allow(_EVERY_POD, _ISTIO_TUNNEL), _allow(kubelet, ports.PEER, tls.HTTPS_PORT)]


def _invalidators(cache: Checked) -> list[Body]:
    settings = cache.spec["invalidation"]
    kinds = [settings[kind] for kind in ("purge", "ban", "xkey", "broadcast")]
    ranges = [{"ipBlock": {"cidr": cidr}} for cidr in sorted({c for kind in kinds for c in kind["allowedSources"]})]
    # The agent then tells strangers apart by itself. Some networks match no pod by an ipBlock.
    if "tokenSecretRef" in settings or all(kind["allowedSources"] for kind in kinds if kind["enabled"]):
        return _EVERY_POD + ranges
    backends = (backend.get("serviceRef", {}).get("namespace") for backend in cache.spec["backends"])
    others = sorted({namespace for namespace in backends if namespace})
    named = [{"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}}} for name in others]
    return [{"podSelector": {}}, *named, *ranges]


def _allow(sources: list[Body], *numbers: int | str) -> Body:
    return present(**{"from": sources}, ports=[{"port": number, "protocol": "TCP"} for number in numbers])
