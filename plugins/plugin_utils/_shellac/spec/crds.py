"""The CustomResourceDefinitions and the JSON Schema, from the schemas."""

from typing import Any

from .resource import API_VERSIONS, document_schema, spec_schema
from .schema.types import PRESERVE

_SHORT_NAMES = {"VinylCache": ["vc"], "VarnishCluster": []}


def _object(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties}


_TEXT, _COUNT, _FLAG = {"type": "string"}, {"type": "integer"}, {"type": "boolean"}
_CONDITION = _object(
    type=_TEXT, status=_TEXT, reason=_TEXT, message=_TEXT, observedGeneration=_COUNT, lastTransitionTime=_TEXT
)
_STATUS = {
    "observedGeneration": _COUNT,
    "phase": _TEXT,
    "message": _TEXT,
    "activeVCL": _object(name=_TEXT, hash=_TEXT),
    "replicas": _COUNT,
    "readyReplicas": _COUNT,
    "updatedReplicas": _COUNT,
    "readyPeers": _COUNT,
    "totalPeers": _COUNT,
    "selector": _TEXT,
    "backends": {"type": "array", "items": _object(name=_TEXT, healthy=_FLAG, message=_TEXT)},
    "clusterPeers": {"type": "array", "items": _object(podName=_TEXT, ready=_FLAG, activeVCLHash=_TEXT)},
    "conditions": {
        "type": "array",
        "items": _CONDITION | {"required": ["type", "status"]},
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": ["type"],
    },
    "operator": {"type": "object", PRESERVE: True},
}
_IBM_STATUS = {
    "vcl": _object(version=_TEXT, configMapVersion=_TEXT, availability=_TEXT),
    "varnishArgs": _TEXT,
    "varnishPodsSelector": _TEXT,
}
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
    group, version = API_VERSIONS[kind].split("/")
    plural = f"{kind.lower()}s"
    spec = spec_schema(kind).schema(crd=True)
    spec["properties"]["replicas"]["default"] = 1  # the scale subresource needs a value
    status = _object(**_STATUS, **(_IBM_STATUS if kind == "VarnishCluster" else {}))
    # Flux takes a resource with no observedGeneration for healthy, even before its first reconcile.
    status["default"] = {"observedGeneration": -1}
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
                    "name": version,
                    "served": True,
                    "storage": True,
                    "schema": {"openAPIV3Schema": _object(spec=spec, status=status) | {"required": ["spec"]}},
                    "subresources": {"status": {}, "scale": scale},
                    "additionalPrinterColumns": _COLUMNS,
                }
            ],
        },
    }


def json_schema(kind: str) -> dict[str, Any]:
    """For editors. It knows the fields and their types; `shellac validate` also knows the rules between them."""
    schema = document_schema(kind, spec_schema(kind)).schema(crd=False)
    return {"$schema": "http://json-schema.org/draft-07/schema#", "title": kind, **schema}
