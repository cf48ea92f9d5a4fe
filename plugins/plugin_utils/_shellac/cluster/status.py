"""A cache's status, from what its StatefulSet, pods and agents say.

It holds no counter and no time but that of a transition, so it stays the same for as long as the cache does.
"""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..contracts.agent_status import vcl_problem
from ..contracts.names import pod_selector
from ..spec.resource import Checked
from ..vcl import NO_GUARANTEE, supports_invalidation
from .pods import Pod

FAILURES = ("InvalidSpec", "VCLRefused", "CanaryFailed", "ApplyFailed")
PENDING = ("Canary", "ReplacingStatefulSet")
PAUSED = "Paused"


@dataclass(frozen=True)
class Hold:
    """Why the spec is not being carried out."""

    reason: str  # one of FAILURES or PENDING, or PAUSED
    message: str


@dataclass(frozen=True)
class Observation:
    stateful_set: Mapping[str, Any] | None = None
    pods: Sequence[Pod] = ()
    agents: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # the answers to GET /v1/status, by pod
    wanted_hash: str = ""
    rolling: bool = False  # a rollout has steps to come

    def hash_on(self, pod: Pod) -> str:
        return str(self.agents.get(pod.name, {}).get("vcl", {}).get("hash") or "")

    @property
    def staying(self) -> list[Pod]:
        return [pod for pod in self.pods if not pod.terminating]

    def vcl_error(self) -> Mapping[str, Any] | None:
        """An agent's reason for not running the wanted config, unless its pod is one that is due to be replaced."""
        for pod in self.staying:
            error = self.agents.get(pod.name, {}).get("vcl", {}).get("error")
            current = self.stateful_set and pod.has_runtime_of(self.stateful_set)
            if error and current and error["hash"] == self.wanted_hash:
                return error
        return None


def build_status(cache: Checked, seen: Observation, hold: Hold | None) -> dict[str, Any]:
    """The conditions have no times yet: see `stamped`."""
    pods, backends = seen.staying, _backends(seen)
    ready_pods = [pod for pod in pods if pod.ready]
    hashes = {seen.hash_on(pod) for pod in pods if pod.name in seen.agents}
    behind = [pod.name for pod in pods if seen.hash_on(pod) != seen.wanted_hash]
    if not hold and (error := seen.vcl_error()):
        obstacle: Hold | None = Hold("CompileFailed", str(cache.in_own_terms(vcl_problem(error))))
    else:
        obstacle = hold
    waiting = obstacle or _waiting_for(cache, seen, behind)
    failed = obstacle is not None and obstacle.reason in (*FAILURES, "CompileFailed")
    loading = Hold("Loading", f"waiting for the VCL on {', '.join(behind)}") if behind else None
    sick = "; ".join(f"{each['name']}: {each['message']}" for each in backends if not each["healthy"])
    unhooked = None if supports_invalidation(cache.spec) else Hold("NoInclude", f"spec.vcl.fullOverride {NO_GUARANTEE}")

    conditions = [
        _condition("Ready", waiting, "Serving", f"{len(pods)} of {len(pods)} pods run the wanted VCL"),
        _condition("VCLSynced", obstacle or loading, "Synced", "every pod runs the wanted VCL"),
        _condition("VCLConsistent", Hold("Mixed", "pods differ") if len(hashes) > 1 else None, "Same", "pods agree"),
        _condition("BackendsAvailable", Hold("NoEndpoints", sick) if sick else None, "Available", "all have endpoints"),
        _progressing(None if failed or (hold and hold.reason == PAUSED) else waiting),
        _condition("InvalidationGuaranteed", unhooked, "Included", "the VCL has Shellac's part"),
    ]
    if not seen.agents:
        conditions[3] |= {"status": "Unknown", "reason": "NoPods", "message": "no agent is running"}
    degraded = bool(sick) or bool(ready_pods and waiting and waiting.reason == "PodFailing")
    status: dict[str, Any] = {
        "phase": "Error" if failed else "Degraded" if degraded else "Pending" if waiting else "Ready",
        "message": waiting.message if waiting else sick,
        "replicas": len(pods),
        "readyReplicas": len(ready_pods),
        "updatedReplicas": sum(bool(seen.stateful_set and pod.has_template_of(seen.stateful_set)) for pod in pods),
        "selector": pod_selector(cache.name),
        "backends": backends,
        "clusterPeers": [{"podName": p.name, "ready": p.ready, "activeVCLHash": seen.hash_on(p)} for p in pods],
        "conditions": conditions,
    }
    if running := sorted(hashes - {""}, key=lambda each: (each != seen.wanted_hash, each)):
        status["activeVCL"] = {"name": f"{cache.name}-{running[0][:8]}", "hash": running[0]}
    return status


