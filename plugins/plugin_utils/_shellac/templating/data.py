"""What a template sees: the topology, in the shape that its dialect expects.

Only ready endpoints appear, sorted by name so that every pod renders the same list. The pod itself is always among
the frontends: it has to render before it can be ready, and a shard director with no member would fail each request.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ..contracts.scalars import Unquoted
from ..contracts.topology import BackendGroup, Endpoint, Topology
from ..contracts.zones import zone_weights
from . import limits
from .errors import AuthorsFault
from .spelling import as_written
from .text import vcl_name

_ZONE_LABELS = ("failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/zone")


@dataclass(frozen=True, repr=False)
class Record:
    """A struct. Unlike a key that a map lacks, a field that it lacks is a mistake in the template."""

    kind: str
    fields: dict[str, Any]

    def __repr__(self) -> str:
        return f"<{self.kind}>"

    def lacks(self, name: str) -> str:
        return f"unknown field {name}: {self.kind} has {', '.join(self.fields)}"


class StringMap(dict[str, Any]):
    """Go's map[string]string, where `index` finds an absent key empty."""


class Unknown(str):
    """Stands in a preview for a value that only the cluster has. All that is computed from it is unknown too."""

    def __iter__(self) -> Iterator[str]:
        return iter(())

    def __lt__(self, other: object) -> bool:
        return False

    __le__ = __gt__ = __ge__ = __lt__


UNKNOWN = Unknown("<known in the cluster>")


class PreviewMap(dict[str, Any]):
    def __missing__(self, key: str) -> Unknown:
        limits.current().guessed = True
        return UNKNOWN


def fail(message: str) -> str:
    if limits.current().guessed:
        return ""  # a preview may have taken this branch on a placeholder
    raise AuthorsFault(str(message))


def _plain(value: Any, spelled: bool) -> Any:
    """A copy that a template may change, with YAML's dates and non-string keys as text."""
    if isinstance(value, Unquoted):
        return as_written(value) if spelled else value.value
    if isinstance(value, Mapping):
        return limits.charge_for({str(key): _plain(item, spelled) for key, item in value.items()})
    if isinstance(value, list | tuple | set):
        return limits.charge_for([_plain(item, spelled) for item in value])
    return value if value is None or isinstance(value, str | int | float) else str(value)


def _ready(endpoints: Iterable[Endpoint]) -> list[Endpoint]:
    # A pod has two endpoints in a dual-stack Service, and VCL takes each name once.
    by_name = {endpoint.name: endpoint for endpoint in reversed(list(endpoints)) if endpoint.ready}
    return [by_name[name] for name in sorted(by_name)]


