"""Replace a cache's pods one at a time. They are evicted, so a disruption budget holds and each pod drains."""

import time
from collections.abc import Sequence

from ... import objects
from ...contracts.errors import refusal
from .. import pods
from ..applier import Applier
from ..deploy.stateful_sets import evict
from .running import Outcome, Progress, RunningCache, wait_for


def restart(
    cache: RunningCache,
    only: Sequence[str] = (),
    *,
    force: bool = False,
    timeout: float = 300,
    check_mode: bool = False,
    progress: Progress = lambda line: None,
) -> Outcome:
    """`timeout` is for each pod."""
    if cache.is_orphaned:
        raise refusal(f"{cache} has no StatefulSet, so its pods would not come back; deploy it again")
    found = cache.pods()
    known = [pod.name for pod in found]
    if unknown := [name for name in only if name not in known]:
        raise refusal(f"{cache} has no pod {unknown[0]}; it has {', '.join(known) or 'none'}")
    # Those that do not serve go first: that costs nothing, and may be what the others wait for.
    chosen = sorted((pod for pod in found if pod.name in (only or known)), key=lambda pod: (pod.ready, -pod.ordinal))
    if cache.stateful_set["spec"]["replicas"] == 1 and any(pod.ready for pod in chosen) and not force:
        raise refusal(f"{cache} has one pod, so requests would fail meanwhile; add a replica first, or force it")
    done: list[str] = []
    outcome = Outcome("", facts={"restarted": done}, persistence="Nothing is left to undo: the spec is as it was.")
    for number, pod in enumerate(chosen, 1):
        if not check_mode:
            progress(f"{cache}: restarting {pod.name} ({number} of {len(chosen)})")
            if cause := _replace(cache, pod, force, timeout):
                outcome.failed, outcome.message = True, f"Stopped at {pod.name} after {timeout:g} s: {cause}."
                outcome.changed = bool(done) or not _is_in_place(cache, pod)
                return outcome
        done.append(pod.name)
    outcome.changed = bool(done)
    outcome.message = f"{'Would restart' if check_mode else 'Restarted'} {', '.join(done) or 'no pod'} of {cache}."
    return outcome


def _replace(cache: RunningCache, pod: pods.Pod, force: bool, timeout: float) -> str:
    """What was in the way when the time ran out, if anything."""
    deadline = time.monotonic() + timeout
    others = {f"{cache.name}-{number}" for number in range(cache.stateful_set["spec"]["replicas"])} - {pod.name}

    def not_gone() -> str:
        if _is_in_place(cache, pod):
            if pod.ready and not force and (cause := _unsettled(cache, others)):
                return cause
            evict(Applier(cache.api), pod)
        return "a PodDisruptionBudget does not allow its eviction" if _is_in_place(cache, pod) else ""

    return wait_for(not_gone, timeout) or wait_for(lambda: _unsettled(cache, {pod.name}), deadline - time.monotonic())


def _is_in_place(cache: RunningCache, pod: pods.Pod) -> bool:
    uid = pod.body["metadata"]["uid"]
    return any(each.body["metadata"]["uid"] == uid and not each.terminating for each in cache.pods())


def _unsettled(cache: RunningCache, names: set[str]) -> str:
    found = {pod.name: pod for pod in cache.pods()}
    for name in sorted(names):
        if not (pod := found.get(name)) or pod.ready_for(time.time()) < objects.workload.MIN_READY_SECONDS:
            return f"{name} is not ready" + (f": {pod.trouble()}" if pod and pod.trouble() else "")
    return ""
