"""Finds a cache's objects in the cluster, whatever its spec and NAME-state say."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from ..contracts import names
from ..contracts.errors import ClusterError
from ..contracts.ownership import Owner, Standing, standing
from ..objects.access import foreign_services, grant_name
from ..objects.common import API_VERSIONS
from ..objects.publication import Publication
from ..spec.resource import Checked
from .applier import Applier, Key, key_of
from .connection import Body
from .state import State, own_key

_GRANTS = ("RoleBinding", "Role")


def owner_of(cache: Checked, custom: Mapping[str, Any] | None = None) -> Owner:
    """`custom` is the live custom resource, under the operator."""

    def could_make(live: Mapping[str, Any]) -> bool:
        kind, name = live["kind"], live["metadata"]["name"]
        if kind in _GRANTS and name.startswith(grant_name(cache, "")):
            return True
        is_for_backend = kind == "Service" and name.startswith(names.backend_service(cache.name, ""))
        is_usual = any(name == cache.name + suffix for suffix in names.SUFFIXES.get(kind, ()))
        return live["metadata"].get("namespace") == cache.namespace and (is_usual or is_for_backend)

    labels = {names.CACHE_LABEL: cache.name, names.KIND_LABEL: cache.kind, names.HOME_LABEL: cache.namespace}
    return Owner(
        cache.kind, cache.namespace, cache.name, custom["metadata"]["uid"] if custom else "", labels, could_make
    )


def owner_of_pods(cache: Checked) -> Owner:
    """Of pods and claims, which the StatefulSet makes and which can outlast it."""
    numbered = re.compile(rf"(?:.+-)?{cache.name}-[0-9]+")
    return Owner(
        "StatefulSet",
        cache.namespace,
        cache.name,
        labels={names.CACHE_LABEL: cache.name},
        could_make=lambda live: bool(numbered.fullmatch(live["metadata"]["name"])),
    )


def find_objects(reader: Applier, cache: Checked) -> list[Body]:
    """They are asked for by name, since whoever deploys need not have the right to list them."""
    services = reader.list("v1", "Service", cache.namespace, names.pod_selector(cache.name))
    usual = [own_key(cache, kind, suffix) for kind, suffixes in names.SUFFIXES.items() for suffix in suffixes]
    keys = dict.fromkeys([*usual, *map(key_of, services), *_grants(reader, cache)])
    found, owner = (_if_allowed(reader, key) for key in keys), owner_of(cache, reader.owner)
    return [live for live in found if live and standing(live, owner) != Standing.STRANGERS]


def _grants(reader: Applier, cache: Checked) -> Iterable[Key]:
    """Those for backends in other namespaces. Without the right to look everywhere, the records say where to look."""
    state, vcl = (reader.read(own_key(cache, "ConfigMap", suffix)) for suffix in ("-state", "-vcl"))
    # A search of the whole cluster in each of its runs would make the operator's work quadratic.
    if not reader.owner or (not state and reader.read(own_key(cache, "StatefulSet"))):
        selector = f"{names.pod_selector(cache.name)},{names.HOME_LABEL}={cache.namespace}"
        try:
            return [key_of(live) for kind in _GRANTS for live in reader.list(API_VERSIONS[kind], kind, None, selector)]
        except ClusterError as error:
            if error.status != 403:
                raise
    published = Publication.read(vcl)
    services = foreign_services([*published.configs, *published.history])
    named = [(API_VERSIONS[kind], kind, place, grant_name(cache, name)) for kind in _GRANTS for place, name in services]
    return [*named, *(key for key in State.read(state).keys if key[1] in _GRANTS)]


def _if_allowed(reader: Applier, key: Key) -> Body | None:
    """Someone who never uses a kind need have no right to it."""
    try:
        return reader.read(key)
    except ClusterError as error:
        if error.status != 403:
            raise
        return None
