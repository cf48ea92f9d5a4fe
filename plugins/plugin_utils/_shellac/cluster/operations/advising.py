"""Watch the fetches of all pods for a while, and work out advice from them."""

import random
import time
from collections import Counter
from collections.abc import Mapping

from ...contracts.agent_status import AgentStatus
from ...contracts.errors import ClusterError, refusal
from ...diagnostics import advice
from ..agents import Pod
from ..connection import Body
from .running import Progress, RunningCache

_MOST_FETCHES = 30_000
_ONE_CALL_SECONDS = 5
_LONGEST_SECONDS = 3600


class _Reservoir:
    """A fair sample of any number of fetches."""

    def __init__(self) -> None:
        self.fetches: list[advice.Fetch] = []
        self._seen = 0

    def add(self, fetch: advice.Fetch) -> None:
        self._seen += 1
        if len(self.fetches) < _MOST_FETCHES:
            self.fetches.append(fetch)
        elif (index := random.randrange(self._seen)) < _MOST_FETCHES:
            self.fetches[index] = fetch


def watch_and_advise(cache: RunningCache, seconds: float, progress: Progress) -> Body:
    if not 1 <= seconds <= _LONGEST_SECONDS:
        raise refusal("must be between 1s and 1h", "duration")
    serving = cache.serving()
    if not cache.agents.statuses(serving):
        raise cache.silence()

    def records(pod: Pod, span: float) -> list[str]:
        return list(cache.ask(pod, "GET", f"/v1/fetches?seconds={span:.3f}")["records"])

    cache.agents.on_each(serving, lambda pod: records(pod, 0))  # The pods record from here on.
    before, sample, end = cache.agents.statuses(serving, counters=True), _Reservoir(), time.monotonic() + seconds
    progress(f"Watching {len(before)} of {len(serving)} pods of {cache} for {seconds:g}s...")
    while (left := end - time.monotonic()) > 0:
        span = min(left, _ONE_CALL_SECONDS)
        answers = cache.agents.on_each(serving, lambda pod, span=span: records(pod, span))  # type: ignore[misc]
        if not answers:
            raise ClusterError(f"no agent of {cache} answers any more; `shellac status` says why")
        for pod, lines in answers.items():
            for fetch in filter(None, (advice.read_fetch(pod, line) for line in lines)):
                sample.add(fetch)
    after = cache.agents.statuses(serving, counters=True)
    containers = cache.stateful_set["spec"]["template"]["spec"]["containers"]
    spec = cache.spec() | {"resources": containers[0].get("resources", {})}
    report = advice.advise(cache.name, spec, _watch(seconds, before, after, sample.fetches))
    return report | {"unwatched_pods": sorted(pod.name for pod in serving if pod.name not in before.keys() & after)}


def _watch(
    seconds: float, before: Mapping[str, AgentStatus], after: Mapping[str, AgentStatus], sample: list[advice.Fetch]
) -> advice.Watch:
    def tally(status: AgentStatus) -> Counter[str]:
        traffic, evicted = status["traffic"], status["counters"].get("MAIN.n_lru_nuked", 0)
        others = {"fetches": traffic["fetches"], "invalidations": status["invalidations"]["applied"]}
        return Counter({**traffic["total"], **others, "evictions": evicted})

    rise = sum((tally(after[pod]) - tally(before[pod]) for pod in before.keys() & after), Counter[str]())
    fetches, evictions, invalidations = (rise.pop(name, 0) for name in ("fetches", "evictions", "invalidations"))
    return advice.Watch(seconds, dict(rise), fetches, sample, evictions, invalidations)
