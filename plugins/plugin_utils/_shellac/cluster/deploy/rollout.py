"""The next step of a rollout, for the cases that a StatefulSet does not handle by itself.

Every step is worked out from the pods as they are, so a run that is cut short leaves nothing to clean up.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...objects.workload import MIN_READY_SECONDS
from ..pods import Pod

_SURGE_PATIENCE = 60  # seconds to wait for room for the extra pod
_SOON = 2.0


@dataclass(frozen=True)
class Step:
    replicas: int
    partition: int | None  # None for OnDelete
    evict: Pod | None = None
    again_after: float | None = None  # when the next step may be due; None if this is the last
    surges: bool = False  # there has to be a second pod, which the spec does not ask for

    def is_taken(self, live: Mapping[str, Any]) -> bool:
        partition = live["spec"]["updateStrategy"].get("rollingUpdate", {}).get("partition")
        return (self.replicas, self.partition, self.evict) == (live["spec"]["replicas"], partition, None)


def next_step(
    spec: Mapping[str, Any], wanted: Mapping[str, Any], live: Mapping[str, Any] | None, pods: Sequence[Pod], now: float
) -> Step:
    """`wanted` and `live` are the StatefulSet as rendered and as found."""
    replicas, strategy = spec["replicas"], spec["updateStrategy"]
    if spec["autoscaling"]["enabled"]:
        replicas = (live["spec"]["replicas"] if live else len(pods)) or spec["autoscaling"]["minReplicas"]
    if strategy["type"] == "OnDelete":
        return Step(replicas, None)
    partition = strategy["rollingUpdate"].get("partition", 0)
    by_number = {pod.ordinal: pod for pod in pods if not pod.terminating}
    if surges := _may_surge(spec) and _needs_surge(wanted, by_number, now):
        replicas = max(replicas, 2)
    outdated = [number for number, pod in by_number.items() if number < replicas and not pod.has_template_of(wanted)]
    delay = strategy["delayedRollingUpdate"]["delaySeconds"] if strategy["type"] == "DelayedRollingUpdate" else 0

    def waits_for(numbers: range | list[int], seconds: float) -> float:
        ages = [by_number[number].ready_for(now) if number in by_number else -1 for number in numbers]
        return max((seconds - age if age >= 0 else _SOON for age in ages), default=0)

    # The controller cannot add a claim to a pod, and then replaces none. It does make missing ones, lowest first.
    if stuck := [number for number in outdated if _lacks_claim(by_number[number], wanted)]:
        others = [number for number in range(replicas) if number != stuck[0]]
        replaced = [number for number in others if number not in outdated]
        due = max(waits_for(others, MIN_READY_SECONDS), waits_for(replaced, delay)) <= 0
        return Step(replicas, partition, by_number[stuck[0]] if due else None, _SOON, surges)
    again_after = _SOON if surges else None
    if delay and outdated:
        wait = waits_for(range(max(outdated) + 1, replicas), delay)
        partition, again_after = max(partition, max(outdated) + (wait > 0)), wait if wait > 0 else _SOON
    # The controller of early Kubernetes 1.35 waits for a broken pod to get well before it replaces it.
    if broken := [by_number[n] for n in outdated if n >= partition and _is_broken(by_number[n])]:
        return Step(replicas, partition, broken[-1], _SOON, surges)
    return Step(replicas, partition, None, again_after, surges)


def fewest_pods(spec: Mapping[str, Any], step: Step) -> int:
    """The autoscaler's minimum, which must keep it from taking the second pod of a rollout away."""
    return 2 if step.surges else int(spec["autoscaling"]["minReplicas"])


def _may_surge(spec: Mapping[str, Any]) -> bool:
    scaling = spec["autoscaling"]
    alone = scaling["minReplicas"] == 1 < scaling["maxReplicas"] if scaling["enabled"] else spec["replicas"] == 1
    shares_claim = any("persistentVolumeClaim" in volume for volume in spec["pod"]["volumes"])
    return alone and not spec["updateStrategy"]["rollingUpdate"].get("partition") and not shares_claim


def _needs_surge(wanted: Mapping[str, Any], pods: Mapping[int, Pod], now: float) -> bool:
    """A cache of one pod has a second for as long as the first is being replaced."""
    first, extra = pods.get(0), pods.get(1)
    if first and first.ready and not first.has_template_of(wanted):
        return not extra or extra.unschedulable_for(now) < _SURGE_PATIENCE
    settled = first and first.has_template_of(wanted) and first.ready_for(now) >= MIN_READY_SECONDS
    return bool(extra and extra.ready and not settled)


def _is_broken(pod: Pod) -> bool:
    return not pod.ready and bool(pod.trouble())


def _lacks_claim(pod: Pod, wanted: Mapping[str, Any]) -> bool:
    claims = {
        volume.get("persistentVolumeClaim", {}).get("claimName") for volume in pod.body["spec"].get("volumes", [])
    }
    templates = wanted["spec"].get("volumeClaimTemplates", [])
    return any(f"{template['metadata']['name']}-{pod.name}" not in claims for template in templates)
