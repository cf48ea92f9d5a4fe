"""A cache's status, from what its StatefulSet, pods and agents say.

It holds no counter and no time but that of a transition, so it stays the same for as long as the cache does.
"""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..contracts import ports
from ..contracts.agent_status import AgentStatus, VCLFailure, agent_problems, recent_refusals, vcl_problem
from ..contracts.cache_status import BackendHealth, CacheStatus, Condition
from ..contracts.names import pod_selector
from ..contracts.reasons import FAILURES, PENDING, POD_TROUBLE, STALLED, Hold, Reason
from ..invalidation.sources import sources_advice
from ..spec.resource import Checked
from ..spec.varnish_versions import runtime_of
from ..vcl import NO_GUARANTEE, supports_invalidation
from .pods import Pod


@dataclass(frozen=True)
class Observation:
    stateful_set: Mapping[str, Any] | None = None
    pods: Sequence[Pod] = ()
    agents: Mapping[str, AgentStatus] = field(default_factory=dict)  # by pod
    wanted_hash: str = ""
    rolling: bool = False  # a rollout has steps to come
    untested: bool = False  # no pod has compiled the wanted config
    warnings: Mapping[str, str] = field(default_factory=dict)  # what Events say of the StatefulSet or a pod, by name

    def hash_on(self, pod: Pod) -> str:
        return self.agents[pod.name]["vcl"]["hash"] if pod.name in self.agents else ""

    @property
    def staying(self) -> list[Pod]:
        return [pod for pod in self.pods if not pod.terminating]

    @property
    def hashes(self) -> set[str]:
        return {self.hash_on(pod) for pod in self.staying if pod.name in self.agents}

    def vcl_error(self) -> VCLFailure | None:
        """An agent's reason for not running the wanted config, unless its pod is one that is due to be replaced."""
        for pod in self.staying:
            error = self.agents[pod.name]["vcl"]["error"] if pod.name in self.agents else None
            current = self.stateful_set and pod.has_runtime_of(self.stateful_set)
            if error and current and error["hash"] == self.wanted_hash:
                return error
        return None


def build_status(cache: Checked, seen: Observation, hold: Hold | None) -> CacheStatus:
    """The conditions have no times yet: see `stamped`."""
    pods, backends = seen.staying, _backends(seen)
    ready = sum(pod.ready for pod in pods)
    if not hold and (error := seen.vcl_error()):
        hold = Hold(Reason.COMPILE_FAILED, str(cache.in_own_terms(vcl_problem(error))))
    waiting = hold or _waiting_for(cache, seen)
    failed = hold is not None and hold.reason in (*FAILURES, *STALLED)
    sick = "; ".join(f"{each['name']}: {each['message']}" for each in backends if not each["healthy"])
    troubled = "; ".join(f"{name}: {each}" for name, agent in seen.agents.items() for each in agent_problems(agent))
    is_stopped = not (waiting or pods)
    if failed:
        phase = "Error"
    elif is_stopped:
        phase = "Stopped"
    elif sick or troubled or (ready and waiting and waiting.reason in POD_TROUBLE):
        phase = "Degraded"
    else:
        phase = "Pending" if waiting else "Ready"
    serving = "Serving", f"{len(pods)} of {len(pods)} pods run the wanted VCL"
    conditions = [
        _unless("Ready", waiting, *(("ScaledToZero", "the cache has no replicas") if is_stopped else serving)),
        _vcl_synced(seen, hold),
        _vcl_consistent(seen),
        _backends_available(seen, sick),
        _progressing(None if failed else waiting),
        _invalidation_guaranteed(cache, seen),
    ]
    if hold and hold.reason in STALLED:  # Flux and other readers of kstatus take this as a failure
        conditions.append(_condition("Stalled", "True", hold.reason, hold.message))
    if crashed := "; ".join(recent_crashes(pods, seen.agents)):
        conditions.append(_condition("VarnishCrashed", "True", "Crashed", crashed))
    notice = _maintenance(seen) or crashed[:4000] or _refused(seen) or _advice(cache, pods)
    status: CacheStatus = {
        "phase": phase,
        "message": waiting.message if waiting else sick or troubled[:4000] or notice,
        "replicas": len(pods),
        "readyReplicas": ready,
        "updatedReplicas": sum(bool(seen.stateful_set and pod.has_template_of(seen.stateful_set)) for pod in pods),
        "readyPeers": ready,
        "totalPeers": len(pods),
        "selector": pod_selector(cache.name),
        "invalidationURL": f"http://{cache.name}-invalidation.{cache.namespace}:{ports.INVALIDATION}",
        "backends": backends,
        "clusterPeers": [{"podName": p.name, "ready": p.ready, "activeVCLHash": seen.hash_on(p)} for p in pods],
        "conditions": conditions,
    }
    for container in seen.stateful_set["spec"]["template"]["spec"]["containers"] if seen.stateful_set else ():
        if container["name"] == "varnish":
            status["runtime"] = runtime_of(container["image"], cache.spec)
    if running := sorted(seen.hashes - {""}, key=lambda each: (each != seen.wanted_hash, each)):
        status["activeVCL"] = {"name": f"{cache.name}-{running[0][:8]}", "hash": running[0]}
    return status


