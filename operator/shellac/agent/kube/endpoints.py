"""Reads endpoints out of Services and EndpointSlices, in any state that Kubernetes allows them to be in."""

import ipaddress
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from _shellac.contracts.topology import NO_POD, Endpoint

from ...kube.client import Body

SERVICE_LABEL = "kubernetes.io/service-name"

Resolve = Callable[[str], Sequence[str]]


class NoEndpoints(Exception):
    """Says why, for the status."""


@dataclass(frozen=True)
class Listed:
    endpoint: Endpoint
    serving: bool
    terminating: bool
    namespace: str = ""  # of the pod, if the slice names it


def listed(slices: Iterable[Body], port_of: Callable[[Body], int | None], resolve: Resolve) -> Iterator[Listed]:
    for piece in slices:
        if not (port := port_of(piece)):
            continue
        for entry in piece.get("endpoints") or []:
            conditions = entry.get("conditions") or {}
            ready = conditions.get("ready") is not False
            first = entry["addresses"][0]  # the others have no defined meaning
            target = entry.get("targetRef") or {}
            pod, namespace = target.get("name", ""), target.get("namespace", "")
            for address in resolve(first) if piece.get("addressType") == "FQDN" else _canonical(first):
                endpoint = Endpoint(
                    name=pod if re.fullmatch(r"[\w.-]+", pod, re.ASCII) else _name_for(address),
                    address=address,
                    port=port,
                    ready=ready,
                    zone=entry.get("zone", ""),
                    node=entry.get("nodeName", ""),
                    for_zones=tuple(zone["name"] for zone in (entry.get("hints") or {}).get("forZones") or []),
                    uid=target.get("uid", ""),
                )
                yield Listed(
                    endpoint, conditions.get("serving", ready), conditions.get("terminating", False), namespace
                )


def of_one_family(entries: Iterable[Listed], own_address: str) -> list[Listed]:
    """A dual-stack Service lists each pod twice."""
    entries = list(entries)
    return [entry for entry in entries if (":" in entry.endpoint.address) == (":" in own_address)] or entries


def _chosen_port(service: Body, wanted: int | str | None) -> Body | None:
    """`wanted` is the number or name of a port of the Service, or the number of the port behind it."""
    ports = [port for port in service["spec"].get("ports") or [] if port.get("protocol", "TCP") == "TCP"]
    matches = [port for port in ports if wanted in (None, port["port"], port.get("name"))]
    matches = matches or [port for port in ports if port.get("targetPort") == wanted]
    return next((port for port in matches if port.get("name") == "http"), matches[0] if matches else None)


def https_port(service: Body) -> int | str | None:
    """What a backend with TLS means if it names no port. None leaves the choice as for any backend."""
    if not service["spec"].get("ports"):
        return 443
    return next((wanted for wanted in ("https", 443) if _chosen_port(service, wanted)), None)


def cluster_address(service: Body, wanted: int | str | None) -> Endpoint | None:
    addresses, port = _canonical(service["spec"].get("clusterIP", "")), _chosen_port(service, wanted)
    return (
        Endpoint(f"service-{service['metadata']['name']}", addresses[0], port["port"]) if addresses and port else None
    )


def service_endpoints(
    service: Body, slices: Iterable[Body], wanted: int | str | None, resolve: Resolve, own_address: str
) -> tuple[Endpoint, ...]:
    spec, chosen = service["spec"], _chosen_port(service, wanted)
    if not chosen and not isinstance(wanted, int) and (wanted or spec.get("type") != "ExternalName"):
        raise NoEndpoints(f"the Service has no TCP port{f' named {wanted}' if wanted else ''}")
    number = wanted if isinstance(wanted, int) else chosen["port"] if chosen else 80

    if spec.get("type") == "ExternalName":
        if not (addresses := resolve(spec["externalName"])):
            raise NoEndpoints(f"{spec['externalName']} does not resolve")
        found = [Listed(Endpoint(_name_for(address), address, number), True, False) for address in addresses]
    else:

        def port_of(piece: Body) -> int | None:
            if chosen is None:
                return number  # as a client of a headless Service would use it
            named = (port for port in piece.get("ports") or [] if port.get("name", "") == chosen.get("name", ""))
            return next((port.get("port") for port in named), None)

        found = list(listed(slices, port_of, resolve))
    return _usable(of_one_family(found, own_address))


def _usable(entries: list[Listed]) -> tuple[Endpoint, ...]:
    """Terminating endpoints get requests only while nothing else can, as with kube-proxy."""
    last_resort = not any(entry.endpoint.ready and not entry.terminating for entry in entries)
    unique: dict[tuple[str, int], Endpoint] = {}
    for entry in entries:
        ready = entry.serving and last_resort if entry.terminating else entry.endpoint.ready
        key = (entry.endpoint.address, entry.endpoint.port)
        if ready or key not in unique:
            unique[key] = replace(entry.endpoint, ready=ready, leaving=entry.terminating and entry.serving)
    return tuple(sorted(unique.values(), key=lambda endpoint: (endpoint.name, endpoint.address)))


def as_slices(endpoints: Body) -> list[Body]:
    """An Endpoints object in the shape of slices. Unlike those, RBAC can grant it for one Service alone."""
    return [
        {
            "ports": subset.get("ports"),
            "endpoints": [
                {**address, "addresses": [address["ip"]], "conditions": {"ready": field == "addresses"}}
                for field in ("addresses", "notReadyAddresses")
                for address in subset.get(field) or []
            ],
        }
        for subset in endpoints.get("subsets") or []
    ]


def _canonical(address: str) -> list[str]:
    try:
        return [str(ipaddress.ip_address(address))]
    except ValueError:
        return []


def _name_for(address: str) -> str:
    return NO_POD + re.sub(r"[.:]", "-", address)