def _waiting_for(cache: Checked, seen: Observation, behind: list[str]) -> Hold | None:
    if not (live := seen.stateful_set):
        return Hold("Creating", "the StatefulSet does not exist")
    replicas, progress, pods = live["spec"]["replicas"], live.get("status", {}), seen.staying
    if not replicas and not pods:
        return None
    for pod in pods:
        if not pod.ready and (trouble := pod.trouble()):
            return Hold("PodFailing", f"{pod.name}: {trouble}")
    outdated = []
    if (strategy := cache.spec.get("updateStrategy")) and strategy["type"] != "OnDelete":
        outdated = [
            pod
            for pod in pods
            if pod.ordinal >= strategy["rollingUpdate"].get("partition", 0)
            and pod.body["metadata"]["labels"].get("controller-revision-hash") != progress.get("updateRevision")
        ]
    if outdated or seen.rolling or progress.get("observedGeneration") != live["metadata"]["generation"]:
        return Hold("RollingOut", "pods are being created or replaced")
    ready = sum(pod.ready for pod in pods)
    if not ready == len(pods) == replicas or progress.get("availableReplicas", 0) < replicas:
        return Hold("WaitingForPods", f"{ready} of {replicas} pods are ready")
    return Hold("Loading", f"waiting for the VCL on {', '.join(behind)}") if behind else None


def _backends(seen: Observation) -> list[dict[str, Any]]:
    """As the first pod that runs the wanted config sees them."""
    asked = sorted(
        (pod for pod in seen.staying if seen.hash_on(pod)), key=lambda p: seen.hash_on(p) != seen.wanted_hash
    )
    return [
        {"name": each["name"], "healthy": True}
        if each["ready"]
        else {"name": each["name"], "healthy": False, "message": each.get("problem") or "no endpoint is ready"}
        for each in (seen.agents[asked[0].name]["backends"] if asked else [])
    ]


def _condition(name: str, against: Hold | None, reason: str, message: str) -> dict[str, Any]:
    if against:
        return {"type": name, "status": "False", "reason": against.reason, "message": against.message[:4000]}
    return {"type": name, "status": "True", "reason": reason, "message": message}


def _progressing(waiting: Hold | None) -> dict[str, Any]:
    condition = _condition("Progressing", waiting, "Settled", "nothing is under way")
    return condition | {"status": "True" if waiting else "False"}


def condition_of(status: Mapping[str, Any], name: str) -> Mapping[str, Any]:
    return next((each for each in status.get("conditions", []) if each["type"] == name), {})


def recorded_hold(status: Mapping[str, Any]) -> Hold | None:
    """The hold that the last run of the playbook left in a status."""
    ready = condition_of(status, "Ready")
    return Hold(ready["reason"], ready["message"]) if ready.get("reason") in (*FAILURES, *PENDING, PAUSED) else None


def stamped(status: Mapping[str, Any], resource: Mapping[str, Any]) -> dict[str, Any]:
    """Add the generation that the status speaks of, and keep the time of each condition that has not turned."""
    generation, now = resource["metadata"]["generation"], time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    conditions = []
    for condition in status["conditions"]:
        before = condition_of(resource.get("status") or {}, condition["type"])
        since = before.get("lastTransitionTime", now) if before.get("status") == condition["status"] else now
        conditions.append(condition | {"observedGeneration": generation, "lastTransitionTime": since})
    return {**status, "observedGeneration": generation, "conditions": conditions}