def recent_crashes(pods: Sequence[Pod], agents: Mapping[str, AgentStatus]) -> list[str]:
    """Those of the last hour. Only Kubernetes can tell for certain that memory was the cause."""
    crashes = []
    for pod in pods:
        if pod.name in agents and (cause := agents[pod.name]["crashes"]["recentCause"]):
            is_memory = pod.was_killed_for_memory and not cause.startswith("panicked")
            crashes.append(f"varnishd in {pod.name} {'was killed for lack of memory' if is_memory else cause}")
    return crashes


def _maintenance(seen: Observation) -> str:
    return "maintenance mode is on" if any(agent["maintenance"] for agent in seen.agents.values()) else ""


def _refused(seen: Observation) -> str:
    """The phase stays, or any stranger could change it."""
    causes = recent_refusals(seen.agents.values())
    return f"invalidations were refused: {'; '.join(causes)}"[:4000] if causes else ""


def _advice(cache: Checked, pods: Sequence[Pod]) -> str:
    addresses = [pod.body["status"].get("podIP", "") for pod in pods]
    return sources_advice(cache.spec["invalidation"], addresses) if cache.spec else ""


def _waiting_for(cache: Checked, seen: Observation) -> Hold | None:
    if not (live := seen.stateful_set):
        return Hold(Reason.CREATING, "the StatefulSet does not exist")
    replicas, progress, pods = live["spec"]["replicas"], live.get("status", {}), seen.staying
    if not replicas and not pods:
        return None
    if refusal := seen.warnings.get(cache.name):
        return Hold(Reason.FAILED_CREATE, refusal)
    for pod in pods:
        if not pod.ready and (trouble := pod.trouble() or seen.warnings.get(pod.name)):
            return Hold(Reason.POD_FAILING, f"{pod.name}: {trouble}")
    outdated = []
    if (strategy := cache.spec.get("updateStrategy")) and strategy["type"] != "OnDelete":
        outdated = [
            pod
            for pod in pods
            if pod.ordinal >= strategy["rollingUpdate"].get("partition", 0)
            and pod.body["metadata"]["labels"].get("controller-revision-hash") != progress.get("updateRevision")
        ]
    if outdated or seen.rolling or progress.get("observedGeneration") != live["metadata"]["generation"]:
        return Hold(Reason.ROLLING_OUT, "pods are being created or replaced")
    ready = sum(pod.ready for pod in pods)
    if not ready == len(pods) == replicas or progress.get("availableReplicas", 0) < replicas:
        return Hold(Reason.WAITING_FOR_PODS, f"{ready} of {replicas} pods are ready")
    return _loading(seen)


def _loading(seen: Observation) -> Hold | None:
    behind = [pod.name for pod in seen.staying if seen.hash_on(pod) != seen.wanted_hash]
    return Hold(Reason.LOADING, f"waiting for the VCL on {', '.join(behind)}") if behind else None


