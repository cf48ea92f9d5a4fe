"""What one run leaves for the next, in the ConfigMap NAME-state, and who an object belongs to."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from .. import objects
from ..contracts import errors, names
from ..objects import monitoring
from ..spec import resource
from .applier import Key, controller_of, title
from .connection import Body


@dataclass
class State:
    objects: list[list[str]] = field(default_factory=list)  # all that may exist, for pruning and removal
    spec: dict[str, Any] = field(default_factory=dict)  # the one that was last applied, as its author wrote it
    config_hash: str = ""  # what that spec gave; another one is active after a rollback
    accepted: str = ""  # a digest of the input that was last applied, or that is on its canary
    # For specs that name no image. deploy/images.py says how they are used.
    agent_image: str = ""
    varnish_image: str = ""
    default_agent_image: str = ""
    agent_version: str = ""
    canary: dict[str, Any] = field(default_factory=dict)  # the one under way, or the last that failed

    @classmethod
    def read(cls, config_map: Body | None) -> State:
        state = cls()
        for each in fields(cls):
            try:
                value = json.loads(((config_map or {}).get("data") or {}).get(each.name, ""))
            except ValueError:
                continue
            if isinstance(value, type(getattr(state, each.name))):
                setattr(state, each.name, value)
        return state

    @property
    def keys(self) -> list[Key]:
        well_formed = (each for each in self.objects if isinstance(each, list) and len(each) == 4)
        return [(each[0], each[1], each[2], each[3]) for each in well_formed if each[:2] in _OWN_KINDS]

    def config_map(self, cache: resource.Checked) -> Body:
        data = {key: json.dumps(value, sort_keys=True) for key, value in asdict(self).items()}
        return objects.common.new(cache, "ConfigMap", "-state", data=data)


_OWN_KINDS = [
    *([version, kind] for kind, version in objects.common.API_VERSIONS.items()),
    *([monitoring.PROMETHEUS_API, kind] for kind in ("ServiceMonitor", "PrometheusRule")),
]


def own_key(cache: resource.Checked, kind: str, suffix: str = "") -> Key:
    return objects.common.API_VERSIONS[kind], kind, cache.namespace, cache.name + suffix


def belongs_to(live: Mapping[str, Any], cache: resource.Checked) -> bool:
    labels = live["metadata"].get("labels") or {}
    home = labels.get(objects.access.CONSUMER_LABEL, live["metadata"]["namespace"])
    if (controller := controller_of(live)) and (controller["kind"], controller["name"]) != (cache.kind, cache.name):
        return False
    if labels.get(names.CACHE_LABEL) == cache.name and labels.get(names.KIND_LABEL) == cache.kind:
        return bool(home == cache.namespace)
    # Someone may have removed the labels; the API server still knows who applied the object.
    applied = any(entry["manager"] == "shellac" for entry in live["metadata"].get("managedFields", []))
    return bool(controller and applied and home == cache.namespace)


def check_may_change(live: Mapping[str, Any], cache: resource.Checked, owner: Mapping[str, Any] | None) -> None:
    """`owner` is the live custom resource under the operator, which adopts what a playbook made."""
    if not belongs_to(live, cache):
        raise errors.ClusterError(
            f"{title(live)} exists and belongs to someone else; choose another name for the cache"
        )
    controller = controller_of(live)
    if controller and not owner:
        raise errors.ClusterError(
            f"the operator runs this cache; to take it back with no restart: "
            f"kubectl delete {cache.kind.lower()} {cache.name} -n {cache.namespace} --cascade=orphan"
        )
    if controller and owner and controller["uid"] != owner["metadata"]["uid"]:
        raise errors.ClusterError(
            f"{title(live)} belongs to an earlier {cache.kind} of this name, which is being deleted"
        )
