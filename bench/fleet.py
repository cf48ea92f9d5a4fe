"""One replica with few and with many caches: what convergence costs, and how long a change takes afterwards.

SHELLAC_FLEET="50 500 5000" names the counts. Each has an API server of its own.
"""

import itertools
import os
import time
from typing import Any

from ._fleet import Fleet, cpu_seconds, megabytes, percentile, plot, private_operator

_COUNTS = sorted(map(int, os.environ.get("SHELLAC_FLEET", "50 500").split()))
_CHANGES = min(100, _COUNTS[-1])


def main() -> None:
    rows = []
    for count in _COUNTS:
        with private_operator() as operator:
            replica, fleet = operator.start(), Fleet(operator)
            rows.append(_converge(fleet, replica, count))
            print(
                f"{count:4} caches: " + ", ".join(f"{value:.1f} {name}" for name, value in rows[-1].items()), flush=True
            )
            if count == _COUNTS[-1]:
                queued, reconciled = _change_once_a_second(fleet, replica)
                _restart(fleet, replica)
    for (few, before), (many, after) in itertools.pairwise(zip(_COUNTS, rows, strict=True)):
        growth = ", ".join(f"{after[name] / before[name]:.1f}x {name}" for name in before)
        print(f"{many} against {few}, {many / few:g}x the caches: {growth}")

    with plot("fleet", 4) as axes:
        for panel, name in zip(axes, ("s to converge", "API requests", "MB"), strict=False):
            panel.bar_label(
                panel.bar([f"{count} caches" for count in _COUNTS], [row[name] for row in rows]), fmt="%.0f"
            )
            panel.set_title(name)
        axes[3].ecdf(queued, label="in the queue")
        axes[3].ecdf(reconciled, label="to reconcile")
        axes[3].set(title=f"{_COUNTS[-1]} caches, one change a second", xlabel="seconds", ylabel="share of changes")
        axes[3].legend(frameon=False)


def _converge(fleet: Fleet, replica: Any, count: int) -> dict[str, float]:
    fleet.come_to_rest()
    asked, cpu, empty, start = fleet.requests(), cpu_seconds(replica), megabytes(replica), time.monotonic()
    server = fleet.server_cpu_seconds()
    fleet.grow(count)
    fleet.converge()
    seconds = time.monotonic() - start
    fleet.come_to_rest()
    return {
        "s to converge": seconds,
        "CPU s": cpu_seconds(replica) - cpu,
        "API server CPU s": fleet.server_cpu_seconds() - server,
        "API requests": fleet.requests() - asked,
        "MB": megabytes(replica),
        "MB over empty": megabytes(replica) - empty,
    }


def _change_once_a_second(fleet: Fleet, replica: Any) -> tuple[list[float], list[float]]:
    earlier = len(replica.logs("reconciled"))
    fleet.change_steadily(1, _CHANGES)
    reconciled = [seconds for _, seconds in fleet.converge()]
    queued = [line["queue_seconds"] for line in replica.logs("reconciled")[earlier:]]
    for name, times in (("queue time", queued), ("time to reconcile", reconciled)):
        print(f"{_CHANGES} changes, {name}: median {percentile(times, 0.5):.3f} s, p99 {percentile(times, 0.99):.3f} s")
    return queued, reconciled


def _restart(fleet: Fleet, replica: Any) -> None:
    replica.stop()
    successor = fleet.operator.start()
    while successor.metric("vinyl_operator_resources") < len(fleet.names):
        time.sleep(0.5)
    fleet.come_to_rest()
    print(
        f"restart with nothing changed: {successor.playbook_runs:.0f} playbook runs, {cpu_seconds(successor):.1f} CPU s"
    )
