"""Stale pages a second during an outage of the origin, beside fresh hits; and how soon a killed agent is back.

wrk asks one of three sharded pods for pages of 10 KB on 64 connections. The fresh and the stale pages take turns. The
origin answers 500 at once, which invites the most fetches.
"""

import os
import signal
import statistics
import time

from tests.support.pods import Pod, PodCache
from tests.support.sites import Page
from tests.support.waiting import wait_until

from ._pods import FULL_SIZE, resident_mb, stage, wrk

TURNS = 10
SCRIPT = """
local number = 0
request = function()
  number = number + 1
  return wrk.format(nil, "/%s/" .. number %% %d)
end
"""


def main() -> None:
    with stage() as (kube, namespace, site):
        rules = [{"match": {"pathPrefix": "/stale/"}, "ttl": "1s", "grace": "0s"}]
        spec = FULL_SIZE | {"backends": [site.backend()], "cluster": {"enabled": True}, "rules": rules}
        with PodCache(kube, namespace, spec, pods=3) as cache:
            pod = cache.pods[0]
            for count in (10, 100, 1000):
                site.pages["*"] = Page("x" * 10_000)
                for kind in ("fresh", "stale"):
                    for number in range(count):
                        pod.get(f"/{kind}/{number}")
                site.pages["*"] = Page("broken", status=500)
                time.sleep(2)
                site.requests.clear()
                started = time.monotonic()
                runs = [
                    [wrk(f"http://{pod.address}:8080/", 64, 2, SCRIPT % (kind, count)) for kind in ("fresh", "stale")]
                    for _ in range(TURNS)
                ]
                fresh, stale = (statistics.median(run.rate for run in kind) for kind in zip(*runs, strict=True))
                ratio = statistics.median(stale.rate / fresh.rate for fresh, stale in runs)
                share = len(site.requests) / sum(stale.requests for _, stale in runs)
                each = len(site.requests) / count / (time.monotonic() - started) * 10
                print(
                    f"{count:4} pages: {fresh:.0f} fresh and {stale:.0f} stale a second, ratio {ratio:.2f} "
                    f"(target: 0.85); the origin got {share:.2%}, or {each:.1f} fetches of a page in 10 s (target: 1)",
                    flush=True,
                )
            print(f"the agent and its supervisor hold {resident_mb(pod, 'agent'):.1f} MB (target: at most 70)")
            for victims in (cache.pods[:1], cache.pods):
                seconds, left = zip(*(_crash(cache, victims) for _ in range(2)), strict=True)
                print(
                    f"{len(victims)} of 3 agents killed: the leases are renewed after at most {max(seconds):.1f} s, "
                    f"with at least {min(left):.1f} s of them left"
                )


def _crash(cache: PodCache, victims: list[Pod]) -> tuple[float, float]:
    cache.settle()
    start = time.time()
    for pod in victims:
        os.kill(pod.child_of("agent"), signal.SIGKILL)
    ends = [pod.lease_end() for pod in victims]
    for pod, end in zip(victims, ends, strict=True):
        wait_until(lambda pod=pod, end=end: pod.lease_end() > end, "a new lease")
    return time.time() - start, min(ends) - time.time()
