"""The CustomResourceDefinitions and the JSON Schema, from the schemas."""

from typing import Any, get_args, get_origin, get_type_hints, is_typeddict

from ..contracts.cache_status import CacheStatus, OfVarnishCluster
from .resource import STORED_API_VERSIONS, document_schema, served_versions, spec_schema
from .schema.types import PRESERVE

_SHORT_NAMES = {"VinylCache": ["vc"], "VarnishCluster": []}


def _schema(hint: Any) -> dict[str, Any]:
    if is_typeddict(hint):
        return {"type": "object", "properties": {name: _schema(each) for name, each in get_type_hints(hint).items()}}
    if get_origin(hint) is list:
        return {"type": "array", "items": _schema(*get_args(hint))}
    return {"type": {str: "string", int: "integer", bool: "boolean"}[hint]}


def _status(kind: str) -> dict[str, Any]:
    status = _schema(CacheStatus)
    fields = status["properties"]
    of_kind = {name: fields.pop(name) for name in OfVarnishCluster.__annotations__}
    fields["conditions"]["items"]["required"] = ["type", "status"]
    fields["conditions"] |= {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]}
    fields |= {"operator": {"type": "object", PRESERVE: True}} | (of_kind if kind == "VarnishCluster" else {})
    # Flux takes a resource with no observedGeneration for healthy, even before its first reconcile.
    return status | {"default": {"observedGeneration": -1}}


_COLUMNS = [
    {"name": "Ready", "type": "string", "jsonPath": '.status.conditions[?(@.type=="Ready")].status'},
    {"name": "Phase", "type": "string", "jsonPath": ".status.phase"},
    {"name": "Pods", "type": "integer", "jsonPath": ".status.readyReplicas"},
    {"name": "Synced", "type": "string", "jsonPath": '.status.conditions[?(@.type=="VCLSynced")].status'},
    {"name": "VCL", "type": "string", "jsonPath": ".status.activeVCL.hash"},
    {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
    {"name": "Message", "type": "string", "jsonPath": ".status.message", "priority": 1},
]


def crd(kind: str) -> dict[str, Any]:
    group = STORED_API_VERSIONS[kind].partition("/")[0]
    plural = f"{kind.lower()}s"
    spec = spec_schema(kind).schema(crd=True)
    spec["properties"]["replicas"]["default"] = 1  # the scale subresource needs a value
    whole = {"type": "object", "properties": {"spec": spec, "status": _status(kind)}, "required": ["spec"]}
    scale = {
        "specReplicasPath": ".spec.replicas",
        "statusReplicasPath": ".status.replicas",
        "labelSelectorPath": ".status.selector",
    }
    names = {"kind": kind, "listKind": f"{kind}List", "plural": plural, "singular": kind.lower()}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": names | ({"shortNames": _SHORT_NAMES[kind]} if _SHORT_NAMES[kind] else {}),
            "versions": [
                {
                    "name": version.partition("/")[2],
                    "served": True,
                    "storage": version == STORED_API_VERSIONS[kind],
                    "schema": {"openAPIV3Schema": whole},
                    "subresources": {"status": {}, "scale": scale},
                    "additionalPrinterColumns": _COLUMNS,
                }
                for version in served_versions(kind)
            ],
        },
    }


def json_schema(kind: str) -> dict[str, Any]:
    """For editors. It knows the fields and their types; `shellac validate` also knows the rules between them."""
    schema = document_schema(kind, spec_schema(kind)).schema(crd=False)
    return {"$schema": "http://json-schema.org/draft-07/schema#", "title": kind, **schema}
