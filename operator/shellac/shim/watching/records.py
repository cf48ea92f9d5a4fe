"""What the last run saw and left behind, as digests, so that "has anything changed?" needs no playbook.

The record is kept in the resource's `status.operator`. It therefore outlives a restart and travels with the resource
to another replica. A digest leaves out status, the shard label and what the API server keeps for itself.
"""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any

from _shellac.contracts import names
from _shellac.contracts.ownership import Owner, Standing, standing
from _shellac.contracts.run_result import RunResult

from ...kube.client import Body
from ..kinds import ObjectKey, ObjectType
from ..sharding.assignment import SHARD_LABEL

_BOOKKEEPING_ANNOTATIONS = ("deployment.kubernetes.io/revision", "kubectl.kubernetes.io/last-applied-configuration")


@dataclass(frozen=True)
class RunRecord:
    inputs: str = ""
    # False while the last run failed or asked to be run again: a new replica then runs at once.
    settled: bool = False
    objects: dict[ObjectKey, str] = field(default_factory=dict)
    # The resourceVersion of each object that the run read, or "" for one that was absent.
    depends_on: dict[ObjectKey, str] = field(default_factory=dict)

    @classmethod
    def of(cls, resource: Body) -> RunRecord:
        try:
            stored = resource["status"]["operator"]
            objects, depends_on = (
                {ObjectKey.parse(key): value for key, value in stored[name].items()}
                for name in ("objects", "dependsOn")
            )
            return cls(stored["inputs"], stored["settled"], objects, depends_on)
        except (KeyError, TypeError, AttributeError):
            return cls()

    @classmethod
    def after(
        cls, resource: Body, logic: str, result: RunResult, owned_types: dict[str, ObjectType], settled: bool
    ) -> RunRecord:
        objects = {
            ObjectKey.of(each["kind"], each): object_digest(owned_types[each["kind"]], each)
            for each in result.objects
            if each["kind"] in owned_types and is_owned(each, resource)
        }
        read = {ObjectKey(e["kind"], e["namespace"], e["name"]): e["resourceVersion"] for e in result.depends_on}
        return cls(inputs_digest(resource, logic), settled, objects, read)

    def as_status(self) -> Body:
        return {
            "inputs": self.inputs,
            "settled": self.settled,
            "objects": {str(key): value for key, value in self.objects.items()},
            "dependsOn": {str(key): value for key, value in self.depends_on.items()},
        }


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def inputs_digest(resource: Body, logic: str) -> str:
    """Covers a resource's spec and metadata, and the `logic` that turns them into objects."""
    return digest([logic, resource["metadata"].get("generation"), _metadata(resource)])


def object_digest(object_type: ObjectType, body: Body) -> str:
    ignored = {"apiVersion", "kind", "metadata", "status"}
    ignored.update(name for suffix, name in object_type.ignore if body["metadata"]["name"].endswith(suffix))
    content = {name: value for name, value in body.items() if name not in ignored}
    if object_type.kind == "Secret":
        # A digest in a status could be used to test guesses, and a new value is a rotation, not drift.
        content["data"] = sorted(content.get("data") or {})
    return digest([content, _metadata(body)])


def is_owned(live: Body, resource: Body) -> bool:
    """An owner reference cannot cross namespaces, so out there labels have to name the resource."""
    kind, (namespace, name, uid) = (
        resource["kind"],
        (resource["metadata"].get(key, "") for key in ("namespace", "name", "uid")),
    )
    is_at_home = namespace in ("", live["metadata"].get("namespace"))
    labels = {} if is_at_home else {names.KIND_LABEL: kind, names.CACHE_LABEL: name, names.HOME_LABEL: namespace}
    return standing(live, Owner(kind, namespace, name, uid, labels)) == Standing.OWN


def _metadata(body: Body) -> list[Any]:
    metadata = body["metadata"]
    return [
        metadata["uid"],
        metadata.get("deletionTimestamp"),
        [owner["uid"] for owner in metadata.get("ownerReferences") or []],
        {key: value for key, value in (metadata.get("labels") or {}).items() if key != SHARD_LABEL},
        {
            key: value
            for key, value in (metadata.get("annotations") or {}).items()
            if key not in _BOOKKEEPING_ANNOTATIONS
        },
    ]
