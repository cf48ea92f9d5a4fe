"""An hour of traffic, purges, reloads and rollouts on the two nodes. It fails if a request does, or anything grows.

A rollout resets what a pod has gathered. So one cache is rolled out again and again, and another is measured.
"""

import itertools
import os
import sys
import time
from collections import Counter
from pathlib import Path

from tests.support import faults
from tests.support.cluster import container_pid, http, local_cluster
from tests.support.scene import Scene

NEEDS_CLUSTER = True
MINUTES = float(os.environ.get("SHELLAC_SOAK_MINUTES", "60"))
ROUND_SECONDS = 180
MOST_GROWTH = 1.1
# Pages expire, so that a cache that is still filling is not taken for a leak.
RULES = [{"ttl": "30s", "grace": "10s"}]
SETTINGS = {"rules": RULES, "stale": {"ifError": "30s"}}


def usage(scene: Scene) -> dict[str, float]:
    """Summed over the pods."""
    total: Counter[str] = Counter()
    for pod in scene.all_pods():
        manager = container_pid(pod, "varnish")
        for name, pids in (("agent", [faults.agent_process(pod)]), ("varnishd", [manager, faults.varnish_child(pod)])):
            for process in (Path(f"/proc/{pid}") for pid in pids):
                total[f"{name} MB"] += int((process / "status").read_text().split("RssAnon:")[1].split()[0]) >> 10
                total[f"{name} descriptors"] += len(os.listdir(process / "fd"))
    return {**total, "VCLs": sum(status["vcl"]["loaded"] for status in scene.statuses())}


def one_round(steady: Scene, rolled: Scene, number: int, tally: Counter[str]) -> dict[str, float]:
    end, purges = time.monotonic() + ROUND_SECONDS, steady.cache.invalidation_url()
    with steady.load() as on_steady, rolled.load() as on_rolled:
        steady.deploy(rules=[*RULES, {"responseHeaders": {"set": {"X-Round": str(number)}}}])
        steady.origin.roll_out()
        rolled.deploy(pod={"annotations": {"round": str(number)}})
        for count in itertools.takewhile(lambda count: count < 50 or time.monotonic() < end, itertools.count()):
            ban = "BAN", f"{purges}/", {"X-Ban-Expression": f"req.url ~ ^/fresh/.*{count % 10}$"}
            method, url, headers = ("PURGE", f"{purges}/hot/{count % 50}", {}) if count % 20 else ban
            status = http(method, url, headers=headers | {"Host": "www.example.com"}).status_code
            tally["invalidations" if status == 200 else "failed"] += 1
            on_steady.keep_going(2)
        measured = usage(steady)
    for load in (on_steady, on_rolled):
        tally.update(requests=sum(load.served), failed=len(load.failures))
        for failure in load.failures[:5]:
            print(failure)
    return measured


def main() -> None:
    kube, tally, samples = local_cluster(), Counter[str](), []
    with kube.fresh_namespace() as first, kube.fresh_namespace() as second:
        steady, rolled = Scene(kube, first, **SETTINGS), Scene(kube, second)
        processes, end = [faults.varnish_child(pod) for pod in steady.all_pods()], time.monotonic() + MINUTES * 60
        while time.monotonic() < end or len(samples) < 3:
            samples.append(one_round(steady, rolled, len(samples), tally))
            print(f"round {len(samples)}: {samples[-1]}, {dict(tally)}", flush=True)
        restarted = processes != [faults.varnish_child(pod) for pod in steady.all_pods()]
        restarted |= any(status["agentRestarts"] for status in steady.statuses())
    third = len(samples) // 3
    grown = []
    for name in samples[0]:
        before, after = (max(each[name] for each in part) for part in (samples[-2 * third : -third], samples[-third:]))
        print(f"{name}: at most {before} in the middle third, and {after} in the last")
        grown += [name] if after > before * MOST_GROWTH else []
    if tally["failed"] or grown or restarted:
        sys.exit(f"error: {tally['failed']} requests failed; grown: {grown}; a process restarted: {restarted}")
