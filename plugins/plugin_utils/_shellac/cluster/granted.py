"""The memory limit that a cache's pods really get. A LimitRange or a webhook can overrule the spec."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..contracts.errors import ClusterError
from ..spec.memory import memory_limit
from ..spec.schema.units import size
from .connection import Body, Cluster
from .pods import Pod

_WORTH_NEW_PODS = 1.25  # A limit that has risen by less leaves the plan as it is.


def of_pods(stateful_set: Mapping[str, Any] | None, pods: Sequence[Pod]) -> tuple[int, int]:
    """What this StatefulSet asks for, and the least that its pods have. Each is 0 for no limit."""
    if not stateful_set:
        return 0, 0
    asked = memory_limit(Pod(stateful_set["spec"]["template"]).container("varnish"))
    limits = [memory_limit(pod.container("varnish")) for pod in pods if pod.has_template_of(stateful_set)]
    return asked, min(filter(None, limits), default=0)


def by_limit_ranges(api: Cluster, namespace: str) -> int:
    """The default for a container that asks for none. Without the right to read it, the first pod will tell."""
    try:
        ranges = api.list("v1", "LimitRange", namespace)
    except ClusterError as error:
        if error.status != 403:
            raise
        return 0
    limits = (each for body in ranges for each in body["spec"]["limits"] if each["type"] == "Container")
    return min(filter(None, (size(each.get("default", {}).get("memory", "0")) for each in limits)), default=0)


def settled(record: Mapping[str, Any], asked: int, seen: int) -> Body:
    """The record for NAME-state. It outlasts the pods that gave the evidence, since a new plan replaces those."""
    granted = record.get("granted") if record.get("asked") == asked else None
    granted = granted if isinstance(granted, int) else asked
    if seen and not 0 < granted <= seen < granted * _WORTH_NEW_PODS:
        granted = seen
    return {"asked": asked, "granted": granted} if granted != asked else {}
