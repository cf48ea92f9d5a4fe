"""Finds the cache's own pods and each backend's endpoints. Trouble with one backend stays with that backend."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

from _shellac.contracts import ports
from _shellac.contracts.names import CACHE_LABEL, CONSENT_ANNOTATION, backend_service, consents
from _shellac.contracts.tls import is_tls_backend
from _shellac.contracts.topology import BackendGroup, Endpoint

from ...kube.client import Body
from ..settings import Settings
from .endpoints import (
    SERVICE_LABEL,
    Listed,
    NoEndpoints,
    as_slices,
    cluster_address,
    https_port,
    listed,
    of_one_family,
    service_endpoints,
)
from .sources import Sources


def cache_pods(slices: Iterable[Body], settings: Settings) -> list[Listed]:
    own = (piece for piece in slices if piece["metadata"].get("labels", {}).get(SERVICE_LABEL) == settings.cache)
    pods = listed(own, lambda _: ports.TRAFFIC, lambda _: ())
    # A slice that was restored from a backup can list the pods of another namespace.
    return of_one_family((pod for pod in pods if pod.namespace in ("", settings.namespace)), settings.address)


class Discovery:
    def __init__(self, sources: Sources, settings: Settings) -> None:
        self._sources = sources
        self._settings = settings

    def pods(self) -> list[Listed]:
        return cache_pods(self._sources.watch("endpointslices").items.values(), self._settings)

    def groups(self, backends: Iterable[Mapping[str, Any]], out: Collection[str]) -> tuple[BackendGroup, ...]:
        """`out` names the backends (`app`) and endpoints (`app/POD`) that someone has taken out."""
        services = self._sources.watch("services").items
        slices = defaultdict(list)
        for piece in self._sources.watch("endpointslices").items.values():
            slices[piece["metadata"].get("labels", {}).get(SERVICE_LABEL)].append(piece)
        groups = []
        for backend in backends:
            name = backend["name"]
            if "serviceSelector" in backend:
                found = [self._group(backend, key, services[key], slices[key]) for key in self._select(backend)]
                groups += found or [BackendGroup(name, name, problem="no Service has these labels")]
            elif "podSelector" in backend:
                helper = backend_service(self._settings.cache, name)
                groups.append(self._group({"name": name}, name, services.get(helper), slices[helper]))
            elif backend["serviceRef"].get("namespace", self._settings.namespace) != self._settings.namespace:
                groups.append(self._foreign_group(backend))
            else:
                service = backend["serviceRef"]["name"]
                groups.append(self._group(backend, name, services.get(service), slices[service]))
        return tuple(_without(group, out) for group in groups)

    def _select(self, backend: Mapping[str, Any]) -> list[str]:
        return sorted(
            name
            for name, service in self._sources.watch("services").items.items()
            if backend["serviceSelector"].items() <= (labels := service["metadata"].get("labels", {})).items()
            and labels.get(CACHE_LABEL) != self._settings.cache  # a cache in front of itself would loop
        )

    def _foreign_group(self, backend: Mapping[str, Any]) -> BackendGroup:
        name, namespace = backend["serviceRef"]["name"], backend["serviceRef"]["namespace"]
        watch = self._sources.watch("services", name, namespace)
        endpoints = self._sources.named("endpoints", name, namespace)
        service = None if watch.error and watch.error.status == 403 else watch.items.get(name)
        if not consents(service, own := self._settings.namespace):
            problem = f"no Service {namespace}/{name} lists {own} in its annotation {CONSENT_ANNOTATION}"
            return BackendGroup(backend["name"], backend["name"], problem=problem)
        return self._group(backend, backend["name"], service, as_slices(endpoints or {}))

    def _group(self, backend: Mapping[str, Any], name: str, service: Body | None, slices: list[Body]) -> BackendGroup:
        if service is None:
            return BackendGroup(name, backend["name"], problem="the Service does not exist")
        endpoints: tuple[Endpoint, ...] = ()
        port = backend.get("port") or (https_port(service) if is_tls_backend(backend) else None)
        try:
            own_address = self._settings.address
            endpoints = service_endpoints(service, slices, port, self._sources.resolve, own_address)
            problem = "" if any(endpoint.ready for endpoint in endpoints) else "the Service has no ready endpoint"
        except NoEndpoints as error:
            problem = str(error)
        labels, annotations = (service["metadata"].get(part, {}) for part in ("labels", "annotations"))
        address = cluster_address(service, port)
        dns_name = service["spec"].get("externalName") or "{name}.{namespace}.svc".format(**service["metadata"])
        return BackendGroup(name, backend["name"], endpoints, labels, annotations, problem, address, dns_name)


def _without(group: BackendGroup, out: Collection[str]) -> BackendGroup:
    if not out:
        return group
    endpoints = tuple(
        replace(endpoint, ready=False)
        if any(group.backend + tail in out for tail in ("", f"/{endpoint.name}", f"/{endpoint.address}"))
        else endpoint
        for endpoint in group.endpoints
    )
    emptied = endpoints != group.endpoints and not any(endpoint.ready for endpoint in endpoints)
    return replace(group, endpoints=endpoints, problem="it was taken out" if emptied else group.problem)
