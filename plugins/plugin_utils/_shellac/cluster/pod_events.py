"""Two kinds of trouble show only in Events: a pod that cannot be created, and one whose volumes or network cannot."""

import time
from collections.abc import Sequence

from .connection import Body, Cluster, path_of
from .pods import Pod

_PATIENCE = 10  # seconds; a mount often fails once while a new Secret reaches the node


def pod_warnings(api: Cluster, stateful_set: Body, pods: Sequence[Pod]) -> dict[str, str]:
    """The latest warning about the StatefulSet if it lacks pods, or about the first pod that does not start."""
    is_current = stateful_set.get("status", {}).get("observedGeneration") == stateful_set["metadata"]["generation"]
    if is_current and set(range(stateful_set["spec"]["replicas"])) - {pod.ordinal for pod in pods}:
        # A refusal from before the newest pod was created has been overcome.
        return _latest(api, stateful_set, max((pod.body["metadata"]["creationTimestamp"] for pod in pods), default=""))
    for pod in pods:
        if pod.starting_for(time.time()) > _PATIENCE and not pod.trouble():
            return _latest(api, dict(pod.body), "")
    return {}


def _latest(api: Cluster, about: Body, since: str) -> dict[str, str]:
    metadata = about["metadata"]
    path = path_of("v1", "Event", metadata["namespace"])
    found = api.request("GET", path, fieldSelector=f"type=Warning,involvedObject.uid={metadata['uid']}")
    recent = [each for each in found["items"] or [] if (each.get("lastTimestamp") or "") >= since]
    # kubelet alone says why a pod with a node does not start.
    recent = [each for each in recent if each["reason"] != "FailedScheduling"]
    if not recent:
        return {}
    return {metadata["name"]: max(recent, key=lambda each: each.get("lastTimestamp") or "")["message"]}
