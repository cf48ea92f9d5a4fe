"""One replica beside three, and three through a crash, a rolling update and a scale-out.

Each scenario runs under a steady stream of changes. The shares are counted after it, over one change to every cache.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from signal import SIGKILL
from typing import Any

from tests.support.waiting import wait_until

from ._fleet import Fleet, cpu_seconds, percentile, plot, private_operator

_CACHES = 150
_CHANGES_A_SECOND = 2


@dataclass
class _Scenario:
    name: str
    latencies: list[tuple[float, float]]
    reconciles: list[float]
    objects: list[float]


def main() -> None:
    with private_operator() as operator:
        fleet, replicas = Fleet(operator), [operator.start()]
        fleet.grow(_CACHES)
        fleet.converge()

        def add(count: int) -> None:
            replicas.extend(each.wait() for each in [operator.launch() for _ in range(count)])

        def crash() -> None:
            replicas.pop(0).signal_all(SIGKILL)
            add(1)

        def roll() -> None:
            for _ in range(3):
                replicas.pop(0).stop()
                add(1)

        scenarios = [_measure(fleet, replicas, "one replica", lambda: None)]
        scenarios.append(_measure(fleet, replicas, "scale-out to three", lambda: add(2)))
        scenarios.append(_measure(fleet, replicas, "one killed", crash))
        scenarios.append(_measure(fleet, replicas, "rolling update", roll))

    with plot("shards", 3) as (reconciles, objects, times):
        for row, scenario in enumerate(scenarios):
            for axes, shares in ((reconciles, scenario.reconciles), (objects, scenario.objects)):
                for number, share in enumerate(shares):
                    bar = axes.barh(row, share, left=sum(shares[:number]), color=f"C{number}")
                    axes.bar_label(bar, fmt="%.0f", label_type="center", color="white")
            start = scenario.latencies[0][0]
            points = [(at - start, seconds) for at, seconds in scenario.latencies]
            times.scatter(*zip(*points, strict=True), s=8, label=scenario.name, color=f"C{row + 3}")
        reconciles.set(title="reconciles, by replica", yticks=range(4), yticklabels=[each.name for each in scenarios])
        objects.set(title="objects held, by replica", yticks=[])
        reconciles.invert_yaxis()
        objects.invert_yaxis()
        times.set(title="time to reconcile (s)", xlabel="seconds into the scenario")
        times.legend(frameon=False)


def _measure(fleet: Fleet, replicas: list[Any], name: str, disturb: Callable[[], None]) -> _Scenario:
    def is_divided() -> bool:
        shards = {each["metadata"]["labels"]["shellac.varnish/shard"] for each in fleet.kube.list("StatefulSet")}
        return shards == {replica.shard for replica in replicas}

    fleet.come_to_rest()
    with ThreadPoolExecutor(1) as pool:
        disturbance = pool.submit(disturb)
        fleet.change_steadily(_CHANGES_A_SECOND, 10)
        while not disturbance.done():
            fleet.change_steadily(_CHANGES_A_SECOND, 1)
        disturbance.result()
    latencies = fleet.converge()
    wait_until(is_divided, interval=1)
    fleet.come_to_rest()

    before = [(replica.metric("vinyl_reconcile_duration_seconds_count"), cpu_seconds(replica)) for replica in replicas]
    for cache in fleet.names:
        fleet.change(cache)
    fleet.converge()
    fleet.come_to_rest()
    pairs = list(zip(replicas, before, strict=True))
    reconciles = [replica.metric("vinyl_reconcile_duration_seconds_count") - count for replica, (count, _) in pairs]
    cpu = [cpu_seconds(replica) - seconds for replica, (_, seconds) in pairs]
    objects = [replica.metric("vinyl_operator_objects") for replica in replicas]

    times = [seconds for _, seconds in latencies]
    columns = {"reconciles": reconciles, "objects": objects, "CPU s": cpu}
    shares = "; ".join(f"{title} {' '.join(f'{each:.4g}' for each in values)}" for title, values in columns.items())
    print(f"{name}: {shares}; {len(times)} changes, median {percentile(times, 0.5):.2f} s, worst {max(times):.2f} s")
    return _Scenario(name, latencies, reconciles, objects)
