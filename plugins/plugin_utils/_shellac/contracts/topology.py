"""What the agent knows about the cluster at one moment: the part of the VCL that a resource leaves open."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

NO_POD = "ip-"  # starts the name of an endpoint that is known by its address alone


@dataclass(frozen=True)
class Endpoint:
    name: str  # the pod's name, or one made from the address
    address: str  # IPv4, or IPv6 without brackets
    port: int
    ready: bool = True  # whether it should get new requests
    zone: str = ""
    node: str = ""
    for_zones: tuple[str, ...] = ()
    leaving: bool = False  # terminating, but still able to serve
    uid: str = ""  # the pod's


@dataclass(frozen=True)
class BackendGroup:
    """The endpoints of one entry of `spec.backends`, or of one Service that its selector found."""

    name: str
    backend: str  # the name of the entry in `spec.backends`
    endpoints: tuple[Endpoint, ...] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    annotations: Mapping[str, str] = field(default_factory=dict)
    problem: str = ""  # why there is no endpoint, for the status
    cluster_address: Endpoint | None = None  # the Service's own, unless it is headless
    dns_name: str = ""  # the Service's, or what an ExternalName Service points at


@dataclass(frozen=True)
class Topology:
    pod: str
    zone: str = ""
    peers: tuple[Endpoint, ...] = ()  # the cache's pods, this one included, with the traffic port
    groups: tuple[BackendGroup, ...] = ()
    values: Mapping[str, Any] = field(default_factory=dict)
    secrets: Mapping[str, Any] = field(default_factory=dict)
    environment: Mapping[str, str] = field(default_factory=dict)
    logins: Mapping[str, str] = field(default_factory=dict, repr=False)  # by Secret, as a browser sends them


def sample_topology(name: str, backends: list[dict[str, Any]]) -> Topology:
    """Two pods and two endpoints for each backend, from the address ranges kept for documentation."""
    peers = tuple(Endpoint(f"{name}-{index}", f"192.0.2.{index + 1}", 8080, zone="zone-a") for index in range(2))
    groups = []
    for backend in backends:
        port = backend["port"] if isinstance(backend.get("port"), int) else 8080
        endpoints = tuple(
            Endpoint(f"{backend['name']}-{index}", f"198.51.100.{index + 1}", port, zone=zone)
            for index, zone in enumerate(("zone-a", "zone-b"))
        )
        groups.append(BackendGroup(backend["name"], backend["name"], endpoints, dns_name="origin.example"))
    return Topology(pod=peers[0].name, zone="zone-a", peers=peers, groups=tuple(groups))