class TemplateData:
    """Builds the root value for each dialect."""

    def __init__(self, topology: Topology, zone_routing: Mapping[str, Any] | None, preview: bool) -> None:
        self.topology = topology
        self.zone_routing = dict(zone_routing or {"type": "disabled", "thresholds": []})
        self.preview = preview
        own = next((peer for peer in topology.peers if peer.name == topology.pod), None)
        own = own or Endpoint(topology.pod, "127.0.0.1", 8080, zone=topology.zone)
        others = [peer for peer in _ready(topology.peers) if peer.name != own.name]
        self.frontends = sorted([own, *others], key=lambda peer: peer.name)
        self.backends = _ready(endpoint for group in topology.groups for endpoint in group.endpoints)

    def root(self, dialect: str) -> Record:
        shapes: dict[str, Callable[[], dict[str, Any]]] = {
            "": self._jinja,
            "k8s-httpcache-legacy": lambda: self._k8s_httpcache(grouped=False),
            "k8s-httpcache": lambda: self._k8s_httpcache(grouped=True),
            "kube-httpcache": self._kube_httpcache,
            "ibm": self._ibm,
        }
        return Record(f"the {dialect or 'jinja'} data", shapes[dialect]())

    def environment(self) -> dict[str, Any]:
        return (PreviewMap if self.preview else StringMap)(self.topology.environment)

    def _sources(self, sources: Mapping[str, Any], spelled: bool = False) -> dict[str, Any]:
        """The Go dialects get YAML's own types, as they do in k8s-httpcache."""
        return PreviewMap(_plain(sources, spelled)) if self.preview else _plain(sources, spelled)

    def _weighted(self, endpoints: list[Endpoint]) -> Iterator[tuple[Endpoint, float]]:
        return zip(endpoints, map(float, zone_weights(self.zone_routing, self.topology.zone, endpoints)), strict=True)

    def _group(self, group: BackendGroup, records: list[Record], names: tuple[str, ...]) -> Record:
        zone = self.topology.zone
        local: list[Record] = []
        remote: list[Record] = []
        for endpoint, record in zip(_ready(group.endpoints), records, strict=True) if zone else ():
            (local if zone == endpoint.zone or zone in endpoint.for_zones else remote).append(record)
        values = (records, local, remote, dict(group.labels), dict(group.annotations))
        return Record("a backend", dict(zip(names, values, strict=True)))

    def _jinja(self) -> dict[str, Any]:
        def record(endpoint: Endpoint, weight: float = 1.0) -> Record:
            place = {"address": endpoint.address, "port": endpoint.port, "zone": endpoint.zone, "node": endpoint.node}
            return Record("an endpoint", {"name": vcl_name(endpoint.name), **place, "weight": weight})

        names = ("endpoints", "local_endpoints", "remote_endpoints", "labels", "annotations")
        return {
            "pod": self.topology.pod,
            "zone": self.topology.zone,
            "peers": [record(peer) for peer in self.frontends],
            "backends": {
                group.name: self._group(
                    group, [record(*pair) for pair in self._weighted(_ready(group.endpoints))], names
                )
                for group in self.topology.groups
            },
            "values": self._sources(self.topology.values, spelled=True),
            "secrets": self._sources(self.topology.secrets, spelled=True),
            "env": self.environment(),
        }

    def _k8s_httpcache(self, *, grouped: bool) -> dict[str, Any]:
        # The peer renamed .IP to .Host and added values in steps. Offering all of them serves every step.
        def record(endpoint: Endpoint) -> Record:
            fields = {"Host": endpoint.address, "IP": endpoint.address, "Port": endpoint.port}
            place = {"Zone": endpoint.zone, "NodeName": endpoint.node, "ForZones": list(endpoint.for_zones)}
            return Record("an endpoint", {**fields, "Name": vcl_name(endpoint.name), **place})

        names = ("Endpoints", "LocalEndpoints", "RemoteEndpoints", "Labels", "Annotations")
        backends: dict[str, Any] = {}
        for group in self.topology.groups:
            records = [record(endpoint) for endpoint in _ready(group.endpoints)]
            backends[group.name] = self._group(group, records, names) if grouped else records
        return {
            "Frontends": [record(peer) for peer in self.frontends],
            "Backends": backends,
            "Values": self._sources(self.topology.values),
            "Secrets": self._sources(self.topology.secrets),
            "LocalZone": self.topology.zone,
        }

    def _kube_httpcache(self) -> dict[str, Any]:
        def record(endpoint: Endpoint) -> Record:
            fields = {"Name": vcl_name(endpoint.name), "Host": endpoint.address, "Port": str(endpoint.port)}
            return Record("an endpoint", {**fields, "Probe": None})  # older templates test for it

        frontends = [record(peer) for peer in self.frontends]
        backends = [record(endpoint) for endpoint in self.backends]
        return {
            "Frontends": frontends,
            "PrimaryFrontend": frontends[0],
            "Backends": backends,
            "PrimaryBackend": backends[0] if backends else None,
            "Env": self.environment(),
        }

    def _ibm(self) -> dict[str, Any]:
        def record(endpoint: Endpoint, weight: float = 1.0) -> Record:
            labels = StringMap.fromkeys(_ZONE_LABELS if endpoint.zone else (), endpoint.zone)
            fields = {"IP": endpoint.address, "NodeLabels": labels, "PodName": vcl_name(endpoint.name)}
            return Record("a pod", {**fields, "Weight": weight})

        return {
            "Backends": [record(*pair) for pair in self._weighted(self.backends)],
            "TargetPort": self.backends[0].port if self.backends else 0,
            "VarnishNodes": [record(peer) for peer in self.frontends],
            "VarnishPort": self.frontends[0].port,
        }