def _backends(seen: Observation) -> list[BackendHealth]:
    """As the pods that run the wanted config see them. Only one that has been asked for a page may know of trouble."""
    running = [pod for pod in seen.staying if seen.hash_on(pod)]
    found: dict[str, BackendHealth] = {}
    for pod in [pod for pod in running if seen.hash_on(pod) == seen.wanted_hash] or running[:1]:
        for each in seen.agents[pod.name]["backends"]:
            if found.setdefault(each["name"], {"name": each["name"], "healthy": True})["healthy"] and not each["ready"]:
                found[each["name"]] |= {"healthy": False, "message": each["problem"][:1000] or "no endpoint is ready"}
    return list(found.values())


def _vcl_synced(seen: Observation, hold: Hold | None) -> Condition:
    if not hold and not seen.staying and seen.untested:
        return _condition("VCLSynced", "Unknown", "NoPods", "no pod has compiled the VCL yet")
    return _unless("VCLSynced", hold or _loading(seen), "Synced", "every pod runs the wanted VCL")


def _vcl_consistent(seen: Observation) -> Condition:
    if len(seen.hashes) > 1:
        return _condition("VCLConsistent", "False", "Mixed", "the pods run different VCLs")
    return _condition("VCLConsistent", "True", "Same", "the pods run the same VCL")


def _backends_available(seen: Observation, sick: str) -> Condition:
    if not seen.agents:
        return _condition("BackendsAvailable", "Unknown", "NoPods", "no agent is running")
    if sick:
        return _condition("BackendsAvailable", "False", "NoEndpoints", sick)
    return _condition("BackendsAvailable", "True", "Available", "every backend has a ready endpoint")


def _progressing(waiting: Hold | None) -> Condition:
    if waiting and waiting.reason != Reason.PAUSED:
        return _condition("Progressing", "True", waiting.reason, waiting.message)
    return _condition("Progressing", "False", "Settled", "nothing is under way")


def _invalidation_guaranteed(cache: Checked, seen: Observation) -> Condition:
    if doubts := [
        f"{name}: {each['membersInDoubt']}" for name, each in seen.agents.items() if "membersInDoubt" in each
    ]:
        return _condition("InvalidationGuaranteed", "False", "MembersInDoubt", "; ".join(doubts))
    if supports_invalidation(cache.spec):
        return _condition("InvalidationGuaranteed", "True", "Included", "the VCL includes shellac.vcl")
    return _condition("InvalidationGuaranteed", "False", "NoInclude", f"spec.vcl.fullOverride {NO_GUARANTEE}")


def _unless(name: str, against: Hold | None, reason: str, message: str) -> Condition:
    if against:
        return _condition(name, "False", against.reason, against.message)
    return _condition(name, "True", reason, message)


def _condition(name: str, status: str, reason: str, message: str) -> Condition:
    return {"type": name, "status": status, "reason": str(reason), "message": message[:4000]}


def condition_of(status: Mapping[str, Any], name: str) -> Mapping[str, Any]:
    return next((each for each in status.get("conditions", []) if each["type"] == name), {})


def recorded_hold(status: Mapping[str, Any]) -> Hold | None:
    """The hold that the last run of the playbook left in a status."""
    ready = condition_of(status, "Ready")
    if ready.get("reason") in (*FAILURES, *PENDING, Reason.PAUSED):
        return Hold(Reason(ready["reason"]), ready["message"])
    return None


def stamped(status: CacheStatus, resource: Mapping[str, Any]) -> CacheStatus:
    """Add the generation that the status speaks of, and keep the time of each condition that has not turned."""
    generation, now = resource["metadata"]["generation"], time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    conditions: list[Condition] = []
    for condition in status["conditions"]:
        before = condition_of(resource.get("status") or {}, condition["type"])
        since = before.get("lastTransitionTime", now) if before.get("status") == condition["status"] else now
        conditions.append(condition | {"observedGeneration": generation, "lastTransitionTime": since})
    return {**status, "observedGeneration": generation, "conditions": conditions}
