"""The directors of generated VCL and their servers.

Every known endpoint is compiled in, ready or not. Which of them get requests is a list of names that the agent
changes at run time, so readiness needs no compile.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..contracts import ports, tls
from ..contracts.topology import NO_POD, Endpoint, Topology
from ..contracts.zones import zone_weights

RING = "shellac_ring"
SERVER_SUFFIX = "_[0-9a-f_]+_[0-9]+"  # a pattern for what `server_name` adds to a director's name
_MOST_UNREADY = 200  # for each backend; their names have to fit into one header


@dataclass(frozen=True)
class Server:
    name: str
    identity: str  # places it on a hash ring, whatever its address
    address: str
    port: int
    weight: float = 1.0
    probed: bool = False
    preamble: str = ""  # for a server that is reached through HAProxy
    on: bool = field(default=True, compare=False)
    stopgap: bool = field(default=False, compare=False)  # may serve while the only ready ones are being compiled in

    @property
    def is_external(self) -> bool:
        return self.identity.startswith(NO_POD)


@dataclass(frozen=True)
class Pool:
    name: str
    director: str
    servers: tuple[Server, ...]
    backend: Mapping[str, Any]  # its entry in `spec.backends`, with the director filled in; empty for the ring


def is_generated(spec: Mapping[str, Any]) -> bool:
    return not any(spec["vcl"].get(source) for source in ("fullOverride", "template", "configMap"))


def has_rate_limits(spec: Mapping[str, Any]) -> bool:
    return any("rateLimit" in rule for rule in spec["rules"])


def has_ring(spec: Mapping[str, Any]) -> bool:
    return bool(spec["cluster"]["enabled"]) or has_rate_limits(spec)


def with_weight(spec: Mapping[str, Any]) -> list[str]:
    """The backends that share the requests that nothing routes."""
    backends = spec["backends"]
    return [each["name"] for each in [each for each in backends if each.get("weight")] or backends[:1]]


def purged_on_release(spec: Mapping[str, Any]) -> list[str]:
    by_default = {each["name"] for each in spec["backends"]} if spec.get("preset") == "nextjs" else set()
    for rule in (rule for rule in spec["rules"] if rule.get("preset") == "nextjs"):
        by_default.update([rule["backend"]] if "backend" in rule else with_weight(spec))
    backends = spec["backends"] if is_generated(spec) else ()
    return [each["name"] for each in backends if each.get("purgeOnRelease", each["name"] in by_default)]


def build_pools(spec: Mapping[str, Any], topology: Topology) -> list[Pool]:
    pools = [_backend_pool(spec, backend, topology) for backend in spec["backends"]]
    if has_ring(spec):
        servers = tuple(
            Server(
                server_name("shellac_peer", peer.address, ports.PEER),
                peer.name,
                peer.address,
                ports.PEER,
                on=peer.ready,
            )
            for peer in topology.peers
        )
        pools.append(Pool(RING, "shard", servers, {}))
    return pools


def switched_off(pools: list[Pool]) -> frozenset[str]:
    return frozenset(server.name for pool in pools for server in pool.servers if not server.on)


def _backend_pool(spec: Mapping[str, Any], backend: Mapping[str, Any], topology: Topology) -> Pool:
    groups = [group for group in topology.groups if group.backend == backend["name"]]
    found: dict[tuple[str, int], Endpoint] = {}
    dns_names: dict[str, str] = {}
    for group in groups:
        for endpoint in group.endpoints:
            dns_names[endpoint.address] = group.dns_name
            if endpoint.ready or (endpoint.address, endpoint.port) not in found:
                found[endpoint.address, endpoint.port] = endpoint
    endpoints = sorted(found.values(), key=lambda endpoint: (endpoint.name, endpoint.address, endpoint.port))
    surplus = set([endpoint for endpoint in endpoints if not endpoint.ready][_MOST_UNREADY:])
    endpoints = [endpoint for endpoint in endpoints if endpoint not in surplus]
    weights = zone_weights(spec["zoneRouting"], topology.zone, endpoints)
    lightest = min((weight for weight in weights if weight > 0), default=1.0)
    servers = []
    identities = set()
    for endpoint, weight in zip(endpoints, weights, strict=True):
        name = server_name(backend["name"], endpoint.address, endpoint.port)
        identity = name if endpoint.name in identities else endpoint.name
        identities.add(identity)
        # An endpoint that is not ready would fail its probes and still be sick when it is switched on.
        probed = "probe" in backend and endpoint.ready
        on = endpoint.ready and (weight > 0 or not any(weights))
        scaled = round(max(weight / lightest, 1.0), 3)  # the shard director has no weights under 1
        stopgap = endpoint.leaving and not any(group.cluster_address for group in groups)
        preamble = _preamble(backend, endpoint, dns_names[endpoint.address])
        servers.append(Server(name, identity, endpoint.address, endpoint.port, scaled, probed, preamble, on, stopgap))
    for group in groups:
        # kube-proxy knows a new address without a compile.
        if (own := group.cluster_address) and (own.address, own.port) not in found:
            name, usable = (
                server_name(backend["name"], own.address, own.port),
                any(each.ready for each in group.endpoints),
            )
            preamble = _preamble(backend, own, group.dns_name)
            servers.append(Server(name, own.name, own.address, own.port, preamble=preamble, on=False, stopgap=usable))
    director = backend.get("director") or spec["director"]
    kind = director["type"]
    if kind == "round_robin" and spec["zoneRouting"]["type"] != "disabled":
        kind = "random"  # round_robin knows no weights
    if kind == "fallback":
        servers.sort(key=lambda server: -server.weight)
    return Pool(backend["name"], kind, tuple(servers), {**backend, "director": director})


def _preamble(backend: Mapping[str, Any], endpoint: Endpoint, dns_name: str) -> str:
    if not tls.is_tls_backend(backend):
        return ""
    return tls.preamble(endpoint.address, endpoint.port, tls.server_name(backend, dns_name), tls.authorities(backend))


def server_name(prefix: str, address: str, port: int) -> str:
    return f"{prefix}_{re.sub(r'[.:]', '_', address)}_{port}"
